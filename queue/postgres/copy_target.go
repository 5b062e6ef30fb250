package postgres

import (
	"context"
	"encoding/json"
	"iter"
	"log/slog"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// target is a [store.Target].
type target struct {
	exclusiveSession
	tx pgx.Tx
	// store makes the schema and the jobs. Nothing of it runs in the background.
	store *postgresStore
	// rebuild has the statements that bring back the indexes, foreign keys and triggers, which are
	// dropped while rows are written.
	rebuild []string
}

func openTarget(ctx context.Context, address string, from store.Source, log *slog.Logger) (store.Target, error) {
	t := &target{}
	err := t.lockAndMark(ctx, address, from)
	if err == nil {
		err = explain(t.begin(ctx, log))
	}
	if err != nil {
		t.Close()
		return nil, err
	}
	return t, nil
}

// lockAndMark locks the database and, if it is empty, marks it as an unfinished copy.
func (t *target) lockAndMark(ctx context.Context, address string, from store.Source) error {
	if err := t.connect(ctx, address); err != nil {
		return err
	}
	s, isPostgres := from.(*source)
	if isPostgres && s.identity == t.identity {
		return refusal(store.ErrSameStore)
	}
	if err := t.lock(ctx); err != nil {
		return err
	}
	format, err := lockFormat(ctx, t.conn)
	if err != nil {
		return explain(err)
	}
	if err := sqlstore.CheckTarget(ctx, querier{t.conn}, format); err != nil {
		return refusal(err)
	}
	_, err = t.conn.Exec(ctx, "INSERT INTO schema_version VALUES ($1) ON CONFLICT DO NOTHING", sqlstore.UnfinishedCopy)
	return explain(err)
}

// begin opens the transaction, in which the tables then exist without their indexes and triggers.
func (t *target) begin(ctx context.Context, log *slog.Logger) (err error) {
	t.store = &postgresStore{db: t.db, log: log}
	t.store.river, err = t.store.newRiver()
	if err != nil {
		return err
	}
	if err := t.store.migrateRiver(ctx); err != nil {
		return err
	}
	t.tx, err = t.conn.Begin(ctx)
	if err != nil {
		return err
	}
	const isMigrated = "SELECT 1 FROM schema_version WHERE version = $1"
	hasSchema, err := sqlstore.Get(ctx, querier{t.tx}, isMigrated, []any{sqlstore.Format}, new(int))
	if err != nil {
		return err
	}
	if !hasSchema {
		if err := t.store.migrateOurs(ctx, t.tx, 0); err != nil {
			return err
		}
	}
	return t.dropDerived(ctx)
}

// dropDerived drops the triggers, which would count outcomes again. It also drops the indexes and foreign keys, which
// are quicker to build afterwards than to maintain.
func (t *target) dropDerived(ctx context.Context) error {
	const derived = `WITH copied AS (SELECT unnest($1::text[])::regclass AS name)
		SELECT format('DROP INDEX %s', indexrelid::regclass), pg_get_indexdef(indexrelid)
			FROM pg_index JOIN copied ON indrelid = name
			WHERE NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid)
		UNION ALL SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', name, conname),
				format('ALTER TABLE %s ADD CONSTRAINT %I %s', name, conname, pg_get_constraintdef(oid))
			FROM pg_constraint JOIN copied ON conrelid = name WHERE contype = 'f'
		UNION ALL SELECT format('DROP TRIGGER %I ON %s', tgname, name), pg_get_triggerdef(oid)
			FROM pg_trigger JOIN copied ON tgrelid = name WHERE NOT tgisinternal`
	var drop, create string
	var drops []string
	err := querier{t.tx}.Query(ctx, derived, []any{tableNames()}, []any{&drop, &create}, func() {
		drops = append(drops, drop)
		t.rebuild = append(t.rebuild, create)
	})
	if err != nil {
		return err
	}
	_, err = t.tx.Exec(ctx, strings.Join(drops, "; "))
	return err
}

func tableNames() []string {
	return column(store.Tables, func(table store.Table) string { return table.Name })
}

func (t *target) Write(ctx context.Context, table store.Table, rows iter.Seq2[store.Row, error]) error {
	next, stop := iter.Pull2(rows)
	defer stop()
	for {
		more, err := t.copySome(ctx, table, next)
		if !more || err != nil {
			return explain(err)
		}
	}
}

// copySome runs one COPY. It ends that after a large row, since pgx would keep a buffer of that size.
func (t *target) copySome(
	ctx context.Context, table store.Table, next func() (store.Row, error, bool),
) (more bool, _ error) {
	values := make([]any, len(table.Columns))
	nextValues := func() ([]any, error) {
		if more {
			return nil, nil
		}
		row, err, found := next()
		if !found || err != nil {
			return nil, err
		}
		for i, value := range row {
			values[i] = storable(value, table.Columns[i].Type)
		}
		more = row.IsLarge()
		return values, nil
	}
	_, err := t.tx.CopyFrom(ctx, pgx.Identifier{schema, table.Name}, table.ColumnNames(), pgx.CopyFromFunc(nextValues))
	return more, err
}

// storable gives a value the form that PostgreSQL takes. A damaged row from SQLite
// may hold text that it would refuse, which is changed so that it decodes as before, or fails to.
func storable(value any, of store.ColumnType) any {
	switch typed := value.(type) {
	case int64:
		if of == store.TimeColumn {
			return time.UnixMicro(typed)
		}
	case string:
		if !utf8.ValidString(typed) || strings.Contains(typed, "\x00") {
			return storableText(typed)
		}
	case []byte:
		if of == store.JSONColumn {
			return storableJSON(typed)
		}
	}
	return value
}

// storableText turns each invalid byte into U+FFFD, as decoding JSON does, and NUL into
// another character that JSON forbids.
func storableText(text string) string {
	return strings.ReplaceAll(string([]rune(text)), "\x00", "\x1a")
}

// storableJSON turns what is not JSON into a JSON string, which is no more a mail's head than it was.
func storableJSON(text []byte) []byte {
	if !utf8.Valid(text) {
		text = []byte(storableText(string(text)))
	}
	if !json.Valid(text) {
		text, _ = json.Marshal(string(text)) // a string cannot fail
	}
	return text
}

func (t *target) Finish(ctx context.Context, lastSuppression int64) error {
	// Jobs come before the indexes, since each queued message's row is written again with its job.
	if _, err := t.tx.Exec(ctx, "SET LOCAL enable_seqscan = off; ANALYZE message, progress"); err != nil {
		return explain(err)
	}
	if err := t.store.giveJobsToAll(ctx, t.tx); err != nil {
		return explain(err)
	}
	script := "SET LOCAL enable_seqscan = on; " + strings.Join(t.rebuild, "; ") +
		"; ANALYZE " + strings.Join(tableNames(), ", ")
	if _, err := t.tx.Exec(ctx, script); err != nil {
		return explain(err)
	}
	const numberOn = "SELECT setval(pg_get_serial_sequence('suppression', 'seq'), greatest($1::bigint, 1), $1 > 0)"
	_, err := t.tx.Exec(ctx, numberOn, lastSuppression)
	return explain(err)
}

func (t *target) Commit(ctx context.Context) error {
	if _, err := t.tx.Exec(ctx, "DELETE FROM schema_version WHERE version = $1", sqlstore.UnfinishedCopy); err != nil {
		return explain(err)
	}
	return explain(t.tx.Commit(ctx))
}
