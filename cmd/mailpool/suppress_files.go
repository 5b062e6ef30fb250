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
		Short:       `Print every suppression as CSV, which "suppress import" can restore`,
		Example:     "  mailpool suppress export > suppressions.csv",
		Args:        cobra.NoArgs,
		RunE: a.withSuppressions(func(ctx context.Context, l *suppress.List, _ config.Config, _ []string) error {
			return exportSuppressions(ctx, l, a.stdout)
		}),
	}
}

func exportSuppressions(ctx context.Context, list *suppress.List, out io.Writer) error {
	if _, err := io.WriteString(out, spreadsheet.BOM); err != nil {
		return err
	}
	table := spreadsheet.NewWriter(out)
	table.Row("address", "reason", "list", "since", "detail", "message", "erased")
	query := suppress.Query{Limit: suppressionPage}
	for {
		page, next, err := list.Export(ctx, query)
		if err != nil {
			return err
		}
		for _, entry := range page {
			since := entry.Since.UTC().Format(time.RFC3339Nano)
			cells := []string{
				entry.Address, entry.Reason, entry.List, since, entry.Detail, entry.MessageID, entry.Erased,
			}
			for i, cell := range cells {
				// An import drops the apostrophe that guards a formula, so a real one is doubled.
				if strings.HasPrefix(cell, "'") {
					cells[i] = "'" + cell
				}
			}
			table.Row(cells...)
		}
		if next == "" {
			return table.Flush()
		}
		query.Cursor = next
	}
}

func (a *app) suppressImportCommand() *cobra.Command {
	var source batch.Source
	im := importer{app: a, lists: map[string]bool{}, stillMailing: map[string]bool{}}
	cmd := &cobra.Command{
		Use:   "import FILE",
		Short: "Suppress the addresses in a CSV file, a workbook or an export",
		Long: `Suppress the addresses in a CSV file, a workbook or an export.

The column of addresses is named address, email or to. The file may also have the
columns reason, list, since and detail. If it has no header, only the addresses
are read.

The output of "suppress export" or "suppress list --json" is restored in full.`,
		Example: `  mailpool suppress import suppressions.csv
  mailpool suppress import unsubscribed.xlsx --list news`,
		Args: cobra.ExactArgs(1),
		RunE: a.withSuppressions(func(ctx context.Context, l *suppress.List, cfg config.Config, args []string) error {
			source.Path = args[0]
			im.list = l
			im.cfg = cfg
			return im.run(ctx, &source)
		}),
	}
	registerEntryFlags(cmd, &im.common.Reason, &im.common.List,
		"record `REASON` for every row", "stop only the mail of `LIST`, for every row")
	cmd.Flags().StringVar(&source.ToColumn, "to-column", "", "the `NAME` of the column of addresses")
	cmd.Flags().StringVar(&source.Encoding, "encoding", "", "the file's `ENCODING`, such as GBK")
	cmd.Flags().StringVar(&source.Sheet, "sheet", "", "the `NAME` of the workbook's sheet to read")
	return cmd
}

// importer is one run of "suppress import".
type importer struct {
	*app
	common suppress.Entry // what the flags say, which overrules the columns
	list   *suppress.List
	cfg    config.Config

	buffer           []suppress.Portable // read, and not yet written
	added, good, bad int
	lists            map[string]bool // the config's lists, and unknown ones that have had a warning
	stillMailing     map[string]bool // the models that do not obey some entry
}

func (im *importer) run(ctx context.Context, source *batch.Source) error {
	for _, name := range suppress.Lists(im.cfg) {
		im.lists[name] = true
	}
	var failed error
	err := source.Addresses(func(row batch.AddressRow) bool {
		entry, err := im.entry(row)
		if err != nil {
			fmt.Fprintf(im.stderr, "%s:%d: %v\n", source.Path, row.Line, err)
			im.bad++
			return true
		}
		since := row.Cells["since"]
		if since != "" && parseSince(since).IsZero() {
			// To lose a date is better than to mail the person.
			fmt.Fprintf(im.stderr, "%s:%d: warning: %.40q is no date such as 2027-01-31, so today's is used\n",
				source.Path, row.Line, since)
		}
		if entry.List != "" && !im.lists[entry.List] {
			im.lists[entry.List] = true // one warning will do
			fmt.Fprintf(im.stderr, "%s:%d: warning: no model has the list %.100q, so its entries stop no mail\n",
				source.Path, row.Line, entry.List)
		}
		failed = im.noteModels(entry.Entry, row.Exported)
		if failed != nil {
			return false
		}
		im.buffer = append(im.buffer, entry)
		if len(im.buffer) == importBuffer {
			failed = im.flush(ctx)
		}
		return failed == nil
	})
	if err != nil && im.good+im.bad+len(im.buffer) == 0 {
		return fmt.Errorf("%w: %w", suppress.ErrInvalid, err)
	}
	if failed == nil {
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

// entry returns the checked suppression that a row asks for.
func (im *importer) entry(row batch.AddressRow) (entry suppress.Portable, err error) {
	if row.Err != nil {
		return entry, row.Err
	}
	entry.Entry = suppress.Entry{
		Address: row.Address,
		Reason:  cmp.Or(im.common.Reason, row.Cells["reason"]),
		List:    cmp.Or(im.common.List, row.Cells["list"]),
		Since:   parseSince(row.Cells["since"]),
		Detail:  row.Cells["detail"],
	}
	if im.common.Reason != "" { // in another sender's export, that column has the server's words
		entry.Detail = cmp.Or(entry.Detail, row.Cells["reason"])
	}
	reason, _ := suppress.ParseReason(entry.Reason)
	// An export may name the list whose mail bounced.
	if im.common.List == "" && entry.Reason != "" && reason != suppress.Unsubscribed {
		entry.List = ""
	}
	if row.Exported && im.common.List == "" {
		entry.MessageID = row.Cells["message"]
		entry.Erased = row.Cells["erased"]
		return entry.Restored()
	}
	entry.Entry, err = entry.Checked(suppress.Lists(im.cfg))
	return entry, err
}

// noteModels records which models would still mail the entry's address. It refuses the import if no model obeys
// any suppression, unless the entry comes from an export, since a restore must always be possible.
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
		since, err := time.Parse(layout, text)
		if err == nil {
			return since
		}
	}
	return time.Time{}
}

// flush writes the buffer and empties it. Of two rows that say the same, the earlier is kept.
func (im *importer) flush(ctx context.Context) error {
	byAddress := func(a, b suppress.Portable) int { return strings.Compare(a.Address, b.Address) }
	slices.SortStableFunc(im.buffer, byAddress)
	// Erased people have no address, and so sort first. They are written on their own, since an erasure
	// must already be stored to keep another row from bringing the address back.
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
