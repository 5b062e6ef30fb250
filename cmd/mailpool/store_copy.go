package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool/internal/store"
)

const (
	// copyMemoryLimit keeps garbage from piling up beside a large mail. It is no hard limit.
	copyMemoryLimit = 64 << 20
	// copyLogEvery is how often a long table's progress is logged, where there is no terminal.
	copyLogEvery = 2 * time.Second
)

func (a *app) storeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "store",
		Short: "Copy a durable store, between SQLite and PostgreSQL",
		// Cobra's own error would quote the argument, which may hold a password.
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return errors.New(`unknown command; see "mailpool store --help"`)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "copy FROM TO",
		Short: "Copy a whole store into an empty one",
		Long: `Copy a whole store into an empty one.

FROM and TO are each sqlite:PATH or postgres://…. The command reads no config, so
a path is relative to the working directory. Give a password in PGPASSWORD or
~/.pgpass, since other users of the machine can see a command's arguments.

First stop every process that uses either store. The source is not changed. If a
copy is interrupted, run it again.`,
		Example: "  mailpool store copy sqlite:mailpool.db postgres://shop@db.example.com/shop",
		Args:    cobra.ExactArgs(2),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.copyStore(cmd.Context(), args[0], args[1]) },
	})
	return cmd
}

func (a *app) copyStore(ctx context.Context, from, to string) error {
	if os.Getenv("GOMEMLIMIT") == "" {
		before := debug.SetMemoryLimit(copyMemoryLimit)
		defer debug.SetMemoryLimit(before)
	}
	display := copyDisplay{out: a.stderr}
	counts, err := store.Copy(ctx, from, to, a.logger(slog.LevelWarn), display.show)
	a.stderr.setStatus("")
	unfinished, hadBegun := errors.AsType[*store.UnfinishedCopyError](err)
	switch {
	case err != nil && ctx.Err() != nil:
		return failure{errors.New("the copy was interrupted; run it again")}
	case hadBegun:
		return failure{unfinished}
	case err != nil:
		return err
	}
	fmt.Fprintf(a.stdout, "copied %s, %s and %s\n", plural(counts["message"], "message"),
		plural(counts["suppression"], "suppression"), plural(counts["event"], "event"))
	return nil
}

// copyDisplay shows a copy's progress: as a bar on a terminal, and otherwise in lines.
type copyDisplay struct {
	out *console
	// table and shownAt are those of the progress that was last shown.
	table   string
	shownAt time.Time
}

func (d *copyDisplay) show(p store.CopyProgress) {
	every := copyLogEvery
	if d.out.terminal {
		every = progressEvery
	}
	if p.Table == d.table && time.Since(d.shownAt) < every {
		return
	}
	d.table = p.Table
	d.shownAt = time.Now()
	doing := "copying " + p.Table
	if p.Table == "" {
		doing = "building indexes"
	}
	if d.out.terminal {
		d.out.setStatus(progressBar(p.Done, p.Total, 0) + " rows  " + doing)
		return
	}
	fmt.Fprintf(d.out, "%d/%d rows, %s\n", p.Done, p.Total, doing)
}
