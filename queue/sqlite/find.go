package sqlite

import (
	"context"
	"database/sql"
	"time"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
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

func (s *store) Unfinished(ctx context.Context, ids []string) (live []string, _ error) {
	var id string
	err := s.readers.each(ctx, "SELECT id FROM message WHERE id IN (SELECT value FROM json_each(?)) AND finished_at IS NULL",
		[]any{jsonList(ids)}, []any{&id}, func() { live = append(live, id) })
	return live, s.explain(err)
}

// entries runs a query for record.Columns.
func (s *store) entries(ctx context.Context, pool *statements, r *record.Reader, query string, args ...any) ([]*queue.Entry, error) {
	if err := pool.each(ctx, query, args, r.Fields(), r.Visit); err != nil {
		return nil, s.explain(err)
	}
	found, err := r.Entries(s.salvage)
	return found, s.explain(err)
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
