package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/store"
)

func (a *app) queueCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "queue",
		Short: "List, show, export, resend, retry or cancel the mail in the durable store",
		Example: `  mailpool queue list --tag order-7
  mailpool queue retry --model order --since 2h --dry-run
  mailpool queue cancel --model news --tag customers.csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.listCommand(), a.showCommand(), a.exportCommand(), a.resendCommand(),
		a.bulkCommand("retry", "retried",
			"Retry the failed and partial mail that matches, or the unknown or expired if --state names that",
			(*engine.Engine).RetryAll),
		a.bulkCommand("cancel", "cancelled", "Cancel the queued mail that matches", (*engine.Engine).CancelAll))
	return cmd
}

// queryFlags are the filters. Those of a bulk action are the first six.
type queryFlags struct {
	engine.Query
	model string
}

func (f *queryFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(once(&f.model, asText), "model", "only this `MODEL`'s mail")
	flags.Var(once(&f.State, parseState), "state", "only mail in this `STATE`")
	flags.Var(once(&f.Tag, asText), "tag", "only mail with this `TAG`, such as a batch's name")
	flags.Var(once(&f.Key, asText), "key", "only mail with this idempotency `KEY`")
	flags.Var(once(&f.Since, parsePast), "since",
		"only mail queued at `TIME` or later: 2027-01-01, 2027-01-01T09:00, or 2h for that long ago")
	flags.Var(once(&f.Until, parsePast), "until", "only mail queued before `TIME`")
}

func (f *queryFlags) registerSearch(cmd *cobra.Command) {
	f.register(cmd)
	cmd.Flags().Var(once(&f.To, asText), "to", "only mail to this `ADDRESS`")
	cmd.Flags().VarP(once(&f.Part, asText), "q", "q", "only mail to an address that has this `TEXT` in it")
}

func (f *queryFlags) query(ctx context.Context, e *engine.Engine) (engine.Query, error) {
	if f.model == "" {
		return f.Query, nil
	}
	f.Models = []string{f.model}
	return f.Query, e.CheckModel(ctx, f.model)
}

func parseState(text string) (mailpool.State, error) {
	if state := mailpool.State(strings.ToLower(text)); slices.Contains(store.States, state) {
		return state, nil
	}
	return "", fmt.Errorf("use one of %s", strings.Trim(fmt.Sprint(store.States), "[]"))
}

func (a *app) listCommand() *cobra.Command {
	var f queryFlags
	var limit int
	var asJSON bool
	cmd := &cobra.Command{
		Use:         "list",
		Short:       "List the mail that matches, newest first",
		Annotations: readsOnly,
		Args:        cobra.NoArgs,
		RunE: a.steering(func(ctx context.Context, e *engine.Engine, _ []string) error {
			q, err := f.query(ctx, e)
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for shown := 0; err == nil; {
				var page []mailpool.Status
				page, q.Cursor, err = e.List(ctx, q, min(1000, cmp.Or(max(0, limit-shown), 1000)))
				for _, s := range page {
					if asJSON {
						_ = json.NewEncoder(a.stdout).Encode(s) // a closed pipe ends the process
					} else {
						fmt.Fprintln(table, describeListed(s))
					}
				}
				shown, err = shown+len(page), cmp.Or(err, table.Flush())
				if q.Cursor == "" {
					break
				} else if shown == limit {
					fmt.Fprintln(a.stderr, "there is more; --limit 0 lists all")
					break
				}
			}
			return err
		}),
	}
	f.registerSearch(cmd)
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `N` messages, or all with 0")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each status, as a line of JSON")
	return cmd
}

func describeListed(s mailpool.Status) string {
	to := "(erased)"
	if len(s.Recipients) > 0 {
		to = cmp.Or(s.Recipients[0].Address, to)
	}
	if len(s.Recipients) > 1 {
		to += fmt.Sprint(" +", len(s.Recipients)-1)
	}
	return strings.Join([]string{
		s.ID, s.QueuedAt.Local().Format(time.DateTime), s.Model, string(s.State), cmp.Or(string(s.Reason), "-"), to,
		s.Subject,
	}, "\t")
}

func (a *app) exportCommand() *cobra.Command {
	var f queryFlags
	var path string
	cmd := &cobra.Command{
		Use:         "export",
		Short:       "Write the mail that matches as CSV",
		Annotations: readsOnly,
		Args:        cobra.NoArgs,
		RunE: a.steering(func(ctx context.Context, e *engine.Engine, _ []string) error {
			q, err := f.query(ctx, e)
			if err != nil {
				return err
			} else if path == "" {
				_, err = e.Export(ctx, q, a.stdout)
				return err
			}
			file, err := os.Create(path)
			if err != nil {
				return err
			}
			_, err = e.Export(ctx, q, file)
			return errors.Join(err, file.Close())
		}),
	}
	f.registerSearch(cmd)
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `FILE`, in place of standard output")
	return cmd
}

type bulkCall func(*engine.Engine, context.Context, engine.Selection, []string) (engine.Result, error)

func (a *app) bulkCommand(verb, done, short string, call bulkCall) *cobra.Command {
	var f queryFlags
	var consent consentFlags
	var timeout time.Duration
	var includeInDoubt bool
	cmd := &cobra.Command{
		Use:   verb + " {--model | --state | --tag | --key | --since | --until}...",
		Short: short,
		Args:  cobra.NoArgs,
		RunE: a.steering(func(ctx context.Context, e *engine.Engine, _ []string) error {
			began := time.Now()
			sel := engine.Selection{
				Model:  f.model,
				State:  f.State,
				Tag:    f.Tag,
				Key:    f.Key,
				Since:  f.Since,
				Until:  f.Until,
				DryRun: true,

				IncludeInDoubt: includeInDoubt,
			}
			matching, err := call(e, ctx, sel, nil)
			if matching.InDoubt > 0 {
				fmt.Fprintf(a.stderr, "passing over %s that may have arrived; --include-in-doubt takes those too\n",
					plural(matching.InDoubt, "message"))
			}
			if err == nil {
				err = a.ask(ctx, consent, verb, matching.Count)
			}
			if err != nil || consent.dryRun {
				return err
			}
			sel.DryRun = false
			if sel.Until.IsZero() || sel.Until.After(began) {
				sel.Until = began
			}
			total := engine.Result{Sending: matching.Sending}
			if matching.Count > 0 {
				total, err = a.repeat(ctx, timeout, func() (engine.Result, error) { return call(e, ctx, sel, nil) })
			}
			fmt.Fprintln(a.stdout, done, plural(total.Count, "message"))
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
	f.register(cmd)
	consent.register(cmd)
	if verb == "retry" {
		cmd.Flags().BoolVar(&includeInDoubt, "include-in-doubt", false, "also retry mail that may have arrived")
	}
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Minute,
		"how long to wait without progress, as for room in a full queue")
	return cmd
}

// repeat goes on until nothing remains.
func (a *app) repeat(
	ctx context.Context, timeout time.Duration, call func() (engine.Result, error),
) (total engine.Result, _ error) {
	for progress := time.Now(); ; {
		r, err := call()
		earlier := total.Count
		total = r
		total.Count += earlier
		switch {
		case ctx.Err() != nil:
			return total, errInterrupted
		case err != nil || r.Remaining == 0:
			return total, err
		case r.Count > 0:
			progress = time.Now()
			fmt.Fprintf(a.stderr, "%d done, %d to go\n", total.Count, r.Remaining)
		case time.Since(progress) > timeout:
			return total, fmt.Errorf("%d remain, and their queue has been full for %v: "+
				"is its model paused, or is nothing delivering it?", r.Remaining, timeout)
		}
		select {
		case <-ctx.Done():
		case <-time.After(250 * time.Millisecond):
		}
	}
}
