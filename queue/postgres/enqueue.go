package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/measure"
	"github.com/mailpool/mailpool/queue/internal/record"
)

// enqueueAllSQL stores those of one model's messages that fit its limits and have a new key.
const enqueueAllSQL = `WITH given AS (
		SELECT *, sum(bytes) OVER (ORDER BY n) AS bytes_so_far
		FROM unnest($6::text[], $7::text[], $8::bigint[], $9::bigint[], $10::timestamptz[], $11::timestamptz[], $12::timestamptz[], $13::text[], $14::text[], $15::bytea[],
			$18::text[], $19::text[])
		WITH ORDINALITY AS given (id, key, fingerprint, bytes, since, due_at, expires_at, entry, head, body, tags, metadata, n)
	), added AS (
		INSERT INTO mailpool.message (id, model, key, fingerprint, bytes, since, expires_at, state, due_at, entry, owner, held, tags, metadata)
		SELECT id, $1, nullif(key, ''), fingerprint, given.bytes, since, expires_at, 'queued', due_at, entry::json, nullif($4, ''), $5,
			nullif(tags, '')::json, nullif(metadata, '')::json
		FROM given, (SELECT coalesce(sum(entries), 0) AS entries, coalesce(sum(bytes), 0) AS bytes FROM mailpool.backlog WHERE model = $1) AS backlog
		WHERE ($2::bigint = 0 OR backlog.entries + n <= $2) AND ($3::bigint = 0 OR backlog.bytes + bytes_so_far <= $3) ORDER BY n
		ON CONFLICT (model, key) WHERE key IS NOT NULL DO NOTHING RETURNING id, bytes
	), mail AS (
		INSERT INTO mailpool.mail SELECT id, head::json, body FROM given WHERE id IN (SELECT id FROM added)
	), recipient AS (
		INSERT INTO mailpool.recipient SELECT * FROM unnest($16::text[], $17::text[]) AS given (id, address) WHERE id IN (SELECT id FROM added)
	)
	SELECT array_agg(id), mailpool.tally($1, count(*), coalesce(sum(bytes), 0)::bigint), pg_notify('` + arrivals + `', $1) FROM added`

// session is a transaction, in either of the two interfaces that Go has for one.
type session struct {
	queryRow  func(ctx context.Context, query string, args ...any) pgx.Row
	insertJob func(ctx context.Context, e *queue.Entry) error
}

func (s *store) pgxSession(tx pgx.Tx) session {
	return session{queryRow: tx.QueryRow, insertJob: func(ctx context.Context, e *queue.Entry) error { return s.insertJobs(ctx, tx, []*queue.Entry{e}) }}
}

// addition is an entry, ready to be sent to the server.
type addition struct {
	*shared.Addition
	request        request
	text           string
	tags, metadata string
	mail           record.Mail
	needsJob       bool // it has just been stored, and is not held
}

// request is the first argument of mailpool.enqueue.
type request struct {
	ID          string    `json:"id"`
	Model       string    `json:"model"`
	Key         string    `json:"key,omitempty"`
	Fingerprint int64     `json:"fingerprint"`
	Bytes       int64     `json:"bytes"`
	Since       time.Time `json:"since"`
	DueAt       time.Time `json:"due_at"`
	ExpiresAt   time.Time `json:"expires_at,omitzero"`
	Addresses   []string  `json:"addresses"`
	Digests     []string  `json:"digests,omitempty"`
	MaxEntries  int       `json:"max_entries"`
	MaxBytes    int64     `json:"max_bytes"`
	Charges     []charge  `json:"charges,omitempty"`
}

// encode may set the result's Err.
func (s *store) encode(result *shared.Addition) *addition {
	e, limits := result.Entry, result.Limits
	text, entryErr := record.EncodeEntry(e)
	mail, mailErr := s.codec.Encode(e.Mail)
	result.Err = errors.Join(entryErr, mailErr)
	r := request{
		ID: e.ID, Model: e.Model, Key: e.Key, Fingerprint: e.Fingerprint, Bytes: measure.Bytes(e.Mail),
		Since: measure.Since(&e.Status).UTC(), DueAt: e.DueAt.UTC(), ExpiresAt: e.ExpiresAt.UTC(), Addresses: measure.Addresses(e.Recipients),
		MaxEntries: limits.Entries, MaxBytes: limits.Bytes, Charges: encodeCharges(measure.FloodCharges(e, limits.PerRecipient)),
	}
	for _, file := range mail.Files {
		r.Digests = append(r.Digests, file.Digest)
	}
	tags, metadata := record.EncodeLabels(e)
	return &addition{Addition: result, request: r, text: text, tags: tags, metadata: metadata, mail: mail}
}

// plainRun counts the first additions that enqueueAll can take together.
func plainRun(additions []*addition) (n int) {
	for _, a := range additions {
		if len(a.mail.Files)+len(a.request.Charges) > 0 || a.Entry.Model != additions[0].Entry.Model || a.Limits != additions[0].Limits {
			break
		}
		n++
	}
	return n
}

// enqueueAll returns those that it has not stored, for enqueue to say why.
func (s *store) enqueueAll(ctx context.Context, tx pgx.Tx, run []*addition) (others []*addition, _ error) {
	var recipients, addresses, added []string
	for _, a := range run {
		recipients, addresses = append(recipients, slices.Repeat([]string{a.request.ID}, len(a.request.Addresses))...), append(addresses, a.request.Addresses...)
	}
	first := run[0].request
	owner, held := s.node.owner(), s.node.holds(first.Model)
	if err := tx.QueryRow(ctx, enqueueAllSQL, first.Model, first.MaxEntries, first.MaxBytes, owner, held,
		column(run, func(a *addition) string { return a.request.ID }),
		column(run, func(a *addition) string { return a.request.Key }),
		column(run, func(a *addition) int64 { return a.request.Fingerprint }),
		column(run, func(a *addition) int64 { return a.request.Bytes }),
		column(run, func(a *addition) pgtype.Timestamptz { return pgtype.Timestamptz{Time: a.request.Since, Valid: true} }),
		column(run, func(a *addition) pgtype.Timestamptz { return pgtype.Timestamptz{Time: a.request.DueAt, Valid: true} }),
		column(run, func(a *addition) pgtype.Timestamptz { return orNull(a.request.ExpiresAt) }),
		column(run, func(a *addition) string { return a.text }),
		column(run, func(a *addition) string { return a.mail.Head }),
		column(run, func(a *addition) []byte { return a.mail.Body }),
		recipients, addresses,
		column(run, func(a *addition) string { return a.tags }),
		column(run, func(a *addition) string { return a.metadata })).Scan(&added, nil, nil); err != nil {
		return nil, err
	}
	slices.Sort(added)
	for _, a := range run {
		if _, stored := slices.BinarySearch(added, a.request.ID); stored {
			a.ID, a.needsJob = a.request.ID, !held
		} else {
			others = append(others, a)
		}
	}
	return others, nil
}

func column[Row, Value any](rows []Row, of func(Row) Value) []Value {
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = of(row)
	}
	return values
}

func orNull(t time.Time) pgtype.Timestamptz { return pgtype.Timestamptz{Time: t, Valid: !t.IsZero()} }

var refusals = map[string]error{"conflict": queue.ErrKeyConflict, "full": queue.ErrFull, "limited": queue.ErrRateLimited}

// enqueue stores one message, or sets its Err to why not. It passes only text
// and bytes, which every database/sql driver can.
func (s *store) enqueue(ctx context.Context, tx session, a *addition) error {
	for r := a.request; ; {
		var outcome string
		text, err := json.Marshal(r)
		if err == nil {
			err = tx.queryRow(ctx, "SELECT outcome, stored_id FROM mailpool.enqueue($1::text::json, $2::text::json, $3::text::json, $4), pg_notify('"+arrivals+"', $5)",
				string(text), a.text, a.mail.Head, a.mail.Body, r.Model).Scan(&outcome, &a.ID)
		}
		a.Err, a.needsJob = refusals[outcome], outcome == "added"
		switch {
		case err != nil || a.Err != nil:
			a.ID = ""
			return err
		case outcome == "added" && s.node.owner()+a.tags+a.metadata != "": // the function is version 1's, and knows none of these
			return tx.queryRow(ctx, `UPDATE mailpool.message SET owner = nullif($2, ''), held = $3, tags = nullif($4, '')::json, metadata = nullif($5, '')::json
				WHERE id = $1 RETURNING NOT held`, r.ID, s.node.owner(), s.node.holds(r.Model), a.tags, a.metadata).Scan(&a.needsJob)
		case outcome != "again":
			return nil
		}
		stored, err := storeFiles(ctx, tx, a.mail.Files)
		if r.Bytes += stored; err != nil {
			return err
		}
	}
}

// storeFiles returns how many bytes were new.
func storeFiles(ctx context.Context, tx session, files []record.File) (total int64, _ error) {
	for _, file := range files {
		var stored int64
		if err := tx.queryRow(ctx, `WITH stored AS (INSERT INTO mailpool.file VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1)
			SELECT count(*) FROM stored`, file.Digest, file.Content()).Scan(&stored); err != nil {
			return 0, err
		}
		total += stored * int64(len(file.Content()))
	}
	return total, nil
}
