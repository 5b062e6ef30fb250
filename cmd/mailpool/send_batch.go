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

func (a *app) sendBatch(ctx context.Context, common mailpool.Message, flags *sendFlags) error {
	// A closed terminal stops the batch as Ctrl-C does, except under nohup.
	if !signal.Ignored(syscall.SIGHUP) {
		var restore context.CancelFunc
		ctx, restore = signal.NotifyContext(ctx, syscall.SIGHUP)
		defer restore()
	}
	job, err := flags.newBatch(common)
	if err != nil {
		return err
	}
	sender, err := a.openSender(ctx, flags, common.Model, job)
	if err != nil {
		return err
	}
	defer sender.close(ctx)
	for _, model := range sender.Models() {
		if model.Name == common.Model {
			job.Source.Variables = model.Variables
		}
	}
	model := sender.engine.Setup().Models[common.Model]
	if model != nil {
		job.Source.Locale = cmp.Or(common.Locale, model.Locale)
	}
	if fileExists(job.Journal) && flags.dryRun && !flags.restart {
		fmt.Fprintf(a.stderr, "note: a real run skips the rows that %s notes as sent, if that batch is unfinished. "+
			"If it is finished, a repeat within 12 hours needs --again\n", job.Journal)
	}
	job.AfterRows = sender.drain
	whoDelivers := sender.whoDelivers(common.Model)
	job.BeforeClose = func(ctx context.Context) {
		sender.noteUnattended(ctx)
		// Rows may name several models. If no service has one of them, the user needs to hear of that one.
		for model, count := range sender.engine.Awaited() {
			if count == 0 {
				continue
			}
			whoDelivers = sender.whoDelivers(model)
			if !sender.engine.ServedByAnother(model) {
				break
			}
		}
	}
	job.OnBadRow = func(line int, model string, err error) {
		fmt.Fprintf(a.stderr, "%s:%d: %v\n", flags.batch, line, cmp.Or(sender.missingSecrets[model], err))
	}
	job.OnWarning = func(line int, warning string) {
		fmt.Fprintf(a.stderr, "%s:%d: warning: %s\n", flags.batch, line, warning)
	}
	job.OnOutcome = func(line int, status mailpool.Status) { a.printOutcome(flags, line, status) }

	ctx, stopWatching := sender.watch(ctx)
	defer stopWatching()
	start := time.Now()
	stopProgress := a.showProgress(job)
	summary, err := job.Run(ctx, sender.engine)
	stopProgress()
	if err != nil && summary.Rows == 0 && ctx.Err() == nil {
		return err
	}

	out := a.stdout
	if flags.json {
		out = a.stderr
	}
	fmt.Fprintln(out, describeSummary(summary, time.Since(start)))
	if summary.OnlyWaiting {
		return sysexit{exitWaiting, fmt.Errorf("%w; %s", err, whoDelivers)}
	}
	unfinished := err != nil || !summary.Complete()
	if unfinished && !flags.dryRun && fileExists(job.Journal) {
		fmt.Fprintf(a.stderr, "Run the same command again to go on: %s notes the rows already sent.\n", job.Journal)
	}
	drainErr := sender.reportDrain(nil)
	switch {
	case err != nil:
		return failure{err}
	case drainErr != nil:
		return drainErr
	case !summary.Complete():
		return errReported
	}
	return nil
}

func fileExists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (f *sendFlags) newBatch(common mailpool.Message) (*batch.Batch, error) {
	job := &batch.Batch{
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
	for _, tag := range append([]string{job.Name}, common.Tags...) {
		if err := intake.CheckTag(tag); err != nil {
			return nil, err
		}
	}
	if f.inbox != "" { // a rehearsal must not make the real run skip anyone
		job.Journal = strings.TrimSuffix(job.Journal, ".journal") + ".inbox.journal"
	}
	if !slices.Contains([]batch.Changed{"", batch.SkipChanged, batch.SendChanged}, job.Changed) {
		return nil, errors.New("--changed takes skip or send")
	}
	switch {
	case f.toColumn != "" && !job.Source.IsTable():
		return nil, errors.New("--to-column goes with a CSV or .xlsx file")
	case f.sheet != "" && !job.Source.IsWorkbook():
		return nil, errors.New("--sheet goes with an .xlsx file")
	case f.encoding != "" && job.Source.IsWorkbook():
		return nil, errors.New("an .xlsx file needs no --encoding")
	}
	_, err := os.Stat(f.batch)
	return job, err
}

// defaultName returns the batch file's name, cut to what a tag can hold.
func defaultName(path string) string {
	name := wire.OneLine(filepath.Base(path))
	return strings.ToValidUTF8(name[:min(len(name), intake.MaxTagBytes)], "")
}

func (a *app) printOutcome(flags *sendFlags, line int, status mailpool.Status) {
	if flags.json {
		_ = json.NewEncoder(a.stdout).Encode(struct { // the exit status tells the outcome too
			mailpool.Status
			Line int `json:"line,omitempty"`
		}{status, line})
	}
	if status.State.Final() && status.State != mailpool.StateSent && status.State != mailpool.StateCancelled {
		place := flags.batch
		if line > 0 {
			place += fmt.Sprint(":", line)
		}
		fmt.Fprintf(a.stderr, "%s: %s: %s: %s\n", place, status.Recipients[0].Address, status.State, status.Error)
	}
}

// describeOutcomes returns a phrase such as "3 failed" for each state, with sent first.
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

func describeSummary(summary batch.Summary, took time.Duration) string {
	var parts []string
	add := func(n int, what string) {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", what))
		}
	}
	add(summary.Checked, "good (dry run: nothing was sent)")
	parts = append(parts, describeOutcomes(summary.Outcomes)...)
	add(summary.Suppressed, "suppressed")
	add(summary.Withdrawn, "withdrawn")
	add(summary.Enqueued, "queued")
	add(summary.Bad, "bad")
	add(summary.Replaced, "replaced")
	add(summary.Skipped, "skipped (already sent)")
	add(summary.SkippedUnknown, "skipped (outcome unknown)")
	add(summary.Erased, "skipped (erased)")
	add(summary.Scheduled, "scheduled")
	add(summary.Waiting, "still queued in the store")
	add(summary.Duplicates, "of the sent may have arrived twice")
	if summary.Warnings > 0 {
		parts = append(parts, plural(summary.Warnings, "warning"))
	}
	outcomes := cmp.Or(strings.Join(parts, ", "), "nothing to send")
	return fmt.Sprintf("%s in %v: %s", plural(summary.Rows, "row"), took.Round(10*time.Millisecond), outcomes)
}
