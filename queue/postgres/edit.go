package postgres

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/measure"
	"github.com/mailpool/mailpool/queue/internal/record"
)

const (
	eraseSQL = `WITH erased AS (
			UPDATE mailpool.message SET revision = revision + 1, entry = $3::text::json, metadata = NULL, feedback = NULL, dismissed = true
			WHERE id = $1 AND revision = $2 AND coalesce(retried_as, '') = $6 AND finished_at IS NOT NULL IS TRUE RETURNING id
		), mail AS (
			DELETE FROM mailpool.mail WHERE message = (SELECT id FROM erased)
		), recipient AS (
			DELETE FROM mailpool.recipient WHERE message = (SELECT id FROM erased) AND address = $4
		), charge AS (
			DELETE FROM mailpool.charge WHERE account = $5
		), account AS (
			DELETE FROM mailpool.account WHERE name = $5
		)
		SELECT count(*) > 0 FROM erased`

	withdrawSQL = `WITH gone AS (
			DELETE FROM mailpool.message WHERE id = $1 AND revision = $2 AND state = 'queued' IS TRUE RETURNING model, bytes
		), refund AS (
			DELETE FROM mailpool.charge c WHERE account = ANY ($3) AND EXISTS (SELECT FROM gone)
				AND total = (SELECT max(total) FROM mailpool.charge WHERE account = c.account)
		)
		SELECT count(mailpool.tally(model, -1, -bytes)) > 0 FROM gone`
)

func (s *store) Dismiss(ctx context.Context, id string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err := s.pool.Exec(ctx, "UPDATE mailpool.message SET dismissed = true WHERE id = $1 AND finished_at IS NOT NULL IS TRUE", id)
	return explain(err)
}

func (s *store) Erase(ctx context.Context, address string, blanked ...*queue.Entry) (stale []*queue.Entry, err error) {
	stale, err = s.change(ctx, blanked, eraseSQL, func(e *queue.Entry) ([]any, error) {
		text, err := record.EncodeEntry(e)
		return []any{text, address, measure.FloodBucket(e.Model, address), e.RetriedAs}, err
	})
	if err != nil {
		return nil, err
	}
	return stale, explain(s.tidy(ctx)) // the attachments, since no other node may be there to
}

func (s *store) Withdraw(ctx context.Context, entries ...*queue.Entry) (stale []*queue.Entry, err error) {
	stale, err = s.change(ctx, entries, withdrawSQL, func(e *queue.Entry) ([]any, error) { return []any{measure.FloodBuckets(e)}, nil })
	for i := 0; i < len(entries) && err == nil; i++ {
		s.follow(entries[i], entries[i].Revision, !slices.Contains(stale, entries[i]))
	}
	return stale, err
}

// change runs a statement for each entry, in one commit. It takes the id, the
// revision and then args, and says whether it won.
func (s *store) change(ctx context.Context, entries []*queue.Entry, statement string, args func(*queue.Entry) ([]any, error)) (stale []*queue.Entry, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var batch pgx.Batch
	// Rows are locked in the order that Update locks them in.
	for _, e := range slices.SortedFunc(slices.Values(entries), func(a, b *queue.Entry) int { return cmp.Compare(a.ID, b.ID) }) {
		rest, err := args(e)
		if err != nil {
			return nil, err
		}
		batch.Queue(statement, append([]any{e.ID, e.Revision}, rest...)...).QueryRow(func(row pgx.Row) error {
			var won bool
			if err := row.Scan(&won); err != nil || won {
				return err
			}
			stale = append(stale, e)
			return nil
		})
	}
	err := s.pool.SendBatch(ctx, &batch).Close()
	return stale, explain(err)
}
