package postgres

import (
	"context"
	"embed"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings River's tables and ours up to date, one process at a time. Ours
// change in one transaction, so a migration that is cut short leaves them as they were.
func (s *postgresStore) migrate(ctx context.Context, opts store.Options) error {
	conn, err := s.db.connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close(ctx) // which frees the lock
	format, err := lockFormat(ctx, conn)
	if err != nil {
		return err
	}
	if err := sqlstore.CheckFormat(format, opts); err != nil {
		return err
	}
	if format > 0 && format < sqlstore.Format {
		if err := refuseOlderProcesses(ctx, conn, format); err != nil {
			return err
		}
	}
	err = s.migrateRiver(ctx)
	if err != nil || format == sqlstore.Format {
		return err
	}
	return pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error { return s.migrateOurs(ctx, tx, format) })
}

func (s *postgresStore) migrateRiver(ctx context.Context) error {
	config := &rivermigrate.Config{Schema: schema, Logger: riverLogger(s.log)}
	migrator, err := rivermigrate.New(riverpgxv5.New(s.db.pool), config)
	if err != nil {
		return err
	}
	_, err = migrator.Migrate(ctx, rivermigrate.DirectionUp, nil)
	return err
}

const selectFormat = "SELECT coalesce(max(version), 0) FROM mailpool.schema_version"

// lockFormat takes the lock on migrations for the session, and returns the format, which is 0 for a new store.
func lockFormat(ctx context.Context, conn *pgx.Conn) (format int, _ error) {
	// IF NOT EXISTS would ask for the right to create, even with nothing to do.
	const lockAndCreate = `DO $$ BEGIN
		PERFORM pg_advisory_lock(hashtextextended('mailpool migration', 0));
	END $$; DO $$ BEGIN
		IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = 'mailpool') THEN
			CREATE SCHEMA mailpool;
		END IF;
		IF NOT EXISTS (SELECT FROM pg_tables WHERE schemaname = 'mailpool' AND tablename = 'schema_version') THEN
			CREATE TABLE mailpool.schema_version (version integer PRIMARY KEY);
		END IF;
	END $$`
	if _, err := conn.Exec(ctx, lockAndCreate); err != nil {
		return 0, err
	}
	err := conn.QueryRow(ctx, selectFormat).Scan(&format)
	return format, err
}

// refuseOlderProcesses names the processes of formats 1 and 2 whose heartbeats
// still have a connection. Behind a pooler the backend outlives its client, so
// those of format 2, which have a role, are known by their advisory locks.
func refuseOlderProcesses(ctx context.Context, conn *pgx.Conn, format int) error {
	const alive = `SELECT format('the %s at %s whose database session has the pid %s',
			coalesce(to_jsonb(n) ->> 'role', 'process'), coalesce(host(a.client_addr), 'a local socket'), a.pid)
		FROM node n JOIN pg_stat_activity a ON a.pid = n.backend AND a.datname = current_database()
		WHERE coalesce(a.backend_start <= n.seen_at, true)
			AND (to_jsonb(n) ->> 'role' IS NULL OR NOT pg_try_advisory_xact_lock(hashtextextended(n.id, 0)))`
	// The server needs a moment to notice a process that has just been killed.
	for tries := 1; ; tries++ {
		processes, err := sqlstore.Column[string](ctx, querier{conn}, alive)
		if len(processes) == 0 || err != nil {
			return err
		}
		if tries == 10 {
			return sqlstore.StillInUse(format, processes)
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func (s *postgresStore) migrateOurs(ctx context.Context, tx pgx.Tx, format int) error {
	script := func(ctx context.Context, script string) error {
		_, err := tx.Exec(ctx, script)
		return err
	}
	// A migration does read whole tables.
	if err := script(ctx, "SET LOCAL enable_seqscan = on; SET LOCAL plan_cache_mode = force_custom_plan"); err != nil {
		return err
	}
	migration := sqlstore.Migration{Tx: querier{tx}, Script: script, Files: migrations, Log: s.log}
	if err := migration.From(ctx, format); err != nil {
		return err
	}
	if err := s.giveJobsToAll(ctx, tx); err != nil {
		return err
	}
	_, err := tx.Exec(ctx, "INSERT INTO schema_version VALUES ($1)", sqlstore.Format)
	return err
}

// giveJobsToAll gives a job to every queued message. That is needed after a migration, since 003_begin.sql drops the
// jobs, and after a copy, which brings none.
func (s *postgresStore) giveJobsToAll(ctx context.Context, tx pgx.Tx) error {
	const page = "SELECT id, model, due_at FROM message WHERE id > $1 AND " + isQueued + " ORDER BY id LIMIT 5000"
	for after := ""; ; {
		messages, err := selectQueued(ctx, tx, page, after)
		if len(messages) == 0 || err != nil {
			return err
		}
		after = messages[len(messages)-1].ID
		if err := s.assignJobs(ctx, tx, messages); err != nil {
			return err
		}
	}
}
