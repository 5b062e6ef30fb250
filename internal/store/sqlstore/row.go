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

// addressLines joins addresses with line breaks, which no address contains.
func addressLines(addresses []string) string { return strings.Join(addresses, "\n") }

func splitAddressLines(lines string) []string {
	return strings.FieldsFunc(lines, func(r rune) bool { return r == '\n' })
}

// Encode takes a new entry apart.
func (s *Store) Encode(entry *store.Entry) (row Row, err error) {
	row.RetentionMicros = entry.Retention.Microseconds()
	row.KeepMicros = entry.Keep.Microseconds()
	row.Addresses = entry.IndexedAddresses()
	if len(entry.Tags) > 0 {
		row.Tags = toJSON(entry.Tags)
	}
	if len(entry.Metadata) > 0 {
		row.Metadata = toJSON(entry.Metadata)
	}
	row.Status, err = encodeStatus(entry)
	if err != nil {
		return row, err
	}
	row.Mail, err = s.codec.encode(entry.Mail, entry.Keep > 0)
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
func (r storedEntry) decode() (entry *store.Entry, whole bool) {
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
	entry = &store.Entry{}
	whole = json.Unmarshal(r.status, entry) == nil
	for _, text := range steps {
		whole = whole && applyStep(entry, text)
	}
	whole = whole && r.agreesWith(entry)
	if !whole {
		entry = &store.Entry{Status: queue.Status{
			ID:     r.id,
			Model:  r.model,
			Reason: queue.ReasonDamaged,
			Error:  store.ErrDamaged.Error() + ": its subject, To and Cc headers and history are lost",
		}}
	}
	entry.Revision = r.revision
	entry.Retention = time.Duration(r.retentionMicros) * time.Microsecond
	entry.RetryOf, entry.RetriedAs, entry.ReplacedBy = r.retryOf, r.retriedAs, r.replacedBy
	entry.Dismissed = r.dismissed
	decodeOptional(r.tags, &entry.Tags)
	decodeOptional(r.metadata, &entry.Metadata)
	var reports []queue.Feedback
	decodeOptional(r.feedback, &reports)
	entry.AddFeedback(reports...)
	return entry, whole
}

// decodeOptional decodes a JSON column that may be NULL. It ignores damage, since the mail can be sent without it.
func decodeOptional(text []byte, into any) {
	if text != nil {
		_ = json.Unmarshal(text, into)
	}
}

// agreesWith reports whether a decoded entry fits its row. It catches valid JSON that would update another
// row, or could never be sent.
func (r *storedEntry) agreesWith(entry *store.Entry) bool {
	usable := func(to queue.Recipient) bool {
		return (to.Address != "" || entry.Erased) && (entry.State != queue.Queued || !to.State.Final())
	}
	return entry.ID == r.id && entry.Model == r.model && string(entry.State) == r.state &&
		slices.ContainsFunc(entry.Recipients, usable)
}

// salvage completes the entry of a damaged row from the row's other columns.
func (s *Store) salvage(ctx context.Context, entry *store.Entry) error {
	query := "SELECT " + latest("state") + ", " + latest("revision") + ", " + latest("finished_at") +
		", coalesce(key, ''), request_digest, addresses, since, due_at, expires_at FROM message WHERE id = $1"
	var addresses string
	_, err := Get(ctx, s.db, query, []any{entry.ID},
		(*string)(&entry.State), &entry.Revision, timeColumn{&entry.FinishedAt},
		&entry.Key, &entry.Fingerprint, &addresses,
		timeColumn{&entry.QueuedAt}, timeColumn{&entry.DueAt}, timeColumn{&entry.ExpiresAt})
	// Once it has been updated, nobody knows whom it has reached.
	entry.MaybeDuplicate = entry.Revision > 0
	state := entry.State
	if state == queue.Partial {
		state = queue.Unknown
	}
	for _, address := range splitAddressLines(addresses) {
		entry.Recipients = append(entry.Recipients, queue.Recipient{Address: address, State: state})
	}
	return err
}
