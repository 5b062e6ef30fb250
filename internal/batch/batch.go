// Package batch sends the rows of a JSON Lines file or a spreadsheet, in bounded memory.
//
// A journal notes who has been sent what, by content and not by line, so a run
// that was cut short can go on even after the file has been corrected.
package batch

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"strings"
	"sync"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
)

// ErrStalled ends a batch in which no row has come to an end for its Timeout.
var ErrStalled = errors.New("no progress")

// Batch is one run over a file. Set its fields, call [Batch.Open], start an
// engine with [Batch.Hook], and call [Batch.Run].
type Batch struct {
	Source Source
	// Name is the tag that every row gets.
	Name string
	// Report, if set, is the path of a CSV file to write, with every row's outcome over all runs.
	Report string
	// Journal is the journal's path. A dry run neither reads nor writes it.
	Journal string
	// Restart forgets any journal, and Again only that of a finished batch.
	Restart, Again bool
	Changed        Changed
	DryRun         bool
	// Durable says that the store outlives the run, and that others may send from it.
	Durable bool
	// Enqueue counts a row as done once it is stored.
	Enqueue bool
	Timeout time.Duration
	// AfterRows, if set, is called once every row has ended, while the engine is still open.
	AfterRows func(context.Context) error

	// BeforeClose, if set, is called however the run ends, once what it takes back is gone from the store.
	BeforeClose func(context.Context)
	// OnBadRow and OnOutcome are never called two at a time. Line is 0 for
	// mail that an earlier run queued.
	OnBadRow  func(line int, model string, err error)
	OnOutcome func(line int, status mailpool.Status)
	// OnWarning hears, in a dry run, of what looks wrong in a good row.
	OnWarning func(line int, warning string)

	engine  *engine.Engine
	journal *journal
	report  *report
	abort   context.CancelCauseFunc
	ended   chan struct{} // signals that pending rows have ended

	// Only the reader uses these.
	past       history
	hasMail    func(delivery) bool   // nil if nobody has; it is true once for each earlier delivery
	doubts     map[delivery][]string // the ids of messages that an earlier run may have delivered
	failures   map[delivery][]string // the ids of those that failed, and have no retry
	forgotten  map[delivery][]string // the ids of those that were pruned before any run saw their outcome
	erasures   *engine.Erasures      // since the batch began; nil without a durable store
	started    time.Time             // this run
	searchedAt time.Time             // when the store was last searched for cancelled rows
	inherited  map[digest]int        // by first address: the pending rows that earlier runs queued
	models     map[string]bool       // those that rows have named
	firstLines map[digest]int        // in a dry run: where each recipient was first seen
	ahead      int                   // how many rows may be pending
	lastRead   int                   // the line
	// rows and drafts, index by index, are prepared and wait to be added together.
	rows   []preparedRow
	drafts []*engine.Draft

	mu      sync.Mutex             // guards the rest
	pending map[string]*pendingRow // by message id
	left    map[string]leftRow     // by message id
	// cancelled are the rows that have ended so since the reader last looked.
	cancelled []mailpool.Status
	summary   Summary
	line      int // of the last row read
	lines     int // in the file, once Progress has counted them
}

// Summary counts a batch's rows.
type Summary struct {
	Rows           int // read so far
	Bad            int // refused before they were queued
	Skipped        int // sent by an earlier run, or under the same key
	SkippedUnknown int // reported as unknown by an earlier run
	Erased         int // skipped, because their recipient has been erased
	Duplicates     int // sent, though an earlier run may have delivered them too
	Checked        int // found good by a dry run
	Warnings       int // about those
	Outcomes       map[mailpool.State]int
	// Suppressed rows had nobody who may be mailed, and Withdrawn ones were taken back as the run stopped.
	Suppressed, Withdrawn int
	// These are left in a durable store: as asked, for their send_at, and unfinished.
	Enqueued, Scheduled, Waiting int
	// OnlyWaiting is set if the run stopped waiting, and the store holds every row that is yet to be sent.
	OnlyWaiting bool
}

// Complete reports whether nothing went wrong with any row that was read.
func (s Summary) Complete() bool {
	ended := 0
	for _, n := range s.Outcomes {
		ended += n
	}
	return s.Bad == 0 && s.Waiting == 0 && s.Withdrawn == 0 && ended == s.Outcomes[mailpool.StateSent]
}

// Open takes the journal, until Run or Close returns.
func (b *Batch) Open() (err error) {
	b.pending, b.summary.Outcomes = map[string]*pendingRow{}, map[mailpool.State]int{}
	b.ended, b.doubts, b.failures = make(chan struct{}, 1), map[delivery][]string{}, map[delivery][]string{}
	b.forgotten = map[delivery][]string{}
	b.left = map[string]leftRow{}
	b.inherited = map[digest]int{}
	b.models = map[string]bool{}
	b.firstLines = map[digest]int{}
	if !b.DryRun {
		b.journal, b.past, err = openJournal(b.Journal, b.Restart, b.Report != "")
	}
	if err == nil && b.Report != "" {
		b.report, err = openReport(b.Report, b.Source.Path, b.Journal)
		if err != nil {
			return errors.Join(err, b.Close())
		}
	}
	return err
}

// Close is for a batch that is not to be run after all.
func (b *Batch) Close() error {
	if b.journal == nil {
		return b.report.close(true)
	}
	return errors.Join(b.report.close(true), b.journal.close())
}

// Hook has an engine tell the batch what becomes of its rows. Durable must be set first.
func (b *Batch) Hook(opts *engine.Options) {
	opts.OnResult = append(opts.OnResult, b.observe)
	if !b.Durable && !b.DryRun {
		opts.OnAttempt = b.journalAttempt
	}
}

// Run sends the rows, waits for their outcomes, and closes e. If ctx ends it
// withdraws what is still queued, and returns the context's cause.
func (b *Batch) Run(ctx context.Context, e *engine.Engine) (Summary, error) {
	running, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	b.engine, b.abort, b.ahead = e, abort, leastAhead(e.Setup().Config)

	var watcher sync.WaitGroup
	watcher.Go(func() { b.watch(running) })
	err := b.feed(running)
	readAll := err == nil && running.Err() == nil
	b.stopIfCancelled(running)
	for b.countPending() > 0 && running.Err() == nil {
		b.awaitOutcomes(running, watchEvery)
		b.stopIfCancelled(running)
	}
	b.stopIfCancelled(running) // the last rows may have ended since
	err = cmp.Or(err, context.Cause(running))
	abort(nil)
	watcher.Wait()
	var afterErr error
	if err == nil && b.AfterRows != nil {
		if b.journal != nil {
			afterErr = b.journal.flush()
		}
		afterErr = errors.Join(afterErr, b.AfterRows(ctx))
	}
	interrupted := err != nil && ctx.Err() != nil
	stopErr := b.stop(ctx, interrupted || errors.Is(err, ErrCancelled))
	b.reportRest(ctx, err != nil)

	summary, _ := b.Progress()
	var journalErr error
	if b.journal != nil { // a file that a failed export left empty has finished nothing
		if err == nil && summary.Rows > summary.Bad {
			b.finish()
		}
		if err == nil && summary.Complete() && summary.Rows > 0 {
			b.journal.complete()
		}
		journalErr = b.journal.close()
	}
	endErr := errors.Join(journalErr, afterErr, stopErr, b.report.close(err != nil || journalErr != nil))
	if b.Durable && readAll && endErr == nil && (interrupted || errors.Is(err, ErrStalled)) {
		rest := summary
		rest.Waiting = 0
		summary.OnlyWaiting = summary.Waiting > 0 && rest.Complete()
	}
	return summary, errors.Join(err, endErr)
}

// Progress returns the counts so far, and about how many rows are yet to be read.
func (b *Batch) Progress() (_ Summary, unread int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	summary := b.summary
	summary.Outcomes, summary.Waiting = maps.Clone(summary.Outcomes), len(b.pending)
	return summary, max(0, b.lines-b.line)
}

// CountLines lets Progress tell what is left, at the cost of a pass over the file.
func (b *Batch) CountLines() { b.lines = b.Source.countLines() }

func (b *Batch) feed(ctx context.Context) error {
	if err := b.resume(ctx); err != nil {
		return err
	}
	b.mu.Lock()
	for _, n := range b.inherited {
		b.summary.Rows += n
	}
	b.mu.Unlock()
	defer b.addPrepared(ctx)
	// Rows share a commit, unless there is none or the next row may be long in coming.
	grouped := b.Durable && !b.Source.isPipe()
	return b.Source.each(func(r row) bool {
		if !b.awaitRoom(ctx) {
			return false
		}
		if len(b.rows) == 0 { // once for each group that shares a commit
			b.refreshErasures(ctx)
		}
		if ctx.Err() != nil {
			return false
		}
		b.lastRead = r.line
		if r.err != nil {
			b.count(&r, nil)
			return true
		}
		b.models[r.message.Model] = true
		x := b.excuse(ctx, &r)
		if len(x.forgotten) > 0 {
			b.endForgotten(&r, x.forgotten)
		}
		switch {
		case x.inherited, x.all && len(x.forgotten) > 0: // it has been counted
		case x.all && x.erased:
			b.count(&r, &b.summary.Erased)
		case x.all && x.unknown:
			b.count(&r, &b.summary.SkippedUnknown)
		case x.all:
			b.count(&r, &b.summary.Skipped)
		default:
			b.prepare(ctx, &r)
			if !grouped || engine.IsFullGroup(b.drafts) {
				b.addPrepared(ctx)
			}
		}
		return true
	})
}

// flushJournal ends the run if it fails.
func (b *Batch) flushJournal() error {
	err := b.journal.flush()
	if err != nil {
		b.abort(err)
	}
	return err
}

// count adds a row to counter, which is nil if its outcome is yet to come.
func (b *Batch) count(r *row, counter *int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.summary.Rows, b.line = b.summary.Rows+1, max(b.line, r.line)
	if r.err != nil {
		counter = &b.summary.Bad
		b.OnBadRow(r.line, r.message.Model, r.err)
		b.report.addRow(r, bad, "", r.err.Error())
	} else if b.DryRun && b.OnWarning != nil {
		warnings := b.suspicions(r)
		for _, warning := range warnings {
			b.summary.Warnings++
			b.OnWarning(r.line, warning)
		}
		b.report.addRow(r, good, "", strings.Join(warnings, "; "))
	}
	if counter != nil {
		*counter++
	}
}
