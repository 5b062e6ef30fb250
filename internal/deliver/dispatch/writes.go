package dispatch

import (
	"context"
	"errors"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// failedWriteLife is how long a failed write is reported as the store's problem, if no other write follows it.
const failedWriteLife = time.Minute

// failedWrite is why the latest write failed. A store on a full disk still answers reads, so only writes tell.
type failedWrite struct {
	cause string
	at    time.Time
}

// NoteWrite records whether a write to the store succeeded, for [Dispatcher.StoreProblem].
func (d *Dispatcher) NoteWrite(err error) {
	if err == nil {
		if d.failedWrite.Load() != nil {
			d.failedWrite.Store(nil)
		}
		return
	}
	gaveUp := errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) // the caller's doing
	if fault, ok := errors.AsType[*store.Fault](err); ok && !gaveUp {
		d.failedWrite.Store(&failedWrite{fault.Cause, time.Now()})
	}
}

// StoreProblem says why this process cannot write to the store, or is empty.
func (d *Dispatcher) StoreProblem() string {
	last := d.failedWrite.Load()
	if last != nil && time.Since(last.at) < failedWriteLife {
		return last.cause
	}
	return ""
}
