package sqlite

import (
	"context"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
	"github.com/mailpool/mailpool/queue"
)

func (s *sqliteStore) Update(ctx context.Context, entries ...*store.Entry) (stale []*store.Entry, err error) {
	statuses := make([]string, len(entries))
	for i, e := range entries {
		statuses[i], err = sqlstore.EncodeStatus(e)
		if err != nil {
			return nil, err
		}
	}
	won := make([]bool, len(entries))
	err = s.db.write(ctx, func(tx *transaction) (err error) {
		for i := 0; i < len(entries) && err == nil; i++ {
			won[i], err = s.update(ctx, tx, entries[i], statuses[i])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, e := range entries {
		s.endClaim(e, won[i])
		if !won[i] {
			stale = append(stale, e)
			continue
		}
		e.Revision++
		if e.State.Final() {
			s.db.logHasErased.Store(true)
		}
	}
	return stale, nil
}

// Each statement names only the columns that change, which spares the others' indexes.
const (
	setProgress = "UPDATE OR FAIL message SET revision = revision + 1, state = ?3, status = ?4, member = ?5"
	ifCurrent   = " WHERE id = ?1 AND revision = ?2 AND finished_at IS NULL"
	setFinished = ", finished_at = ?6, prune_at = ?6 + retention"

	startSending  = setProgress + ifCurrent
	requeue       = setProgress + ", due_at = ?6" + ifCurrent
	finish        = setProgress + setFinished + ifCurrent
	finishInDoubt = setProgress + setFinished + ", in_doubt = true" + ifCurrent
)

func (s *sqliteStore) update(ctx context.Context, tx *transaction, e *store.Entry, status string) (won bool, _ error) {
	statement := startSending
	args := []any{e.ID, e.Revision, string(e.State), status, s.membership.Self}
	switch {
	case e.State == queue.Queued:
		statement, args = requeue, append(args, e.DueAt)
	case store.EndedInDoubt(&e.Status):
		statement, args = finishInDoubt, append(args, e.FinishedAt)
	case e.State.Final():
		statement, args = finish, append(args, e.FinishedAt)
	}
	changed, err := tx.Exec(ctx, statement, args...)
	if changed == 0 || !e.State.Final() {
		return changed > 0, err
	}
	return true, tx.recordOutcome(ctx, &e.Status)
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
