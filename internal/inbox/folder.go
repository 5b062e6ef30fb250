package inbox

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/emersion/go-message"
)

// envelopesName is the file that has each message's envelope as a line of JSON, since an .eml does not show its Bcc.
const envelopesName = ".envelopes"

type envelopeLine struct {
	Version int      `json:"version"`
	Number  int      `json:"number"`
	Size    int64    `json:"size"` // tells it from a later message with the same number, in an emptied folder
	To      []string `json:"to"`
}

// Folder is a directory of saved messages, named 000001.eml and so on, from this run and earlier ones.
type Folder struct {
	dir           string
	withEnvelopes bool
	last          atomic.Int64
}

func openFolder(dir string, withEnvelopes bool) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	f := &Folder{dir: dir, withEnvelopes: withEnvelopes}
	numbers, err := f.Numbers()
	if len(numbers) > 0 {
		f.last.Store(int64(slices.Max(numbers)))
	}
	return f, err
}

func (f *Folder) path(number int) string {
	return filepath.Join(f.dir, fmt.Sprintf("%06d.eml", number))
}

// Numbers lists the messages, oldest first.
func (f *Folder) Numbers() (numbers []int, _ error) {
	entries, err := os.ReadDir(f.dir)
	for _, entry := range entries {
		digits, isMail := strings.CutSuffix(entry.Name(), ".eml")
		n, err := strconv.ParseUint(digits, 10, 31)
		if isMail && err == nil {
			numbers = append(numbers, int(n))
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers), err
}

func (f *Folder) save(m Message) (string, error) {
	for {
		number := int(f.last.Add(1))
		file, err := os.OpenFile(f.path(number), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
		if errors.Is(err, fs.ErrExist) {
			continue // another process shares the folder
		}
		if err != nil {
			return "", err
		}
		_, err = file.Write(m.Raw)
		err = errors.Join(err, file.Close(), f.saveEnvelope(envelopeLine{1, number, int64(len(m.Raw)), m.To}))
		if err != nil {
			return "", errors.Join(err, os.Remove(file.Name()))
		}
		return file.Name(), nil
	}
}

func (f *Folder) saveEnvelope(e envelopeLine) error {
	if !f.withEnvelopes {
		return nil
	}
	file, err := os.OpenFile(filepath.Join(f.dir, envelopesName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	return errors.Join(json.NewEncoder(file).Encode(e), file.Close())
}

// Reader returns a function that reads a message by its number, which becomes its Seq. Unless whole is set,
// only the header is read. To is empty if no envelope was saved.
func (f *Folder) Reader() func(number int, whole bool) (Message, error) {
	envelopes := map[int]envelopeLine{}
	lines, _ := os.ReadFile(filepath.Join(f.dir, envelopesName)) // a folder may have none
	for line := range strings.Lines(string(lines)) {
		var e envelopeLine
		if json.Unmarshal([]byte(line), &e) == nil && e.Version == 1 {
			envelopes[e.Number] = e
		}
	}
	return func(number int, whole bool) (Message, error) {
		info, err := os.Stat(f.path(number))
		if err != nil {
			return Message{}, err
		}
		m := Message{Seq: number, At: info.ModTime(), File: f.path(number)}
		e := envelopes[number]
		if e.Size == info.Size() {
			m.To = e.To
		}
		if whole {
			m.Raw, err = os.ReadFile(m.File)
			return m.decoded(), err
		}
		file, err := os.Open(m.File)
		if err != nil {
			return m, err
		}
		defer file.Close()
		entity, _ := message.Read(bufio.NewReader(file))
		if entity != nil { // a damaged message is still listed, without a header
			m.Err = m.decodeHeader(entity.Header)
		}
		return m, nil
	}
}
