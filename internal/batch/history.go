package batch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mailpool/mailpool"
)

// history is what earlier runs wrote in the journal.
type history struct {
	sent  []delivery
	open  map[string]openLine // by message id
	mails map[digest]digest   // by the digest of a model's name: its mailDigest when a run last finished
	// outcomes has the id and state of each delivery in sent. It is nil unless a report needs it.
	outcomes map[delivery][]outcome
	// unknown counts the deliveries in sent whose outcome is unknown.
	unknown map[delivery]int

	// complete is set if the last run left no row to send.
	complete bool
	// began is when the first run began. It is zero if that run's journal was of version 1 or 2.
	began time.Time
	// recent are the deliveries in sent that are within repeatWindow.
	recent []datedDelivery
	// earlier are the deliveries within repeatWindow of the finished batches before this one.
	earlier []datedDelivery

	// The rest is the parser's state while the journal is read.
	hasLines bool
	run      runLine          // the last run line
	at       int64            // the time in the last at line
	justSent int              // how many deliveries the previous line added to sent
	undone   map[delivery]int // the deliveries that reopened lines have taken back
}

type datedDelivery struct {
	delivery
	at int64 // in Unix seconds
}

// runLine tells how long a store must have kept a run's mail.
type runLine struct {
	start time.Time
	// retention is zero in a journal of version 1 or 2, where start is the time of the last write.
	retention time.Duration
}

type outcome struct {
	id    string
	state mailpool.State
}

// openLine is the journal's last line about a message that has not ended.
type openLine struct {
	kind       string
	deliveries []delivery
	run        runLine
}

var readableHeaders = []string{journalHeader, journalName + "2\n", journalName + "1\n"}

// readJournal parses a journal. It also returns the size of its whole lines, since a crash may have torn the last one.
func readJournal(path string, file *os.File, withOutcomes bool) (past history, whole int64, _ error) {
	info, err := file.Stat()
	if err != nil {
		return past, 0, err
	}
	past = history{
		open:    map[string]openLine{},
		run:     runLine{start: info.ModTime()},
		unknown: map[delivery]int{},
		mails:   map[digest]digest{},
		undone:  map[delivery]int{},
	}
	if withOutcomes {
		past.outcomes = map[delivery][]outcome{}
	}
	in := bufio.NewReader(file)
	for number := 1; ; number++ {
		line, err := in.ReadString('\n')
		switch {
		case errors.Is(err, io.EOF):
			past.dropUndone()
			return past, whole, nil
		case err != nil:
			return past, 0, err
		case number == 1 && !slices.Contains(readableHeaders, line):
			return past, 0, fmt.Errorf("%s is not a journal that this version can read; "+
				"--restart replaces it, and sends every row", path)
		case number > 1 && !past.add(line):
			return past, 0, fmt.Errorf("%s:%d: the journal is damaged; "+
				"remove that line, or send every row with --restart", path, number)
		}
		whole += int64(len(line))
	}
}

// add applies one line of the journal, and reports whether it is well formed.
func (h *history) add(line string) (ok bool) {
	words := strings.Fields(line)
	before := len(h.sent)
	justSent := h.sent[before-h.justSent:]
	switch {
	case len(words) >= 3 && words[0] == "sent":
		h.sent, ok = appendDeliveries(h.sent, words[1:])
		h.recent = appendRecent(h.recent, h.at, h.sent[before:])
	case len(words) == 1 && words[0] == "complete":
		ok = true
	case len(words) == 2 && words[0] == "at":
		var err error
		h.at, err = strconv.ParseInt(words[1], 10, 64)
		ok = err == nil
	case len(words) == 3 && words[0] == "run":
		ok = h.addRun(words[1], words[2])
	case len(words) == 4 && words[0] == "earlier":
		at, err := strconv.ParseInt(words[1], 10, 64)
		deliveries, valid := appendDeliveries(nil, words[2:])
		h.earlier = appendRecent(h.earlier, at, deliveries)
		return valid && err == nil
	case len(words) >= 4 && slices.Contains([]string{adding, queued, reopened, failed, sending}, words[0]):
		open := openLine{kind: words[0], run: h.run}
		open.deliveries, ok = appendDeliveries(nil, words[2:])
		h.open[words[1]] = open
		if open.kind == reopened {
			h.undo(words[1], open.deliveries)
		}
	case len(words) >= 2 && words[0] == "ended":
		delete(h.open, words[1])
		for i, d := range justSent {
			state := mailpool.StateSent
			if 2+i < len(words) {
				state = mailpool.State(words[2+i])
			}
			if state == mailpool.StateUnknown {
				h.unknown[d]++
			}
			h.noteOutcome(d, words[1], state)
		}
		ok = len(words) == 2 || len(words) == 2+len(justSent)
	case len(words) == 3 && words[0] == "finished":
		var pair []delivery
		pair, ok = appendDeliveries(nil, words[1:])
		if ok {
			h.mails[pair[0].content] = pair[0].address
		}
	}
	h.justSent = len(h.sent) - before
	h.complete = ok && words[0] == "complete"
	h.hasLines = true
	return ok
}

func (h *history) addRun(startText, retentionText string) (ok bool) {
	start, startErr := strconv.ParseInt(startText, 10, 64)
	retention, retentionErr := strconv.ParseInt(retentionText, 10, 64)
	h.run = runLine{time.Unix(0, start), time.Duration(retention)}
	if !h.hasLines {
		h.began = h.run.start
	}
	return startErr == nil && retentionErr == nil
}

func appendRecent(list []datedDelivery, at int64, deliveries []delivery) []datedDelivery {
	if time.Since(time.Unix(at, 0)) >= repeatWindow {
		return list
	}
	for _, d := range deliveries {
		list = append(list, datedDelivery{d, at})
	}
	return list
}

func (h *history) noteOutcome(d delivery, id string, state mailpool.State) {
	if h.outcomes != nil {
		h.outcomes[d] = append(h.outcomes[d], outcome{strings.Clone(id), state})
	}
}

func (h *history) undo(id string, deliveries []delivery) {
	for _, d := range deliveries {
		h.undone[d]++
		if h.outcomes != nil {
			h.outcomes[d] = slices.DeleteFunc(h.outcomes[d], func(o outcome) bool { return o.id == id })
		}
	}
}

// dropUndone removes the deliveries that a reopened line has taken back.
func (h *history) dropUndone() {
	undone := maps.Clone(h.undone)
	h.recent = slices.DeleteFunc(h.recent, func(d datedDelivery) bool { return takeOne(undone, d.delivery) })
	h.sent = slices.DeleteFunc(h.sent, func(d delivery) bool { return takeOne(h.undone, d) })
}

// takeOne lowers a delivery's count, and reports whether there was any.
func takeOne(counts map[delivery]int, d delivery) bool {
	if counts[d] == 0 {
		return false
	}
	counts[d]--
	return true
}

// appendDeliveries parses the words CONTENT ADDRESS… of a journal line.
func appendDeliveries(list []delivery, words []string) (_ []delivery, ok bool) {
	var content digest
	for i, word := range words {
		n, err := strconv.ParseUint(word, 16, 64)
		if err != nil {
			return list, false
		}
		if i == 0 {
			content = digest(n)
		} else {
			list = append(list, delivery{digest(n), content})
		}
	}
	return list, true
}
