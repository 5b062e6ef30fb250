package dispatch

import (
	"context"
	"errors"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// faultLife is how long a failed write is believed, if no other write follows it.
const faultLife = time.Minute

// failedWrite is why the latest write failed. A store on a full disk still answers reads, so only writes tell.
type failedWrite struct {
	cause string
	at    time.Time
}

// NoteWrite takes the result of a write to the store.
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
	if last := d.failedWrite.Load(); last != nil && time.Since(last.at) < faultLife {
		return last.cause
	}
	return ""
}
