// Package batch sends the rows of a JSON Lines file or a spreadsheet, in bounded memory.
//
// A journal records who has been sent what. It knows a row by its content and not by its line, so a run
// that was cut short can be resumed even after the file has been corrected.
//
// One goroutine, the reader, reads the rows and queues them. A row is pending from then until the engine reports its
// outcome. A row that the run does not wait for, because it is only enqueued or is scheduled for later, is left in
// the store. A delivery is one row's mail to one address, and is the unit that the journal counts in.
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

// ErrStalled ends a batch in which no row has had an outcome within its Timeout.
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
	// Restart forgets the journal, so that every row is sent.
	Restart bool
	// Again forgets the journal only if its batch is finished.
	Again bool
	// Changed says what to do with rows that have changed since an earlier run sent them.
	Changed Changed
	// DryRun checks and renders every row, and sends none.
	DryRun bool
	// Durable says that the store outlives the run, and that others may send from it.
	Durable bool
	// Enqueue counts a row as done once it is stored.
	Enqueue bool
	// Timeout is how long the run may go without any row ending.
	Timeout time.Duration
	// AfterRows, if set, is called once every row has ended, while the engine is still open.
	AfterRows func(context.Context) error

	// BeforeClose, if set, is called however the run ends, after its withdrawn rows have left the store.
	BeforeClose func(context.Context)
	// OnBadRow and OnOutcome are never called concurrently. line is 0 for mail that an earlier run queued.
	OnBadRow  func(line int, model string, err error)
	OnOutcome func(line int, status mailpool.Status)
	// OnWarning is called, in a dry run, for each thing that looks wrong in a good row.
	OnWarning func(line int, warning string)

	engine  *engine.Engine
	journal *journal
	report  *report
	abort   context.CancelCauseFunc
	ended   chan struct{} // signals that pending rows have ended

	// Only the reader uses these.
	past history
	// hasMail reports whether an earlier run made a delivery. It is true once for each time that one did.
	// It is nil if earlier runs delivered nothing.
	hasMail    func(delivery) bool
	doubts     map[delivery][]string // the ids of messages that an earlier run may have delivered
	failures   map[delivery][]string // the ids of messages that failed, and have no retry
	forgotten  map[delivery][]string // the ids of messages that were pruned before any run saw their outcome
	erasures   *engine.Erasures      // who has been erased since the batch began; nil without a durable store
	started    time.Time             // when this run began
	searchedAt time.Time             // when the store was last searched for cancelled rows
	inherited  map[digest]int        // how many pending rows earlier runs queued, by each row's first address
	models     map[string]bool       // the models that rows have named
	firstLines map[digest]int        // in a dry run: the line on which each recipient was first seen
	readAhead  int                   // how many rows may be pending
	lastRead   int                   // the line of the last row that was read
	// rows have been prepared, and wait to be added in one write. drafts has the draft of each, at the same index.
	rows   []preparedRow
	drafts []*engine.Draft

	mu      sync.Mutex             // guards the rest
	pending map[string]*pendingRow // by message id
	left    map[string]leftRow     // by message id
	// cancelled are the rows that have ended as cancelled since the reader last looked.
	cancelled []mailpool.Status
	summary   Summary
	line      int // the line of the last row that was counted
	lines     int // how many lines the file has, once CountLines has been called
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
	Warnings       int // about rows that a dry run found good
	Outcomes       map[mailpool.State]int
	Suppressed     int // had no recipient who may be mailed
	Replaced       int // gave way to a later request with their key
	Withdrawn      int // taken back out of the store when the run stopped
	Enqueued       int // left in a durable store, because Enqueue is set
	Scheduled      int // left in a durable store until their send_at
	Waiting        int // queued, and with no outcome yet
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

// Open locks and reads the journal, which stays locked until Run or Close returns.
func (b *Batch) Open() (err error) {
	b.pending = map[string]*pendingRow{}
	b.summary.Outcomes = map[mailpool.State]int{}
	b.ended = make(chan struct{}, 1)
	b.doubts = map[delivery][]string{}
	b.failures = map[delivery][]string{}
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

// Close releases a batch that has been opened, and is not to be run after all.
func (b *Batch) Close() error {
	if b.journal == nil {
		return b.report.close(true)
	}
	return errors.Join(b.report.close(true), b.journal.close())
}

// Hook sets the options by which an engine tells the batch what happens to its rows. Durable must be set first.
func (b *Batch) Hook(opts *engine.Options) {
	opts.OnResult = append(opts.OnResult, b.observe)
	if !b.Durable && !b.DryRun {
		opts.OnAttempt = b.journalAttempt
	}
}

// Run sends the rows, waits for their outcomes, and closes e. If ctx ends it
// withdraws what is still queued, and returns the context's cause.
func (b *Batch) Run(ctx context.Context, e *engine.Engine) (Summary, error) {
	runCtx, abort := context.WithCancelCause(ctx)
	defer abort(nil)
	b.engine = e
	b.abort = abort
	b.readAhead = minReadAhead(e.Setup().Config)

	var watcher sync.WaitGroup
	watcher.Go(func() { b.watch(runCtx) })
	err := b.readRows(runCtx)
	readAll := err == nil && runCtx.Err() == nil
	b.stopIfCancelled(runCtx)
	for b.countPending() > 0 && runCtx.Err() == nil {
		b.awaitOutcomes(runCtx, watchEvery)
		b.stopIfCancelled(runCtx)
	}
	b.stopIfCancelled(runCtx) // the last rows may have ended since the loop last looked
	err = cmp.Or(err, context.Cause(runCtx))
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
	if b.journal != nil {
		// A file without a good row, as a failed export may leave, must not count as a finished batch.
		if err == nil && summary.Rows > summary.Bad {
			b.noteFinishedMail()
		}
		if err == nil && summary.Complete() && summary.Rows > 0 {
			b.journal.complete()
		}
		journalErr = b.journal.close()
	}
	endErr := errors.Join(journalErr, afterErr, stopErr, b.report.close(err != nil || journalErr != nil))
	stoppedWaiting := interrupted || errors.Is(err, ErrStalled)
	if b.Durable && readAll && endErr == nil && stoppedWaiting {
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
	summary.Outcomes = maps.Clone(summary.Outcomes)
	summary.Waiting = len(b.pending)
	return summary, max(0, b.lines-b.line)
}

// CountLines lets Progress tell what is left, at the cost of a pass over the file.
func (b *Batch) CountLines() { b.lines = b.Source.countLines() }

// readRows reads the file, and queues each row that earlier runs have not dealt with.
func (b *Batch) readRows(ctx context.Context) error {
	if err := b.resume(ctx); err != nil {
		return err
	}
	b.mu.Lock()
	for _, n := range b.inherited {
		b.summary.Rows += n
	}
	b.mu.Unlock()
	defer b.addPrepared(ctx)
	// Rows share a commit, unless the store is in memory, or the file is a pipe, whose next row may be slow to come.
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
		dropped := b.dropFinished(ctx, &r)
		if len(dropped.forgotten) > 0 {
			b.endForgotten(&r, dropped.forgotten)
		}
		switch {
		case dropped.inherited, dropped.all && len(dropped.forgotten) > 0: // the row has already been counted
		case dropped.all && dropped.erased:
			b.count(&r, &b.summary.Erased)
		case dropped.all && dropped.unknown:
			b.count(&r, &b.summary.SkippedUnknown)
		case dropped.all:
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

// flushJournal writes the journal's lines so far. If that fails, it ends the run.
func (b *Batch) flushJournal() error {
	err := b.journal.flush()
	if err != nil {
		b.abort(err)
	}
	return err
}

// count counts a row that has been read, and adds it to counter, which is nil if its outcome is yet to come.
// A row with an error is counted as bad instead.
func (b *Batch) count(r *row, counter *int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.summary.Rows++
	b.line = max(b.line, r.line)
	if r.err != nil {
		counter = &b.summary.Bad
		b.OnBadRow(r.line, r.message.Model, r.err)
		b.report.addRow(r, bad, "", r.err.Error())
	} else if b.DryRun && b.OnWarning != nil {
		warnings := b.warningsFor(r)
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
