package sqlstore

import (
	"context"
	"unicode/utf8"
)

func (s *Store) Document(ctx context.Context, name string) (value []byte, _ error) {
	found, err := Get(ctx, s.db, "SELECT value FROM document WHERE name = $1", []any{name}, &value)
	if found && value == nil {
		value = []byte{}
	}
	return value, err
}

func (s *Store) DocumentsUnder(ctx context.Context, prefix string) (map[string][]byte, error) {
	return DocumentsUnder(ctx, s.db, prefix)
}

// DocumentsUnder is [Store.DocumentsUnder] for any connection. It also works on older formats, from 2 on.
func DocumentsUnder(ctx context.Context, q Querier, prefix string) (map[string][]byte, error) {
	const query = `SELECT name, value FROM document WHERE name >= $1 COLLATE "C" AND name < $2 COLLATE "C"`
	var name string
	var value []byte
	values := map[string][]byte{}
	err := q.Query(ctx, query, []any{prefix, prefix + string(utf8.MaxRune)}, []any{&name, &value}, func() {
		values[name[len(prefix):]] = value
	})
	return values, err
}

func (s *Store) PutDocument(ctx context.Context, name string, value []byte) error {
	if value == nil {
		_, err := s.db.Exec(ctx, "DELETE FROM document WHERE name = $1", name)
		return err
	}
	const put = "INSERT INTO document VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = excluded.value"
	_, err := s.db.Exec(ctx, put, name, value)
	return err
}

func (s *Store) AddDocument(ctx context.Context, name string, value []byte) (bool, error) {
	added, err := s.db.Exec(ctx, "INSERT INTO document VALUES ($1, $2) ON CONFLICT (name) DO NOTHING", name, value)
	return added == 1, err
}
