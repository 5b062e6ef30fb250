package sqlite

import (
	"context"
	"database/sql"
	"errors"

	driver "modernc.org/sqlite"

	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// spareFreePages is how many free pages the file may keep for new mail. That is 1 MB.
const spareFreePages = 256

func (s *sqliteStore) Prune(ctx context.Context) error {
	return errors.Join(s.Store.Prune(ctx), s.shrinkFile(ctx), s.emptyWAL(ctx))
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

// emptyWAL keeps erased bodies from lingering in the write-ahead log.
func (s *sqliteStore) emptyWAL(ctx context.Context) error {
	if !s.db.walHasErased.Swap(false) {
		return nil
	}
	var putOff bool
	err := s.db.outsideTransaction(ctx, func(conn *statements) error {
		// A busy log overwrites itself, and would be slow to grow again.
		written, err := takePagesWritten(ctx, conn.db)
		putOff = written >= walPages
		if putOff || err != nil {
			return err
		}
		// A long reader, such as a backup, makes this give up.
		_, err = conn.get("PRAGMA wal_checkpoint(TRUNCATE)", nil, &putOff, new(int), new(int))
		return err
	})
	if putOff || err != nil {
		s.db.walHasErased.Store(true)
	}
	return err
}

// takePagesWritten returns how many pages a pool's one connection has written to the log since it was last asked.
func takePagesWritten(ctx context.Context, pool *sql.DB) (pages int, _ error) {
	conn, err := pool.Conn(ctx)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	err = conn.Raw(func(raw any) (err error) {
		pages, _, err = raw.(driver.DBStatus).Status(driver.DBStatusCacheWrite, true)
		return err
	})
	return pages, err
}
