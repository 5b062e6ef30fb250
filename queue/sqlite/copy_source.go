package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"iter"
	"strings"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// source is a [store.Source].
type source struct{ exclusiveFile }

func openSource(_ context.Context, address string) (store.Source, error) {
	s := &source{exclusiveFile{db: &database{path: strings.TrimPrefix(address, "sqlite:")}}}
	if err := s.open(); err != nil {
		s.Close()
		return nil, s.db.explain(err)
	}
	return s, nil
}

func (s *source) open() (err error) {
	s.db.file, err = truePath(s.db.path)
	if errors.Is(err, fs.ErrNotExist) {
		return sqlstore.ErrNoStore
	}
	if err != nil {
		return err
	}
	format, err := s.lock("")
	if err != nil {
		return err
	}
	if err := sqlstore.CheckSourceFormat(format); err != nil {
		return err
	}
	return s.script("PRAGMA query_only = ON")
}

func (s *source) Count(_ context.Context, table store.Table) (count int, _ error) {
	_, err := s.conn.get(dialect.CountForCopy(table), nil, &count)
	return count, s.db.explain(err)
}

func (s *source) Read(_ context.Context, table store.Table) iter.Seq2[store.Row, error] {
	return func(yield func(store.Row, error) bool) {
		rows, err := s.conn.db.Query(dialect.SelectForCopy(table)) //nolint:rowserrcheck // ScanRows does
		if err == nil {
			defer rows.Close()
			err = sqlstore.ScanRows(rows, table, func(row store.Row) bool { return yield(row, nil) })
		}
		if err != nil {
			yield(nil, s.db.explain(err))
		}
	}
}

func (s *source) LastSuppression(context.Context) (seq int64, _ error) {
	_, err := s.conn.get("SELECT seq FROM sqlite_sequence WHERE name = 'suppression'", nil, &seq)
	return seq, s.db.explain(err)
}

// ConfirmUnused finds a process that started in the instant before the copy's lock file was there, and waits to get in.
func (s *source) ConfirmUnused(context.Context) error {
	processes := lockHolders(s.db.file)
	if len(processes) > 0 {
		return s.db.explain(sqlstore.InUse(processes))
	}
	return nil
}
