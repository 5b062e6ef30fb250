package postgres

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
	"github.com/mailpool/mailpool/queue"
)

// steadySQL has the server keep one plan for arrays of any length, where it would
// plan anew each time. That plan walks the primary key, and so locks rows in its order.
const steadySQL = `SELECT set_config('plan_cache_mode', 'force_generic_plan', true),
	set_config('enable_bitmapscan', 'off', true)`

// updateSQL has no join to plan badly. It returns the job of a message that was queued, and else 0.
const updateSQL = `UPDATE message SET revision = revision + 1, member = $3, job = CASE WHEN state = 'queued' THEN job END,
		(status, state, due_at, finished_at, prune_at, in_doubt) = (
			SELECT ($4::text[])[n], ($5::text[])[n], ($6::timestamptz[])[n], ($7::timestamptz[])[n],
				($7::timestamptz[])[n] + retention * interval '1 microsecond', nullif(($8::boolean[])[n], false)
			FROM (SELECT array_position($1::text[], id) OFFSET 0) AS given (n))
	WHERE id = ANY ($1) AND revision = ($2::integer[])[array_position($1, id)] AND (finished_at IS NULL) IS TRUE
	RETURNING id, coalesce(job, 0)`

// writtenSQL follows the repeat of an update whose reply was lost, and finds the row if either try
// went through. As a statement of its own, it also sees a commit that updateSQL had to wait for.
const writtenSQL = `SELECT id, coalesce(job, 0) FROM message
	WHERE id = $1 AND revision = $2 + 1 AND member = $3 AND status = $4`

// update is an entry to be written, and then the result.
type update struct {
	*store.Entry
	status string

	won       bool
	formerJob int64
}

func (s *postgresStore) Update(ctx context.Context, entries ...*store.Entry) (stale []*store.Entry, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	updates := make([]*update, len(entries))
	for i, e := range entries {
		updates[i] = &update{Entry: e}
		updates[i].status, err = sqlstore.EncodeStatus(e)
		if err != nil {
			return nil, err
		}
	}
	err = s.updates.do(ctx, updates...)
	if err != nil && ctx.Err() == nil {
		err = s.updateGroup(ctx, updates) // the fault may have been another's
	}
	if err != nil {
		return nil, explain(err)
	}
	var formerJobs []int64
	for _, u := range updates {
		wasOffered := s.noteWrite(u.Entry)
		if !u.won {
			stale = append(stale, u.Entry)
			continue
		}
		u.Revision++
		if u.formerJob != 0 && !wasOffered {
			formerJobs = append(formerJobs, u.formerJob)
		}
	}
	s.suspect(ctx, formerJobs)
	return stale, nil
}

func (s *postgresStore) updateGroup(ctx context.Context, group []*update) (err error) {
	// With rows locked in one order, two processes cannot wait for each other.
	slices.SortStableFunc(group, func(a, b *update) int { return cmp.Compare(a.ID, b.ID) })
	if slices.ContainsFunc(group, func(u *update) bool { return u.State == queue.Queued }) {
		err = s.db.transact(ctx, func(ctx context.Context, tx pgx.Tx) error { return s.writeWithJobs(ctx, tx, group) })
	} else {
		err = s.write(ctx, s.db.pool, group)
	}
	if err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		for _, u := range group {
			s.unanswered[u.ID] = u.Revision
		}
	}
	return err
}

func (s *postgresStore) writeWithJobs(ctx context.Context, tx pgx.Tx, group []*update) error {
	if err := s.write(ctx, tx, group); err != nil {
		return err
	}
	var requeued []queued
	for _, u := range group {
		if u.won && u.State == queue.Queued {
			requeued = append(requeued, queuedOf(u.Entry))
		}
	}
	return s.assignJobs(ctx, tx, requeued)
}

// write takes one round trip, and one commit. The group is in the order of its ids.
func (s *postgresStore) write(ctx context.Context, conn connection, group []*update) error {
	var batch pgx.Batch
	batch.Queue(steadySQL)
	for rest := group; len(rest) > 0; {
		n := 1
		for n < min(len(rest), maxGroup) && rest[n].ID != rest[n-1].ID { // a statement changes a row only once
			n++
		}
		s.queueUpdates(&batch, rest[:n])
		rest = rest[n:]
	}
	return conn.SendBatch(ctx, &batch).Close()
}

func (s *postgresStore) queueUpdates(batch *pgx.Batch, updates []*update) {
	self := s.membership.Self
	batch.Queue(updateSQL,
		column(updates, func(u *update) string { return u.ID }),
		column(updates, func(u *update) int { return u.Revision }),
		self,
		column(updates, func(u *update) string { return u.status }),
		column(updates, func(u *update) string { return string(u.State) }),
		column(updates, func(u *update) pgtype.Timestamptz { return pgtype.Timestamptz{Time: u.DueAt, Valid: true} }),
		column(updates, func(u *update) pgtype.Timestamptz {
			return pgtype.Timestamptz{Time: u.FinishedAt, Valid: u.State.Final()}
		}),
		column(updates, func(u *update) bool { return store.EndedInDoubt(&u.Status) }),
	).Query(noteWinners(updates))

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, u := range updates {
		u.won = false // an earlier try may have set it, and then failed
		if revision, ok := s.unanswered[u.ID]; ok && revision == u.Revision {
			batch.Queue(writtenSQL, u.ID, u.Revision, self, u.status).Query(noteWinners(updates))
		}
	}
}

// noteWinners reads which of some updates were written.
func noteWinners(updates []*update) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		var id string
		var job int64
		_, err := pgx.ForEachRow(rows, []any{&id, &job}, func() error {
			u := updates[slices.IndexFunc(updates, func(u *update) bool { return u.ID == id })]
			u.won = true
			u.formerJob = job
			return nil
		})
		return err
	}
}

func (s *postgresStore) Withdraw(ctx context.Context, entries ...*store.Entry) (stale []*store.Entry, _ error) {
	const jobsOf = "SELECT DISTINCT coalesce(job, 0) FROM message WHERE id = ANY ($1)"
	jobs, err := sqlstore.Column[int64](ctx, s.db, jobsOf, column(entries, func(e *store.Entry) string { return e.ID }))
	if err != nil {
		return nil, err
	}
	stale, err = s.Store.Withdraw(ctx, entries...)
	if err != nil {
		return nil, err
	}
	for _, e := range entries {
		if !slices.Contains(stale, e) {
			s.noteWrite(e)
		}
	}
	s.suspect(ctx, jobs)
	return stale, nil
}
