package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"sync"
	"time"
)

// limited ends a query. Were the parameter bare, SQLite would plan anew for each value.
const limited = " LIMIT ? + 0"

// statements runs SQL on a pool, and prepares each text once.
type statements struct {
	db       *sql.DB
	prepared sync.Map // SQL → *sql.Stmt
}

func (s *statements) prepare(ctx context.Context, query string) (*sql.Stmt, error) {
	if known, ok := s.prepared.Load(query); ok {
		return known.(*sql.Stmt), nil
	}
	statement, err := s.db.PrepareContext(ctx, query)
	if err == nil {
		s.prepared.Store(query, statement)
	}
	return statement, err
}

func (s *statements) exec(query string, args ...any) (sql.Result, error) {
	statement, err := s.prepare(context.Background(), query)
	if err != nil {
		return nil, err
	}
	return statement.Exec(args...)
}

// do is exec for a caller with no use for the result.
func (s *statements) do(query string, args ...any) error {
	_, err := s.exec(query, args...)
	return err
}

// count is exec, and returns how many rows that changed.
func (s *statements) count(query string, args ...any) (int, error) {
	result, err := s.exec(query, args...)
	if err != nil {
		return 0, err
	}
	rows, err := result.RowsAffected()
	return int(rows), err
}

// get scans one row, if there is one. It takes no context: that costs a
// goroutine, and these queries follow an index.
func (s *statements) get(query string, args []any, into ...any) (found bool, _ error) {
	statement, err := s.prepare(context.Background(), query)
	if err == nil {
		err = statement.QueryRow(args...).Scan(into...)
	}
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// each scans every row into the same places, and calls visit.
func (s *statements) each(ctx context.Context, query string, args, into []any, visit func()) error {
	statement, err := s.prepare(ctx, query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(ctx, args...)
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

func micros(t time.Time) sql.NullInt64 {
	return sql.NullInt64{Int64: t.UnixMicro(), Valid: !t.IsZero()}
}

// fromMicros is the reverse of micros.
func fromMicros(n sql.NullInt64) time.Time {
	if !n.Valid {
		return time.Time{}
	}
	return time.UnixMicro(n.Int64)
}

// jsonList is for json_each.
func jsonList[T ~string](texts []T) string {
	list, _ := json.Marshal(texts) // strings cannot fail
	return string(list)
}

func orNull(text string) sql.NullString { return sql.NullString{String: text, Valid: text != ""} }
