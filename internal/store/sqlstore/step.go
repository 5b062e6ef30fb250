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

// stepOf returns an entry's step. It leaves out the recipients and attempts that are known to be stored already.
func stepOf(entry *store.Entry, before storedLists) step {
	kept := min(len(before.history), len(entry.History))
	for !slices.Equal(before.history[len(before.history)-kept:], entry.History[:kept]) {
		kept--
	}
	next := step{
		Attempts:       entry.Attempts,
		MaybeDuplicate: entry.MaybeDuplicate,
		Error:          entry.Error,
		Reason:         entry.Reason,
		ProviderID:     entry.ProviderID,
		Server:         entry.Server,
		DueAt:          entry.DueAt,
		History:        entry.History[kept:],
		KeptHistory:    kept,
		Routing:        entry.Routing,
		Composing:      entry.Composing,
		Crashes:        entry.Crashes,
	}
	for i, recipient := range entry.Recipients {
		if i >= len(before.recipients) || recipient != before.recipients[i] {
			next.Recipients = append(next.Recipients, changedRecipient{i, recipient})
		}
	}
	return next
}

// applyStep brings an entry forward by a stored step. It reports false if that is damaged.
func applyStep(entry *store.Entry, text []byte) bool {
	var next step
	if json.Unmarshal(text, &next) != nil || next.KeptHistory < 0 || next.KeptHistory > len(entry.History) {
		return false
	}
	entry.State = queue.Sending
	entry.Attempts = next.Attempts
	entry.MaybeDuplicate = next.MaybeDuplicate
	entry.Error = next.Error
	entry.Reason = next.Reason
	entry.ProviderID = next.ProviderID
	entry.Server = next.Server
	entry.DueAt = next.DueAt
	entry.History = slices.Concat(entry.History[len(entry.History)-next.KeptHistory:], next.History)
	entry.Routing = next.Routing
	entry.Composing = next.Composing
	entry.Crashes = next.Crashes
	for _, changed := range next.Recipients {
		if changed.Index < 0 || changed.Index >= len(entry.Recipients) {
			return false
		}
		entry.Recipients[changed.Index] = changed.Recipient
	}
	return true
}

// fewRecipients is the most recipients that are stored whole in each step, which costs less than remembering them.
const fewRecipients = 4

// steps remembers the recipients and history of the mail that this process is sending, as they are stored.
type steps struct {
	stored sync.Map // id → storedLists
}

// storedLists are an entry's recipients and history, as they are stored at one revision.
type storedLists struct {
	revision   int
	recipients []queue.Recipient
	history    []queue.Attempt
}

func (s *steps) encode(entry *store.Entry) (string, error) {
	var before storedLists
	value, _ := s.stored.Load(entry.ID)
	if stored, known := value.(storedLists); known && stored.revision == entry.Revision {
		before = stored
	}
	text, err := json.Marshal(stepOf(entry, before))
	return string(text), err
}

// remember records what a change has stored. It is called once the entry has its new revision.
func (s *steps) remember(c *Change) {
	switch {
	case len(c.Recipients) <= fewRecipients:
	case c.Won && c.State == queue.Sending:
		s.stored.Store(c.ID, storedLists{c.Revision, slices.Clone(c.Recipients), slices.Clone(c.History)})
	default:
		s.stored.Delete(c.ID)
	}
}
