package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue/internal/record"
)

const (
	undelivered = " FROM mailpool.message WHERE " + record.Undelivered
	addToTally  = " ON CONFLICT (step, model, what, backend) DO UPDATE SET count = counter.count + excluded.count"

	// sumTalliesSQL leaves one row in place of the old ones and of those of other sessions.
	sumTalliesSQL = `WITH old AS (
			DELETE FROM mailpool.counter WHERE ctid = ANY (ARRAY(SELECT ctid FROM mailpool.counter WHERE step < $1 AND backend <> 0 FOR UPDATE SKIP LOCKED))
			RETURNING model, what, count)
		INSERT INTO mailpool.counter SELECT 0, model, what, 0, sum(count) FROM old GROUP BY model, what ORDER BY model, what` + addToTally
)

func (s *store) Figures(ctx context.Context) (f shared.Figures, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	f = shared.NewFigures()
	var complaints int
	var t shared.Tally
	var batch pgx.Batch
	each := func(query string, into []any, visit func()) {
		batch.Queue(query).Query(func(rows pgx.Rows) error {
			_, err := pgx.ForEachRow(rows, into, func() error { visit(); return nil })
			return err
		})
	}
	each("SELECT step, model, what, sum(count)::bigint FROM mailpool.counter GROUP BY step, model, what", []any{&t.Step, &t.Model, &t.What, &t.Count},
		func() { f.Tallies = append(f.Tallies, t) })
	each("SELECT model, count(*)"+undelivered+" GROUP BY model", []any{&t.Model, &t.Count}, func() { f.Undelivered[t.Model] = t.Count })
	each("SELECT model, count(*) FROM mailpool.message WHERE "+duplicate+" GROUP BY model", []any{&t.Model, &t.Count}, func() { f.Duplicates[t.Model] = t.Count })
	each("SELECT model, count(bounced), count(complained) FROM mailpool.message WHERE bounced OR complained GROUP BY model", []any{&t.Model, &t.Count, &complaints},
		func() { f.Bounced[t.Model], f.Complained[t.Model] = t.Count, complaints })
	batch.Queue(`SELECT array_agg(id) FROM (SELECT DISTINCT model AS name FROM mailpool.backlog) AS known,
		LATERAL (SELECT id`+undelivered+" AND model = name ORDER BY finished_at DESC LIMIT $1) AS latest", shared.LatestUndelivered).
		QueryRow(func(row pgx.Row) error { return row.Scan(&f.Latest) })
	err := s.pool.SendBatch(ctx, &batch).Close()
	return f, explain(err)
}

func (s *store) AddTallies(ctx context.Context, tallies []shared.Tally) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var batch pgx.Batch
	for _, t := range tallies {
		batch.Queue("INSERT INTO mailpool.counter VALUES ($1, $2, $3, pg_backend_pid(), $4)"+addToTally, t.Step, t.Model, t.What, t.Count)
	}
	return explain(s.pool.SendBatch(ctx, &batch).Close())
}
