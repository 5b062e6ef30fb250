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
	// lockPatience is how long it may do so before that is logged.
	lockPatience = 3 * time.Second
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
	complained  bool
}

type write struct {
	// change may run twice, if the group that it was first in fails.
	change func(tx *transaction) error
	// bare keeps the write out of any transaction.
	bare bool

	ctx   context.Context
	asked time.Time
	done  chan error
}

func newWriter(db *sql.DB, log *slog.Logger) *writer {
	return &writer{conn: &statements{db: db}, log: log, requests: make(chan *write), stopped: make(chan struct{})}
}

// do heeds ctx only until the write begins, so that an error always means
// that nothing was written.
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
	if first.bare {
		first.done <- first.change(&transaction{statements: w.conn})
		return
	}
	if err := w.begin(ctx, first); err != nil {
		first.done <- err
		return
	}
	group, bare, err := w.commit(ctx, first, more)
	for _, request := range group {
		if err == nil || len(group) == 1 {
			request.done <- err
		} else { // a message too large for the disk must not take an outcome down with it
			w.serve(ctx, request, nil)
		}
	}
	if bare != nil {
		w.serve(ctx, bare, nil)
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

// noteLock says once, for each long lock, why nothing moves.
func (w *writer) noteLock(locked bool) {
	switch {
	case !locked:
		w.lockedSince = time.Time{}
		w.complained = false
	case w.lockedSince.IsZero():
		w.lockedSince = time.Now()
	case time.Since(w.lockedSince) > lockPatience && !w.complained:
		w.complained = true
		w.log.Error("another process keeps the store locked, and nothing can be written until it goes on or ends; " +
			"it may be frozen, or have a transaction open")
	}
}

// commit returns the writes that it took in, and the bare one that it met, if any.
func (w *writer) commit(
	ctx context.Context, first *write, more <-chan *write,
) (group []*write, bare *write, err error) {
	tx := newTransaction(w.conn)
	for next := first; next != nil; next = poll(more) {
		if next.bare {
			bare = next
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
	return group, bare, err
}

// poll returns a write that is waiting, or nil.
func poll(requests <-chan *write) *write {
	select {
	case request := <-requests:
		return request
	default:
	}
	runtime.Gosched() // those whom the last commit let go may be about to ask again
	select {
	case request := <-requests:
		return request
	default:
		return nil
	}
}
