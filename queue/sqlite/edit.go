package sqlite

import (
	"context"
	"errors"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/measure"
	"github.com/mailpool/mailpool/queue/internal/record"
)

func (s *store) Dismiss(ctx context.Context, id string) error {
	return s.explain(s.writer.do(ctx, write{change: func(tx *statements) error {
		return tx.do("UPDATE message SET dismissed = true WHERE id = ? AND finished_at IS NOT NULL", id)
	}}))
}

func (s *store) Erase(ctx context.Context, address string, blanked ...*queue.Entry) (stale []*queue.Entry, _ error) {
	return s.change(ctx, blanked, func(tx *statements, e *queue.Entry) (bool, error) {
		text, err := record.EncodeEntry(e)
		if err != nil {
			return false, err
		}
		var seq int64
		if won, err := tx.get(`UPDATE message SET revision = revision + 1, entry = ?, metadata = NULL, feedback = NULL, dismissed = true
			WHERE id = ? AND revision = ? AND coalesce(retried_as, '') = ? AND finished_at IS NOT NULL RETURNING seq`, []any{text, e.ID, e.Revision, e.RetriedAs}, &seq); !won {
			return false, err
		}
		return true, errors.Join(
			tx.do("DELETE FROM mail WHERE message = ?", seq),
			tx.do("DELETE FROM recipient WHERE message = ? AND address = ?", seq, address),
			tx.do("DELETE FROM addressed WHERE address = ? AND id = ?", address, e.ID),
			tx.do("DELETE FROM charge WHERE account = ?", measure.FloodBucket(e.Model, address)))
	})
}

func (s *store) Withdraw(ctx context.Context, entries ...*queue.Entry) (stale []*queue.Entry, err error) {
	stale, err = s.change(ctx, entries, func(tx *statements, e *queue.Entry) (bool, error) {
		var bytes int64
		if won, err := tx.get("DELETE FROM message WHERE id = ? AND revision = ? AND state = 'queued' RETURNING bytes", []any{e.ID, e.Revision}, &bytes); !won {
			return false, err
		}
		err := tx.do("UPDATE backlog SET entries = entries - 1, bytes = bytes - ? WHERE model = ?", bytes, e.Model)
		for _, bucket := range measure.FloodBuckets(e) {
			err = errors.Join(err, tx.do("DELETE FROM charge WHERE account = ? AND total = (SELECT max(total) FROM charge WHERE account = ?)", bucket, bucket))
		}
		return true, err
	})
	for i := 0; i < len(entries) && err == nil; i++ {
		s.claims.Updated(entries[i], entries[i].Revision, false)
	}
	return stale, err
}

// change applies to each entry, in one write, something that removes what it held.
func (s *store) change(ctx context.Context, entries []*queue.Entry, apply func(*statements, *queue.Entry) (won bool, _ error)) (stale []*queue.Entry, _ error) {
	defer s.erased.Store(true)
	err := s.writer.do(ctx, write{change: func(tx *statements) error {
		stale = nil
		for _, e := range entries {
			if won, err := apply(tx, e); err != nil {
				return err
			} else if !won {
				stale = append(stale, e)
			}
		}
		return nil
	}})
	return stale, s.explain(err)
}
