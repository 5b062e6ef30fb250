package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"runtime"
	"time"

	codes "modernc.org/sqlite/lib"
)

const (
	// maxGroup is the most writes that share a commit.
	maxGroup = 256
	// lockTimeout is how long another process may keep the file to itself.
	lockTimeout = 30 * time.Second
	// logLockAfter is how long another process may keep the file locked before that is logged.
	logLockAfter = 3 * time.Second
)

var errClosed = errors.New("the store is closed")

// writer owns the one connection that writes. Whatever is asked of it while
// the disk is busy with one commit goes into the next, as does what comes while
// that one is being put together.
type writer struct {
	conn     *statements
	log      *slog.Logger
	requests chan *write
	stopped  chan struct{}
	// lockedSince is when another process was first found to hold the file, or zero.
	lockedSince time.Time
	lockLogged  bool
}

type write struct {
	// change may run twice, if the group that it was first in fails.
	change func(tx *transaction) error
	// outsideTx keeps the write out of any transaction.
	outsideTx bool

	ctx   context.Context
	asked time.Time
	done  chan error
}

func newWriter(db *sql.DB, log *slog.Logger) *writer {
	return &writer{conn: &statements{db: db}, log: log, requests: make(chan *write), stopped: make(chan struct{})}
}

// do has the writer make a write, and waits for the result. It heeds ctx only until the write begins, so that an error
// always means that nothing was written.
func (w *writer) do(ctx context.Context, request *write) error {
	request.ctx = ctx
	request.asked = time.Now()
	request.done = make(chan error, 1)
	select {
	case w.requests <- request:
		return <-request.done
	case <-ctx.Done():
		return ctx.Err()
	case <-w.stopped:
		return errClosed
	}
}

func (w *writer) run(ctx context.Context) {
	defer close(w.stopped)
	for {
		select {
		case first := <-w.requests:
			w.serve(ctx, first, w.requests)
		case <-ctx.Done():
			return
		}
	}
}

// serve commits a write, with any that are ready to be received from more.
func (w *writer) serve(ctx context.Context, first *write, more <-chan *write) {
	if first.outsideTx {
		first.done <- first.change(&transaction{statements: w.conn})
		return
	}
	if err := w.begin(ctx, first); err != nil {
		first.done <- err
		return
	}
	group, outsideTx, err := w.commit(ctx, first, more)
	for _, request := range group {
		if err == nil || len(group) == 1 {
			request.done <- err
		} else { // each is tried alone, so that a message too large for the disk does not fail an outcome
			w.serve(ctx, request, nil)
		}
	}
	if outsideTx != nil {
		w.serve(ctx, outsideTx, nil)
	}
}

// begin opens a transaction, and waits for other processes as long as the request may.
func (w *writer) begin(ctx context.Context, request *write) error {
	for {
		err := w.conn.do("BEGIN IMMEDIATE")
		locked := resultCode(err) == codes.SQLITE_BUSY
		w.noteLock(locked)
		if !locked || time.Since(request.asked) > lockTimeout || ctx.Err() != nil {
			return err
		}
		if err := request.ctx.Err(); err != nil {
			return err
		}
	}
}

// noteLock logs, once for each long lock, that another process keeps the file locked.
func (w *writer) noteLock(locked bool) {
	switch {
	case !locked:
		w.lockedSince = time.Time{}
		w.lockLogged = false
	case w.lockedSince.IsZero():
		w.lockedSince = time.Now()
	case time.Since(w.lockedSince) > logLockAfter && !w.lockLogged:
		w.lockLogged = true
		w.log.Error("another process keeps the store locked, and nothing can be written until it goes on or ends; " +
			"it may be frozen, or have a transaction open")
	}
}

// commit runs first and any writes that are waiting, and commits them. It returns that group and, if it met one, a
// write that must run outside a transaction.
func (w *writer) commit(
	ctx context.Context, first *write, more <-chan *write,
) (group []*write, outsideTx *write, err error) {
	tx := newTransaction(w.conn)
	for next := first; next != nil; next = poll(more) {
		if next.outsideTx {
			outsideTx = next
			break
		}
		group = append(group, next)
		err = next.change(tx)
		if err != nil || len(group) == maxGroup {
			break
		}
	}
	if err == nil {
		err = tx.commit(ctx)
	}
	if err != nil {
		_ = tx.do("ROLLBACK") // SQLite may have done so already
	}
	return group, outsideTx, err
}

// poll returns a write that is waiting, or nil.
func poll(requests <-chan *write) *write {
	select {
	case request := <-requests:
		return request
	default:
	}
	runtime.Gosched() // the callers of the last commit may be about to ask again
	select {
	case request := <-requests:
		return request
	default:
		return nil
	}
}
