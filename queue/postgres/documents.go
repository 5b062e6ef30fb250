package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
)

func (s *store) Document(ctx context.Context, name string) (value []byte, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := s.pool.QueryRow(ctx, "SELECT value FROM mailpool.document WHERE name = $1", name).Scan(&value)
	if errors.Is(err, pgx.ErrNoRows) {
		return nil, nil
	}
	return value, explain(err)
}

func (s *store) DocumentsUnder(ctx context.Context, prefix string) (map[string][]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var name string
	var value []byte
	values := map[string][]byte{}
	rows, _ := s.pool.Query(ctx, "SELECT name, value FROM mailpool.document WHERE starts_with(name, $1)", prefix) // the rows hold any error
	_, err := pgx.ForEachRow(rows, []any{&name, &value}, func() error {
		values[name[len(prefix):]] = value
		return nil
	})
	return values, explain(err)
}

func (s *store) PutDocument(ctx context.Context, name string, value []byte) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if value == nil {
		_, err = s.pool.Exec(ctx, "DELETE FROM mailpool.document WHERE name = $1", name)
	} else {
		_, err = s.pool.Exec(ctx, "INSERT INTO mailpool.document VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value", name, value)
	}
	return explain(err)
}
