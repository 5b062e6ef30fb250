package sqlstore

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// This file turns entries into columns and back. What it writes is part of both
// schemas, and changes only with their format.

// Row is a new entry, as the columns of message and mail.
type Row struct {
	// Status is JSON.
	Status string
	// Tags and Metadata are JSON, or empty if the entry has none.
	Tags, Metadata string
	// Addresses are folded and sorted.
	Addresses       []string
	RetentionMicros int64
	KeepMicros      int64
	Mail            Mail
}

// AddressLines is the value of the column addresses.
func (r *Row) AddressLines() string { return addressLines(r.Addresses) }

// No address has a line break in it.
func addressLines(addresses []string) string { return strings.Join(addresses, "\n") }

func splitAddressLines(lines string) []string {
	return strings.FieldsFunc(lines, func(r rune) bool { return r == '\n' })
}

// Encode takes a new entry apart.
func (s *Store) Encode(e *store.Entry) (row Row, err error) {
	row.RetentionMicros = e.Retention.Microseconds()
	row.KeepMicros = e.Keep.Microseconds()
	row.Addresses = e.FiledAddresses()
	if len(e.Tags) > 0 {
		row.Tags = toJSON(e.Tags)
	}
	if len(e.Metadata) > 0 {
		row.Metadata = toJSON(e.Metadata)
	}
	row.Status, err = encodeStatus(e)
	if err != nil {
		return row, err
	}
	row.Mail, err = s.codec.encode(e.Mail, e.Keep > 0)
	return row, err
}

// encodeStatus returns an entry as JSON, without the fields that an update leaves alone.
func encodeStatus(e *store.Entry) (string, error) {
	rest := *e
	rest.RetryOf, rest.RetriedAs, rest.ReplacedBy = "", "", ""
	rest.Tags, rest.Metadata = nil, nil
	rest.Dismissed, rest.Feedback = false, nil
	text, err := json.Marshal(&rest)
	return string(text), err
}

// toJSON is for values of strings, numbers and recent times, which cannot fail.
func toJSON(value any) string {
	text, _ := json.Marshal(value)
	return string(text)
}

// entryColumns are those of message from which an entry is read.
const entryColumns = `id, model, state, revision, coalesce(retention, 0), coalesce(retry_of, ''),
	coalesce(retried_as, ''), replaced_by, dismissed IS NOT NULL, tags, metadata, feedback, status`

// progressColumn has a line for each of a message's rows in progress: its state, a space, and its JSON.
const progressColumn = "CASE WHEN finished_at IS NULL THEN (SELECT string_agg(state || ' ' || status, '\n' " +
	"ORDER BY revision) FROM progress WHERE id = message.id) END"

// storedEntry is a row of entryColumns, with its progressColumn.
type storedEntry struct {
	id, model, state                 string
	revision                         int
	retentionMicros                  int64
	retryOf, retriedAs, replacedBy   string
	dismissed                        bool
	tags, metadata, feedback, status []byte
	progress                         []byte
}

func (r *storedEntry) fields() []any {
	return []any{
		&r.id, &r.model, &r.state, &r.revision, &r.retentionMicros, &r.retryOf,
		&r.retriedAs, &r.replacedBy, &r.dismissed, &r.tags, &r.metadata, &r.feedback, &r.status,
	}
}

// decode returns the entry. If its status is damaged, whole is false, and the
// entry lacks what [Store.salvage] adds.
func (r storedEntry) decode() (e *store.Entry, whole bool) {
	var steps [][]byte
	for line := range bytes.Lines(r.progress) {
		state, text, _ := bytes.Cut(line, []byte(" "))
		r.revision++
		r.state = string(state)
		if r.state == string(queue.Sending) {
			steps = append(steps, text)
		} else {
			r.status = text
			steps = nil
		}
	}
	e = &store.Entry{}
	whole = json.Unmarshal(r.status, e) == nil
	for _, text := range steps {
		whole = whole && applyStep(e, text)
	}
	whole = whole && r.agreesWith(e)
	if !whole {
		e = &store.Entry{Status: queue.Status{
			ID:     r.id,
			Model:  r.model,
			Reason: queue.ReasonDamaged,
			Error:  store.ErrDamaged.Error() + ": its subject, To and Cc headers and history are lost",
		}}
	}
	e.Revision = r.revision
	e.Retention = time.Duration(r.retentionMicros) * time.Microsecond
	e.RetryOf, e.RetriedAs, e.ReplacedBy, e.Dismissed = r.retryOf, r.retriedAs, r.replacedBy, r.dismissed
	decodeOptional(r.tags, &e.Tags)
	decodeOptional(r.metadata, &e.Metadata)
	var reports []queue.Feedback
	decodeOptional(r.feedback, &reports)
	e.AddFeedback(reports...)
	return e, whole
}

// decodeOptional passes over damage, since the mail can go without such a column.
func decodeOptional(text []byte, into any) {
	if text != nil {
		_ = json.Unmarshal(text, into)
	}
}

// agreesWith catches valid JSON that would update another row, or could never be sent.
func (r *storedEntry) agreesWith(e *store.Entry) bool {
	usable := func(to queue.Recipient) bool {
		return (to.Address != "" || e.Erased) && (e.State != queue.Queued || !to.State.Final())
	}
	return e.ID == r.id && e.Model == r.model && string(e.State) == r.state &&
		slices.ContainsFunc(e.Recipients, usable)
}

// salvage completes the entry of a damaged row from the row's other columns.
func (s *Store) salvage(ctx context.Context, e *store.Entry) error {
	query := "SELECT " + latest("state") + ", " + latest("revision") + ", " + latest("finished_at") +
		", coalesce(key, ''), request_digest, addresses, since, due_at, expires_at FROM message WHERE id = $1"
	var addresses string
	_, err := Get(ctx, s.db, query, []any{e.ID}, (*string)(&e.State), &e.Revision, timeColumn{&e.FinishedAt},
		&e.Key, &e.Fingerprint, &addresses, timeColumn{&e.QueuedAt}, timeColumn{&e.DueAt}, timeColumn{&e.ExpiresAt})
	// Once it has been updated, nobody knows whom it has reached.
	e.MaybeDuplicate = e.Revision > 0
	state := e.State
	if state == queue.Partial {
		state = queue.Unknown
	}
	for _, address := range splitAddressLines(addresses) {
		e.Recipients = append(e.Recipients, queue.Recipient{Address: address, State: state})
	}
	return err
}
