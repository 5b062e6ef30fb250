package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"time"

	codes "modernc.org/sqlite/lib"
)

const (
	// maxGroup is the most writes that share a commit.
	maxGroup = 256
	// lockTimeout is how long another process may keep the file to itself.
	lockTimeout = 30 * time.Second
)

var errClosed = errors.New("the store is closed")

// writer owns the one connection that writes. Whatever is asked of it while
// the disk is busy with one commit goes into the next, as does what comes while
// that one is being put together.
type writer struct {
	tx       *statements
	requests chan *write
	stopped  chan struct{}
}

type write struct {
	// change may run twice, if the group that it was first in fails.
	change func(tx *statements) error
	// bare keeps the write out of any transaction.
	bare bool

	ctx   context.Context
	asked time.Time
	done  chan error
}

func newWriter(db *sql.DB) *writer {
	return &writer{tx: &statements{db: db}, requests: make(chan *write), stopped: make(chan struct{})}
}

// do heeds ctx only until the write begins, so that an error always means
// that nothing was written.
func (w *writer) do(ctx context.Context, request write) error {
	request.ctx, request.asked, request.done = ctx, time.Now(), make(chan error, 1)
	select {
	case w.requests <- &request:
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
		first.done <- first.change(w.tx)
		return
	}
	if err := w.begin(ctx, first); err != nil {
		first.done <- err
		return
	}
	group, bare, err := w.commit(first, more)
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
		err := w.tx.do("BEGIN IMMEDIATE")
		if resultCode(err) != codes.SQLITE_BUSY || time.Since(request.asked) > lockTimeout || ctx.Err() != nil {
			return err
		} else if err := request.ctx.Err(); err != nil {
			return err
		}
	}
}

// commit returns the writes that it took in, and the bare one that it met, if any.
func (w *writer) commit(first *write, more <-chan *write) (group []*write, bare *write, err error) {
	for next := first; next != nil; {
		if next.bare {
			bare = next
			break
		}
		group, err, next = append(group, next), next.change(w.tx), nil
		if err == nil && len(group) < maxGroup {
			if next = poll(more); next == nil {
				runtime.Gosched() // those whom the last commit let go may be about to ask again
				next = poll(more)
			}
		}
	}
	if err == nil {
		err = w.tx.do("COMMIT")
	}
	if err != nil {
		_ = w.tx.do("ROLLBACK") // SQLite may have done so already
	}
	return group, bare, err
}

func poll(requests <-chan *write) *write {
	select {
	case request := <-requests:
		return request
	default:
		return nil
	}
}
