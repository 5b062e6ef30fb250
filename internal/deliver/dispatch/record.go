package dispatch

import (
	"context"
	"fmt"
	"log/slog"
	"runtime/debug"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/network"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// slowCallback is how long a worker on a shared store waits for [Options.OnResult].
const slowCallback = 2 * time.Second

// record stores entries, and announces those that are final. It returns the ones
// that it could not store: someone else changed them first, or the dispatcher has closed.
func (d *Dispatcher) record(entries ...*store.Entry) (lost []*store.Entry) {
	return d.recordAndThen(d.announce, entries)
}

// record is [Dispatcher.record] for a worker, who may be holding a connection.
func (p *pool) record(entries ...*store.Entry) (lost []*store.Entry) {
	if p.d.shared == nil || len(p.d.opts.OnResult) == 0 {
		return p.d.record(entries...)
	}
	return p.d.recordAndThen(p.announceInBackground, entries)
}

// recordAndThen stores entries, and passes the final ones to announce. It retries a failing store until it recovers,
// because an outcome that is dropped would lead to a duplicate.
func (d *Dispatcher) recordAndThen(announce func(...*store.Entry), entries []*store.Entry) (lost []*store.Entry) {
	if slices.ContainsFunc(entries, func(e *store.Entry) bool { return e.State != queue.Sending }) {
		d.results.beginWrite()
		defer d.results.endWrite()
	}
	for tries := 1; ; tries++ {
		stale, err := d.write(d.alive, entries...)
		if err == nil {
			announce(ended(entries, stale)...)
			return stale
		}
		d.log.Error("cannot write to the queue", "error", err)
		if !sleep(d.alive, network.Backoff(50*time.Millisecond, 2*storeRetry, tries)) {
			return entries
		}
	}
}

// write is one try at storing entries.
func (d *Dispatcher) write(ctx context.Context, entries ...*store.Entry) (stale []*store.Entry, _ error) {
	stale, err := d.store.Update(ctx, entries...)
	d.NoteWrite(err)
	if err != nil || d.shared == nil {
		return stale, err
	}
	d.awaited.noteWrites(entries, stale)
	for _, e := range entries {
		if e.State == queue.Queued {
			d.Ready(e.Model)
		}
	}
	return stale, nil
}

// ended returns the entries that a write has made final.
func ended(entries, stale []*store.Entry) (final []*store.Entry) {
	for _, e := range entries {
		if e.State.Final() && !slices.Contains(stale, e) {
			final = append(final, e)
		}
	}
	return final
}

// announce logs and counts final entries, and tells the callbacks and the waiters.
func (d *Dispatcher) announce(entries ...*store.Entry) {
	for _, entry := range entries {
		level := slog.LevelWarn
		if entry.State == queue.Sent || entry.State == queue.Cancelled {
			level = slog.LevelDebug
		}
		if d.log.Enabled(d.alive, level) {
			d.log.Log(d.alive, level, "mail "+string(entry.State), "id", entry.ID, "model", entry.Model,
				"server", entry.Server, "attempts", entry.Attempts, "error", address.Redact(entry.Error))
		}
		d.callBack(entry.Status)
		d.results.noteOutcome(&entry.Status)
	}
}

func (d *Dispatcher) callBack(status queue.Status) {
	for _, callback := range d.opts.OnResult {
		_ = d.catchPanic("an OnResult callback", func() { callback(status.Clone()) })
	}
}

// announceInBackground announces entries in a goroutine, and waits for it no longer than slowCallback. So a callback
// that blocks, as on a full pipe, does not tie up a connection that other processes need. The pool starts no more mail
// until the callback returns.
func (p *pool) announceInBackground(entries ...*store.Entry) {
	if len(entries) == 0 {
		return
	}
	for i, e := range entries {
		entries[i] = e.Copy()
	}
	d := p.d
	done := make(chan struct{})
	d.results.beginWrite()
	d.tasks.Go(func() {
		defer close(done)
		defer d.results.endWrite()
		d.announce(entries...)
	})
	select {
	case <-done:
	case <-time.After(slowCallback):
		p.slowCallbacks.Add(1)
		d.tasks.Go(func() {
			<-done
			p.slowCallbacks.Add(-1)
			p.wakeOne()
		})
	}
}

// catchPanic keeps a panic in f from ending the process. It logs it, and returns it as an error.
func (d *Dispatcher) catchPanic(where string, f func()) (err error) {
	defer func() {
		value := recover()
		if value != nil {
			err = fmt.Errorf("panic in %s: %v", where, value)
			d.log.Error("recovered from a panic", "error", err, "stack", string(debug.Stack()))
		}
	}()
	f()
	return nil
}
