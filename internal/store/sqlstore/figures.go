package sqlstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/mailpool/mailpool/internal/store"
)

const (
	// undelivered is the condition of the index message_undelivered.
	undelivered = `message /*INDEXED BY message_undelivered*/
		WHERE finished_at IS NOT NULL AND state <> 'sent' AND state <> 'cancelled' AND ` + undecided

	// On PostgreSQL each session counts in rows of its own, so that none waits for another.
	addToTally = `INSERT INTO counter (step, model, what, backend, count) VALUES ($1, $2, $3, pg_backend_pid(), $4)` +
		orAddToCount
	orAddToCount = " ON CONFLICT (step, model, what, backend) DO UPDATE SET count = counter.count + excluded.count"
)

func (s *Store) Figures(ctx context.Context) (store.Figures, error) {
	const (
		tallies    = "SELECT step, model, what, CAST(sum(count) AS bigint) FROM counter GROUP BY step, model, what"
		duplicates = "SELECT model, count(*) FROM message /*INDEXED BY message_duplicate*/ WHERE " + duplicate +
			" GROUP BY model"
		reported = `SELECT model, count(bounced), count(complained) FROM message /*INDEXED BY message_reported*/
			WHERE bounced OR complained GROUP BY model`
		latest = "SELECT id FROM " + undelivered + " AND model = $1 ORDER BY finished_at DESC LIMIT $2"
	)
	figures := store.NewFigures()
	var tally store.Tally
	var model string
	var count, complaints int
	for _, q := range []struct {
		query string
		into  []any
		visit func()
	}{
		{tallies, []any{&tally.Step, &tally.Model, &tally.What, &tally.Count}, func() {
			figures.Tallies = append(figures.Tallies, tally)
		}},
		{"SELECT model, count(*) FROM " + undelivered + " GROUP BY model", []any{&model, &count}, func() {
			figures.Undelivered[model] = count
		}},
		{duplicates, []any{&model, &count}, func() { figures.Duplicates[model] = count }},
		{reported, []any{&model, &count, &complaints}, func() {
			figures.Bounced[model] = count
			figures.Complained[model] = complaints
		}},
	} {
		if err := s.db.Scan(ctx, q.query, nil, q.into, q.visit); err != nil {
			return figures, err
		}
	}
	for model := range figures.Undelivered {
		ids, err := Column[string](ctx, s.db, latest, model, store.LatestUndelivered)
		if err != nil {
			return figures, err
		}
		figures.Latest = append(figures.Latest, ids...)
	}
	return figures, nil
}

func (s *Store) AddTallies(ctx context.Context, tallies []store.Tally) error {
	counts := map[store.Tally]int{}
	for _, t := range tallies {
		counts[store.Tally{Model: t.Model, What: t.What, Step: t.Step}] += t.Count
	}
	return s.db.Write(ctx, func(tx Tx) error { return AddToTallies(ctx, tx, counts) })
}

// AddToTallies raises or lowers some counts. The Count in each key is not used.
func AddToTallies(ctx context.Context, tx Tx, counts map[store.Tally]int) error {
	var rows [][]any
	for t, count := range counts {
		rows = append(rows, []any{t.Step, t.Model, t.What, count})
	}
	return execAll(ctx, tx, repeated{addToTally, rows})
}

// sumTallies replaces the steps from before a time by one total for each model and subject.
func (s *Store) sumTallies(ctx context.Context, beforeStep int64) error {
	// The total has a backend of its own, which no session counts in.
	const takeOld = `DELETE FROM counter WHERE (step, model, what, backend) IN (
			SELECT step, model, what, backend FROM counter WHERE step < $1 AND backend <> -1 FOR UPDATE SKIP LOCKED)
		RETURNING model, what, count`
	const addToTotal = "INSERT INTO counter (step, model, what, backend, count) VALUES (0, $1, $2, -1, $3)" +
		orAddToCount
	return s.db.Write(ctx, func(tx Tx) error {
		var t store.Tally
		var old []store.Tally
		columns := []any{&t.Model, &t.What, &t.Count}
		err := tx.Query(ctx, takeOld, []any{beforeStep}, columns, func() { old = append(old, t) })
		if err != nil {
			return err
		}
		// With the totals locked in one order, no two processes can wait for each other.
		slices.SortFunc(old, func(a, b store.Tally) int {
			return cmp.Or(cmp.Compare(a.Model, b.Model), cmp.Compare(a.What, b.What))
		})
		var rows [][]any
		for _, t := range old {
			rows = append(rows, []any{t.Model, t.What, t.Count})
		}
		return execAll(ctx, tx, repeated{addToTotal, rows})
	})
}
