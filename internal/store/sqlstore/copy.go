package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// UnfinishedCopy is the format of a copy's target, until the transaction that fills it commits.
// It is higher than any true format, so that older releases refuse such a store too.
const UnfinishedCopy = 1_000_000

var (
	// ErrBeingCopied refuses a process that starts while its store is the source or the target of a copy.
	ErrBeingCopied = errors.New(`"mailpool store copy" is using it, and no other process may until that has ended`)
	// ErrNoStore refuses a source that does not exist, or that mailpool has never opened.
	ErrNoStore = errors.New("there is no store at that address")

	errUnfinishedCopy = errors.New(`a copy into it did not finish: run "mailpool store copy" again`)
)

// InUse is the refusal to copy from or to a store under the processes that it names.
func InUse(processes []string) error {
	return fmt.Errorf("it is in use: stop %s", strings.Join(processes, ", and "))
}

// CheckSourceFormat refuses a source that is not a whole store of the present format.
func CheckSourceFormat(format int) error {
	if format == 0 {
		return ErrNoStore
	}
	return CheckFormat(format, store.Options{NoMigration: true})
}

// CheckTarget refuses a target that holds data. One with tables must have the present format, or be an unfinished copy.
func CheckTarget(ctx context.Context, q Querier, format int) error {
	if format == 0 || format == UnfinishedCopy {
		return nil
	}
	if format != Format {
		return fmt.Errorf("it holds a store of format %d; copy into an empty one", format)
	}
	for _, table := range store.Tables {
		found, err := Get(ctx, q, "SELECT 1 FROM "+table.Name+" LIMIT 1", nil, new(int))
		if err != nil {
			return err
		}
		if found {
			return fmt.Errorf("it holds data, in the table %s; copy into an empty store", table.Name)
		}
	}
	return nil
}

// CountForCopy is a query for the number of rows that [Dialect.SelectForCopy] has.
func (d Dialect) CountForCopy(table store.Table) string {
	return "SELECT count(*) FROM " + d.copiedRows(table)
}

// SelectForCopy is a query for a table's rows, to be read by [ScanRows].
func (d Dialect) SelectForCopy(table store.Table) string {
	columns := make([]string, len(table.Columns))
	for i, column := range table.Columns {
		columns[i] = table.Name + "." + column.Name
		if column.Type == store.MessageColumn {
			columns[i] = "message.id"
		}
		if column.Type == store.JSONColumn && d.TextAsBytes != "" {
			columns[i] = fmt.Sprintf(d.TextAsBytes, columns[i])
		}
	}
	query := "SELECT " + strings.Join(columns, ", ") + " FROM " + d.copiedRows(table)
	if table.Name == "file" { // its rows are too large to risk a sort
		return query
	}
	// The first column begins the table's key, so the target's index of that grows only at its end.
	return query + " ORDER BY 1"
}

// copiedRows is what follows FROM in a query for a table's rows.
func (d Dialect) copiedRows(table store.Table) string {
	switch table.Name {
	case "mail":
		// CROSS JOIN has SQLite walk the messages in order, rather than sort the bodies.
		return "message CROSS JOIN mail WHERE mail.message = message." + d.MailKey
	case "file":
		// PostgreSQL keeps a file for a while after its last use. SQLite would never delete one that came unused.
		return "file WHERE EXISTS (SELECT 1 FROM attachment WHERE digest = file.digest)"
	case "attachment":
		// PostgreSQL refuses a reference to a missing row. The mail's head still names a lost file, and stays damaged.
		return "attachment CROSS JOIN message WHERE attachment.message = message." + d.MailKey + `
			AND EXISTS (SELECT 1 FROM mail WHERE mail.message = attachment.message)
			AND EXISTS (SELECT 1 FROM file WHERE digest = attachment.digest)`
	case "backlog":
		// PostgreSQL spreads a model's backlog over several rows.
		return `(SELECT model, CAST(sum(entries) AS bigint) AS entries, CAST(sum(bytes) AS bigint) AS bytes,
			CAST(sum(scheduled) AS bigint) AS scheduled FROM backlog GROUP BY model) AS backlog`
	case "counter":
		// PostgreSQL's sessions count in rows of their own. Only the totals, with the backend -1, must stay apart.
		return `(SELECT step, model, what, CASE WHEN backend = -1 THEN -1 ELSE 0 END AS backend,
			CAST(sum(count) AS bigint) AS count FROM counter GROUP BY 1, 2, 3, 4) AS counter`
	case "event":
		return cmp.Or(d.NumberedEvents, "event")
	}
	return table.Name
}

// Cursor is the result of a query, from either database's driver.
type Cursor interface {
	Next() bool
	Scan(into ...any) error
	Err() error
}

// ScanRows passes the result of [Dialect.SelectForCopy] to yield, for as long as that returns true.
func ScanRows(cursor Cursor, table store.Table, yield func(store.Row) bool) error {
	row := make(store.Row, len(table.Columns))
	cells := make([]any, len(row))
	for i, column := range table.Columns {
		c := cell{column: column, into: &row[i]}
		cells[i] = c
		if hasBytes(column.Type) {
			cells[i] = bytesCell{c}
		}
	}
	for cursor.Next() {
		if err := cursor.Scan(cells...); err != nil {
			return err
		}
		// The drivers make several copies of each value. Around a large one, memory is freed at once.
		large := row.IsLarge()
		if large {
			debug.FreeOSMemory()
		}
		if !yield(row) {
			return nil
		}
		if large {
			clear(row)
			debug.FreeOSMemory()
		}
	}
	return cursor.Err()
}

func hasBytes(t store.ColumnType) bool { return t == store.BytesColumn || t == store.JSONColumn }

// cell scans a value from either database into the type that its column has in a [store.Row].
type cell struct {
	column store.Column
	into   *any
}

func (c cell) Scan(value any) error {
	converted, ok := convert(value, c.column.Type)
	if !ok {
		return fmt.Errorf("the column %s is damaged: it holds a %T", c.column.Name, value)
	}
	*c.into = converted
	return nil
}

// convert takes text for bytes and bytes for text, since SQLite lets any column hold either.
func convert(value any, to store.ColumnType) (converted any, ok bool) {
	isText := to == store.TextColumn || to == store.MessageColumn
	switch typed := value.(type) {
	case nil:
		return nil, true
	case string:
		if hasBytes(to) {
			return []byte(typed), true
		}
		return value, isText
	case []byte:
		if isText {
			return string(typed), true
		}
		return value, hasBytes(to)
	case int64:
		if to == store.FlagColumn {
			return typed != 0, true
		}
		return value, to == store.IntegerColumn || to == store.TimeColumn
	case bool:
		return value, to == store.FlagColumn
	case time.Time:
		return typed.UnixMicro(), to == store.TimeColumn
	}
	return nil, false
}

// bytesCell has the method by which pgx lends its buffer, so that a large attachment is not held twice.
type bytesCell struct{ cell }

func (c bytesCell) ScanBytes(value []byte) error {
	if value == nil {
		return c.Scan(nil)
	}
	return c.Scan(value)
}
