// Package sqlite keeps mailpool's queue in a file. Import it to allow
// "store: sqlite:PATH":
//
//	import _ "github.com/mailpool/mailpool/queue/sqlite"
//
// A send returns once its message is on disk; sends that arrive together share
// one commit. Several processes on one machine may open the file. Of the mailers
// that have a model, the first delivers it, and the next takes over when that one ends.
package sqlite

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/claim"
	"github.com/mailpool/mailpool/queue/internal/record"
)

func init() {
	queue.Register("sqlite", open)
	shared.RegisterPeeker("sqlite", peek)
}

type store struct {
	path    string // as the config has it
	file    string // the true path
	log     *slog.Logger
	ready   func(model string)
	codec   record.Codec
	writer  *writer
	readers *statements
	// listings may read many rows, so they have connections of their own.
	listings *statements
	pools    []*sql.DB

	node        node
	claims      claim.Table
	lazy        atomic.Bool
	keepsEvents atomic.Bool
	noOldNode   atomic.Bool
	erased      atomic.Bool // the log may hold what has been erased

	stop  context.CancelFunc
	tasks sync.WaitGroup
}

func open(ctx context.Context, address string, opts queue.Options) (queue.Store, error) {
	s := &store{path: strings.TrimPrefix(address, "sqlite:"), log: cmp.Or(opts.Logger, slog.Default()), ready: opts.Ready}
	if s.ready == nil {
		s.ready = func(string) {}
	}
	s.node.id = rand.Text()
	s.claims.Fetch, s.claims.NextDue, s.claims.Ready = s.fetch, s.firstDue, s.ready
	var running context.Context
	running, s.stop = context.WithCancel(context.Background())
	if err := s.connect(ctx); err != nil {
		return nil, s.explain(errors.Join(err, s.Close()))
	}
	s.tasks.Go(func() { s.writer.run(running) })
	s.tasks.Go(func() { s.watch(running) })
	return s, nil
}

func (s *store) connect(ctx context.Context) error {
	path, err := createFile(s.path)
	if err != nil {
		return err
	}
	// secure_delete overwrites an erased body, which would otherwise linger in a free page.
	// On macOS, only fullfsync reaches past the drive's cache.
	writes, err := s.openPool(path, 1, "synchronous(FULL)", "fullfsync(ON)", "secure_delete(ON)",
		"cache_size(-2000)", "journal_size_limit(16777216)", "temp_store(MEMORY)")
	if err != nil {
		return err
	}
	if err := prepareFile(ctx, writes, path); err != nil {
		return err
	}
	s.makePrivate(path)
	// From here on the writer does its own waiting, which can be called off.
	if _, err := writes.ExecContext(ctx, "PRAGMA busy_timeout = 10"); err != nil {
		return err
	}
	reads, err := s.openPool(path, 4, "query_only(ON)")
	if err != nil {
		return err
	}
	lists, err := s.openPool(path, 2, "query_only(ON)")
	if err != nil {
		return err
	}
	s.readers, s.listings = &statements{db: reads}, &statements{db: lists}
	s.writer, s.file, s.node.turn = newWriter(writes), path, flock.New(path+".lock")
	return nil
}

func (s *store) Close() (err error) {
	s.stop()
	s.tasks.Wait()
	s.claims.Close()
	for _, pool := range s.pools {
		err = errors.Join(err, pool.Close())
	}
	return errors.Join(err, s.leave())
}

func resultCode(err error) int {
	if cause, ok := errors.AsType[*driver.Error](err); ok {
		return cause.Code() & 0xff // without its extension
	}
	return codes.SQLITE_OK
}

// explain names the file and the likely cause. The queue's own errors pass as they are.
func (s *store) explain(err error) error {
	if err == nil || isRefusal(err) {
		return err
	}
	cause := ""
	switch resultCode(err) {
	case codes.SQLITE_FULL:
		cause = "the disk is full: "
	case codes.SQLITE_IOERR:
		cause = "the disk is full or failing: "
	case codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB:
		cause = "the file is damaged, or is no SQLite database; restore it, or move it aside: "
	case codes.SQLITE_BUSY:
		cause = "another process keeps the file locked: "
	}
	return fmt.Errorf("sqlite store %s: %s%w", s.path, cause, err)
}

// isRefusal is true of the errors with which Add and AddRetry write nothing.
func isRefusal(err error) bool {
	return errors.Is(err, queue.ErrFull) || errors.Is(err, queue.ErrKeyConflict) ||
		errors.Is(err, queue.ErrRateLimited) || errors.Is(err, queue.ErrNotFound)
}
