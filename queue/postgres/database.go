package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// timeout bounds one operation, for a database that has gone silent.
const timeout = 30 * time.Second

var dialect = sqlstore.Dialect{
	MailKey:       "id",
	AdjustBacklog: "SELECT tally($1, $2, $3, $4)",
	// Bounds on pairs stand for an equals sign, which would let the server walk the index of ids instead.
	NewestByState: `SELECT id FROM unnest({states}::text[]) AS wanted, {known_models} AS known,
			LATERAL (SELECT id FROM message
				WHERE state = wanted AND (model, id) >= (name, {from}) AND (model, id) < (name, {before})
				ORDER BY model DESC, id DESC LIMIT {n}) AS each
		ORDER BY id DESC LIMIT {n}`,
	NumberEvents: "SELECT number_events()",
	NumberedEvents: `(SELECT seq, id, type, at, model, message, address, data, status, addresses
			FROM event WHERE seq IS NOT NULL
		UNION ALL SELECT (SELECT coalesce(max(seq), 0) FROM event) + row_number() OVER (ORDER BY arrival),
				id, type, at, model, message, address, data, status, addresses
			FROM event WHERE seq IS NULL) AS event`,
}

// connection is a pool, a connection or a transaction.
type connection interface {
	Exec(ctx context.Context, statement string, args ...any) (pgconn.CommandTag, error)
	Query(ctx context.Context, query string, args ...any) (pgx.Rows, error)
	SendBatch(ctx context.Context, batch *pgx.Batch) pgx.BatchResults
}

// querier is a [sqlstore.Tx] on a connection.
type querier struct{ conn connection }

func (q querier) Exec(ctx context.Context, statement string, args ...any) (changed int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	result, err := q.conn.Exec(ctx, statement, args...)
	return int(result.RowsAffected()), explain(err)
}

func (q querier) ExecEach(ctx context.Context, statement string, args [][]any) (changed []int, _ error) {
	if len(args) == 0 {
		return nil, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var batch pgx.Batch
	for _, row := range args {
		batch.Queue(statement, row...).Exec(func(result pgconn.CommandTag) error {
			changed = append(changed, int(result.RowsAffected()))
			return nil
		})
	}
	err := q.conn.SendBatch(ctx, &batch).Close()
	return changed, explain(err)
}

func (q querier) Query(ctx context.Context, query string, args, into []any, visit func()) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	rows, _ := q.conn.Query(ctx, query, args...) // the rows hold any error
	_, err := pgx.ForEachRow(rows, into, func() error {
		visit()
		return nil
	})
	return explain(err)
}

// database is the pool, as a [sqlstore.Database].
type database struct {
	querier
	pool *pgxpool.Pool
}

// openDatabase opens the pool of a process that uses the store. Each session shares useLock, so that it and
// a copy exclude each other.
func openDatabase(ctx context.Context, address string) (database, error) {
	return openPool(ctx, address, func(ctx context.Context, conn *pgx.Conn) error {
		if err := setUpSession(ctx, conn); err != nil {
			return err
		}
		return shareUseLock(ctx, conn)
	})
}

func openPool(ctx context.Context, address string, setUp func(context.Context, *pgx.Conn) error) (database, error) {
	config, err := parseAddress(address)
	if err != nil {
		return database{}, refusal(err)
	}
	config.AfterConnect = setUp
	pool, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	return database{querier{pool}, pool}, explain(err)
}

func (db database) Scan(ctx context.Context, query string, args, into []any, visit func()) error {
	return db.Query(ctx, query, args, into, visit)
}

func (db database) Write(ctx context.Context, change func(sqlstore.Tx) error) error {
	return db.transact(ctx, func(_ context.Context, tx pgx.Tx) error { return change(querier{tx}) })
}

func (db database) transact(ctx context.Context, change func(context.Context, pgx.Tx) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return explain(pgx.BeginFunc(ctx, db.pool, func(tx pgx.Tx) error { return change(ctx, tx) }))
}

// connect opens a connection outside the pool.
func (db database) connect(ctx context.Context) (*pgx.Conn, error) {
	config := db.pool.Config()
	conn, err := pgx.ConnectConfig(ctx, config.ConnConfig)
	if err != nil {
		return nil, err
	}
	if err := config.AfterConnect(ctx, conn); err != nil {
		return nil, errors.Join(err, conn.Close(ctx))
	}
	return conn, nil
}

// setUpSession applies the settings of every session. The timeout keeps a process that stalls within a transaction from
// holding its locks for long. Sequential scans are off because plans are kept, and one made while the queue is short
// must not read a whole table. JIT is off because, where there is no other plan, the cost that this adds to a scan
// would set off the compiler.
func setUpSession(ctx context.Context, conn *pgx.Conn) error {
	_, err := conn.Exec(ctx, `SET search_path = mailpool; SET idle_in_transaction_session_timeout = '20s';
		SET enable_seqscan = off; SET jit = off`)
	return err
}

func parseAddress(address string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(address)
	// The parser's error would quote the address. An @ or a / in a password can
	// also move the rest of it into the host or the database, which errors name.
	if err != nil || strings.Count(address, "@") > 1 || strings.Contains(config.ConnConfig.Database, "@") {
		return nil, errors.New("the address is not a valid URL; " +
			"special characters, as in a password, must be percent-encoded")
	}
	if !strings.Contains(address, "pool_max_conns") {
		config.MaxConns = 12
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	params := config.ConnConfig.RuntimeParams
	params["application_name"] = cmp.Or(params["application_name"], processName())
	return config, nil
}

// processName is how the server lists this process's sessions, and so how a refusal names it.
func processName() string {
	program, _ := os.Executable() // the id is enough
	host, _ := os.Hostname()
	return fmt.Sprintf("process %d (%s) on %s", os.Getpid(), filepath.Base(program), host)
}

// explain wraps an error as a [store.Fault] that names the store. A refusal or a Fault is returned as it is.
func explain(err error) error {
	if _, named := errors.AsType[*store.Fault](err); err == nil || named || store.IsRefusal(err) {
		return err
	}
	return &store.Fault{Cause: "the database is down, or is failing", Err: fmt.Errorf("postgres store: %w", err)}
}

// column returns one value for each row, as an array for a statement.
func column[Row, Value any](rows []Row, of func(Row) Value) []Value {
	values := make([]Value, len(rows))
	for i, row := range rows {
		values[i] = of(row)
	}
	return values
}

// timestamp converts a time for pgx. The zero time becomes NULL.
func timestamp(t time.Time) pgtype.Timestamptz {
	return pgtype.Timestamptz{Time: t, Valid: !t.IsZero()}
}
