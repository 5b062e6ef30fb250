package record

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// ErrDamaged marks a row that cannot be decoded.
var ErrDamaged = errors.New("the stored message is damaged")

// EncodeEntry returns an entry as JSON, without its mail, its revision or its
// links to retries.
func EncodeEntry(e *queue.Entry) (string, error) {
	unlinked := *e
	unlinked.RetryOf, unlinked.RetriedAs = "", ""
	text, err := json.Marshal(&unlinked)
	return string(text), err
}

// Columns selects a [Row] from the message table of either store.
const Columns = "id, model, state, revision, coalesce(retry_of, ''), coalesce(retried_as, ''), coalesce(owner, ''), entry"

// Row is an entry as it is read.
type Row struct {
	ID                 string
	Model, Owner       string
	state              string
	Revision           int
	retryOf, retriedAs string
	text               []byte
}

// Fields returns where to scan [Columns].
func (r *Row) Fields() []any {
	return []any{&r.ID, &r.Model, &r.state, &r.Revision, &r.retryOf, &r.retriedAs, &r.Owner, &r.text}
}

// Entry decodes the row. If it is damaged, whole is false, and the entry lacks
// what [Remains.Restore] adds.
func (r *Row) Entry() (e *queue.Entry, whole bool) {
	e = &queue.Entry{}
	if whole = json.Unmarshal(r.text, e) == nil && r.agrees(e); !whole {
		// Once it has been updated, nobody knows whom it has reached.
		e = &queue.Entry{Status: queue.Status{ID: r.ID, Model: r.Model, State: queue.State(r.state), MaybeDuplicate: r.Revision > 0}}
		markDamaged(e, "its subject, To and Cc headers and history are lost")
	}
	e.Revision, e.RetryOf, e.RetriedAs = r.Revision, r.retryOf, r.retriedAs
	return e, whole
}

// agrees catches valid JSON that would update another row, or could never be sent.
func (r *Row) agrees(e *queue.Entry) bool {
	usable := func(to queue.Recipient) bool {
		return to.Address != "" && (e.State != queue.Queued || !to.State.Final())
	}
	return e.ID == r.ID && e.Model == r.Model && string(e.State) == r.state && slices.ContainsFunc(e.Recipients, usable)
}

// Remains is what a store knows of a message apart from its [Row].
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

// Fetch returns the entry that find does, if any, with the mail that load
// returns or else marked as damaged. It fails only if trying again may help.
func Fetch(find func() ([]*queue.Entry, error), load func() (*queue.Mail, error)) (*queue.Entry, error) {
	found, err := find()
	if len(found) == 0 {
		return nil, err
	}
	e := found[0]
	if e.Reason == queue.ReasonDamaged {
		return e, nil
	}
	if e.Mail, err = load(); err == nil {
		return e, nil
	} else if !errors.Is(err, ErrDamaged) && !errors.Is(err, queue.ErrNotFound) {
		return nil, err
	}
	if found, err = find(); len(found) == 0 { // it has been cancelled meanwhile
		return nil, err
	}
	markDamaged(e, "its content cannot be read")
	return e, nil
}

func markDamaged(e *queue.Entry, how string) {
	e.Reason, e.Error = queue.ReasonDamaged, ErrDamaged.Error()+": "+how
}
