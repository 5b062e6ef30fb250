package sqlite

import (
	"context"
	"errors"
	"time"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue/internal/record"
)

const (
	undelivered = " FROM message INDEXED BY message_undelivered WHERE " + record.Undelivered
	addToTally  = " ON CONFLICT DO UPDATE SET count = count + excluded.count"
)

func (s *store) Figures(ctx context.Context) (f shared.Figures, _ error) {
	f = shared.NewFigures()
	var t shared.Tally
	var id string
	var complaints int
	counted := []any{&t.Model, &t.Count}
	return f, s.explain(errors.Join(
		s.listings.each(ctx, "SELECT step, model, what, count FROM counter", nil, []any{&t.Step, &t.Model, &t.What, &t.Count}, func() { f.Tallies = append(f.Tallies, t) }),
		s.listings.each(ctx, "SELECT model, count(*)"+undelivered+" GROUP BY model", nil, counted, func() { f.Undelivered[t.Model] = t.Count }),
		s.listings.each(ctx, "SELECT model, count(*) FROM message INDEXED BY message_duplicate WHERE duplicate GROUP BY model", nil, counted,
			func() { f.Duplicates[t.Model] = t.Count }),
		s.listings.each(ctx, "SELECT model, count(bounced), count(complained) FROM message INDEXED BY message_reported WHERE bounced OR complained GROUP BY model", nil,
			append(counted, &complaints), func() { f.Bounced[t.Model], f.Complained[t.Model] = t.Count, complaints }),
		s.listings.each(ctx, "SELECT id FROM backlog AS b CROSS JOIN message ON seq IN (SELECT seq"+undelivered+" AND model = b.model ORDER BY finished_at DESC"+limited+")",
			[]any{shared.LatestUndelivered}, []any{&id}, func() { f.Latest = append(f.Latest, id) }),
	))
}

func (s *store) AddTallies(ctx context.Context, tallies []shared.Tally) error {
	return s.explain(s.writer.do(ctx, write{change: func(tx *statements) (err error) {
		for i := 0; i < len(tallies) && err == nil; i++ {
			t := tallies[i]
			err = tx.do("INSERT INTO counter VALUES (?, ?, ?, ?)"+addToTally, t.Step, t.Model, t.What, t.Count)
		}
		return err
	}}))
}

// sumTallies looks first, so that an idle store writes nothing.
func (s *store) sumTallies(ctx context.Context, now time.Time) error {
	const old = " FROM counter WHERE step > 0 AND step < ?"
	before := shared.StepOf(now.Add(-shared.TallySpan))
	if some, err := s.readers.get("SELECT 1"+old, []any{before}, new(int)); !some {
		return err
	}
	return s.writer.do(ctx, write{change: func(tx *statements) error {
		return errors.Join(tx.do("INSERT INTO counter SELECT 0, model, what, count"+old+addToTally, before), tx.do("DELETE"+old, before))
	}})
}
