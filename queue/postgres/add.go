package postgres

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
)

// sharedBytes is the largest mail that shares a commit: others would wait for its upload.
const sharedBytes = 256 << 10

// impatient keeps a group from waiting long for a key that an application's transaction has.
// Its commit must wait: every commit that notifies, in any database, takes the same lock.
var impatient = pgx.TxOptions{BeginQuery: "BEGIN; SET LOCAL lock_timeout = '50ms'", CommitQuery: "SET LOCAL lock_timeout TO DEFAULT; COMMIT"}

// commitError is a failure after which nobody knows what was stored.
type commitError struct{ error }

func (e commitError) Unwrap() error { return e.error }

func (s *store) Add(ctx context.Context, e *queue.Entry, limits queue.Limits) (string, error) {
	a := &shared.Addition{Entry: e, Limits: limits}
	s.AddAll(ctx, a)
	return a.ID, a.Err
}

func (s *store) AddAll(ctx context.Context, additions ...*shared.Addition) {
	var encoded []*addition
	for _, result := range additions {
		if a := s.encode(result); a.Err == nil {
			encoded = append(encoded, a)
		}
	}
	together := !slices.ContainsFunc(encoded, func(a *addition) bool { return shared.Size(a.Entry.Mail) > sharedBytes })
	deadline, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var err error
	if together {
		err = s.adds.do(deadline, encoded...)
	}
	for _, a := range encoded {
		if _, final := errors.AsType[commitError](err); final || err != nil && deadline.Err() != nil {
			a.ID, a.Err = "", explain(err)
		} else if !together || err != nil {
			s.addAlone(ctx, a)
		}
		s.ready(a.Entry.Model)
	}
}

func (s *store) AddRetry(ctx context.Context, e *queue.Entry, limits queue.Limits) (string, error) {
	a := s.encode(&shared.Addition{Entry: e, Limits: limits})
	if a.Err == nil {
		s.addAlone(ctx, a)
		s.ready(e.Model)
	}
	return a.ID, a.Err
}

func (s *store) addAlone(ctx context.Context, a *addition) {
	a.Err = explain(s.commitAdds(ctx, pgx.TxOptions{}, func(ctx context.Context, tx pgx.Tx) error {
		if a.Entry.RetryOf != "" {
			err := tx.QueryRow(ctx, "SELECT coalesce(retried_as, '') FROM mailpool.message WHERE id = $1 AND "+record.NotErased+" FOR NO KEY UPDATE",
				a.Entry.RetryOf).Scan(&a.ID)
			if errors.Is(err, pgx.ErrNoRows) {
				return queue.ErrNotFound
			} else if err != nil || a.ID != "" {
				return err
			}
		}
		if err := s.add(ctx, s.pgxSession(tx), a); err != nil {
			return err
		}
		return linkRetries(ctx, tx, a)
	}))
	if a.Err != nil {
		a.ID = ""
	}
}

// linkRetries ties those that were stored to their originals. It fails if one of
// those is gone, erased or retried, which addAlone then sorts out.
func linkRetries(ctx context.Context, tx pgx.Tx, additions ...*addition) error {
	var batch pgx.Batch
	for _, a := range additions {
		if a.Entry.RetryOf != "" && a.Err == nil {
			batch.Queue(`WITH retry AS (UPDATE mailpool.message SET retry_of = $1 WHERE id = $2)
				UPDATE mailpool.message SET retried_as = $2 WHERE id = $1 AND retried_as IS NULL IS TRUE AND `+record.NotErased+" RETURNING id", a.Entry.RetryOf, a.ID).
				QueryRow(func(row pgx.Row) error { return row.Scan(nil) })
		}
	}
	if batch.Len() == 0 {
		return nil
	}
	return tx.SendBatch(ctx, &batch).Close()
}

// add stores one message, with its job. A refusal is an error.
func (s *store) add(ctx context.Context, tx session, a *addition) error {
	if err := s.enqueue(ctx, tx, a); err != nil || a.Err != nil {
		return cmp.Or(err, a.Err)
	}
	if a.needsJob {
		return tx.insertJob(ctx, a.Entry)
	}
	return nil
}

// addGroup stores each model's messages in their order, as many at a time as can be.
func (s *store) addGroup(ctx context.Context, group []*addition) error {
	slices.SortStableFunc(group, func(a, b *addition) int { return cmp.Compare(a.Entry.Model, b.Entry.Model) })
	return s.commitAdds(ctx, impatient, func(ctx context.Context, tx pgx.Tx) (err error) {
		for rest := group; len(rest) > 0; {
			n, others := plainRun(rest), rest[:1]
			if n > 0 {
				if others, err = s.enqueueAll(ctx, tx, rest[:n]); err != nil {
					return err
				}
			}
			for _, a := range others {
				if err := s.enqueue(ctx, s.pgxSession(tx), a); err != nil {
					return err
				}
			}
			rest = rest[max(n, 1):]
		}
		if err := linkRetries(ctx, tx, group...); err != nil {
			return err
		}
		var unassigned []*queue.Entry
		for _, a := range group {
			if a.needsJob {
				unassigned = append(unassigned, a.Entry)
			}
		}
		return s.insertJobs(ctx, tx, unassigned)
	})
}

// commitAdds runs add in a transaction of its own.
func (s *store) commitAdds(ctx context.Context, opts pgx.TxOptions, add func(context.Context, pgx.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if err := s.adding.Acquire(ctx, 1); err != nil {
		return err
	}
	defer s.adding.Release(1)
	tx, err := s.pool.BeginTx(ctx, opts)
	if err != nil {
		return err
	}
	// From here the caller's context may not cut in, or a commit's fate would be unknown.
	ending, cancel := context.WithTimeout(context.WithoutCancel(ctx), timeout)
	defer cancel()
	if err := add(ctx, tx); err != nil {
		_ = tx.Rollback(ending) // a connection that fails to is closed
		return err
	}
	if err := tx.Commit(ending); err != nil {
		return commitError{err}
	}
	return nil
}
