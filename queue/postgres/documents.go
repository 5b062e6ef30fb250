package postgres

import (
	"context"
	"errors"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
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

func (s *store) AddDocument(ctx context.Context, name string, value []byte) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	tag, err := s.pool.Exec(ctx, "INSERT INTO mailpool.document VALUES ($1, $2) ON CONFLICT (name) DO NOTHING", name, value)
	return tag.RowsAffected() == 1, explain(err)
}

func peek(ctx context.Context, address, prefix string) (map[string][]byte, error) {
	config, err := parseAddress(address)
	if err != nil {
		return nil, explain(err)
	}
	pool, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, explain(err)
	}
	defer pool.Close()
	var exists bool
	if err := pool.QueryRow(ctx, "SELECT to_regclass('mailpool.document') IS NOT NULL").Scan(&exists); !exists {
		return nil, explain(err)
	}
	return (&store{pool: pool}).DocumentsUnder(ctx, prefix)
}
