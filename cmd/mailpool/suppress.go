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

// suppressing runs a command on the store's suppressions.
func (a *app) suppressing(
	run func(ctx context.Context, l *suppress.List, cfg config.Config, args []string) error,
) func(*cobra.Command, []string) error {
	return a.steering(func(ctx context.Context, e *engine.Engine, args []string) error {
		cfg, err := a.loadConfig(ifItMatters)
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

func entryFlags(cmd *cobra.Command, reason, list *string) {
	cmd.Flags().Var(once(reason, suppress.ParseReason), "reason",
		"the `REASON`: bounced, complained, unsubscribed or manual")
	cmd.Flags().Var(once(list, asText), "list", "the one `LIST` that an entry holds for")
}

func (a *app) suppressListCommand() *cobra.Command {
	var q suppress.Query
	var limit int
	var asJSON bool
	cmd := &cobra.Command{
		Use:         "list [ADDRESS]",
		Annotations: readsOnly,
		Short:       "List suppressions, the latest first",
		Args:        cobra.MaximumNArgs(1),
		RunE: a.suppressing(func(ctx context.Context, l *suppress.List, _ config.Config, args []string) (err error) {
			q.Address = strings.Join(args, "")
			if len(args) > 0 && q.Address == "" { // as from an unset shell variable
				return fmt.Errorf("%w: the address is empty", suppress.ErrInvalid)
			}
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for shown := 0; err == nil; {
				var page []suppress.Portable
				q.Limit = min(1000, cmp.Or(max(0, limit-shown), 1000))
				page, q.Cursor, err = l.Export(ctx, q)
				for _, e := range page {
					if asJSON {
						_ = json.NewEncoder(a.stdout).Encode(e) // a closed pipe ends the process
					} else {
						fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\n",
							cmp.Or(e.Address, "(erased)"), e.Reason, cmp.Or(e.List, "-"),
							e.Since.Local().Format(time.DateTime), e.Detail)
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
	entryFlags(cmd, &q.Reason, &q.List)
	cmd.Flags().VarP(once(&q.Part, asText), "q", "q", "only addresses that have this `TEXT` in them")
	cmd.Flags().IntVar(&limit, "limit", 50, "list at most `N`, or all with 0")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each as a line of JSON")
	return cmd
}

func (a *app) suppressAddCommand() *cobra.Command {
	var like suppress.Entry
	cmd := &cobra.Command{
		Use:   "add ADDRESS…",
		Short: "Suppress addresses or patterns; by default the reason is manual, or with a list unsubscribed",
		Args:  cobra.MinimumNArgs(1),
		RunE: a.suppressing(func(ctx context.Context, l *suppress.List, cfg config.Config, args []string) (err error) {
			entries := make([]suppress.Entry, len(args))
			for i := range args {
				like.Address = args[i]
				entries[i], err = like.Checked(suppress.Lists(cfg))
				if err != nil {
					return err
				}
			}
			others, err := entries[0].StillMailedBy(cfg) // all have the same reason and list
			if err != nil {
				return err
			}
			added, err := l.Add(ctx, entries...)
			if err == nil {
				fmt.Fprintf(a.stdout, "added %d, already there %d\n", added, len(entries)-added)
				a.noteStillMailing(others)
			}
			return err
		}),
	}
	entryFlags(cmd, &like.Reason, &like.List)
	cmd.Flags().StringVar(&like.Detail, "detail", "", "a `NOTE` on why")
	return cmd
}

func (a *app) suppressRemoveCommand() *cobra.Command {
	var reason, list string
	cmd := &cobra.Command{
		Use:   "remove ADDRESS",
		Short: "Lift an address's suppressions: all, or the one that a reason or a list names",
		Args:  cobra.ExactArgs(1),
		RunE: a.suppressing(func(ctx context.Context, l *suppress.List, _ config.Config, args []string) error {
			count, err := l.Remove(ctx, args[0], reason, list)
			if count == 0 {
				return cmp.Or(err, errors.New("that address has no such suppression"))
			}
			fmt.Fprintln(a.stdout, "removed", count)
			return err
		}),
	}
	entryFlags(cmd, &reason, &list)
	return cmd
}

func (a *app) noteStillMailing(models []string) {
	if len(models) > 0 {
		fmt.Fprintln(a.stdout, "note: these models will still mail them:", strings.Join(models, ", "))
	}
}
