package sqlite

import (
	"context"
	"database/sql"
	"time"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/measure"
	"github.com/mailpool/mailpool/queue/internal/record"
	"github.com/mailpool/mailpool/queue/internal/roster"
)

func (s *store) Load(_ context.Context, id string) (*queue.Mail, error) {
	var head, body []byte
	found, err := s.readers.get("SELECT head, body FROM message JOIN mail ON mail.message = seq WHERE id = ?", []any{id}, &head, &body)
	if err != nil {
		return nil, s.explain(err)
	} else if !found {
		return nil, queue.ErrNotFound
	}
	mail, err := s.codec.Decode(head, body, func(digest string) (content []byte, _ error) {
		_, err := s.readers.get("SELECT content FROM file WHERE digest = ?", []any{digest}, &content)
		return content, err
	})
	return mail, s.explain(err)
}

func (s *store) Find(ctx context.Context, q queue.Query) ([]*queue.Entry, error) {
	from, where, args := "message", " WHERE true", []any(nil)
	if q.To != "" && q.ID == "" {
		from = "recipient CROSS JOIN message ON seq = recipient.message" // in this order
	} else if q.To != "" {
		from = "message CROSS JOIN recipient ON seq = recipient.message"
	}
	for _, filter := range []struct{ condition, value string }{
		{"id = ?", q.ID}, {"model = ?", q.Model}, {"state = ?", string(q.State)}, {"address = ?", measure.Fold(q.To)}, {"id < ?", q.Before},
	} {
		if filter.value != "" {
			where, args = where+" AND "+filter.condition, append(args, filter.value)
		}
	}
	pool := s.listings
	if q.ID != "" {
		pool = s.readers
	}
	return s.entries(ctx, pool, nil, "SELECT "+record.Columns+" FROM "+from+where+" ORDER BY id DESC LIMIT ?", append(args, q.Limit)...)
}

// entries runs a query for record.Columns. With a roster, it keeps only this node's share.
func (s *store) entries(ctx context.Context, pool *statements, r *roster.Roster, query string, args ...any) (found []*queue.Entry, _ error) {
	var row record.Row
	var damaged []*queue.Entry
	err := pool.each(ctx, query, args, row.Fields(), func() {
		if r != nil && !r.Covers(row.Model, row.Owner) {
			return
		}
		e, whole := row.Entry()
		if found = append(found, e); !whole {
			damaged = append(damaged, e)
		}
	})
	for i := 0; i < len(damaged) && err == nil; i++ {
		err = s.salvage(damaged[i])
	}
	if err != nil {
		return nil, s.explain(err)
	}
	return found, nil
}

func (s *store) salvage(e *queue.Entry) error {
	var r record.Remains
	var since, due, expires, finished sql.NullInt64
	var address sql.NullString
	err := s.readers.each(context.Background(), `SELECT coalesce(key, ''), fingerprint, since, due_at, expires_at, finished_at, address
		FROM message LEFT JOIN recipient ON recipient.message = seq WHERE id = ?`,
		[]any{e.ID}, []any{&r.Key, &r.Fingerprint, &since, &due, &expires, &finished, &address}, func() {
			if address.Valid {
				r.Addresses = append(r.Addresses, address.String)
			}
		})
	r.Since, r.DueAt, r.ExpiresAt, r.FinishedAt = fromMicros(since), fromMicros(due), fromMicros(expires), fromMicros(finished)
	r.Restore(e)
	return err
}

func (s *store) Count(ctx context.Context) (map[string]queue.Backlog, error) {
	var model string
	var entries, sending int
	var since, due int64
	backlogs, now := map[string]queue.Backlog{}, time.Now()
	err := s.readers.each(ctx, `SELECT model, entries,
			(SELECT count(*)    FROM message INDEXED BY message_state WHERE model = b.model AND state = 'sending'),
			(SELECT min(since)  FROM message INDEXED BY message_since WHERE model = b.model AND finished_at IS NULL),
			(SELECT min(due_at) FROM message INDEXED BY message_due   WHERE model = b.model AND finished_at IS NULL)
		FROM backlog b WHERE entries > 0`, nil, []any{&model, &entries, &sending, &since, &due}, func() {
		backlog := queue.Backlog{Queued: entries - sending, Sending: sending, NextDue: time.UnixMicro(due)}
		if since <= now.UnixMicro() {
			backlog.Oldest = time.UnixMicro(since)
		}
		backlogs[model] = backlog
	})
	return backlogs, s.explain(err)
}
