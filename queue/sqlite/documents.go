package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func (s *store) Document(_ context.Context, name string) (value []byte, _ error) {
	found, err := s.readers.get("SELECT value FROM document WHERE name = ?", []any{name}, &value)
	if found && value == nil {
		value = []byte{}
	}
	return value, s.explain(err)
}

func (s *store) DocumentsUnder(_ context.Context, prefix string) (map[string][]byte, error) {
	var name string
	var value []byte
	values := map[string][]byte{}
	// No UTF-8 text has the byte FF.
	err := s.readers.each(context.Background(), "SELECT name, value FROM document WHERE name >= ? AND name < ?", []any{prefix, prefix + "\xff"},
		[]any{&name, &value}, func() { values[name[len(prefix):]] = value })
	return values, s.explain(err)
}

func (s *store) PutDocument(ctx context.Context, name string, value []byte) error {
	return s.explain(s.writer.do(ctx, write{change: func(tx *statements) error {
		s.erased.Store(true) // the value before may be a secret
		if value == nil {
			return tx.do("DELETE FROM document WHERE name = ?", name)
		}
		return tx.do("INSERT OR REPLACE INTO document VALUES (?, coalesce(?, x''))", name, value)
	}}))
}

func (s *store) AddDocument(ctx context.Context, name string, value []byte) (added bool, _ error) {
	err := s.writer.do(ctx, write{change: func(tx *statements) error {
		taken, err := tx.get("SELECT 1 FROM document WHERE name = ?", []any{name}, new(int))
		if added = !taken; taken || err != nil {
			return err
		}
		return tx.do("INSERT INTO document VALUES (?, coalesce(?, x''))", name, value)
	}})
	return err == nil && added, s.explain(err)
}

func peek(ctx context.Context, address, prefix string) (map[string][]byte, error) {
	s := &store{path: strings.TrimPrefix(address, "sqlite:")}
	path, err := filepath.Abs(s.path)
	if _, missing := os.Stat(path); err != nil || errors.Is(missing, fs.ErrNotExist) {
		return nil, err
	}
	db, err := s.openPool(path, 1, "query_only(ON)")
	if err != nil {
		return nil, s.explain(err)
	}
	defer db.Close()
	s.readers = &statements{db: db}
	if found, err := s.readers.get("SELECT 1 FROM sqlite_schema WHERE name = 'document'", nil, new(int)); !found {
		return nil, s.explain(err)
	}
	return s.DocumentsUnder(ctx, prefix)
}
