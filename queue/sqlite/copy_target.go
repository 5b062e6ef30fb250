package sqlite

import (
	"context"
	"fmt"
	"iter"
	"log/slog"
	"os"
	"strings"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// target is a [store.Target].
type target struct {
	exclusiveFile
	// rebuild has the statements that bring back the indexes and triggers, which are dropped while rows are written.
	rebuild []string
}

func openTarget(ctx context.Context, address string, from store.Source, log *slog.Logger) (store.Target, error) {
	t := &target{exclusiveFile: exclusiveFile{db: &database{path: strings.TrimPrefix(address, "sqlite:")}}}
	err := t.lockAndMark(ctx, from, log)
	if err == nil {
		err = t.begin(ctx, log)
	}
	if err != nil {
		t.Close()
		return nil, t.db.explain(err)
	}
	return t, nil
}

// lockAndMark locks the file and, if it is empty, marks it as an unfinished copy.
func (t *target) lockAndMark(ctx context.Context, from store.Source, log *slog.Logger) (err error) {
	t.db.file, err = createFile(t.db.path)
	if err != nil {
		return err
	}
	info, err := os.Stat(t.db.file)
	if err != nil {
		return err
	}
	if isFileOf(from, info) {
		return store.ErrSameStore
	}
	settings := ""
	if info.Size() == 0 {
		settings = "PRAGMA auto_vacuum = INCREMENTAL; "
	}
	format, err := t.lock(settings)
	if err != nil {
		return err
	}
	if err := sqlstore.CheckTarget(ctx, t.conn, format); err != nil {
		return err
	}
	makePrivate(t.db.file, log)
	// A write-ahead log would hold the whole copy a second time. The first process to open the store turns it on.
	const mark = "PRAGMA journal_mode = DELETE; BEGIN; PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT"
	return t.script(fmt.Sprintf(mark, applicationID, sqlstore.UnfinishedCopy))
}

func isFileOf(from store.Source, file os.FileInfo) bool {
	s, ok := from.(*source)
	if !ok {
		return false
	}
	info, err := os.Stat(s.db.file)
	return err == nil && os.SameFile(info, file)
}

// begin opens the transaction, in which the tables then exist without their indexes and triggers.
func (t *target) begin(ctx context.Context, log *slog.Logger) error {
	if err := t.script("PRAGMA cache_size = -8000; BEGIN"); err != nil {
		return err
	}
	hasSchema, err := t.conn.get("SELECT 1 FROM sqlite_schema WHERE name = 'message'", nil, new(int))
	if err != nil {
		return err
	}
	if !hasSchema {
		script := func(_ context.Context, script string) error { return t.script(script) }
		migration := sqlstore.Migration{Tx: t.conn, Script: script, Files: migrations, Log: log}
		if err := migration.From(ctx, 0); err != nil {
			return err
		}
	}
	const derived = `SELECT 'DROP ' || type || ' ' || name, sql FROM sqlite_schema
		WHERE type IN ('index', 'trigger') AND sql IS NOT NULL ORDER BY rowid`
	var drop, create string
	var drops []string
	err = t.conn.Query(ctx, derived, nil, []any{&drop, &create}, func() {
		drops = append(drops, drop)
		t.rebuild = append(t.rebuild, create)
	})
	if err != nil {
		return err
	}
	return t.script(strings.Join(drops, "; "))
}

func (t *target) Write(ctx context.Context, table store.Table, rows iter.Seq2[store.Row, error]) error {
	insert, err := t.conn.prepare(ctx, insertInto(table))
	if err != nil {
		return t.db.explain(err)
	}
	for row, err := range rows {
		if err != nil {
			return err
		}
		if _, err := insert.Exec(row...); err != nil {
			return t.db.explain(err)
		}
	}
	return nil
}

// insertInto returns the INSERT for a table's rows. It says OR FAIL, so that SQLite keeps no
// journal to undo each statement.
func insertInto(table store.Table) string {
	values := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		switch column.Type {
		case store.MessageColumn:
			values[i] = "(SELECT seq FROM message WHERE id = ?)"
		case store.JSONColumn:
			values[i] = "CAST(? AS text)"
		default:
			values[i] = "?"
		}
	}
	return fmt.Sprintf("INSERT OR FAIL INTO %s (%s) VALUES (%s)",
		table.Name, strings.Join(table.ColumnNames(), ", "), strings.Join(values, ", "))
}

func (t *target) Finish(ctx context.Context, lastSuppression int64) error {
	for _, create := range t.rebuild {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := t.script(create); err != nil {
			return t.db.explain(err)
		}
	}
	const numberOn = `DELETE FROM sqlite_sequence WHERE name = 'suppression';
		INSERT INTO sqlite_sequence VALUES ('suppression', %d)`
	return t.db.explain(t.script(fmt.Sprintf(numberOn, lastSuppression)))
}

func (t *target) Commit(context.Context) error {
	return t.db.explain(t.script(fmt.Sprintf("PRAGMA user_version = %d; COMMIT", sqlstore.Format)))
}
