package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"regexp"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// translations turn the PostgreSQL forms that package sqlstore uses into SQLite's.
var translations = []struct {
	from *regexp.Regexp
	to   string
}{
	{regexp.MustCompile(`= ANY \((\$\d+)\)`), "IN (SELECT value FROM json_each(${1}))"},
	{regexp.MustCompile(`<> ALL \((\$\d+)\)`), "NOT IN (SELECT value FROM json_each(${1}))"},
	{regexp.MustCompile(`= ANY \(ARRAY\(`), "IN (SELECT * FROM ("},
	{regexp.MustCompile(` \* interval '1 microsecond'`), ""},
	// Were the parameter bare, SQLite would plan anew for each value.
	{regexp.MustCompile(`LIMIT \$\d+`), "${0} + 0"},
	{regexp.MustCompile(`/\*(INDEXED BY \w+)\*/`), "${1}"},
	{regexp.MustCompile(`\bstrpos\(`), "instr("},
	{regexp.MustCompile(`\bgreatest\(`), "max("},
	{regexp.MustCompile(`pg_backend_pid\(\)`), "0"},
	{regexp.MustCompile(`FOR UPDATE( SKIP LOCKED)?|COLLATE "C"`), ""},
}

func translate(query string) string {
	for _, t := range translations {
		query = t.from.ReplaceAllString(query, t.to)
	}
	return query
}

// convertArgs gives times and lists the forms in which SQLite has them.
func convertArgs(args []any) []any {
	converted := make([]any, len(args))
	for i, arg := range args {
		switch arg := arg.(type) {
		case time.Time:
			if !arg.IsZero() {
				converted[i] = arg.UnixMicro()
			}
		case []string:
			list, _ := json.Marshal(arg) // strings cannot fail
			converted[i] = string(list)
		default:
			converted[i] = arg
		}
	}
	return converted
}

// orNull makes NULL of an empty text.
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}

// statements is a [sqlstore.Tx] on a pool. It prepares each text once.
type statements struct {
	db *sql.DB
	// interruptible lets a context end a query. That costs a goroutine, which
	// is not worth it for a query that follows an index.
	interruptible bool
	prepared      sync.Map // SQL → *sql.Stmt
}

func (s *statements) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := s.prepared.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	statement, err := s.db.PrepareContext(ctx, translate(query))
	if err == nil {
		s.prepared.Store(query, statement)
	}
	return statement, err
}

// run executes a statement, which nothing can interrupt.
func (s *statements) run(query string, args ...any) (sql.Result, error) {
	statement, err := s.prepare(context.Background(), query)
	if err != nil {
		return nil, err
	}
	return statement.Exec(convertArgs(args)...)
}

// do is run for a caller with no use for the result.
func (s *statements) do(query string, args ...any) error {
	_, err := s.run(query, args...)
	return err
}

// get scans the one row of a query, and reports whether there is one.
func (s *statements) get(query string, args []any, into ...any) (found bool, _ error) {
	return sqlstore.Get(context.Background(), s, query, args, into...)
}

func (s *statements) Exec(_ context.Context, query string, args ...any) (changed int, _ error) {
	result, err := s.run(query, args...)
	if err != nil {
		return 0, err
	}
	rows, err := result.RowsAffected()
	return int(rows), err
}

func (s *statements) ExecEach(ctx context.Context, query string, args [][]any) (changed []int, err error) {
	changed = make([]int, len(args))
	for i := 0; i < len(args) && err == nil; i++ {
		changed[i], err = s.Exec(ctx, query, args[i]...)
	}
	return changed, err
}

func (s *statements) Query(ctx context.Context, query string, args, into []any, visit func()) error {
	if !s.interruptible {
		ctx = context.Background()
	}
	statement, err := s.prepare(ctx, query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(ctx, convertArgs(args)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		visit()
	}
	return rows.Err()
}
