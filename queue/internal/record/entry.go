package record

import (
	"database/sql"
	"encoding/json"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// EncodeEntry returns an entry as JSON, without its mail and what has a column of its own.
func EncodeEntry(e *queue.Entry) (string, error) {
	rest := *e
	rest.RetryOf, rest.RetriedAs, rest.Tags, rest.Metadata, rest.Dismissed, rest.Feedback = "", "", nil, nil, false, nil
	text, err := json.Marshal(&rest)
	return string(text), err
}

// EncodeLabels returns an entry's tags and its metadata as JSON, or "" for none.
func EncodeLabels(e *queue.Entry) (tags, metadata string) {
	if len(e.Tags) > 0 {
		text, _ := json.Marshal(e.Tags) // strings cannot fail
		tags = string(text)
	}
	if len(e.Metadata) > 0 {
		text, _ := json.Marshal(e.Metadata)
		metadata = string(text)
	}
	return tags, metadata
}

// EncodeFeedback returns JSON, or NULL for none.
func EncodeFeedback(f *queue.Feedback) sql.NullString {
	text, _ := json.Marshal(f) // strings and a time cannot fail
	return sql.NullString{String: string(text), Valid: f != nil}
}

// These are the columns of either store's tables, but for seq.
const (
	EventColumns       = "id, type, at, model, message, address, data"
	SuppressionColumns = "address, reason, list, since, detail, message"
)

// Columns selects an entry from the message table of either store.
const Columns = "id, model, state, revision, coalesce(retry_of, ''), coalesce(retried_as, ''), coalesce(owner, ''), dismissed IS NOT NULL, tags, metadata, feedback, entry"

// row is an entry as it is read.
type row struct {
	id, model, owner, state        string
	revision                       int
	retryOf, retriedAs             string
	dismissed                      bool
	tags, metadata, feedback, text []byte
}

// entry decodes the row. If it is damaged, whole is false, and the entry lacks
// what [Remains.Restore] adds.
func (r *row) entry() (e *queue.Entry, whole bool) {
	e = &queue.Entry{}
	if whole = json.Unmarshal(r.text, e) == nil && r.agrees(e); !whole {
		// Once it has been updated, nobody knows whom it has reached.
		e = &queue.Entry{Status: queue.Status{ID: r.id, Model: r.model, State: queue.State(r.state), MaybeDuplicate: r.revision > 0}}
		markDamaged(e, "its subject, To and Cc headers and history are lost")
	}
	e.Revision, e.RetryOf, e.RetriedAs, e.Dismissed = r.revision, r.retryOf, r.retriedAs, r.dismissed
	// The mail can go without labels that are damaged.
	if r.tags != nil {
		_ = json.Unmarshal(r.tags, &e.Tags)
	}
	if r.metadata != nil {
		_ = json.Unmarshal(r.metadata, &e.Metadata)
	}
	if r.feedback != nil {
		_ = json.Unmarshal(r.feedback, &e.Feedback)
	}
	return e, whole
}

// agrees catches valid JSON that would update another row, or could never be sent.
func (r *row) agrees(e *queue.Entry) bool {
	usable := func(to queue.Recipient) bool {
		return (to.Address != "" || e.Erased) && (e.State != queue.Queued || !to.State.Final())
	}
	return e.ID == r.id && e.Model == r.model && string(e.State) == r.state && slices.ContainsFunc(e.Recipients, usable)
}

// Remains is what a store knows of a message apart from its [Columns].
type Remains struct {
	Key                                 string
	Fingerprint                         int64
	Since, DueAt, ExpiresAt, FinishedAt time.Time
	Addresses                           []string
}

// Restore completes the entry of a damaged row.
func (r Remains) Restore(e *queue.Entry) {
	e.Key, e.Fingerprint = r.Key, r.Fingerprint
	e.QueuedAt, e.DueAt, e.ExpiresAt, e.FinishedAt = r.Since, r.DueAt, r.ExpiresAt, r.FinishedAt
	state := e.State
	if state == queue.Partial {
		state = queue.Unknown
	}
	for _, address := range r.Addresses {
		e.Recipients = append(e.Recipients, queue.Recipient{Address: address, State: state})
	}
}

func markDamaged(e *queue.Entry, how string) {
	e.Reason, e.Error = queue.ReasonDamaged, store.ErrDamaged.Error()+": "+how
}
