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
)

const beatSQL = `INSERT INTO mailpool.node VALUES ($1, pg_backend_pid(), now(), $2, $3)
	ON CONFLICT (id) DO UPDATE SET backend = excluded.backend, seen_at = excluded.seen_at`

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

	roster atomic.Pointer[roster.Roster] // nil until it has joined
	seats  roster.Seats
}

// live calls afterBeat each time that it has been heard.
func (n *node) live(ctx context.Context, afterBeat func()) {
	ticker := time.NewTicker(beatEvery)
	defer ticker.Stop()
	heard, failing := time.Now(), false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		err := n.beat(ctx)
		switch {
		case err == nil:
			heard = time.Now()
			afterBeat()
		case time.Since(heard) > fenceAfter:
			n.seats.Recall(n.seats.IDs(false)...)
		case !failing && ctx.Err() == nil:
			n.log.Warn("the store's heartbeat failed", "error", err)
		}
		failing = err != nil
	}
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
		if _, err := n.conn.Exec(ctx, "SELECT pg_advisory_lock_shared(hashtextextended($1, 0))", n.id); err != nil {
			n.hangUp()
			return err
		}
	}
	self, last := roster.Node{Role: shared.Producer}, n.roster.Load()
	if last != nil {
		self = last.Self
	}
	if _, err := n.conn.Exec(ctx, beatSQL, n.id, self.Role, self.Models); err != nil {
		return err
	}
	if n.grace > 0 {
		n.grace--
	} else if _, err := n.conn.Exec(ctx, burySQL, ""); err != nil {
		return err
	}
	if self.Role.OwnsMail() {
		next, err := readRoster(ctx, n.conn, self)
		if err != nil {
			return err
		}
		n.roster.CompareAndSwap(last, next) // unless it has joined anew meanwhile
	}
	return n.reviewSeats(ctx)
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
