package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
)

// updateSQL is for one row, since the server would plan a statement over arrays anew each time.
// IS TRUE keeps it to the primary key, and off the index on state.
const updateSQL = `UPDATE mailpool.message
	SET revision = revision + 1, node = $3, entry = $4::text::json, state = $5, due_at = $6, finished_at = $7, held = $8 AND owner = $3
	WHERE id = $1 AND revision = $2 AND state IN ('queued', 'sending') IS TRUE
	RETURNING held IS TRUE`

// writtenSQL follows the repeat of an update whose reply was lost, and finds the row if either try
// went through. As a statement of its own, it also sees a commit that updateSQL had to wait for.
const writtenSQL = `SELECT held IS TRUE FROM mailpool.message WHERE id = $1 AND revision = $2 + 1 AND node = $3 AND entry::text = $4`

type batcher interface {
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

func (s *store) Update(ctx context.Context, entries ...*queue.Entry) (stale []*queue.Entry, err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var written map[string]bool
	if slices.ContainsFunc(entries, func(e *queue.Entry) bool { return e.State == queue.Queued }) {
		err = pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
			if written, err = s.write(ctx, tx, entries); err != nil {
				return err
			}
			return s.requeue(ctx, tx, entries, written)
		})
	} else {
		written, err = s.write(ctx, s.pool, entries)
	}
	for _, e := range entries {
		before := e.Revision
		_, won := written[e.ID]
		if err != nil {
			s.markUnheard(e)
			continue
		} else if won {
			e.Revision++
		} else {
			stale = append(stale, e)
		}
		s.follow(e, before, won)
	}
	return stale, explain(err)
}

// write returns the ids that were written, and whether each is now held. A batch is one round trip and one commit.
func (s *store) write(ctx context.Context, db batcher, entries []*queue.Entry) (map[string]bool, error) {
	var batch pgx.Batch
	written := map[string]bool{}
	for _, e := range entries {
		text, err := record.EncodeEntry(e)
		if err != nil {
			return nil, err
		}
		var finishedAt *time.Time
		if e.State.Final() {
			finishedAt = &e.FinishedAt
		}
		decisive := batch.Queue(updateSQL, e.ID, e.Revision, s.node.id, text, string(e.State), e.DueAt, finishedAt, s.node.holds(e.Model))
		if s.wasUnheard(e) {
			decisive = batch.Queue(writtenSQL, e.ID, e.Revision, s.node.id, text)
		}
		decisive.Query(func(rows pgx.Rows) error {
			var held bool
			_, err := pgx.ForEachRow(rows, []any{&held}, func() error {
				written[e.ID] = held
				return nil
			})
			return err
		})
	}
	err := db.SendBatch(ctx, &batch).Close()
	return written, err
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

func (s *store) requeue(ctx context.Context, tx pgx.Tx, entries []*queue.Entry, written map[string]bool) (err error) {
	var jobs []river.InsertManyParams
	for _, e := range entries {
		if held, won := written[e.ID]; won && !held && e.State == queue.Queued {
			jobs = append(jobs, jobFor(e))
		}
	}
	if len(jobs) > 0 {
		_, err = s.jobs.InsertManyTx(ctx, tx, jobs)
	}
	return err
}
