package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// sharedBytes is the largest mail that shares a commit: others would wait for its upload.
const sharedBytes = 256 << 10

// groupTx is the transaction for a group of additions. Its lock timeout keeps the group from waiting long for a key
// that an application's transaction holds. The timeout is lifted for the commit, because every commit that notifies, in
// any database, takes the same lock. It also keeps one plan for groups of any size.
var groupTx = pgx.TxOptions{
	BeginQuery:  "BEGIN; SET LOCAL lock_timeout = '50ms'; SET LOCAL plan_cache_mode = force_generic_plan",
	CommitQuery: "SET LOCAL lock_timeout TO DEFAULT; COMMIT",
}

// commitError is a failure after which nobody knows what was stored.
type commitError struct{ error }

func (e commitError) Unwrap() error { return e.error }

// addition is an entry, ready to be sent to the server.
type addition struct {
	*store.Addition
	row sqlstore.Row
}

// encode prepares an addition for the server. If that fails, it sets the addition's Err and returns nil.
func (s *postgresStore) encode(a *store.Addition) *addition {
	var row sqlstore.Row
	row, a.Err = s.Encode(a.Entry)
	if a.Err != nil {
		return nil
	}
	return &addition{a, row}
}

func (a *addition) wasStored() bool { return a.Err == nil && a.ID == a.Entry.ID }

// goesAlone is true of an addition that shares no transaction with others.
func (a *addition) goesAlone() bool {
	return a.Entry.Mail.Size() > sharedBytes || a.Entry.ResendOf != "" && a.Entry.RetryOf == ""
}

// Add shares a transaction with other callers. If that fails, each entry is tried alone.
func (s *postgresStore) Add(ctx context.Context, additions ...*store.Addition) {
	encoded := slices.DeleteFunc(column(additions, s.encode), func(a *addition) bool { return a == nil })
	together := !slices.ContainsFunc(encoded, (*addition).goesAlone)
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var err error
	if together {
		err = s.adds.do(bounded, encoded...)
	}
	_, mayBeStored := errors.AsType[commitError](err)
	for _, a := range encoded {
		switch {
		case together && err == nil && (a.Err == nil || a.Entry.RetryOf == ""): // a refused retry may be a repeat
		case mayBeStored:
			a.ID, a.Err = "", explain(err)
		case err != nil && bounded.Err() != nil:
			a.ID, a.Err = "", explain(bounded.Err())
		default:
			s.addAlone(ctx, a)
		}
	}
}

// addAlone stores one addition in a transaction of its own.
func (s *postgresStore) addAlone(ctx context.Context, a *addition) {
	const retryOf = `SELECT coalesce(retried_as, '') FROM message
		WHERE id = $1 AND (erased IS NULL AND replaced_by = '') IS TRUE FOR NO KEY UPDATE`
	const resendOf = "SELECT 1 FROM message WHERE id = $1 AND erased IS NULL FOR SHARE"
	err := s.commitAdds(ctx, pgx.TxOptions{}, func(ctx context.Context, tx pgx.Tx) error {
		if a.Entry.RetryOf != "" {
			found, err := sqlstore.Get(ctx, querier{tx}, retryOf, []any{a.Entry.RetryOf}, &a.ID)
			if !found {
				return cmp.Or(err, store.ErrNotFound)
			}
			if a.ID != "" {
				return nil
			}
		} else if a.Entry.ResendOf != "" {
			found, err := sqlstore.Get(ctx, querier{tx}, resendOf, []any{a.Entry.ResendOf}, new(int))
			if !found {
				return cmp.Or(err, store.ErrNotFound)
			}
		}
		if err := s.pgxSession(tx).add(ctx, a); err != nil {
			return err
		}
		return linkRetries(ctx, tx, a)
	})
	a.Err = explain(err)
	if err != nil {
		a.ID = ""
	}
}

// linkRetries links the retries that were stored to their originals. It fails if an original is gone, erased, replaced
// or retried already, which addAlone then sorts out.
func linkRetries(ctx context.Context, tx pgx.Tx, additions ...*addition) error {
	const link = `WITH retry AS (UPDATE message SET retry_of = $1 WHERE id = $2)
		UPDATE message SET retried_as = $2
		WHERE id = $1 AND (retried_as IS NULL AND erased IS NULL AND replaced_by = '') IS TRUE`
	var links [][]any
	for _, a := range additions {
		if a.Entry.RetryOf != "" && a.Err == nil {
			links = append(links, []any{a.Entry.RetryOf, a.ID})
		}
	}
	changed, err := querier{tx}.ExecEach(ctx, link, links)
	if err == nil && slices.Contains(changed, 0) {
		return store.ErrNotFound
	}
	return err
}

// addGroup stores each model's messages in their order, as many at a time as can be.
func (s *postgresStore) addGroup(ctx context.Context, group []*addition) error {
	slices.SortStableFunc(group, func(a, b *addition) int { return cmp.Compare(a.Entry.Model, b.Entry.Model) })
	var spareJobs []int64
	err := s.commitAdds(ctx, groupTx, func(ctx context.Context, tx pgx.Tx) error {
		var withoutJob []queued
		for rest := group; len(rest) > 0; {
			n := countPlain(rest)
			oneByOne := rest[:1]
			if n > 0 {
				passedOver, jobs, err := s.enqueuePlain(ctx, tx, rest[:n])
				if err != nil {
					return err
				}
				oneByOne = passedOver
				spareJobs = append(spareJobs, jobs...)
			}
			for _, a := range oneByOne {
				if err := s.pgxSession(tx).enqueue(ctx, a); err != nil {
					return err
				}
				if a.wasStored() {
					withoutJob = append(withoutJob, queuedOf(a.Entry))
				}
			}
			rest = rest[max(n, 1):]
		}
		if err := linkRetries(ctx, tx, group...); err != nil {
			return err
		}
		return s.assignJobs(ctx, tx, withoutJob)
	})
	s.noteMaybeEmpty(ctx, spareJobs)
	return err
}

// commitAdds runs add in a transaction of its own.
func (s *postgresStore) commitAdds(
	ctx context.Context, opts pgx.TxOptions, add func(context.Context, pgx.Tx) error,
) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := s.adding.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.adding.Release(1)
	tx, err := s.db.pool.BeginTx(ctx, opts)
	if err != nil {
		return err
	}
	// The caller's context must not cancel the commit, or nobody would know whether it went through.
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if err := add(ctx, tx); err != nil {
		_ = tx.Rollback(ending) // a connection that fails to roll back is closed
		return err
	}
	if err := tx.Commit(ending); err != nil {
		return commitError{err}
	}
	return nil
}
