package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool/internal/batch"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine/spreadsheet"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
)

// suppressionPage is how many entries are read from the store, or written to it, at a time.
const suppressionPage = 1000

// importBuffer is how many entries an import sorts before it writes them. A page of neighbouring addresses changes
// a small part of the store's index, while a page in the file's order would rewrite a block of it for each address.
const importBuffer = 100 * suppressionPage

func (a *app) suppressExportCommand() *cobra.Command {
	return &cobra.Command{
		Use:         "export",
		Annotations: readsOnly,
		Short:       "Print every suppression as CSV, which import reads back whole",
		Args:        cobra.NoArgs,
		RunE: a.suppressing(func(ctx context.Context, l *suppress.List, _ config.Config, _ []string) error {
			return exportSuppressions(ctx, l, a.stdout)
		}),
	}
}

func exportSuppressions(ctx context.Context, l *suppress.List, out io.Writer) error {
	if _, err := io.WriteString(out, spreadsheet.BOM); err != nil {
		return err
	}
	w := spreadsheet.NewWriter(out)
	w.Row("address", "reason", "list", "since", "detail", "message", "erased")
	for q := (suppress.Query{Limit: suppressionPage}); ; {
		page, next, err := l.Export(ctx, q)
		if err != nil {
			return err
		}
		for _, e := range page {
			since := e.Since.UTC().Format(time.RFC3339Nano)
			cells := []string{e.Address, e.Reason, e.List, since, e.Detail, e.MessageID, e.Erased}
			for i, cell := range cells {
				// An import drops the apostrophe that guards a formula, so a real one is doubled.
				if strings.HasPrefix(cell, "'") {
					cells[i] = "'" + cell
				}
			}
			w.Row(cells...)
		}
		if next == "" {
			return w.Flush()
		}
		q.Cursor = next
	}
}

func (a *app) suppressImportCommand() *cobra.Command {
	var source batch.Source
	im := importer{app: a, lists: map[string]bool{}, stillMailing: map[string]bool{}}
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Suppress the addresses in a CSV file, a workbook or an export",
		Long: `Suppress the addresses in a CSV file, a workbook or an export.

Its column of addresses is named address, email or to. It may also have reason,
list, since and detail. Of a file with no header, only the addresses are read.

What "suppress export" or "suppress list --json" printed is read back whole.`,
		Args: cobra.ExactArgs(1),
		RunE: a.suppressing(func(ctx context.Context, l *suppress.List, cfg config.Config, args []string) error {
			source.Path, im.list, im.cfg = args[0], l, cfg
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
	like suppress.Entry // what the flags say, which overrules the columns
	list *suppress.List
	cfg  config.Config

	buffer           []suppress.Portable // read, and not yet written
	added, good, bad int
	lists            map[string]bool // the config's, and those that have had a warning
	stillMailing     map[string]bool // the models that do not obey some entry
}

func (im *importer) run(ctx context.Context, source *batch.Source) error {
	for _, name := range suppress.Lists(im.cfg) {
		im.lists[name] = true
	}
	var failed error
	err := source.Addresses(func(row batch.AddressRow) bool {
		e, err := im.entry(row)
		if err != nil {
			fmt.Fprintf(im.stderr, "%s:%d: %v\n", source.Path, row.Line, err)
			im.bad++
			return true
		}
		if since := row.Cells["since"]; since != "" && parseSince(since).IsZero() {
			// To lose a date is better than to mail the person.
			fmt.Fprintf(im.stderr, "%s:%d: warning: %.40q is no date such as 2027-01-31, so today's is used\n",
				source.Path, row.Line, since)
		}
		if e.List != "" && !im.lists[e.List] {
			im.lists[e.List] = true // one warning will do
			fmt.Fprintf(im.stderr, "%s:%d: warning: no model has the list %.100q, so its entries stop no mail\n",
				source.Path, row.Line, e.List)
		}
		failed = im.noteModels(e.Entry, row.Exported)
		if failed != nil {
			return false
		}
		im.buffer = append(im.buffer, e)
		if len(im.buffer) == importBuffer {
			failed = im.flush(ctx)
		}
		return failed == nil
	})
	if err != nil && im.good+im.bad+len(im.buffer) == 0 {
		return fmt.Errorf("%w: %w", suppress.ErrInvalid, err)
	} else if failed == nil {
		failed = im.flush(ctx)
	}
	fmt.Fprintf(im.stdout, "added %d, already there %d, bad %d\n", im.added, im.good-im.added, im.bad)
	im.noteStillMailing(slices.Sorted(maps.Keys(im.stillMailing)))
	err = cmp.Or(failed, err)
	if err == nil && im.bad > 0 {
		return errReported
	}
	return err
}

// entry returns what a row asks for, checked.
func (im *importer) entry(row batch.AddressRow) (e suppress.Portable, err error) {
	if row.Err != nil {
		return e, row.Err
	}
	e.Entry = suppress.Entry{
		Address: row.Address,
		Reason:  cmp.Or(im.like.Reason, row.Cells["reason"]),
		List:    cmp.Or(im.like.List, row.Cells["list"]),
		Since:   parseSince(row.Cells["since"]),
		Detail:  row.Cells["detail"],
	}
	if im.like.Reason != "" { // in another sender's export, that column has the server's words
		e.Detail = cmp.Or(e.Detail, row.Cells["reason"])
	}
	reason, _ := suppress.ParseReason(e.Reason)
	// An export may name the list whose mail bounced.
	if im.like.List == "" && e.Reason != "" && reason != suppress.Unsubscribed {
		e.List = ""
	}
	if row.Exported && im.like.List == "" {
		e.MessageID, e.Erased = row.Cells["message"], row.Cells["erased"]
		return e.Restored()
	}
	e.Entry, err = e.Checked(suppress.Lists(im.cfg))
	return e, err
}

// noteModels refuses an import under a config that obeys no suppression at all. A restore is never refused.
func (im *importer) noteModels(e suppress.Entry, exported bool) error {
	models, err := e.StillMailedBy(im.cfg)
	if err != nil {
		if !exported && !slices.ContainsFunc(im.cfg.Models, config.Suppresses) {
			return err
		}
		for _, m := range im.cfg.Models {
			models = append(models, m.Name)
		}
	}
	for _, name := range models {
		im.stillMailing[name] = true
	}
	return nil
}

// parseSince returns the zero time unless the year comes first, since 01/02/2027 can be read in two ways.
func parseSince(text string) time.Time {
	text = strings.Replace(text, "T", " ", 1)
	for _, layout := range []string{time.DateTime + "Z07:00", time.DateTime + "Z0700", time.DateTime, time.DateOnly} {
		if since, err := time.Parse(layout, text); err == nil {
			return since
		}
	}
	return time.Time{}
}

// flush writes the buffer and empties it. Of two rows that say the same, the earlier is kept.
func (im *importer) flush(ctx context.Context) error {
	byAddress := func(a, b suppress.Portable) int { return strings.Compare(a.Address, b.Address) }
	slices.SortStableFunc(im.buffer, byAddress)
	// Erased people have no address, and so come first. They are written apart, since
	// only an erasure that is already stored keeps another row from bringing the address back.
	erased := sort.Search(len(im.buffer), func(i int) bool { return im.buffer[i].Address != "" })
	if err := im.write(ctx, im.buffer[:erased]); err != nil {
		return err
	}
	if err := im.write(ctx, im.buffer[erased:]); err != nil {
		return err
	}
	im.buffer = im.buffer[:0]
	return nil
}

// write commits a page at a time, so that mail never waits long for the store.
func (im *importer) write(ctx context.Context, entries []suppress.Portable) error {
	for page := range slices.Chunk(entries, suppressionPage) {
		added, err := im.list.Import(ctx, page...)
		if err != nil {
			return err
		}
		im.added += added
		im.good += len(page)
	}
	return nil
}
