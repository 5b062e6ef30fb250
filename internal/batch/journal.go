package batch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"
)

// A journal is a text file that only grows. After its header, each line is one of:
//
//	sent CONTENT ADDRESS…        these recipients have the row's mail, or are not to get it again
//	adding ID CONTENT ADDRESS…   a durable store may hold the row
//	queued ID CONTENT ADDRESS…   a durable store holds the row, and will send it
//	sending ID CONTENT ADDRESS…  a server may have the row, which was kept in memory
//	ended ID                     nothing more is owed, and a sent line tells who got it
//
// The last line with an ID counts. CONTENT and ADDRESS are digests, in
// hexadecimal. Version 1 lacks adding and sending.
const journalHeader = journalName + "2\n"

const journalName = "mailpool batch journal, version "

type journal struct {
	file *os.File
	lock *flock.Flock

	mu        sync.Mutex // guards the rest
	unwritten []byte
}

// delivery is one row's mail to one address.
type delivery struct{ address, content digest }

// history is what earlier runs wrote.
type history struct {
	sent []delivery
	open map[string]openLine // by message id
	asOf time.Time           // the last write
}

// openLine is the last word on a message that has not ended.
type openLine struct {
	kind       string
	deliveries []delivery
}

// The kinds of open line.
const adding, queued, sending = "adding", "queued", "sending"

// openJournal takes the journal for this run alone.
func openJournal(path string, restart bool) (_ *journal, _ history, err error) {
	j := &journal{lock: flock.New(path + ".lock")}
	if locked, err := j.lock.TryLock(); err != nil {
		return nil, history{}, fmt.Errorf("cannot keep a journal (name another place with --journal): %w", err)
	} else if !locked {
		return nil, history{}, fmt.Errorf("another run is sending this batch: it holds %s", j.lock.Path())
	}
	if j.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600); err != nil {
		return nil, history{}, errors.Join(err, j.unlock())
	}
	var past history
	var whole int64
	if !isJournal(j.file) {
		err = fmt.Errorf("%s is not a journal: move it, or name another file with --journal", path)
	} else if !restart {
		past, whole, err = readJournal(path, j.file)
	}
	if err == nil {
		err = j.cutTo(whole)
	}
	if err != nil {
		return nil, history{}, errors.Join(err, j.file.Close(), j.unlock())
	}
	return j, past, nil
}

// isJournal is true of a new file too. It keeps a slip in --journal from erasing any other.
func isJournal(file io.ReaderAt) bool {
	start := make([]byte, len(journalName))
	n, _ := file.ReadAt(start, 0) // the next read or write meets any fault again
	return strings.HasPrefix(journalName, string(start[:n]))
}

// readJournal also returns the size of the whole lines: a crash may have torn the last.
func readJournal(path string, file *os.File) (past history, whole int64, _ error) {
	info, err := file.Stat()
	if err != nil {
		return past, 0, err
	}
	past.open, past.asOf = map[string]openLine{}, info.ModTime()
	for in, number := bufio.NewReader(file), 1; ; number++ {
		line, err := in.ReadString('\n')
		switch {
		case errors.Is(err, io.EOF):
			return past, whole, nil
		case err != nil:
			return past, 0, err
		case number == 1 && line != journalHeader && line != journalName+"1\n":
			return past, 0, fmt.Errorf("%s is not a journal that this version can read; --restart replaces it, and sends every row", path)
		case number > 1 && !past.add(line):
			return past, 0, fmt.Errorf("%s:%d: the journal is damaged; remove that line, or send every row with --restart", path, number)
		}
		whole += int64(len(line))
	}
}

func (h *history) add(line string) (ok bool) {
	words := strings.Fields(line)
	switch {
	case len(words) >= 3 && words[0] == "sent":
		h.sent, ok = appendDeliveries(h.sent, words[1:])
	case len(words) >= 4 && (words[0] == adding || words[0] == queued || words[0] == sending):
		open := openLine{kind: words[0]}
		open.deliveries, ok = appendDeliveries(nil, words[2:])
		h.open[words[1]] = open
	case len(words) == 2 && words[0] == "ended":
		delete(h.open, words[1])
		ok = true
	}
	return ok
}

func appendDeliveries(list []delivery, words []string) (_ []delivery, ok bool) {
	var content digest
	for i, word := range words {
		n, err := strconv.ParseUint(word, 16, 64)
		if err != nil {
			return list, false
		} else if i == 0 {
			content = digest(n)
		} else {
			list = append(list, delivery{digest(n), content})
		}
	}
	return list, true
}

func (j *journal) cutTo(size int64) error {
	if err := j.file.Truncate(size); err != nil {
		return err
	}
	if _, err := j.file.WriteAt([]byte(journalHeader), 0); err != nil {
		return err
	}
	_, err := j.file.Seek(0, io.SeekEnd)
	return err
}

// settle notes who has a row's mail and, if id is not empty, that its message has ended.
func (j *journal) settle(id string, deliveries []delivery) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.unwritten = appendLine(j.unwritten, "sent", deliveries); id != "" {
		j.unwritten = append(append(append(j.unwritten, "ended "...), id...), '\n')
	}
}

// note adds an open line.
func (j *journal) note(kind, id string, deliveries []delivery) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unwritten = appendLine(j.unwritten, kind+" "+id, deliveries)
}

func appendLine(text []byte, start string, deliveries []delivery) []byte {
	if len(deliveries) == 0 {
		return text
	}
	text = strconv.AppendUint(append(append(text, start...), ' '), uint64(deliveries[0].content), 16)
	for _, d := range deliveries {
		text = strconv.AppendUint(append(text, ' '), uint64(d.address), 16)
	}
	return append(text, '\n')
}

// flush writes the lines so far. It comes before each step that a kill must not
// hide; an outcome can wait for the next, since its message has an open line.
func (j *journal) flush() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.unwritten) == 0 {
		return nil
	}
	n, err := j.file.Write(j.unwritten)
	if j.unwritten = j.unwritten[:copy(j.unwritten, j.unwritten[n:])]; err != nil {
		return fmt.Errorf("journal: %w", err)
	}
	return nil
}

// close removes the journal if it is no longer needed, or never came to hold anything.
func (j *journal) close(remove bool) error {
	flushErr := j.flush()
	if info, err := j.file.Stat(); err == nil && info.Size() == int64(len(journalHeader)) {
		remove = true
	}
	if remove {
		return errors.Join(j.file.Close(), os.Remove(j.file.Name()), j.unlock())
	}
	return errors.Join(flushErr, j.file.Sync(), j.file.Close(), j.unlock())
}

func (j *journal) unlock() error { return errors.Join(j.lock.Unlock(), os.Remove(j.lock.Path())) }
