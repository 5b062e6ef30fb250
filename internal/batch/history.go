package batch

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mailpool/mailpool"
)

// history is what earlier runs wrote.
type history struct {
	sent  []delivery
	open  map[string]openLine // by message id
	asOf  time.Time           // the last write
	mails map[digest]digest   // by model: as it was when a run last finished
	// outcomes are those of sent, and are nil unless a report needs them.
	outcomes map[delivery][]outcome

	justSent int // how many deliveries the line before added
	undone   map[delivery]int
}

type outcome struct {
	id    string
	state mailpool.State
}

// openLine is the last word on a message that has not ended.
type openLine struct {
	kind       string
	deliveries []delivery
}

// readJournal also returns the size of the whole lines: a crash may have torn the last.
func readJournal(path string, file *os.File, withOutcomes bool) (past history, whole int64, _ error) {
	info, err := file.Stat()
	if err != nil {
		return past, 0, err
	}
	past = history{
		open:   map[string]openLine{},
		asOf:   info.ModTime(),
		mails:  map[digest]digest{},
		undone: map[delivery]int{},
	}
	if withOutcomes {
		past.outcomes = map[delivery][]outcome{}
	}
	for in, number := bufio.NewReader(file), 1; ; number++ {
		line, err := in.ReadString('\n')
		switch {
		case errors.Is(err, io.EOF):
			past.sent = slices.DeleteFunc(past.sent, past.takeUndone)
			return past, whole, nil
		case err != nil:
			return past, 0, err
		case number == 1 && line != journalHeader && line != journalName+"1\n":
			return past, 0, fmt.Errorf("%s is not a journal that this version can read; "+
				"--restart replaces it, and sends every row", path)
		case number > 1 && !past.add(line):
			return past, 0, fmt.Errorf("%s:%d: the journal is damaged; "+
				"remove that line, or send every row with --restart", path, number)
		}
		whole += int64(len(line))
	}
}

func (h *history) add(line string) (ok bool) {
	words, before, justSent := strings.Fields(line), len(h.sent), h.sent[len(h.sent)-h.justSent:]
	switch {
	case len(words) >= 3 && words[0] == "sent":
		h.sent, ok = appendDeliveries(h.sent, words[1:])
	case len(words) >= 4 && slices.Contains([]string{adding, queued, reopened, failed, sending}, words[0]):
		open := openLine{kind: words[0]}
		open.deliveries, ok = appendDeliveries(nil, words[2:])
		h.open[words[1]] = open
		if open.kind == reopened {
			h.undo(words[1], open.deliveries)
		}
	case len(words) >= 2 && words[0] == "ended":
		delete(h.open, words[1])
		for i, d := range justSent {
			h.noteOutcome(d, words[1], mailpool.State(append(words, "sent")[min(2+i, len(words))]))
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
	return ok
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

func (h *history) takeUndone(d delivery) bool {
	if h.undone[d] == 0 {
		return false
	}
	h.undone[d]--
	return true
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
