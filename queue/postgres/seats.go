package postgres

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

// Seats are shared out by the rules of package roster.

// waitingSQL is the nodes that still ask for a seat, and how many each has.
const waitingSQL = `SELECT server, node, since, (SELECT count(*) FROM mailpool.seat WHERE server = r.server AND node = r.node) AS held
	FROM mailpool.seat_request r WHERE asked_at > clock_timestamp() - interval '1 second'`

const (
	askSQL = `INSERT INTO mailpool.seat_request AS r VALUES ($1, $2, clock_timestamp(), clock_timestamp())
		ON CONFLICT (server, node) DO UPDATE SET asked_at = excluded.asked_at,
			since = CASE WHEN r.asked_at > excluded.asked_at - interval '1 second' THEN r.since ELSE excluded.since END`

	takeSQL = `WITH taken AS (
			INSERT INTO mailpool.seat SELECT $4, $1, $2, clock_timestamp()
			WHERE (SELECT count(*) FROM mailpool.seat WHERE server = $1) < $3
				AND $2 = (SELECT node FROM (` + waitingSQL + `) w WHERE server = $1 ORDER BY held, since LIMIT 1)
			RETURNING 1)
		DELETE FROM mailpool.seat_request WHERE server = $1 AND node = $2 AND EXISTS (SELECT FROM taken)`

	// A node also learns of the seats that it has lost, by being taken for dead.
	recallSQL = `WITH mine AS (
			SELECT DISTINCT ON (server) id, server, taken_at, count(*) OVER (PARTITION BY server) AS held
			FROM mailpool.seat WHERE node = $1 ORDER BY server, taken_at)
		SELECT mine.id FROM mine JOIN (` + waitingSQL + `) w ON w.server = mine.server AND w.node <> $1
		WHERE w.held + 1 < mine.held OR w.held = 0 AND mine.taken_at < now() - interval '2 seconds'
		UNION SELECT id FROM unnest($2::text[]) AS ours (id) WHERE NOT EXISTS (SELECT FROM mailpool.seat WHERE id = ours.id)`
)

func (s *store) Seat(ctx context.Context, name string, limit int, recall func()) (release func(), _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	n, id := s.node, rand.Text()
	n.seats.Set(id, nil)
	var taken bool
	// A batch is one round trip, so a node that stalls cannot do so with the lock held.
	var batch pgx.Batch
	batch.Queue("SELECT pg_advisory_xact_lock(hashtextextended('mailpool seat ' || $1, 0))", name)
	batch.Queue(askSQL, name, n.id)
	batch.Queue(takeSQL, name, n.id, limit, id).Exec(func(result pgconn.CommandTag) error {
		taken = result.RowsAffected() > 0
		return nil
	})
	err := s.pool.SendBatch(ctx, &batch).Close()
	if err != nil || !taken {
		n.seats.Forget(id)
		return nil, explain(err)
	}
	n.seats.Set(id, sync.OnceFunc(recall))
	return func() {
		n.seats.Forget(id)
		ctx, cancel := context.WithTimeout(s.running, time.Second)
		defer cancel()
		_, _ = s.pool.Exec(ctx, "DELETE FROM mailpool.seat WHERE id = $1", id) // or else the next heartbeat does
	}, nil
}

// reviewSeats frees the rows of seats that were let go, and recalls those that are wanted.
// The rows must have been read first: a seat is in n.seats before it has one.
func (n *node) reviewSeats(ctx context.Context, stored []string) error {
	held := n.seats.IDs(true)
	if len(stored)+len(held) == 0 {
		return nil
	}
	if _, err := n.conn.Exec(ctx, "DELETE FROM mailpool.seat WHERE id = ANY ($1) AND id <> ALL ($2)", stored, held); err != nil {
		return err
	}
	rows, _ := n.conn.Query(ctx, recallSQL, n.id, n.seats.IDs(false)) // the rows hold any error
	wanted, err := pgx.CollectRows(rows, pgx.RowTo[string])
	n.seats.Recall(wanted...)
	return err
}
