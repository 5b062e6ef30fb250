package sqlite

import (
	"context"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
)

func (s *store) Update(ctx context.Context, entries ...*queue.Entry) (stale []*queue.Entry, err error) {
	texts, won := make([]string, len(entries)), make([]bool, len(entries))
	for i, e := range entries {
		if texts[i], err = record.EncodeEntry(e); err != nil {
			return nil, err
		}
	}
	if err := s.writer.do(ctx, write{change: func(tx *statements) (err error) {
		for i := 0; i < len(entries) && err == nil; i++ {
			won[i], err = s.update(tx, entries[i], texts[i])
		}
		return err
	}}); err != nil {
		return nil, s.explain(err)
	}
	for i, e := range entries {
		before := e.Revision
		if won[i] {
			e.Revision++
		} else {
			stale = append(stale, e)
		}
		s.claims.Updated(e, before, won[i])
	}
	return stale, nil
}

// update names only the columns that change, which spares the others' indexes.
func (s *store) update(tx *statements, e *queue.Entry, text string) (won bool, _ error) {
	set, args := "", []any{string(e.State), text, s.node.id}
	switch {
	case e.State == queue.Queued:
		set, args = ", due_at = ?", append(args, e.DueAt.UnixMicro())
	case e.State.Final():
		set, args = ", finished_at = ?", append(args, e.FinishedAt.UnixMicro())
	}
	if shared.IsDuplicate(&e.Status) {
		set += ", duplicate = true"
	}
	rows, err := tx.count("UPDATE OR FAIL message SET revision = revision + 1, state = ?, entry = ?, node = ?"+set+
		" WHERE id = ? AND revision = ? AND finished_at IS NULL", append(args, e.ID, e.Revision)...)
	if rows == 0 {
		return false, err
	}
	if e.State.Final() && s.keepsEvents.Load() {
		err = addEvent(tx, shared.OutcomeOf(&e.Status))
	}
	if err == nil && e.State.Final() && !e.State.Retryable() {
		s.erased.Store(true)
		err = tx.do("DELETE FROM mail WHERE message = (SELECT seq FROM message WHERE id = ?)", e.ID)
	}
	return true, err
}
