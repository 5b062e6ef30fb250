package postgres

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/measure"
	"github.com/mailpool/mailpool/queue/internal/record"
)

// session is a transaction, in either of the two interfaces that Go has for one.
type session struct {
	queryRow  func(ctx context.Context, query string, args ...any) pgx.Row
	insertJob func(ctx context.Context, e *queue.Entry) error
}

func (s *store) pgxSession(tx pgx.Tx) session {
	return session{queryRow: tx.QueryRow, insertJob: func(ctx context.Context, e *queue.Entry) error {
		j := jobFor(e)
		_, err := s.jobs.InsertTx(ctx, tx, j.Args, j.InsertOpts)
		return err
	}}
}

func (s *store) Add(ctx context.Context, e *queue.Entry, limits queue.Limits) (string, error) {
	defer s.ready(e.Model)
	return s.commitAdd(ctx, func(ctx context.Context, tx pgx.Tx) (string, error) { return s.add(ctx, s.pgxSession(tx), e, limits) })
}

func (s *store) AddRetry(ctx context.Context, e *queue.Entry, limits queue.Limits) (string, error) {
	defer s.ready(e.Model)
	return s.commitAdd(ctx, func(ctx context.Context, tx pgx.Tx) (id string, _ error) {
		err := tx.QueryRow(ctx, "SELECT coalesce(retried_as, '') FROM mailpool.message WHERE id = $1 FOR NO KEY UPDATE", e.RetryOf).Scan(&id)
		if errors.Is(err, pgx.ErrNoRows) {
			return "", queue.ErrNotFound
		} else if err != nil || id != "" {
			return id, explain(err)
		}
		if id, err = s.add(ctx, s.pgxSession(tx), e, limits); err != nil {
			return "", err
		}
		_, err = tx.Exec(ctx, `WITH original AS (UPDATE mailpool.message SET retried_as = $2 WHERE id = $1)
			UPDATE mailpool.message SET retry_of = $1 WHERE id = $2`, e.RetryOf, id)
		return id, explain(err)
	})
}

// commitAdd runs add in a transaction of its own.
func (s *store) commitAdd(ctx context.Context, add func(context.Context, pgx.Tx) (string, error)) (id string, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := s.adding.Acquire(ctx, 1); err != nil {
		return "", explain(err)
	}
	defer s.adding.Release(1)
	tx, err := s.pool.Begin(ctx)
	if err != nil {
		return "", explain(err)
	}
	// From here the caller's context may not cut in, or a commit's fate would be unknown.
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if id, err = add(ctx, tx); err != nil {
		_ = tx.Rollback(ending) // a connection that fails to is closed
		return "", err
	}
	return id, explain(tx.Commit(ending))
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

var refusals = map[string]error{"conflict": queue.ErrKeyConflict, "full": queue.ErrFull, "limited": queue.ErrRateLimited}

// add passes only text and bytes, which every database/sql driver can.
func (s *store) add(ctx context.Context, tx session, e *queue.Entry, limits queue.Limits) (id string, _ error) {
	entry, entryErr := record.EncodeEntry(e)
	mail, mailErr := s.codec.Encode(e.Mail)
	if err := errors.Join(entryErr, mailErr); err != nil {
		return "", err
	}
	r := request{
		ID: e.ID, Model: e.Model, Key: e.Key, Fingerprint: e.Fingerprint, Bytes: measure.Bytes(e.Mail),
		Since: measure.Since(&e.Status).UTC(), DueAt: e.DueAt.UTC(), ExpiresAt: e.ExpiresAt.UTC(), Addresses: measure.Addresses(e.Recipients),
		MaxEntries: limits.Entries, MaxBytes: limits.Bytes, Charges: encodeCharges(measure.FloodCharges(e, limits.PerRecipient)),
	}
	for _, file := range mail.Files {
		r.Digests = append(r.Digests, file.Digest)
	}
	for {
		var outcome string
		text, err := json.Marshal(r)
		if err == nil {
			err = tx.queryRow(ctx, "SELECT * FROM mailpool.enqueue($1::text::json, $2::text::json, $3::text::json, $4)",
				string(text), entry, mail.Head, mail.Body).Scan(&outcome, &id)
		}
		switch {
		case err != nil:
			return "", explain(err)
		case refusals[outcome] != nil:
			return "", refusals[outcome]
		case outcome == "repeat":
			return id, nil
		case outcome == "added":
			return id, explain(s.assign(ctx, tx, e))
		}
		stored, err := storeFiles(ctx, tx, mail.Files)
		if r.Bytes += stored; err != nil {
			return "", explain(err)
		}
	}
}

// assign gives a new message its owner, if it has one, and its job, unless it is held.
func (s *store) assign(ctx context.Context, tx session, e *queue.Entry) error {
	if r := s.node.roster.Load(); r != nil && r.Self.Role.OwnsMail() {
		var held bool
		err := tx.queryRow(ctx, "UPDATE mailpool.message SET owner = $2, held = $3 WHERE id = $1 RETURNING held", e.ID, s.node.id, s.node.holds(e.Model)).Scan(&held)
		if err != nil || held {
			return err
		}
	}
	return tx.insertJob(ctx, e)
}

// storeFiles returns how many bytes were new.
func storeFiles(ctx context.Context, tx session, files []record.File) (total int64, _ error) {
	for _, file := range files {
		var stored int64
		if err := tx.queryRow(ctx, `WITH stored AS (INSERT INTO mailpool.file VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING 1)
			SELECT count(*) FROM stored`, file.Digest, []byte(file.Blob.Data())).Scan(&stored); err != nil {
			return 0, err
		}
		total += stored * int64(len(file.Blob.Data()))
	}
	return total, nil
}
