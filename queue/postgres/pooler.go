package postgres

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

var errPooled = errors.New("the address is that of a pooler in transaction mode, " +
	"such as PgBouncer with pool_mode = transaction, " +
	"which carries neither locks nor notifications: connect directly, or use session mode")

// requireSessions refuses a pooler that does not give each client a session of its own.
// It prepares no statement, since such a pooler may lose it.
func requireSessions(ctx context.Context, config *pgx.ConnConfig) error {
	listener, err := pgconn.ConnectConfig(ctx, &config.Config)
	if err != nil {
		return err
	}
	defer listener.Close(ctx)
	results, err := listener.Exec(ctx, "SELECT pg_backend_pid()").ReadAll()
	if err != nil || string(results[0].Rows[0][0]) == strconv.FormatUint(uint64(listener.PID()), 10) {
		return err // a pooler makes up the id that it greets with
	}
	if err := listener.Exec(ctx, "LISTEN mailpool_probe").Close(); err != nil {
		return err
	}
	notifier, err := pgconn.ConnectConfig(ctx, &config.Config)
	if err != nil {
		return err
	}
	defer notifier.Close(ctx)
	if err := notifier.Exec(ctx, "NOTIFY mailpool_probe").Close(); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	err = listener.WaitForNotification(waiting)
	if waiting.Err() != nil && ctx.Err() == nil {
		return errPooled
	}
	return err
}
