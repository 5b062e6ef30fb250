package postgres

import (
	"cmp"
	"context"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
)

// steadySQL has the server keep one plan for arrays of any length, where it would
// plan anew each time. That plan walks the primary key, and so locks rows in its order.
const steadySQL = "SELECT set_config('plan_cache_mode', 'force_generic_plan', true), set_config('enable_bitmapscan', 'off', true)"

const updateSQL = changeSQL + " RETURNING id, held IS TRUE"

// finishSQL is updateSQL with the outcomes' events.
const finishSQL = `WITH changed AS (` + changeSQL + ` RETURNING id, state, finished_at, model, held), event AS (
		INSERT INTO mailpool.event (` + record.EventColumns + `)
		SELECT id, '` + shared.Outcome + `' || state, finished_at, model, id, '', '' FROM changed WHERE finished_at IS NOT NULL)
	SELECT id, held IS TRUE FROM changed`

// changeSQL has no join to plan badly. IS TRUE keeps it off the index on state.
const changeSQL = `UPDATE mailpool.message SET revision = revision + 1, node = $3, (entry, state, due_at, finished_at, held) = (
		SELECT ($4::text[])[n]::json, ($5::text[])[n], ($6::timestamptz[])[n], ($7::timestamptz[])[n], ($8::boolean[])[n] AND owner = $3
		FROM (SELECT array_position($1::text[], id) OFFSET 0) AS given (n))
	WHERE id = ANY ($1) AND revision = ($2::integer[])[array_position($1, id)] AND state IN ('queued', 'sending') IS TRUE`

// writtenSQL follows the repeat of an update whose reply was lost, and finds the row if either try
// went through. As a statement of its own, it also sees a commit that updateSQL had to wait for.
const writtenSQL = `SELECT id, held IS TRUE FROM mailpool.message WHERE id = $1 AND revision = $2 + 1 AND node = $3 AND entry::text = $4`

type batcher interface {
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// update is an entry to be written, and then whether it was, and is now held.
type update struct {
	*queue.Entry
	text      string
	won, held bool
}

func (s *store) Update(ctx context.Context, entries ...*queue.Entry) (stale []*queue.Entry, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	updates := make([]*update, len(entries))
	for i, e := range entries {
		updates[i] = &update{Entry: e}
		if updates[i].text, err = record.EncodeEntry(e); err != nil {
			return nil, err
		}
	}
	if err = s.updates.do(ctx, updates...); err != nil && ctx.Err() == nil {
		err = s.updateGroup(ctx, updates) // the fault may have been another's
	}
	if err != nil {
		return nil, explain(err)
	}
	for _, u := range updates {
		before := u.Revision
		if u.won {
			u.Revision++
		} else {
			stale = append(stale, u.Entry)
		}
		s.follow(u.Entry, before, u.won)
	}
	return stale, nil
}

func (s *store) updateGroup(ctx context.Context, group []*update) (err error) {
	// With rows locked in one order, two nodes cannot wait for each other.
	slices.SortStableFunc(group, func(a, b *update) int { return cmp.Compare(a.ID, b.ID) })
	if slices.ContainsFunc(group, func(u *update) bool { return u.State == queue.Queued }) {
		err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
			if err := s.write(ctx, tx, group); err != nil {
				return err
			}
			return s.requeue(ctx, tx, group)
		})
	} else {
		err = s.write(ctx, s.pool, group)
	}
	for i := 0; i < len(group) && err != nil; i++ {
		s.markUnheard(group[i].Entry)
	}
	return err
}

// write takes one round trip, and one commit. The group is in the order of its ids.
func (s *store) write(ctx context.Context, db batcher, group []*update) error {
	var batch pgx.Batch
	batch.Queue(steadySQL)
	for rest := group; len(rest) > 0; {
		n := 1
		for n < min(len(rest), maxGroup) && rest[n].ID != rest[n-1].ID { // a statement changes a row only once
			n++
		}
		s.queueChange(&batch, rest[:n])
		rest = rest[n:]
	}
	return db.SendBatch(ctx, &batch).Close()
}

func (s *store) queueChange(batch *pgx.Batch, run []*update) {
	statement := updateSQL
	if s.keepsEvents.Load() {
		statement = finishSQL
	}
	batch.Queue(statement,
		column(run, func(u *update) string { return u.ID }),
		column(run, func(u *update) int { return u.Revision }),
		s.node.id,
		column(run, func(u *update) string { return u.text }),
		column(run, func(u *update) string { return string(u.State) }),
		column(run, func(u *update) pgtype.Timestamptz { return pgtype.Timestamptz{Time: u.DueAt, Valid: true} }),
		column(run, func(u *update) pgtype.Timestamptz {
			return pgtype.Timestamptz{Time: u.FinishedAt, Valid: u.State.Final()}
		}),
		column(run, func(u *update) bool { return s.node.holds(u.Model) }),
	).Query(noteWinners(run))
	for _, u := range run {
		u.won = false // an earlier try may have set it, and then failed
		if s.wasUnheard(u.Entry) {
			batch.Queue(writtenSQL, u.ID, u.Revision, s.node.id, u.text).Query(noteWinners(run))
		}
	}
}

// noteWinners reads which of a run were written, and whether each is held.
func noteWinners(run []*update) func(pgx.Rows) error {
	return func(rows pgx.Rows) error {
		var id string
		var held bool
		_, err := pgx.ForEachRow(rows, []any{&id, &held}, func() error {
			u := run[slices.IndexFunc(run, func(u *update) bool { return u.ID == id })]
			u.won, u.held = true, held
			return nil
		})
		return err
	}
}

func (s *store) markUnheard(e *queue.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unheard[e.ID] = e.Revision
}

func (s *store) wasUnheard(e *queue.Entry) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	revision, ok := s.unheard[e.ID]
	return ok && revision == e.Revision
}

func (s *store) requeue(ctx context.Context, tx pgx.Tx, group []*update) error {
	var entries []*queue.Entry
	for _, u := range group {
		if u.won && !u.held && u.State == queue.Queued {
			entries = append(entries, u.Entry)
		}
	}
	return s.insertJobs(ctx, tx, entries)
}
