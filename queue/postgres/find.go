package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"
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

// A page's ids are chosen first, by an index that has them in order. Two bounds
// stand for an equals sign, which would let the server walk the primary key instead.
const (
	// byStateSQL takes the newest of each of some states and models, so that one
	// index serves either filter and both. The backlog table lists the models.
	byStateSQL = `SELECT id FROM unnest($3::text[]) AS wanted, (SELECT DISTINCT model FROM mailpool.backlog WHERE $4 IN ('', model)) AS known,
		LATERAL (SELECT id FROM mailpool.message WHERE state = wanted AND (model, id) < (known.model, $2) AND model >= known.model
			ORDER BY model DESC, id DESC LIMIT $1) AS newest
		ORDER BY id DESC LIMIT $1`
	byAddressSQL = `SELECT message FROM mailpool.recipient WHERE (address, message) < ($5, $2) AND address >= $5
		AND (SELECT state = ANY ($3) AND $4 IN ('', model) FROM mailpool.message WHERE id = message) ORDER BY address DESC, message DESC LIMIT $1`
	byIDSQL = `SELECT id FROM mailpool.message WHERE id = $6 AND id < $2 AND (state = ANY ($3) AND $4 IN ('', model)) IS TRUE
		AND ($5 = '' OR EXISTS (SELECT FROM mailpool.recipient WHERE message = id AND address = $5)) LIMIT $1`
	newestSQL = `SELECT id FROM mailpool.message WHERE id < $2 ORDER BY id DESC LIMIT $1`
)

func (s *store) Find(ctx context.Context, q queue.Query) ([]*queue.Entry, error) {
	if slices.ContainsFunc([]string{q.ID, q.Model, string(q.State), q.Before, q.To}, unstorable) {
		return nil, nil
	}
	args := []any{q.Limit, cmp.Or(q.Before, record.LastID), record.States(q.State), q.Model, measure.Fold(q.To), q.ID}
	page := byIDSQL
	switch {
	case q.ID != "":
	case q.To != "":
		page, args = byAddressSQL, args[:5]
	case q.Model != "" || q.State != "":
		page, args = byStateSQL, args[:4]
	default:
		page, args = newestSQL, args[:2]
	}
	return s.entries(ctx, &record.Reader{}, "SELECT "+record.Columns+" FROM mailpool.message WHERE id = ANY (ARRAY("+page+")) ORDER BY id DESC", args...)
}

func unstorable(text string) bool { return !utf8.ValidString(text) || strings.Contains(text, "\x00") }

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
