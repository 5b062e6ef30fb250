package sqlite

import "context"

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
