package postgres

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue/internal/roster"
)

const (
	beatEvery = 500 * time.Millisecond
	// fenceAfter is when a node that cannot reach the database gives up its
	// connections: well before the others would take its seats.
	fenceAfter = 15 * time.Second
	// graceBeats is how long a node that has reconnected buries no one: what
	// cut it off has probably cut off the others too.
	graceBeats = 10
	// arrivals is the channel that tells of new mail, by its model.
	arrivals = "mailpool_arrivals"
)

// beatSQL is all that an idle node asks. It learns whether any node is late or old, whether
// it has seats, and which models have mail that is due or about to be.
const beatSQL = `INSERT INTO mailpool.node VALUES ($1, pg_backend_pid(), now(), $2, $3)
	ON CONFLICT (id) DO UPDATE SET backend = excluded.backend, seen_at = excluded.seen_at
	RETURNING EXISTS (SELECT FROM mailpool.node WHERE seen_at < now() - interval '2 seconds'),
		EXISTS (SELECT FROM mailpool.node WHERE role IS NULL),
		ARRAY(SELECT id FROM mailpool.seat WHERE node = $1),
		ARRAY(SELECT model FROM mailpool.backlog b GROUP BY model HAVING sum(entries) > 0
			AND (SELECT min(due_at) FROM mailpool.message WHERE model = b.model AND finished_at IS NULL) < now() + interval '1 second')`

// burySQL removes the dead, and frees their jobs. A killed process is known at
// once by its closed connection; a lost machine, or one that has not been back
// since the database restarted, only by a long silence. The connection is known
// by its lock, since a pooler keeps the backend; a node without a role holds none.
//
// This is the only statement that touches River's tables.
const burySQL = `WITH dead AS (
		DELETE FROM mailpool.node n
		WHERE id = $1 OR greatest(seen_at, pg_postmaster_start_time()) < now() - interval '25 seconds'
			OR seen_at BETWEEN pg_postmaster_start_time() AND now() - interval '2 seconds'
				AND CASE WHEN role IS NULL THEN NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = n.backend)
					ELSE pg_try_advisory_xact_lock(hashtextextended(id, 0)) END
		RETURNING id)
	UPDATE mailpool.river_job SET state = 'available'
	WHERE EXISTS (SELECT FROM dead) AND state = 'running' AND attempted_by[cardinality(attempted_by)] IN (SELECT id FROM dead)`

// node is this store's presence among those that share the database.
type node struct {
	id   string
	pool *pgxpool.Pool
	log  *slog.Logger
	// conn is the heartbeat's own, so that a busy pool cannot make the node look dead.
	conn  *pgx.Conn
	grace int // beats

	onArrival func(models ...string)
	afterBeat func(busyModels []string)

	roster  atomic.Pointer[roster.Roster] // nil until it has joined
	seats   roster.Seats
	someOld atomic.Bool
}

func (s *store) HasOldNode() bool { return s.node.someOld.Load() }

func (n *node) live(ctx context.Context) {
	heard, failing := time.Now(), false
	for n.listen(ctx); ctx.Err() == nil; n.listen(ctx) {
		err := n.beat(ctx)
		switch {
		case err == nil:
			heard = time.Now()
		case time.Since(heard) > fenceAfter:
			n.seats.Recall(n.seats.IDs(false)...)
		case !failing && ctx.Err() == nil:
			n.log.Warn("the store's heartbeat failed", "error", err)
		}
		failing = err != nil
	}
}

// listen passes on arrivals until the next beat.
func (n *node) listen(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, beatEvery)
	defer cancel()
	for n.conn != nil && ctx.Err() == nil {
		arrival, err := n.conn.WaitForNotification(ctx)
		if err != nil { // the beat mends the connection
			break
		}
		n.onArrival(arrival.Payload)
	}
	<-ctx.Done()
}

func (n *node) beat(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if n.conn != nil && n.conn.IsClosed() {
		n.conn, n.grace = nil, graceBeats
	}
	if n.conn == nil {
		if n.conn, err = pgx.ConnectConfig(ctx, n.pool.Config().ConnConfig); err != nil {
			return err
		}
		var batch pgx.Batch
		batch.Queue("SELECT pg_advisory_lock_shared(hashtextextended($1, 0))", n.id)
		batch.Queue("LISTEN " + arrivals)
		if err := n.conn.SendBatch(ctx, &batch).Close(); err != nil {
			n.hangUp()
			return err
		}
	}
	self, last := roster.Node{Role: shared.Producer}, n.roster.Load()
	if last != nil {
		self = last.Self
	}
	var someLate, someOld bool
	var seats, busy []string
	if err := n.conn.QueryRow(ctx, beatSQL, n.id, self.Role, self.Models).Scan(&someLate, &someOld, &seats, &busy); err != nil {
		return err
	}
	if n.someOld.Store(someOld); n.grace > 0 {
		n.grace--
	} else if someLate {
		if _, err := n.conn.Exec(ctx, burySQL, ""); err != nil {
			return err
		}
	}
	if self.Role.OwnsMail() {
		next, err := readRoster(ctx, n.conn, self)
		if err != nil {
			return err
		}
		n.roster.CompareAndSwap(last, next) // unless it has joined anew meanwhile
	}
	n.afterBeat(busy)
	return n.reviewSeats(ctx, seats)
}

func (n *node) leave(ctx context.Context) error {
	n.hangUp()
	_, err := n.pool.Exec(ctx, burySQL, n.id)
	return err
}

func (n *node) hangUp() {
	if n.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		n.conn.Close(ctx)
	}
}
