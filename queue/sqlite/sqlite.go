// Package sqlite keeps mailpool's queue in a file, so that queued mail survives a restart or a crash. Import it to
// allow "store: sqlite:PATH":
//
//	import _ "github.com/mailpool/mailpool/queue/sqlite"
//
// The package exports nothing, and needs no cgo. A send returns once its message is on disk. Sends that arrive
// together share one commit.
//
// # The file
//
// The file and its folder are created if they do not exist, and only their owner can read the file and a new folder.
// Beside the file lie SQLite's -wal and -shm files, and a lock file for each process that delivers mail.
//
// A file of an older format is migrated when it is opened. One that belongs to another program, or to a newer release,
// is refused and left as it is.
//
// # Several processes
//
// Several processes on one machine may open the file. Of the mailers that have a model, the first delivers its
// mail. The next takes over when that one ends, or has been frozen for ten seconds. To share a queue between
// machines, use package postgres.
package sqlite

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"strings"
	"sync"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

func init() {
	store.Register("sqlite", store.Driver{Open: open, Peek: peek, OpenSource: openSource, OpenTarget: openTarget})
}

type sqliteStore struct {
	*sqlstore.Store
	db    *database
	ready func(model string)

	membership membership
	claims     sync.Map // model → *claims

	running context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup
}

var _ store.Shared = (*sqliteStore)(nil)

func open(ctx context.Context, address string, opts store.Options) (store.Store, error) {
	db := &database{path: strings.TrimPrefix(address, "sqlite:")}
	if err := db.connect(ctx, opts); err != nil {
		return nil, db.explain(errors.Join(err, db.close()))
	}
	s := &sqliteStore{Store: sqlstore.New(db, dialect), db: db, ready: opts.Ready}
	s.membership.Self = rand.Text()
	s.membership.SeniorsReserve = true
	s.membership.heartbeat.Trust = evictAfter / 2
	s.running, s.stop = context.WithCancel(context.Background())
	s.tasks.Go(func() { db.writer.run(s.running) })
	return s, nil
}

func (s *sqliteStore) Close() error {
	s.MergeBeforeClosing()
	s.stop()
	s.tasks.Wait()
	for _, c := range s.claims.Range {
		c.(*claims).alarm.Stop()
	}
	return errors.Join(s.db.close(), s.leave())
}

func (s *sqliteStore) BetweenWrites(f func()) {
	err := s.db.outsideTransaction(context.Background(), func(*statements) error {
		f()
		return nil
	})
	if err != nil { // the store is closed
		f()
	}
}

func peek(ctx context.Context, address, prefix string) (_ map[string][]byte, err error) {
	db := &database{path: strings.TrimPrefix(address, "sqlite:")}
	db.file, err = truePath(db.path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil {
		err = db.refuseDuringCopy()
	}
	if err != nil {
		return nil, db.explain(err)
	}
	pool, err := db.openPool(1, "query_only(ON)")
	if err != nil {
		return nil, db.explain(err)
	}
	defer pool.Close()
	db.readers = &statements{db: pool}
	found, err := sqlstore.Get(ctx, db, "SELECT 1 FROM sqlite_schema WHERE name = 'document'", nil, new(int))
	if !found {
		return nil, err
	}
	return sqlstore.DocumentsUnder(ctx, db, prefix)
}
