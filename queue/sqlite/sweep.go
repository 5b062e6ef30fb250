package sqlite

import (
	"context"
	"errors"
	"time"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
	"github.com/mailpool/mailpool/queue/internal/roster"
)

const (
	// pruneBatch keeps one delete from holding up the sends behind it.
	pruneBatch = 500
	// pruneRounds bounds one Sweep's deletes.
	pruneRounds = 20
	// spareFreePages are kept for new mail: 1 MB.
	spareFreePages = 256
)

func (s *store) Sweep(ctx context.Context, retention time.Duration) ([]*queue.Entry, error) {
	r, err := s.joined(ctx)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	var tidyErr error
	if r.Prunes() {
		tidyErr = errors.Join(s.prune(ctx, "event", "seq", pastEvents, now.Add(-retention)), s.prune(ctx, "message", "seq", "finished_at < ? ORDER BY finished_at", now.Add(-retention)))
	}
	tidyErr = errors.Join(tidyErr, s.prune(ctx, "charge", "account, total", "until < ? ORDER BY until", now), s.sumTallies(ctx, now), s.unpark(ctx), s.giveSpaceBack(ctx))
	stuck, err := s.entries(ctx, s.readers, record.Covered(r), "SELECT "+record.Columns+` FROM message
		WHERE state = 'sending' AND NOT EXISTS (SELECT 1 FROM node WHERE id = message.node) LIMIT ?`, queue.SweepBatch)
	if err != nil {
		return nil, err
	}
	from, args := "message_expiry WHERE", []any{now.UnixMicro(), queue.SweepBatch - len(stuck)}
	if r.Most() == roster.Own { // other expired mail may be plentiful, and stays
		from, args = "message_owner WHERE owner = ? AND", append([]any{r.Self.ID}, args...)
	}
	expired, err := s.entries(ctx, s.readers, record.Covered(r), "SELECT "+record.Columns+" FROM message INDEXED BY "+from+
		" finished_at IS NULL AND expires_at <= ? AND state = 'queued' LIMIT ?", args...)
	if stuck = append(stuck, expired...); err != nil || len(stuck) > 0 {
		return stuck, err
	}
	return nil, s.explain(tidyErr)
}

// prune deletes the rows whose time is past. It looks first, so that an idle store writes nothing.
func (s *store) prune(ctx context.Context, table, key, where string, before time.Time) error {
	past := "SELECT " + key + " FROM " + table + " WHERE " + where
	for range pruneRounds {
		if some, err := s.readers.get("SELECT 1 FROM ("+past+" LIMIT 1)", []any{before.UnixMicro()}, new(int)); !some {
			return err
		}
		s.erased.Store(true)
		if err := s.writer.do(ctx, write{change: func(tx *statements) error {
			return tx.do("DELETE FROM "+table+" WHERE ("+key+") IN ("+past+" LIMIT ?)", before.UnixMicro(), pruneBatch)
		}}); err != nil {
			return err
		}
	}
	return nil
}

// giveSpaceBack shrinks the file, and empties the log, where erased bodies would linger.
func (s *store) giveSpaceBack(ctx context.Context) error {
	var free int
	if _, err := s.readers.get("PRAGMA freelist_count", nil, &free); err != nil {
		return err
	}
	if free > spareFreePages {
		s.erased.Store(true)
		if err := s.writer.do(ctx, write{change: func(tx *statements) error {
			// It frees one page for each row that is read.
			return tx.each(context.Background(), "PRAGMA incremental_vacuum(2048)", nil, nil, func() {})
		}}); err != nil {
			return err
		}
	}
	if !s.erased.Swap(false) {
		return nil
	}
	// A long reader, such as a backup, makes this give up, until the next time.
	var busy bool
	err := s.writer.do(ctx, write{bare: true, change: func(tx *statements) error {
		_, err := tx.get("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, new(int), new(int))
		return err
	}})
	if busy || err != nil {
		s.erased.Store(true)
	}
	return err
}
