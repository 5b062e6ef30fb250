package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool/internal/engine"
)

func (a *app) retryCommand() *cobra.Command {
	cmd := a.bulkCommand("retry", "retried", (*engine.Engine).RetryAll)
	cmd.Short = "Retry the undelivered mail that matches the filters"
	cmd.Long = `Retry the undelivered mail that matches the filters.

It needs at least one filter. It retries failed and partial mail, or unknown or
expired mail if --state names that. It skips mail that has already been retried,
so running it twice sends nothing twice.`
	cmd.Example = `  mailpool queue retry --model order --since 2h --dry-run
  mailpool queue retry --state expired --tag customers.csv`
	return cmd
}

func (a *app) cancelCommand() *cobra.Command {
	cmd := a.bulkCommand("cancel", "cancelled", (*engine.Engine).CancelAll)
	cmd.Short = "Cancel the queued mail that matches the filters"
	cmd.Long = `Cancel the queued mail that matches the filters.

It needs at least one filter. Mail that is being sent at that moment is not
cancelled, and may still go out, so pause the model first.`
	cmd.Example = "  mailpool queue cancel --model news --tag customers.csv"
	return cmd
}

// bulkCall is Engine.RetryAll or Engine.CancelAll.
type bulkCall func(*engine.Engine, context.Context, engine.Selection, []string) (engine.BulkResult, error)

// bulkCommand returns a command that counts the matching mail, asks the user, and then acts on it.
func (a *app) bulkCommand(verb, pastTense string, call bulkCall) *cobra.Command {
	var filters queryFlags
	var consent consentFlags
	var timeout time.Duration
	var includeInDoubt bool
	cmd := &cobra.Command{
		Use:  verb + " {--model | --state | --tag | --key | --since | --until}...",
		Args: cobra.NoArgs,
		RunE: a.withStore(func(ctx context.Context, e *engine.Engine, _ []string) error {
			began := time.Now()
			selection := engine.Selection{
				Model:  filters.model,
				State:  filters.State,
				Tag:    filters.Tag,
				Key:    filters.Key,
				Since:  filters.Since,
				Until:  filters.Until,
				DryRun: true,

				IncludeInDoubt: includeInDoubt,
			}
			matching, err := call(e, ctx, selection, nil)
			if matching.InDoubt > 0 {
				fmt.Fprintf(a.stderr, "passing over %s that may have arrived; --include-in-doubt takes those too\n",
					plural(matching.InDoubt, "message"))
			}
			if err == nil {
				err = a.confirm(ctx, consent, verb, matching.Count)
			}
			if err != nil || consent.dryRun {
				return err
			}
			selection.DryRun = false
			// Leave out what is queued from now on, or the retries that fail would be retried in turn.
			if selection.Until.IsZero() || selection.Until.After(began) {
				selection.Until = began
			}
			total := engine.BulkResult{Sending: matching.Sending}
			if matching.Count > 0 {
				step := func() (engine.BulkResult, error) { return call(e, ctx, selection, nil) }
				total, err = a.repeatUntilDone(ctx, timeout, step)
			}
			fmt.Fprintln(a.stdout, pastTense, plural(total.Count, "message"))
			if total.Sending > 0 {
				fmt.Fprintf(a.stderr, "%d more are being sent, and may yet go: pause the model, and cancel again\n",
					total.Sending)
			}
			if err == nil && total.Skipped > 0 {
				err = fmt.Errorf("%d could not be: their content or model is gone, their expires_at has passed, "+
					"or per_recipient is spent", total.Skipped)
			}
			return err
		}),
	}
	filters.register(cmd)
	consent.register(cmd)
	if verb == "retry" {
		cmd.Flags().BoolVar(&includeInDoubt, "include-in-doubt", false,
			"also retry mail that may have arrived, at the risk of a duplicate")
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Minute,
		"give up after this long without progress, for example while the queue is full")
	return cmd
}

// repeatUntilDone calls a bulk action until no message remains, and adds up the counts. It gives up if timeout
// passes without progress.
func (a *app) repeatUntilDone(
	ctx context.Context, timeout time.Duration, call func() (engine.BulkResult, error),
) (total engine.BulkResult, _ error) {
	lastProgress := time.Now()
	for {
		result, err := call()
		earlier := total.Count
		total = result
		total.Count += earlier
		switch {
		case ctx.Err() != nil:
			return total, errInterrupted
		case err != nil || result.Remaining == 0:
			return total, err
		case result.Count > 0:
			lastProgress = time.Now()
			fmt.Fprintf(a.stderr, "%d done, %d to go\n", total.Count, result.Remaining)
		case time.Since(lastProgress) > timeout:
			return total, fmt.Errorf("%d remain, and their queue has been full for %v: "+
				"is its model paused, or is nothing delivering it?", result.Remaining, timeout)
		}
		select {
		case <-ctx.Done():
		case <-time.After(250 * time.Millisecond):
		}
	}
}
