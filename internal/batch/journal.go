package batch

import (
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/store"
)

// A journal is a text file that only grows. After its header, each line is one of:
//
//	sent CONTENT ADDRESS…         these recipients have the row's mail, or are not to get it again
//	adding ID CONTENT ADDRESS…    a durable store may hold the row
//	queued ID CONTENT ADDRESS…    a durable store holds the row, and will send it
//	reopened ID CONTENT ADDRESS…  as queued, and undoes the row's sent line
//	failed ID CONTENT ADDRESS…    a durable store holds the row for these, and an operator may retry it
//	sending ID CONTENT ADDRESS…   a server may have the row, which was kept in memory
//	ended ID [STATE…]             nothing more is owed. A sent line just before tells who
//	                              got it, and their states follow unless all are sent
//	finished MODEL MAIL           a run came to its end, with this text of a model's
//
// The last line with an ID counts. CONTENT, ADDRESS, MODEL and MAIL are digests,
// in hexadecimal. Version 1 has only sent, queued, and ended without states.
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

// The kinds of open line.
const adding, queued, reopened, failed, sending = "adding", "queued", "reopened", "failed", "sending"

// openJournal takes the journal for this run alone.
func openJournal(path string, restart, withOutcomes bool) (_ *journal, _ history, err error) {
	j := &journal{}
	j.lock, err = lockJournal(path)
	if err != nil {
		return nil, history{}, err
	}
	j.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, history{}, errors.Join(err, j.unlock())
	}
	var past history
	var whole int64
	if !isJournal(j.file) {
		err = fmt.Errorf("%s is not a journal: move it, or name another file with --journal", path)
	} else if !restart {
		past, whole, err = readJournal(path, j.file, withOutcomes)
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

// settle notes who has a row's mail, and that nothing more is owed. states may be nil if all are sent.
func (j *journal) settle(id string, deliveries []delivery, states []mailpool.State) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unwritten = append(append(appendLine(j.unwritten, deliveries, "sent"), "ended "...), id...)
	if slices.ContainsFunc(states, func(s mailpool.State) bool { return s != mailpool.StateSent }) {
		for _, state := range states {
			j.unwritten = append(append(j.unwritten, ' '), state...)
		}
	}
	j.unwritten = append(j.unwritten, '\n')
}

// settleAs is settle for the recipients that a message has reached, or will.
func (j *journal) settleAs(status mailpool.Status, content digest) {
	states := make([]mailpool.State, 0, 8)
	for _, r := range store.Named(&status) {
		if isReached(&status, r) {
			states = append(states, r.State)
		}
	}
	j.settle(status.ID, reached(status, content), states)
}

// end notes that a message has reached nobody.
func (j *journal) end(id string) { j.settle(id, nil, nil) }

func (j *journal) finish(model, mail digest) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unwritten = fmt.Appendf(j.unwritten, "finished %x %x\n", model, mail)
}

// note adds an open line.
func (j *journal) note(kind, id string, deliveries []delivery) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unwritten = appendLine(j.unwritten, deliveries, kind, id)
}

func appendLine(text []byte, deliveries []delivery, start ...string) []byte {
	if len(deliveries) == 0 {
		return text
	}
	for _, word := range start {
		text = append(append(text, word...), ' ')
	}
	text = strconv.AppendUint(text, uint64(deliveries[0].content), 16)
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
	j.unwritten = j.unwritten[:copy(j.unwritten, j.unwritten[n:])]
	if err != nil {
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

func (j *journal) unlock() error { return unlockJournal(j.lock) }
