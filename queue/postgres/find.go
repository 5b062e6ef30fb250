package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
)

func (s *store) Load(ctx context.Context, id string) (*queue.Mail, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var head, body []byte
	var mail *queue.Mail
	err := s.pool.QueryRow(ctx, "SELECT head, body FROM mailpool.mail WHERE message = $1", id).Scan(&head, &body)
	if err == nil {
		mail, err = s.codec.Decode(head, body, func(digest string) (content []byte, _ error) {
			err := s.pool.QueryRow(ctx, "SELECT content FROM mailpool.file WHERE digest = $1", digest).Scan(&content)
			return content, err
		})
	}
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, queue.ErrNotFound
	}
	return mail, explain(err)
}

func (s *store) Unfinished(ctx context.Context, ids []string) (live []string, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := s.pool.QueryRow(ctx, "SELECT ARRAY(SELECT id FROM mailpool.message WHERE id = ANY ($1) AND finished_at IS NULL IS TRUE)", ids).Scan(&live)
	return live, explain(err)
}

// entries runs a query for record.Columns.
func (s *store) entries(ctx context.Context, r *record.Reader, query string, args ...any) ([]*queue.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	rows, _ := s.pool.Query(ctx, query, args...) // the rows hold any error
	if _, err := pgx.ForEachRow(rows, r.Fields(), func() error { r.Visit(); return nil }); err != nil {
		return nil, explain(err)
	}
	found, err := r.Entries(func(e *queue.Entry) error { return s.salvage(ctx, e) })
	return found, explain(err)
}

func (s *store) salvage(ctx context.Context, e *queue.Entry) error {
	var r record.Remains
	var expires, finished pgtype.Timestamptz
	err := s.pool.QueryRow(ctx, `SELECT coalesce(key, ''), fingerprint, since, due_at, expires_at, finished_at,
			ARRAY(SELECT address FROM mailpool.recipient WHERE message = $1 ORDER BY address)
		FROM mailpool.message WHERE id = $1`, e.ID).Scan(&r.Key, &r.Fingerprint, &r.Since, &r.DueAt, &expires, &finished, &r.Addresses)
	if errors.Is(err, pgx.ErrNoRows) { // its retention has just passed
		return nil
	}
	r.ExpiresAt, r.FinishedAt = expires.Time, finished.Time
	r.Restore(e)
	return err
}

func (s *store) Count(ctx context.Context) (map[string]queue.Backlog, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var model string
	var b queue.Backlog
	backlogs := map[string]queue.Backlog{}
	rows, _ := s.pool.Query(ctx, `SELECT model, sum(entries)::bigint,
			(SELECT count(*)    FROM mailpool.message WHERE model = b.model AND state = 'sending'),
			(SELECT min(since)  FROM mailpool.message WHERE model = b.model AND finished_at IS NULL),
			(SELECT min(due_at) FROM mailpool.message WHERE model = b.model AND finished_at IS NULL)
		FROM mailpool.backlog b GROUP BY model HAVING sum(entries) > 0`) // the rows hold any error
	_, err := pgx.ForEachRow(rows, []any{&model, &b.Queued, &b.Sending, &b.Oldest, &b.NextDue}, func() error {
		if b.Queued -= b.Sending; b.Oldest.After(time.Now()) {
			b.Oldest = time.Time{}
		}
		backlogs[model] = b
		return nil
	})
	return backlogs, explain(err)
}
