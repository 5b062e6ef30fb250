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
		Long: `List, show, export, resend, retry or cancel the mail in the durable store.

These commands work whether or not a service is running. They deliver nothing
themselves, and need no template or SMTP password.`,
		Example: `  mailpool queue list --tag order-7
  mailpool queue retry --model order --since 2h --dry-run
  mailpool queue cancel --model news --tag customers.csv`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.listCommand(), a.showCommand(), a.exportCommand(), a.resendCommand(),
		a.retryCommand(), a.cancelCommand())
	return cmd
}

// queryFlags are the flags that choose which messages a command acts on.
type queryFlags struct {
	engine.Query
	model string
}

// register adds the filters that searches and bulk actions share.
func (f *queryFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.Var(once(&f.model, asText), "model", "only the mail of `MODEL`")
	flags.Var(once(&f.State, parseState), "state", "only mail in `STATE`, such as queued, sent or failed")
	flags.Var(once(&f.Tag, asText), "tag", "only mail with `TAG`, such as a batch's name")
	flags.Var(once(&f.Key, asText), "key", "only mail with the idempotency key `KEY`")
	flags.Var(once(&f.Since, parsePast), "since",
		"only mail queued at `TIME` or later, such as 2027-01-01, 2027-01-01T09:00, or 2h for two hours ago")
	flags.Var(once(&f.Until, parsePast), "until", "only mail queued before `TIME`, which is written as for --since")
}

// registerSearch adds those filters, and the ones by recipient, which only a search has.
func (f *queryFlags) registerSearch(cmd *cobra.Command) {
	f.register(cmd)
	cmd.Flags().Var(once(&f.To, asText), "to", "only mail to `ADDRESS`")
	cmd.Flags().VarP(once(&f.Part, asText), "q", "q", "only mail to an address that contains `TEXT`")
}

func (f *queryFlags) query(ctx context.Context, e *engine.Engine) (engine.Query, error) {
	if f.model == "" {
		return f.Query, nil
	}
	f.Models = []string{f.model}
	return f.Query, e.CheckModel(ctx, f.model)
}

func parseState(text string) (mailpool.State, error) {
	state := mailpool.State(strings.ToLower(text))
	if slices.Contains(store.States, state) {
		return state, nil
	}
	return "", fmt.Errorf("use one of %s", strings.Trim(fmt.Sprint(store.States), "[]"))
}

func (a *app) listCommand() *cobra.Command {
	var filters queryFlags
	var limit int
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "list",
		Short: "List the mail that matches the filters, newest first",
		Example: `  mailpool queue list --state failed --since 2h
  mailpool queue list --to ada@example.com --json`,
		Annotations: readsOnly,
		Args:        cobra.NoArgs,
		RunE: a.withStore(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			query, err := filters.query(ctx, eng)
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for shown := 0; err == nil; {
				var page []mailpool.Status
				page, query.Cursor, err = eng.List(ctx, query, nextPageSize(limit, shown))
				for _, status := range page {
					if asJSON {
						_ = json.NewEncoder(a.stdout).Encode(status) // a closed pipe ends the process
					} else {
						fmt.Fprintln(table, describeListed(status))
					}
				}
				shown += len(page)
				err = cmp.Or(err, table.Flush())
				if query.Cursor == "" {
					break
				}
				if shown == limit {
					fmt.Fprintln(a.stderr, "there is more; --limit 0 lists all")
					break
				}
			}
			return err
		}),
	}
	filters.registerSearch(cmd)
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `N` messages, or all with 0")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each message's status as a line of JSON")
	return cmd
}

// nextPageSize returns how many entries a listing should ask for next. A limit of 0 means all of them.
func nextPageSize(limit, shown int) int {
	const largestPage = 1000
	if limit <= shown {
		return largestPage
	}
	return min(limit-shown, largestPage)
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
	var filters queryFlags
	var path string
	cmd := &cobra.Command{
		Use:         "export",
		Short:       "Write the mail that matches the filters as CSV, with a row for each message",
		Example:     "  mailpool queue export --model order --since 7d -o orders.csv",
		Annotations: readsOnly,
		Args:        cobra.NoArgs,
		RunE: a.withStore(func(ctx context.Context, eng *engine.Engine, _ []string) error {
			query, err := filters.query(ctx, eng)
			if err != nil {
				return err
			}
			if path == "" {
				_, err = eng.Export(ctx, query, a.stdout)
				return err
			}
			file, err := os.Create(path)
			if err != nil {
				return err
			}
			_, err = eng.Export(ctx, query, file)
			return errors.Join(err, file.Close())
		}),
	}
	filters.registerSearch(cmd)
	cmd.Flags().StringVarP(&path, "output", "o", "", "write to `FILE` instead of standard output")
	return cmd
}
