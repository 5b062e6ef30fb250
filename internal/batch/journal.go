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
	"time"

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
//	finished MODEL MAIL           a run reached the file's end, and MAIL was the model's mailDigest then
//	complete                      no row was left to send. Any later line undoes this
//	run START RETENTION           a run began then, and its config had that retention
//	at TIME                       the sent lines that follow are of mail that left then, or is due then
//	earlier TIME CONTENT ADDRESS  a finished batch, whose journal this one replaced, sent that then
//
// The last line with an ID counts. CONTENT, ADDRESS, MODEL and MAIL are digests,
// in hexadecimal. TIME is in Unix seconds, and START and RETENTION are in nanoseconds.
// Version 2 lacks the last four kinds. Version 1 has only sent, queued, and ended without states.
const journalHeader = journalName + "3\n"

const journalName = "mailpool batch journal, version "

type journal struct {
	file *os.File
	lock *flock.Flock

	mu        sync.Mutex // guards the rest
	unwritten []byte
	// These take effect with the run's first line, so a run that does nothing leaves the journal as it was.
	opening  []byte // the lines that go before the run's first line
	replaces bool   // the lines that the file has now are to be deleted
	lastAt   int64  // the time in the last at line
}

// delivery is one row's mail to one address.
type delivery struct{ address, content digest }

// The kinds of line that leave a message open. See journalHeader.
const (
	adding   = "adding"
	queued   = "queued"
	reopened = "reopened"
	failed   = "failed"
	sending  = "sending"
)

// openJournal locks the journal for this run alone, and reads it unless restart is set.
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

// isJournal reports whether a file is a journal, or is empty. It keeps a typo in --journal from erasing another file.
func isJournal(file io.ReaderAt) bool {
	start := make([]byte, len(journalName))
	n, _ := file.ReadAt(start, 0) // the next read or write will report any error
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

// begin notes a run.
func (j *journal) begin(start time.Time, retention time.Duration) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.opening = fmt.Appendf(j.opening, "run %d %d\n", start.UnixNano(), retention)
}

// replace makes this the journal of a new batch, which remembers only the given deliveries.
func (j *journal) replace(earlier []datedDelivery) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.replaces = true
	for _, d := range earlier {
		j.opening = appendLine(j.opening, []delivery{d.delivery}, "earlier", strconv.FormatInt(d.at, 10))
	}
}

// complete notes that the batch is finished.
func (j *journal) complete() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unwritten = append(j.unwritten, "complete\n"...)
}

// noteEnded notes who has a row's mail, and that nothing more is owed. states may be nil if all are sent.
func (j *journal) noteEnded(id string, deliveries []delivery, states []mailpool.State) {
	j.noteEndedAt(time.Now(), id, deliveries, states)
}

func (j *journal) noteEndedAt(at time.Time, id string, deliveries []delivery, states []mailpool.State) {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(deliveries) > 0 && at.Unix() != j.lastAt {
		j.lastAt = at.Unix()
		j.unwritten = fmt.Appendf(j.unwritten, "at %d\n", j.lastAt)
	}
	j.unwritten = appendLine(j.unwritten, deliveries, "sent")
	j.unwritten = append(j.unwritten, "ended "...)
	j.unwritten = append(j.unwritten, id...)
	if slices.ContainsFunc(states, func(s mailpool.State) bool { return s != mailpool.StateSent }) {
		for _, state := range states {
			j.unwritten = append(append(j.unwritten, ' '), state...)
		}
	}
	j.unwritten = append(j.unwritten, '\n')
}

// noteReached calls noteEnded for the recipients that a message has reached, or will reach.
func (j *journal) noteReached(status mailpool.Status, content digest) {
	states := make([]mailpool.State, 0, 8)
	for _, r := range store.Named(&status) {
		if isReached(&status, r) {
			states = append(states, r.State)
		}
	}
	at := time.Now()
	if !status.State.Final() && status.DueAt.After(at) {
		at = status.DueAt
	}
	j.noteEndedAt(at, status.ID, reached(status, content), states)
}

// end notes that a message has reached nobody.
func (j *journal) end(id string) { j.noteEnded(id, nil, nil) }

func (j *journal) finish(model, mail digest) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.unwritten = fmt.Appendf(j.unwritten, "finished %x %x\n", model, mail)
}

// note adds a line of one of the kinds that leave a message open.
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

// flush writes the lines so far. It must come before each step that the next run has to know of, even after a kill.
// An outcome can wait for the next flush, since its message already has an open line.
func (j *journal) flush() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.unwritten) == 0 {
		return nil
	}
	if j.replaces {
		if err := j.cutTo(0); err != nil {
			return fmt.Errorf("journal: %w", err)
		}
		j.replaces = false
	}
	if j.opening != nil {
		j.unwritten = append(j.opening, j.unwritten...)
		j.opening = nil
	}
	n, err := j.file.Write(j.unwritten)
	j.unwritten = j.unwritten[:copy(j.unwritten, j.unwritten[n:])]
	if err != nil {
		return fmt.Errorf("journal: %w", err)
	}
	return nil
}

// close removes the journal if it never came to hold anything.
func (j *journal) close() error {
	flushErr := j.flush()
	info, err := j.file.Stat()
	if err == nil && info.Size() == int64(len(journalHeader)) {
		return errors.Join(j.file.Close(), os.Remove(j.file.Name()), j.unlock())
	}
	return errors.Join(flushErr, j.file.Sync(), j.file.Close(), j.unlock())
}

func (j *journal) unlock() error { return unlockJournal(j.lock) }
