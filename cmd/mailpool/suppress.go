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

	"github.com/mailpool/mailpool/internal/batch"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
)

func (a *app) suppressCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "suppress",
		Short: "List, add, remove or import the addresses that are not to be mailed",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(a.suppressListCommand(), a.suppressAddCommand(), a.suppressRemoveCommand(),
		a.suppressImportCommand())
	return cmd
}

// suppressing runs a command on the store's suppressions. lists are the config's.
func (a *app) suppressing(
	run func(ctx context.Context, l *suppress.List, lists, args []string) error,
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
		return run(ctx, list, suppress.Lists(cfg), args)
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
		RunE: a.suppressing(func(ctx context.Context, l *suppress.List, _, args []string) (err error) {
			q.Address = strings.Join(args, "")
			table := tabwriter.NewWriter(a.stdout, 0, 0, 2, ' ', 0)
			for shown := 0; err == nil; {
				var page []suppress.Entry
				q.Limit = min(1000, cmp.Or(max(0, limit-shown), 1000))
				page, q.Cursor, err = l.Find(ctx, q)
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
		Short: "Suppress addresses; by default the reason is manual, or with a list unsubscribed",
		Args:  cobra.MinimumNArgs(1),
		RunE: a.suppressing(func(ctx context.Context, l *suppress.List, lists, args []string) (err error) {
			entries := make([]suppress.Entry, len(args))
			for i := range args {
				like.Address = args[i]
				entries[i], err = like.Checked(lists)
				if err != nil {
					return err
				}
			}
			added, err := l.Add(ctx, entries...)
			if err == nil {
				fmt.Fprintf(a.stdout, "added %d, already there %d\n", added, len(entries)-added)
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
		Short: "Lift an address's suppressions: all, or those with a reason or a list",
		Args:  cobra.ExactArgs(1),
		RunE: a.suppressing(func(ctx context.Context, l *suppress.List, _, args []string) error {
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

func (a *app) suppressImportCommand() *cobra.Command {
	var source batch.Source
	im := importer{app: a}
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Suppress the addresses in a CSV file or a workbook",
		Long: `Suppress the addresses in a CSV file or a workbook.

Its column of addresses is named address, email or to. It may also have reason,
list and detail. A file with only an address on each line needs no header.`,
		Args: cobra.ExactArgs(1),
		RunE: a.suppressing(func(ctx context.Context, l *suppress.List, lists, args []string) error {
			source.Path, im.list, im.lists = args[0], l, lists
			return im.run(ctx, &source)
		}),
	}
	entryFlags(cmd, &im.like.Reason, &im.like.List)
	cmd.Flags().StringVar(&source.ToColumn, "to-column", "", "the `NAME` of the column of addresses")
	cmd.Flags().StringVar(&source.Encoding, "encoding", "", "the file's `ENCODING`, such as GBK")
	cmd.Flags().StringVar(&source.Sheet, "sheet", "", "the workbook's `SHEET`")
	return cmd
}

type importer struct {
	*app
	like  suppress.Entry // what the flags say, which overrules the columns
	list  *suppress.List
	lists []string

	page             []suppress.Entry
	added, good, bad int
}

func (im *importer) run(ctx context.Context, source *batch.Source) error {
	var failed error
	err := source.Addresses(func(line int, address string, cells map[string]string, err error) bool {
		e := suppress.Entry{
			Address: address,
			Reason:  cmp.Or(im.like.Reason, cells["reason"]),
			List:    cmp.Or(im.like.List, cells["list"]),
			Detail:  cells["detail"],
		}
		if im.like.Reason != "" { // in another sender's export, that column has the server's words
			e.Detail = cmp.Or(e.Detail, cells["reason"])
		}
		reason, _ := suppress.ParseReason(e.Reason)
		// An export may name the list whose mail bounced.
		if im.like.List == "" && e.Reason != "" && reason != suppress.Unsubscribed {
			e.List = ""
		}
		if err == nil {
			e, err = e.Checked(im.lists)
		}
		if err != nil {
			fmt.Fprintf(im.stderr, "%s:%d: %v\n", source.Path, line, err)
			im.bad++
			return failed == nil
		}
		im.page = append(im.page, e)
		if len(im.page) == 1000 {
			failed = im.flush(ctx)
		}
		return failed == nil
	})
	if err != nil && im.good+im.bad+len(im.page) == 0 {
		return fmt.Errorf("%w: %w", suppress.ErrInvalid, err)
	} else if failed == nil {
		failed = im.flush(ctx)
	}
	fmt.Fprintf(im.stdout, "added %d, already there %d, bad %d\n", im.added, im.good-im.added, im.bad)
	err = cmp.Or(failed, err)
	if err == nil && im.bad > 0 {
		return errReported
	}
	return err
}

func (im *importer) flush(ctx context.Context) error {
	added, err := im.list.Add(ctx, im.page...)
	if err == nil {
		im.added, im.good, im.page = im.added+added, im.good+len(im.page), nil
	}
	return err
}
