package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

var dialect = sqlstore.Dialect{
	MailKey:       "seq",
	AdjustBacklog: adjustBacklog,
	NewestByState: `SELECT message.id FROM json_each({states}) AS wanted CROSS JOIN {known_models} CROSS JOIN message
		ON seq IN (SELECT seq FROM message INDEXED BY message_state WHERE state = wanted.value AND model = name
			AND id >= {from} AND id < {before} ORDER BY id DESC LIMIT {n})
		ORDER BY 1 DESC LIMIT {n}`,
	TextAsBytes: "CAST(%s AS blob)",
}

const adjustBacklog = `INSERT INTO backlog VALUES ($1, $2, $3, $4)
	ON CONFLICT DO UPDATE SET entries = entries + excluded.entries, bytes = bytes + excluded.bytes,
		scheduled = scheduled + excluded.scheduled`

// The write-ahead log starts again from its beginning at about this size. A longer
// log needs fewer checkpoints, each of which holds up all writes.
const (
	walPages = 4000
	walBytes = 16 << 20
)

// database is the open file, as a [sqlstore.Database].
type database struct {
	path   string // as the config has it
	file   string // the true path
	writer *writer
	// listings may read many rows, so they have connections apart from the readers.
	readers, listings *statements
	pools             []*sql.DB
	// walHasErased is set while the write-ahead log may hold what has been erased.
	walHasErased atomic.Bool
}

func (db *database) connect(ctx context.Context, opts store.Options) (err error) {
	db.file, err = createFile(db.path)
	if err != nil {
		return err
	}
	if err := db.refuseDuringCopy(); err != nil {
		return err
	}
	// secure_delete overwrites an erased body, which would otherwise linger in a free page.
	// On macOS, only fullfsync reaches past the drive's cache.
	writes, err := db.openPool(1, "synchronous(FULL)", "fullfsync(ON)", "secure_delete(ON)",
		"cache_size(-2000)",
		fmt.Sprintf("wal_autocheckpoint(%d)", walPages), fmt.Sprintf("journal_size_limit(%d)", walBytes))
	if err != nil {
		return err
	}
	if err := prepareFile(ctx, writes, db.file, opts); err != nil {
		return err
	}
	makePrivate(db.file, opts.Logger)
	// From here on the writer does its own waiting, which can be called off.
	// Only a migration sorts more than memory should hold.
	if _, err := writes.ExecContext(ctx, "PRAGMA busy_timeout = 10; PRAGMA temp_store = MEMORY"); err != nil {
		return err
	}
	reads, err := db.openPool(4, "query_only(ON)")
	if err != nil {
		return err
	}
	lists, err := db.openPool(2, "query_only(ON)")
	if err != nil {
		return err
	}
	db.readers = &statements{db: reads}
	db.listings = &statements{db: lists, interruptible: true}
	db.writer = newWriter(writes, opts.Logger.With("store", db.path))
	return nil
}

func (db *database) openPool(size int, pragmas ...string) (*sql.DB, error) {
	pragmas = append(pragmas, fmt.Sprintf("busy_timeout(%d)", lockTimeout.Milliseconds()))
	address := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(db.file), "/"),
		RawQuery: url.Values{"_pragma": pragmas}.Encode(),
	}
	pool, err := sql.Open("sqlite", address.String())
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(size)
	pool.SetMaxIdleConns(size)
	db.pools = append(db.pools, pool)
	return pool, nil
}

func (db *database) close() (err error) {
	for _, pool := range db.pools {
		err = errors.Join(err, pool.Close())
	}
	return err
}

func (db *database) Query(ctx context.Context, query string, args, into []any, visit func()) error {
	return db.explain(db.readers.Query(ctx, query, args, into, visit))
}

func (db *database) Scan(ctx context.Context, query string, args, into []any, visit func()) error {
	return db.explain(db.listings.Query(ctx, query, args, into, visit))
}

func (db *database) Exec(ctx context.Context, statement string, args ...any) (changed int, _ error) {
	err := db.Write(ctx, func(tx sqlstore.Tx) (err error) {
		changed, err = tx.Exec(ctx, statement, args...)
		return err
	})
	if err != nil {
		return 0, err
	}
	return changed, nil
}

// Write assumes that any change may erase something, such as an address or a secret, and sets walHasErased.
func (db *database) Write(ctx context.Context, change func(sqlstore.Tx) error) error {
	defer db.walHasErased.Store(true)
	return db.write(ctx, func(tx *transaction) error { return change(tx) })
}

func (db *database) write(ctx context.Context, change func(*transaction) error) error {
	return db.explain(db.writer.do(ctx, &write{change: change}))
}

// outsideTransaction calls use with the writer's connection, between two transactions.
func (db *database) outsideTransaction(ctx context.Context, use func(*statements) error) error {
	change := func(tx *transaction) error { return use(tx.statements) }
	return db.explain(db.writer.do(ctx, &write{change: change, outsideTx: true}))
}

func resultCode(err error) int {
	if cause, ok := errors.AsType[*driver.Error](err); ok {
		return cause.Code() & 0xff // without its extension
	}
	return codes.SQLITE_OK
}

// explain adds the file's name to an error. Where the likely cause is known, it returns a [store.Fault].
func (db *database) explain(err error) error {
	if err == nil {
		return nil
	}
	var cause string
	switch resultCode(err) {
	case codes.SQLITE_FULL:
		cause = "the disk is full"
	case codes.SQLITE_IOERR:
		cause = "the disk is full or failing"
	case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
		cause = "the file is damaged, or is no SQLite database; restore it, or move it aside"
	case codes.SQLITE_BUSY:
		cause = "another process keeps the file locked"
	default:
		return fmt.Errorf("sqlite store %s: %w", db.path, err)
	}
	return &store.Fault{Cause: cause, Err: fmt.Errorf("sqlite store %s: %s: %w", db.path, cause, err)}
}
