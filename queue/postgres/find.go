package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/measure"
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

func (s *store) Find(ctx context.Context, q queue.Query) ([]*queue.Entry, error) {
	where, args := "true", []any{q.Limit}
	for _, filter := range []struct{ condition, value string }{
		{"id = $%d", q.ID}, {"model = $%d", q.Model}, {"state = $%d", string(q.State)}, {"id < $%d", q.Before},
		{"id IN (SELECT message FROM mailpool.recipient WHERE address = $%d)", measure.Fold(q.To)},
	} {
		if !utf8.ValidString(filter.value) || strings.Contains(filter.value, "\x00") {
			return nil, nil // no column can hold it
		} else if filter.value != "" {
			args = append(args, filter.value)
			where += " AND " + fmt.Sprintf(filter.condition, len(args))
		}
	}
	return s.entries(ctx, nil, "SELECT "+record.Columns+" FROM mailpool.message WHERE "+where+" ORDER BY id DESC LIMIT $1", args...)
}

// entries runs a query for record.Columns, and keeps the rows that pass, if keep is given.
func (s *store) entries(ctx context.Context, keep func(*record.Row) bool, query string, args ...any) (found []*queue.Entry, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var row record.Row
	var damaged []*queue.Entry
	rows, _ := s.pool.Query(ctx, query, args...) // the rows hold any error
	_, err := pgx.ForEachRow(rows, row.Fields(), func() error {
		if keep != nil && !keep(&row) {
			return nil
		}
		e, whole := row.Entry()
		if found = append(found, e); !whole {
			damaged = append(damaged, e)
		}
		return nil
	})
	for i := 0; i < len(damaged) && err == nil; i++ {
		err = s.salvage(ctx, damaged[i])
	}
	if err != nil {
		return nil, explain(err)
	}
	return found, nil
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
