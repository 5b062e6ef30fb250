package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/batch"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/mime/wire"
)

func (a *app) sendBatch(ctx context.Context, common mailpool.Message, f *sendFlags) error {
	if !signal.Ignored(syscall.SIGHUP) { // a closed terminal stops it as Ctrl-C does, except under nohup
		var restore context.CancelFunc
		ctx, restore = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer restore()
	}
	b, err := f.newBatch(common)
	if err != nil {
		return err
	}
	s, err := a.openSender(ctx, f, common.Model, b)
	if err != nil {
		return err
	}
	defer s.close(ctx)
	for _, model := range s.Models() {
		if model.Name == common.Model {
			b.Source.Variables = model.Variables
		}
	}
	if model := s.engine.Setup().Models[common.Model]; model != nil {
		b.Source.Locale = cmp.Or(common.Locale, model.Locale)
	}
	if _, missing := os.Stat(b.Journal); missing == nil && f.dryRun && !f.restart {
		fmt.Fprintf(a.stderr, "note: a real run skips the rows that %s notes as sent, if that batch is unfinished. "+
			"If it is finished, a repeat within 12 hours needs --again\n", b.Journal)
	}
	b.AfterRows = s.drain
	whoDelivers := s.whoDelivers(common.Model)
	b.BeforeClose = func(ctx context.Context) {
		s.noteUnattended(ctx)
		// Rows may name several models. One that no service has is the one to tell of.
		for model, count := range s.engine.Awaited() {
			if count == 0 {
				continue
			}
			whoDelivers = s.whoDelivers(model)
			if !s.engine.ServedByAnother(model) {
				break
			}
		}
	}
	b.OnBadRow = func(line int, model string, err error) {
		fmt.Fprintf(a.stderr, "%s:%d: %v\n", f.batch, line, cmp.Or(s.locked[model], err))
	}
	b.OnWarning = func(line int, warning string) {
		fmt.Fprintf(a.stderr, "%s:%d: warning: %s\n", f.batch, line, warning)
	}
	b.OnOutcome = func(line int, status mailpool.Status) { a.printOutcome(f, line, status) }

	ctx, stopWatching := s.watch(ctx)
	defer stopWatching()
	start, stopProgress := time.Now(), a.showProgress(b)
	summary, err := b.Run(ctx, s.engine)
	stopProgress()
	if err != nil && summary.Rows == 0 && ctx.Err() == nil {
		return err
	}

	out := a.stdout
	if f.json {
		out = a.stderr
	}
	fmt.Fprintln(out, describeSummary(summary, time.Since(start)))
	if summary.OnlyWaiting {
		return sysexit{exitWaiting, fmt.Errorf("%w; %s", err, whoDelivers)}
	}
	unfinished := err != nil || !summary.Complete()
	if _, missing := os.Stat(b.Journal); missing == nil && unfinished && !f.dryRun {
		fmt.Fprintf(a.stderr, "Run the same command again to go on: %s notes the rows already sent.\n", b.Journal)
	}
	switch drainErr := s.reportDrain(nil); {
	case err != nil:
		return failure{err}
	case drainErr != nil:
		return drainErr
	case !summary.Complete():
		return errReported
	}
	return nil
}

func (f *sendFlags) newBatch(common mailpool.Message) (*batch.Batch, error) {
	b := &batch.Batch{
		Source: batch.Source{
			Path:     f.batch,
			Encoding: f.encoding,
			ToColumn: f.toColumn,
			Sheet:    f.sheet,
			Common:   common,
		},
		Journal: cmp.Or(f.journal, f.batch+".journal"),
		Restart: f.restart,
		Again:   f.again || f.inbox != "", // a rehearsal harms nobody by being repeated
		Changed: batch.Changed(f.changed),
		DryRun:  f.dryRun,
		Enqueue: f.enqueue,
		Timeout: f.timeout,
		Name:    cmp.Or(f.name, defaultName(f.batch)),
		Report:  f.report,
	}
	for _, tag := range append([]string{b.Name}, common.Tags...) {
		if err := intake.CheckTag(tag); err != nil {
			return nil, err
		}
	}
	if f.inbox != "" { // a rehearsal must not make the real run skip anyone
		b.Journal = strings.TrimSuffix(b.Journal, ".journal") + ".inbox.journal"
	}
	if !slices.Contains([]batch.Changed{"", batch.SkipChanged, batch.SendChanged}, b.Changed) {
		return nil, errors.New("--changed takes skip or send")
	}
	switch {
	case f.toColumn != "" && !b.Source.IsTable():
		return nil, errors.New("--to-column goes with a CSV or .xlsx file")
	case f.sheet != "" && !b.Source.IsWorkbook():
		return nil, errors.New("--sheet goes with an .xlsx file")
	case f.encoding != "" && b.Source.IsWorkbook():
		return nil, errors.New("an .xlsx file needs no --encoding")
	}
	_, err := os.Stat(f.batch)
	return b, err
}

// defaultName is the file's, as far as a tag can hold it.
func defaultName(path string) string {
	name := wire.OneLine(filepath.Base(path))
	return strings.ToValidUTF8(name[:min(len(name), intake.MaxTagBytes)], "")
}

func (a *app) printOutcome(f *sendFlags, line int, status mailpool.Status) {
	if f.json {
		_ = json.NewEncoder(a.stdout).Encode(struct { // the exit status tells the outcome too
			mailpool.Status
			Line int `json:"line,omitempty"`
		}{status, line})
	}
	if status.State.Final() && status.State != mailpool.StateSent && status.State != mailpool.StateCancelled {
		place := f.batch
		if line > 0 {
			place += fmt.Sprint(":", line)
		}
		fmt.Fprintf(a.stderr, "%s: %s: %s: %s\n", place, status.Recipients[0].Address, status.State, status.Error)
	}
}

// describeOutcomes puts sent first.
func describeOutcomes(outcomes map[mailpool.State]int) (parts []string) {
	for _, state := range slices.Sorted(maps.Keys(outcomes)) {
		at := len(parts)
		if state == mailpool.StateSent {
			at = 0
		}
		parts = slices.Insert(parts, at, fmt.Sprint(outcomes[state], " ", state))
	}
	return parts
}

func describeSummary(s batch.Summary, took time.Duration) string {
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", what))
		}
	}
	add(s.Checked, "good (dry run: nothing was sent)")
	parts = append(parts, describeOutcomes(s.Outcomes)...)
	add(s.Suppressed, "suppressed")
	add(s.Withdrawn, "withdrawn")
	add(s.Enqueued, "queued")
	add(s.Bad, "bad")
	add(s.Skipped, "skipped (already sent)")
	add(s.SkippedUnknown, "skipped (outcome unknown)")
	add(s.Erased, "skipped (erased)")
	add(s.Scheduled, "scheduled")
	add(s.Waiting, "still queued in the store")
	add(s.Duplicates, "of the sent may have arrived twice")
	if s.Warnings > 0 {
		parts = append(parts, plural(s.Warnings, "warning"))
	}
	return fmt.Sprintf("%s in %v: %s",
		plural(s.Rows, "row"), took.Round(10*time.Millisecond), cmp.Or(strings.Join(parts, ", "), "nothing to send"))
}
