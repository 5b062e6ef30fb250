package postgres

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
)

// updateSQL is for one row, since the server would plan a statement over arrays anew each time.
// IS TRUE keeps it to the primary key, and off the index on state.
const updateSQL = changeSQL + " RETURNING held IS TRUE"

// finishSQL is updateSQL with an outcome's event.
const finishSQL = `WITH changed AS (` + changeSQL + ` RETURNING id, state, finished_at, model, held), event AS (
		INSERT INTO mailpool.event (` + record.EventColumns + `) SELECT id, '` + shared.Outcome + `' || state, finished_at, model, id, '', '' FROM changed)
	SELECT held IS TRUE FROM changed`

const changeSQL = `UPDATE mailpool.message
	SET revision = revision + 1, node = $3, entry = $4::text::json, state = $5, due_at = $6, finished_at = $7, held = $8 AND owner = $3
	WHERE id = $1 AND revision = $2 AND state IN ('queued', 'sending') IS TRUE`

// writtenSQL follows the repeat of an update whose reply was lost, and finds the row if either try
// went through. As a statement of its own, it also sees a commit that updateSQL had to wait for.
const writtenSQL = `SELECT held IS TRUE FROM mailpool.message WHERE id = $1 AND revision = $2 + 1 AND node = $3 AND entry::text = $4`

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

// write takes one round trip, and one commit.
func (s *store) write(ctx context.Context, db batcher, group []*update) error {
	var batch pgx.Batch
	for _, u := range group {
		var finishedAt time.Time
		statement := updateSQL
		if u.State.Final() {
			if finishedAt = u.FinishedAt; s.keepsEvents.Load() {
				statement = finishSQL
			}
		}
		decisive := batch.Queue(statement, u.ID, u.Revision, s.node.id, u.text, string(u.State), u.DueAt, orNull(finishedAt), s.node.holds(u.Model))
		if s.wasUnheard(u.Entry) {
			decisive = batch.Queue(writtenSQL, u.ID, u.Revision, s.node.id, u.text)
		}
		decisive.Query(func(rows pgx.Rows) error {
			tag, err := pgx.ForEachRow(rows, []any{&u.held}, func() error { return nil })
			u.won = tag.RowsAffected() > 0
			return err
		})
	}
	return db.SendBatch(ctx, &batch).Close()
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
