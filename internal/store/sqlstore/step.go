package sqlstore

import (
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// step is what an update to the state sending stores: the fields of an entry that
// delivery changes. A server may take a thousand recipients one at a time, each
// with its update, so a step has only the recipients and attempts that are new since the last.
type step struct {
	Attempts       int            `json:"attempts,omitempty"`
	MaybeDuplicate bool           `json:"maybe_duplicate,omitempty"`
	Error          string         `json:"error,omitempty"`
	Reason         queue.Reason   `json:"reason,omitempty"`
	ProviderID     string         `json:"provider_id,omitempty"`
	Server         string         `json:"server,omitempty"`
	DueAt          time.Time      `json:"due_at"`
	Routing        *store.Routing `json:"routing,omitempty"`
	Composing      bool           `json:"composing,omitempty"`
	Crashes        uint8          `json:"crashes,omitempty"`

	Recipients []changedRecipient `json:"recipients,omitempty"`
	// History follows the latest KeptHistory attempts of those that were stored before.
	History     []queue.Attempt `json:"history,omitempty"`
	KeptHistory int             `json:"kept_history,omitempty"`
}

type changedRecipient struct {
	Index int `json:"index"`
	queue.Recipient
}

// stepOf leaves out what was stored before, as far as that is known.
func stepOf(e *store.Entry, before storedLists) step {
	kept := min(len(before.history), len(e.History))
	for !slices.Equal(before.history[len(before.history)-kept:], e.History[:kept]) {
		kept--
	}
	s := step{
		Attempts:       e.Attempts,
		MaybeDuplicate: e.MaybeDuplicate,
		Error:          e.Error,
		Reason:         e.Reason,
		ProviderID:     e.ProviderID,
		Server:         e.Server,
		DueAt:          e.DueAt,
		History:        e.History[kept:],
		KeptHistory:    kept,
		Routing:        e.Routing,
		Composing:      e.Composing,
		Crashes:        e.Crashes,
	}
	for i, recipient := range e.Recipients {
		if i >= len(before.recipients) || recipient != before.recipients[i] {
			s.Recipients = append(s.Recipients, changedRecipient{i, recipient})
		}
	}
	return s
}

// applyStep brings an entry forward by a stored step. It reports false if that is damaged.
func applyStep(e *store.Entry, text []byte) bool {
	var s step
	if json.Unmarshal(text, &s) != nil || s.KeptHistory < 0 || s.KeptHistory > len(e.History) {
		return false
	}
	e.State = queue.Sending
	e.Attempts = s.Attempts
	e.MaybeDuplicate = s.MaybeDuplicate
	e.Error = s.Error
	e.Reason = s.Reason
	e.ProviderID = s.ProviderID
	e.Server = s.Server
	e.DueAt = s.DueAt
	e.History = slices.Concat(e.History[len(e.History)-s.KeptHistory:], s.History)
	e.Routing = s.Routing
	e.Composing = s.Composing
	e.Crashes = s.Crashes
	for _, changed := range s.Recipients {
		if changed.Index < 0 || changed.Index >= len(e.Recipients) {
			return false
		}
		e.Recipients[changed.Index] = changed.Recipient
	}
	return true
}

// fewRecipients are stored whole in each step, which costs less than remembering them.
const fewRecipients = 4

// steps remembers the recipients and history of the mail that this process is sending, as they are stored.
type steps struct {
	stored sync.Map // id → storedLists
}

type storedLists struct {
	revision   int
	recipients []queue.Recipient
	history    []queue.Attempt
}

func (s *steps) encode(e *store.Entry) (string, error) {
	var before storedLists
	value, _ := s.stored.Load(e.ID)
	if stored, known := value.(storedLists); known && stored.revision == e.Revision {
		before = stored
	}
	text, err := json.Marshal(stepOf(e, before))
	return string(text), err
}

// remember follows a change, once its entry has its new revision.
func (s *steps) remember(c *Change) {
	switch {
	case len(c.Recipients) <= fewRecipients:
	case c.Won && c.State == queue.Sending:
		s.stored.Store(c.ID, storedLists{c.Revision, slices.Clone(c.Recipients), slices.Clone(c.History)})
	default:
		s.stored.Delete(c.ID)
	}
}
