package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
)

func (a *app) suppressCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suppress",
		Short: "List, add, remove, export or import the addresses that are not to be mailed",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.suppressListCommand(), a.suppressAddCommand(), a.suppressRemoveCommand(),
		a.suppressExportCommand(), a.suppressImportCommand())
	return cmd
}

// withSuppressions returns a command's RunE, which opens the store and calls run with its suppressions.
func (a *app) withSuppressions(
	run func(ctx context.Context, l *suppress.List, cfg config.Config, args []string) error,
) func(*cobra.Command, []string) error {
	return a.withStore(func(ctx context.Context, e *engine.Engine, args []string) error {
		cfg, err := a.loadConfig(ifNeeded)
		if err != nil {
			return err
		}
		list, err := e.Suppressions()
		if err != nil {
			return err
		}
		return run(ctx, list, cfg, args)
	})
}

// registerEntryFlags adds --reason and --list. The help of each is given, since they filter in some commands and
// set a value in others.
func registerEntryFlags(cmd *cobra.Command, reason, list *string, reasonUsage, listUsage string) {
	cmd.Flags().Var(once(reason, suppress.ParseReason), "reason",
		reasonUsage+": bounced, complained, unsubscribed or manual")
	cmd.Flags().Var(once(list, asText), "list", listUsage)
}

func (a *app) suppressListCommand() *cobra.Command {
	var query suppress.Query
	var limit int
	var asJSON bool
	cmd := &cobra.Command{
		Use:         "list [ADDRESS]",
		Annotations: readsOnly,
		Short:       "List all suppressions or those of one address, newest first",
		Example: `  mailpool suppress list ada@example.com
  mailpool suppress list --reason bounced --limit 0`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.withSuppressions(func(ctx context.Context, list *suppress.List, _ config.Config, args []string) error {
			var err error
			query.Address = strings.Join(args, "")
			if len(args) > 0 && query.Address == "" { // as from an unset shell variable
				return fmt.Errorf("%w: the address is empty", suppress.ErrInvalid)
			}
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for shown := 0; err == nil; {
				var page []suppress.Portable
				query.Limit = nextPageSize(limit, shown)
				page, query.Cursor, err = list.Export(ctx, query)
				for _, entry := range page {
					if asJSON {
						_ = json.NewEncoder(a.stdout).Encode(entry) // a closed pipe ends the process
					} else {
						fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
							cmp.Or(entry.Address, "(erased)"), entry.Reason, cmp.Or(entry.List, "-"),
							entry.Since.Local().Format(time.DateTime), entry.Detail)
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
	registerEntryFlags(cmd, &query.Reason, &query.List,
		"only suppressions with `REASON`", "only unsubscribes from `LIST`")
	cmd.Flags().VarP(once(&query.Part, asText), "q", "q", "only addresses that contain `TEXT`")
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `N` suppressions, or all with 0")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each suppression as a line of JSON")
	return cmd
}

func (a *app) suppressAddCommand() *cobra.Command {
	var common suppress.Entry
	cmd := &cobra.Command{
		Use:   "add ADDRESS…",
		Short: "Stop mail to addresses, or to patterns of addresses",
		Long: `Stop mail to addresses, or to patterns of addresses.

Without --reason, the reason is manual, or unsubscribed if you give --list.`,
		Example: `  mailpool suppress add ada@example.com --detail 'asked by phone'
  mailpool suppress add ada@example.com --list news`,
		Args: cobra.MinimumNArgs(1),
		RunE: a.withSuppressions(func(
			ctx context.Context, list *suppress.List, cfg config.Config, args []string,
		) error {
			var err error
			entries := make([]suppress.Entry, len(args))
			for i := range args {
				common.Address = args[i]
				entries[i], err = common.Checked(suppress.Lists(cfg))
				if err != nil {
					return err
				}
			}
			others, err := entries[0].StillMailedBy(cfg) // all have the same reason and list
			if err != nil {
				return err
			}
			added, err := list.Add(ctx, entries...)
			if err == nil {
				fmt.Fprintf(a.stdout, "added %d, already there %d\n", added, len(entries)-added)
				a.noteStillMailing(others)
			}
			return err
		}),
	}
	registerEntryFlags(cmd, &common.Reason, &common.List, "the `REASON` to record", "stop only the mail of `LIST`")
	cmd.Flags().StringVar(&common.Detail, "detail", "", "record a `NOTE` on why the address is suppressed")
	return cmd
}

func (a *app) suppressRemoveCommand() *cobra.Command {
	var reason, list string
	cmd := &cobra.Command{
		Use:   "remove ADDRESS",
		Short: "Remove an address's suppressions, so that it is mailed again",
		Long: `Remove an address's suppressions, so that it is mailed again.

It removes all of them, unless --reason or --list names one.`,
		Example: "  mailpool suppress remove ada@example.com --reason bounced",
		Args:    cobra.ExactArgs(1),
		RunE: a.withSuppressions(func(ctx context.Context, l *suppress.List, _ config.Config, args []string) error {
			count, err := l.Remove(ctx, args[0], reason, list)
			if count == 0 {
				return cmp.Or(err, errors.New("that address has no such suppression"))
			}
			fmt.Fprintln(a.stdout, "removed", count)
			return err
		}),
	}
	registerEntryFlags(cmd, &reason, &list,
		"remove only the suppression with `REASON`", "remove only the unsubscribe from `LIST`")
	return cmd
}

func (a *app) noteStillMailing(models []string) {
	if len(models) > 0 {
		fmt.Fprintln(a.stdout, "note: these models will still mail them:", strings.Join(models, ", "))
	}
}
