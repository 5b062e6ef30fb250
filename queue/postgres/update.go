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

// genericPlanSQL has the server keep one plan for arrays of any length, where it would
// plan anew each time. That plan walks the primary key, and so locks rows in its order.
const genericPlanSQL = `SELECT set_config('plan_cache_mode', 'force_generic_plan', true),
	set_config('enable_bitmapscan', 'off', true)`

// appendSQL adds a row to progress for each message that is unfinished, and is still at the given revision. It
// starts no message that has been replaced. A rival update has either taken the row's key, or has since been
// merged, which the lock on message then shows. For each row added, it returns the message's id and, if the message
// was queued, its job, or else 0.
const appendSQL = `INSERT INTO progress
		(id, revision, model, state, member, due_at, finished_at, in_doubt, status, bytes, scheduled, job)
	SELECT given.id, given.revision + 1, m.model, given.state, $1, given.due_at, given.finished_at,
		nullif(given.in_doubt, false), given.status, m.bytes, m.scheduled,
		CASE WHEN m.revision = given.revision THEN m.job END
	FROM unnest($2::text[], $3::integer[], $4::text[], $5::timestamptz[], $6::timestamptz[], $7::boolean[], $8::text[])
			AS given (id, revision, state, due_at, finished_at, in_doubt, status),
		LATERAL (SELECT model, revision, bytes, scheduled, job, replaced_by FROM message
			WHERE id = given.id AND (finished_at IS NULL) IS TRUE FOR NO KEY UPDATE) AS m
	WHERE m.revision = given.revision AND (m.replaced_by = '' OR given.state <> 'sending')
		OR m.revision < given.revision
		AND (SELECT state FROM progress WHERE id = given.id AND revision = given.revision) = 'sending'
	ON CONFLICT DO NOTHING RETURNING id, coalesce(job, 0)`

// writtenSQL comes after the repeat of an update whose reply was lost, and finds the row if either try went through. As
// a statement of its own, it also sees a commit that appendSQL had to wait for.
const writtenSQL = `SELECT id, coalesce(job, 0) FROM progress ` + isThisUpdate + `
	UNION ALL SELECT id, coalesce(job, 0) FROM message ` + isThisUpdate

const isThisUpdate = "WHERE id = $1 AND revision = $2 + 1 AND member = $3 AND status = $4"

// update is a change to be written, and then the result.
type update struct {
	*sqlstore.Change
	formerJob int64
}

func (s *postgresStore) Update(ctx context.Context, entries ...*store.Entry) (stale []*store.Entry, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	changes, err := s.EncodeChanges(entries)
	if err != nil {
		return nil, err
	}
	updates := column(changes, func(c *sqlstore.Change) *update { return &update{Change: c} })
	err = s.updates.do(ctx, updates...)
	if err != nil && ctx.Err() == nil {
		err = s.updateGroup(ctx, updates) // the group may have failed because of another caller's update
	}
	if err != nil {
		return nil, explain(err)
	}
	var formerJobs []int64
	for _, u := range updates {
		wasOffered := s.noteWrite(u.Entry)
		if u.Won && u.formerJob != 0 && !wasOffered {
			formerJobs = append(formerJobs, u.formerJob)
		}
	}
	s.noteMaybeEmpty(ctx, formerJobs)
	return s.Committed(changes), nil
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
		if u.Won && u.State == queue.Queued {
			requeued = append(requeued, queuedOf(u.Entry))
		}
	}
	return s.assignJobs(ctx, tx, requeued)
}

// write stores a group of updates in one round trip and one commit. The group must be sorted by id.
func (s *postgresStore) write(ctx context.Context, conn connection, group []*update) error {
	var batch pgx.Batch
	batch.Queue(genericPlanSQL)
	for rest := group; len(rest) > 0; {
		n := 1
		for n < min(len(rest), maxGroup) && rest[n].ID != rest[n-1].ID { // a statement changes a row only once
			n++
		}
		s.queueUpdates(&batch, rest[:n])
		rest = rest[n:]
	}
	toMerge := sqlstore.ToMergeAtOnce(column(group, func(u *update) *sqlstore.Change { return u.Change }))
	if len(toMerge) > 0 {
		for _, statement := range s.MergeStatements() {
			batch.Queue(statement, toMerge)
		}
	}
	return conn.SendBatch(ctx, &batch).Close()
}

func (s *postgresStore) queueUpdates(batch *pgx.Batch, updates []*update) {
	self := s.membership.Self
	batch.Queue(appendSQL, self,
		column(updates, func(u *update) string { return u.ID }),
		column(updates, func(u *update) int { return u.Revision }),
		column(updates, func(u *update) string { return string(u.State) }),
		column(updates, func(u *update) pgtype.Timestamptz { return pgtype.Timestamptz{Time: u.DueAt, Valid: true} }),
		column(updates, func(u *update) pgtype.Timestamptz { return timestamp(u.FinishTime()) }),
		column(updates, func(u *update) bool { return store.EndedInDoubt(&u.Status) }),
		column(updates, func(u *update) string { return u.JSON }),
	).Query(noteWinners(updates))

	s.mu.Lock()
	defer s.mu.Unlock()
	for _, u := range updates {
		u.Won = false // an earlier try may have set it, and then failed
		if revision, ok := s.unanswered[u.ID]; ok && revision == u.Revision {
			batch.Queue(writtenSQL, u.ID, u.Revision, self, u.JSON).Query(noteWinners(updates))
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
			u.Won = true
			u.formerJob = job
			return nil
		})
		return err
	}
}

const jobsOf = "SELECT DISTINCT coalesce(job, 0) FROM message WHERE id = ANY ($1)"

func (s *postgresStore) Withdraw(ctx context.Context, entries ...*store.Entry) (stale []*store.Entry, _ error) {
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
	s.noteMaybeEmpty(ctx, jobs)
	return stale, nil
}

func (s *postgresStore) Reschedule(ctx context.Context, entry *store.Entry, wasScheduled bool) (written bool, _ error) {
	var formerJobs []int64
	err := s.db.transact(ctx, func(ctx context.Context, tx pgx.Tx) (err error) {
		written, err = s.RescheduleIn(ctx, querier{tx}, entry, wasScheduled)
		if !written || err != nil {
			return err
		}
		formerJobs, err = sqlstore.Column[int64](ctx, querier{tx}, jobsOf, []string{entry.ID})
		if err != nil {
			return err
		}
		return s.assignJobs(ctx, tx, []queued{queuedOf(entry)})
	})
	if !written || err != nil {
		return false, explain(err)
	}
	s.noteWrite(entry)
	s.noteMaybeEmpty(ctx, formerJobs)
	entry.Revision++
	return true, nil
}
