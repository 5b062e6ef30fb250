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
// with its update, so a step has only those recipients who have changed since the last.
type step struct {
	Attempts       int             `json:"attempts,omitempty"`
	MaybeDuplicate bool            `json:"maybe_duplicate,omitempty"`
	Error          string          `json:"error,omitempty"`
	Reason         queue.Reason    `json:"reason,omitempty"`
	ProviderID     string          `json:"provider_id,omitempty"`
	Server         string          `json:"server,omitempty"`
	DueAt          time.Time       `json:"due_at"`
	History        []queue.Attempt `json:"history,omitempty"`
	Routing        *store.Routing  `json:"routing,omitempty"`
	Composing      bool            `json:"composing,omitempty"`
	Crashes        uint8           `json:"crashes,omitempty"`

	Recipients []changedRecipient `json:"recipients,omitempty"`
}

type changedRecipient struct {
	Index int `json:"index"`
	queue.Recipient
}

// stepOf leaves out the recipients who are as they were before.
func stepOf(e *store.Entry, before []queue.Recipient) step {
	s := step{
		Attempts:       e.Attempts,
		MaybeDuplicate: e.MaybeDuplicate,
		Error:          e.Error,
		Reason:         e.Reason,
		ProviderID:     e.ProviderID,
		Server:         e.Server,
		DueAt:          e.DueAt,
		History:        e.History,
		Routing:        e.Routing,
		Composing:      e.Composing,
		Crashes:        e.Crashes,
	}
	for i, recipient := range e.Recipients {
		if i >= len(before) || recipient != before[i] {
			s.Recipients = append(s.Recipients, changedRecipient{i, recipient})
		}
	}
	return s
}

// applyStep brings an entry forward by a stored step. It reports false if that is damaged.
func applyStep(e *store.Entry, text []byte) bool {
	var s step
	if json.Unmarshal(text, &s) != nil {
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
	e.History = s.History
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

// steps remembers the recipients of the mail that this process is sending, as they are stored.
type steps struct {
	stored sync.Map // id → storedRecipients
}

type storedRecipients struct {
	revision   int
	recipients []queue.Recipient
}

func (s *steps) encode(e *store.Entry) (string, error) {
	var before []queue.Recipient
	value, _ := s.stored.Load(e.ID)
	if stored, known := value.(storedRecipients); known && stored.revision == e.Revision {
		before = stored.recipients
	}
	text, err := json.Marshal(stepOf(e, before))
	return string(text), err
}

// remember follows a change, once its entry has its new revision.
func (s *steps) remember(c *Change) {
	switch {
	case len(c.Recipients) <= fewRecipients:
	case c.Won && c.State == queue.Sending:
		s.stored.Store(c.ID, storedRecipients{c.Revision, slices.Clone(c.Recipients)})
	default:
		s.stored.Delete(c.ID)
	}
}
