package sqlite

import (
	"context"
	"errors"

	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// spareFreePages are kept for new mail: 1 MB.
const spareFreePages = 256

func (s *sqliteStore) Prune(ctx context.Context) error {
	return errors.Join(s.Store.Prune(ctx), s.shrinkFile(ctx), s.emptyLog(ctx))
}

func (s *sqliteStore) shrinkFile(ctx context.Context) error {
	var free int
	_, err := sqlstore.Get(ctx, s.db, "PRAGMA freelist_count", nil, &free)
	if err != nil || free <= spareFreePages {
		return err
	}
	return s.db.Write(ctx, func(tx sqlstore.Tx) error {
		// It frees one page for each row that is read.
		return tx.Query(ctx, "PRAGMA incremental_vacuum(2048)", nil, nil, func() {})
	})
}

// emptyLog keeps erased bodies from lingering in the write-ahead log.
func (s *sqliteStore) emptyLog(ctx context.Context) error {
	if !s.db.logHasErased.Swap(false) {
		return nil
	}
	// A long reader, such as a backup, makes this give up, until the next time.
	var busy bool
	err := s.db.outsideTransaction(ctx, func(conn *statements) error {
		_, err := conn.get("PRAGMA wal_checkpoint(TRUNCATE)", nil, &busy, new(int), new(int))
		return err
	})
	if busy || err != nil {
		s.db.logHasErased.Store(true)
	}
	return err
}
