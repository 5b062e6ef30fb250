package postgres

import (
	"cmp"
	"context"
	"encoding/json"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// session is a transaction, in either of the two interfaces that Go has for one.
// It may be an application's. So its statements name the schema, and pass only
// text, numbers and bytes, which every database/sql driver can.
type session struct {
	queryRow  func(ctx context.Context, query string, args ...any) pgx.Row
	insertJob func(ctx context.Context, opts *river.InsertOpts) (*rivertype.JobInsertResult, error)
}

func (s *postgresStore) pgxSession(tx pgx.Tx) session {
	return session{
		queryRow: tx.QueryRow,
		insertJob: func(ctx context.Context, opts *river.InsertOpts) (*rivertype.JobInsertResult, error) {
			return s.river.InsertTx(ctx, tx, jobArgs{}, opts)
		},
	}
}

// add stores one message, with its job. A refusal is an error.
func (tx session) add(ctx context.Context, a *addition) error {
	err := tx.enqueue(ctx, a)
	if err != nil || !a.wasStored() {
		return cmp.Or(err, a.Err)
	}
	inserted, err := tx.insertJob(ctx, jobOptions(queuedOf(a.Entry)))
	if err != nil {
		return err
	}
	const assign = "UPDATE mailpool.message SET job = $2 WHERE id = $1 RETURNING id"
	return tx.queryRow(ctx, assign, a.ID, inserted.Job.ID).Scan(new(string))
}

// request is the first argument of mailpool.enqueue.
type request struct {
	ID            string          `json:"id"`
	Model         string          `json:"model"`
	Key           string          `json:"key,omitempty"`
	RequestDigest int64           `json:"request_digest"`
	Bytes         int64           `json:"bytes"`
	Retention     int64           `json:"retention"`
	Keep          int64           `json:"keep,omitempty"`
	Since         time.Time       `json:"since"`
	DueAt         time.Time       `json:"due_at"`
	ExpiresAt     time.Time       `json:"expires_at,omitzero"`
	Addresses     []string        `json:"addresses"`
	Tags          json.RawMessage `json:"tags,omitempty"`
	Metadata      json.RawMessage `json:"metadata,omitempty"`
	Digests       []string        `json:"digests,omitempty"`
	Scheduled     bool            `json:"scheduled,omitempty"`
	MaxEntries    int             `json:"max_entries"`
	MaxBytes      int64           `json:"max_bytes"`
	Charges       []charge        `json:"charges,omitempty"`
	Replace       bool            `json:"replace,omitempty"`
}

func (a *addition) request() request {
	entry := a.Entry
	return request{
		ID:            entry.ID,
		Model:         entry.Model,
		Key:           entry.Key,
		RequestDigest: entry.Fingerprint,
		Bytes:         entry.Mail.OwnBytes(),
		Retention:     a.row.RetentionMicros,
		Keep:          a.row.KeepMicros,
		Since:         entry.WaitingSince().UTC(),
		DueAt:         entry.DueAt.UTC(),
		ExpiresAt:     entry.ExpiresAt.UTC(),
		Addresses:     a.row.Addresses,
		Tags:          json.RawMessage(a.row.Tags),
		Metadata:      json.RawMessage(a.row.Metadata),
		Digests:       column(a.row.Mail.Files, func(f sqlstore.File) string { return f.Digest }),
		Scheduled:     entry.IsScheduled(),
		MaxEntries:    a.Limits.Bound(entry),
		MaxBytes:      a.Limits.Bytes,
		Charges:       encodeCharges(a.Limits.RecipientCharges(entry)),
		Replace:       a.Replace,
	}
}

// refusals maps the outcomes of the SQL function mailpool.enqueue to their errors.
var refusals = map[string]error{
	"conflict": store.ErrKeyConflict,
	"full":     store.ErrFull,
	"limited":  store.ErrRateLimited,
}

// enqueue stores one message without a job, or sets its Err to why not.
func (tx session) enqueue(ctx context.Context, a *addition) error {
	const call = `SELECT outcome, stored_id, replaced
		FROM mailpool.enqueue($1::text::json, $2, $3::text::json, $4), pg_notify('` + arrivals + `', $5)`
	request := a.request()
	mail := a.row.Mail
	for {
		text, err := json.Marshal(request)
		if err != nil {
			return err
		}
		var outcome string
		row := tx.queryRow(ctx, call, string(text), a.row.Status, mail.Head, mail.Body, request.Model)
		err = row.Scan(&outcome, &a.ID, &a.Replaced)
		a.Err = refusals[outcome]
		if err != nil || a.Err != nil {
			a.ID = ""
			return err
		}
		if outcome != "again" {
			return nil
		}
		stored, err := tx.storeFiles(ctx, mail.Files)
		if err != nil {
			return err
		}
		request.Bytes += stored
	}
}

// storeFiles stores attachments, and returns how many of their bytes were new.
func (tx session) storeFiles(ctx context.Context, files []sqlstore.File) (total int64, _ error) {
	const insert = `WITH stored AS (INSERT INTO mailpool.file VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1)
		SELECT count(*) FROM stored`
	for _, file := range files {
		var stored int64
		if err := tx.queryRow(ctx, insert, file.Digest, file.Content()).Scan(&stored); err != nil {
			return 0, err
		}
		total += stored * int64(len(file.Content()))
	}
	return total, nil
}
