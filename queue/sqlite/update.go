package sqlite

import (
	"context"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

func (s *sqliteStore) Update(ctx context.Context, entries ...*store.Entry) (stale []*store.Entry, _ error) {
	changes, err := s.EncodeChanges(entries)
	if err != nil {
		return nil, err
	}
	toMerge := sqlstore.ToMergeAtOnce(changes)
	err = s.db.write(ctx, func(tx *transaction) error {
		for _, change := range changes {
			if err := s.appendProgress(ctx, tx, change); err != nil {
				return err
			}
		}
		if len(toMerge) == 0 {
			return nil
		}
		return s.Merge(ctx, tx, toMerge)
	})
	if err != nil {
		return nil, err
	}
	if len(toMerge) > 0 {
		s.db.walHasErased.Store(true)
	}
	for _, change := range changes {
		s.endClaim(change.Entry, change.Won)
	}
	return s.Committed(changes), nil
}

// appendSQL stores nothing if the message is final, is no longer at the revision ?2, or would start though it
// has been replaced. The new revision is then either null or taken, and OR IGNORE passes over the row.
const appendSQL = `INSERT OR IGNORE INTO progress
		(id, revision, model, state, member, due_at, finished_at, in_doubt, status)
	VALUES (?1,
		coalesce(
			(SELECT revision FROM progress WHERE id = ?1 AND revision = ?2 AND state = 'sending'),
			(SELECT revision FROM message  WHERE id = ?1 AND revision = ?2 AND finished_at IS NULL
				AND (replaced_by = '' OR ?4 <> 'sending'))) + 1,
		?3, ?4, ?5, ?6, ?7, nullif(?8, false), ?9)`

func (s *sqliteStore) appendProgress(ctx context.Context, tx *transaction, c *sqlstore.Change) error {
	added, err := tx.Exec(ctx, appendSQL, c.ID, c.Revision, c.Model, string(c.State), s.membership.Self,
		c.DueAt, c.FinishTime(), store.EndedInDoubt(&c.Status), c.JSON)
	c.Won = added > 0
	if !c.Won || !c.State.Final() {
		return err
	}
	return tx.recordOutcome(ctx, &c.Status)
}

func (s *sqliteStore) Withdraw(ctx context.Context, entries ...*store.Entry) (stale []*store.Entry, _ error) {
	stale, err := s.Store.Withdraw(ctx, entries...)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		s.endClaim(e, false)
	}
	return stale, nil
}

func (s *sqliteStore) Reschedule(ctx context.Context, entry *store.Entry, wasScheduled bool) (written bool, _ error) {
	err := s.db.Write(ctx, func(tx sqlstore.Tx) (err error) {
		written, err = s.RescheduleIn(ctx, tx, entry, wasScheduled)
		return err
	})
	if err != nil || !written {
		return false, err
	}
	s.endClaim(entry, true)
	entry.Revision++
	return true, nil
}
