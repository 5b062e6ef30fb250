package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"slices"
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
// the disk is busy with one commit goes into the next.
type writer struct {
	tx       *statements
	requests chan *write
	stopped  chan struct{}
}

type write struct {
	// change may run twice, if the group that it was first in fails. It may
	// refuse, as Add does, provided that it has written nothing.
	change func(tx *statements) error
	// committed, if set, runs in the order of the commits.
	committed func()
	// bare keeps the write out of any transaction.
	bare bool

	ctx  context.Context
	err  error
	done chan struct{}
}

func newWriter(db *sql.DB) *writer {
	return &writer{tx: &statements{db: db}, requests: make(chan *write), stopped: make(chan struct{})}
}

// do heeds ctx only until the write begins, so that an error always means
// that nothing was written.
func (w *writer) do(ctx context.Context, request write) error {
	request.ctx, request.done = ctx, make(chan struct{})
	select {
	case w.requests <- &request:
		<-request.done
		return request.err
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
			w.serve(ctx, w.gather(first))
		case <-ctx.Done():
			return
		}
	}
}

// gather takes all who are waiting, and serves the bare ones on the way.
func (w *writer) gather(request *write) (group []*write) {
	for {
		if request.bare {
			request.err = request.change(w.tx)
			close(request.done)
		} else if group = append(group, request); len(group) == maxGroup {
			return group
		}
		select {
		case request = <-w.requests:
		default:
			return group
		}
	}
}

func (w *writer) serve(ctx context.Context, group []*write) {
	if group = w.begin(ctx, group); len(group) == 0 {
		return
	}
	err := w.commit(group)
	if err != nil && len(group) > 1 {
		// A message too large for the disk must not take an outcome down with it.
		for i := range group {
			w.serve(ctx, group[i:i+1])
		}
		return
	}
	for _, request := range group {
		if err != nil {
			request.err = err
		} else if request.err == nil && request.committed != nil {
			request.committed()
		}
		close(request.done)
	}
}

// begin opens a transaction, and returns the writes that waited for it. It
// answers the others. If it returns none, no transaction is open.
func (w *writer) begin(ctx context.Context, group []*write) []*write {
	for start := time.Now(); len(group) > 0; {
		err := w.tx.do("BEGIN IMMEDIATE")
		if err == nil {
			break
		}
		hopeless := resultCode(err) != codes.SQLITE_BUSY || time.Since(start) > lockTimeout || ctx.Err() != nil
		group = slices.DeleteFunc(group, func(request *write) bool {
			if request.err = request.ctx.Err(); hopeless {
				request.err = err
			} else if request.err == nil {
				return false
			}
			close(request.done)
			return true
		})
	}
	return group
}

func (w *writer) commit(group []*write) (err error) {
	for i := 0; i < len(group) && err == nil; i++ {
		if group[i].err = group[i].change(w.tx); !isRefusal(group[i].err) {
			err = group[i].err
		}
	}
	if err == nil {
		err = w.tx.do("COMMIT")
	}
	if err != nil {
		_ = w.tx.do("ROLLBACK") // SQLite may have done so already
	}
	return err
}
