package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// Every session of a store shares one advisory lock, which a copy takes for itself alone. So a copy is
// refused while any process has a session, even one that only enqueues, and no process gets one during a copy.
const useLock = "hashtextextended('mailpool in use', 0)"

// shareUseLock holds the lock for the rest of a session.
func shareUseLock(ctx context.Context, conn *pgx.Conn) error {
	// It prepares no statement, since a pooler in transaction mode has yet to be refused.
	const try = "SELECT pg_try_advisory_lock_shared(" + useLock + ")"
	var held bool
	if err := conn.QueryRow(ctx, try, pgx.QueryExecModeExec).Scan(&held); err != nil {
		return err
	}
	if !held {
		return sqlstore.ErrBeingCopied
	}
	return nil
}

// exclusiveSession is the source or the target of a copy.
type exclusiveSession struct {
	db   database
	conn *pgx.Conn // nil until it is connected
	// identity is the same for any two addresses of one database.
	identity string
}

// connect opens the session. Even if it fails, the caller must call Close.
func (s *exclusiveSession) connect(ctx context.Context, address string) (err error) {
	s.db, err = openPool(ctx, address, setUpSession)
	if err != nil {
		return err
	}
	if err := requireSessions(ctx, s.db.pool.Config().ConnConfig); err != nil {
		return explain(err)
	}
	s.conn, err = s.db.connect(ctx)
	if err != nil {
		return explain(err)
	}
	// A copy reads whole tables, and each of its two sides may wait long for the other.
	const settings = "SET enable_seqscan = on; SET idle_in_transaction_session_timeout = 0; SET statement_timeout = 0"
	if _, err := s.conn.Exec(ctx, settings); err != nil {
		return explain(err)
	}
	// With this, the session of a killed copy ends even while it builds an index. Not every server has the setting.
	_, _ = s.conn.Exec(ctx, "SET client_connection_check_interval = '200ms'")
	const identity = "SELECT extract(epoch FROM pg_postmaster_start_time()) || ' ' || current_database()"
	return explain(s.conn.QueryRow(ctx, identity).Scan(&s.identity))
}

// lock keeps all other processes out until Close.
func (s *exclusiveSession) lock(ctx context.Context) error {
	// The server needs a moment to notice a process that has just ended.
	for range 20 {
		var held bool
		if err := s.conn.QueryRow(ctx, "SELECT pg_try_advisory_lock("+useLock+")").Scan(&held); err != nil {
			return explain(err)
		}
		if held {
			return s.refuseOthers(ctx)
		}
		time.Sleep(100 * time.Millisecond)
	}
	if err := s.refuseOthers(ctx); err != nil {
		return err
	}
	return refusal(errors.New("it was in use a moment ago; try again"))
}

// refuseOthers names the processes that hold the lock, and those that have queued mail in a transaction that is open.
func (s *exclusiveSession) refuseOthers(ctx context.Context) error {
	const others = `SELECT format('%s at %s, whose database session has the pid %s',
			coalesce(nullif(a.application_name, ''), 'the process'),
			coalesce(host(a.client_addr), 'an unknown address'), min(a.pid))
		FROM pg_locks l JOIN pg_stat_activity a ON a.pid = l.pid
		WHERE a.datname = current_database() AND a.pid <> pg_backend_pid() AND (
			l.locktype = 'advisory' AND (l.classid::bigint << 32 | l.objid::bigint) = ` + useLock + `
			OR l.relation = (SELECT c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
				WHERE n.nspname = 'mailpool' AND c.relname = 'message') AND l.mode = 'RowExclusiveLock')
		GROUP BY a.application_name, a.client_addr ORDER BY 1`
	processes, err := sqlstore.Column[string](ctx, querier{s.conn}, others)
	if len(processes) == 0 || err != nil {
		return err
	}
	return refusal(sqlstore.InUse(processes))
}

// Close rolls back what has not been committed.
func (s *exclusiveSession) Close() {
	if s.conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
		defer cancel()
		// The server would free the lock only some time after the connection has closed.
		_, _ = s.conn.Exec(ctx, "ROLLBACK; SELECT pg_advisory_unlock_all()")
		s.conn.Close(ctx)
	}
	if s.db.pool != nil {
		s.db.pool.Close()
	}
}

// refusal names the store in an error that is no fault of the database's. A fault passes as it is.
func refusal(err error) error {
	_, isFault := errors.AsType[*store.Fault](err)
	if err == nil || isFault {
		return err
	}
	return fmt.Errorf("postgres store: %w", err)
}
