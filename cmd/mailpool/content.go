package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine"
)

func (a *app) contentCommand() *cobra.Command {
	var force bool
	export := &cobra.Command{
		Use:   "export",
		Short: "Write the published edits to the template files and the config",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return a.exportContent(cmd.Context(), force) },
	}
	export.Flags().BoolVar(&force, "force", false, "overwrite a file that has changed since it was edited")
	cmd := &cobra.Command{
		Use:   "content",
		Short: "Work with the edits that were published in the dashboard",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(export)
	return cmd
}

func (a *app) exportContent(ctx context.Context, force bool) error {
	cfg, err := a.loadConfig(ifItExists)
	if err != nil {
		return err
	} else if cfg.Store == config.StoreMemory {
		return a.needsDurableStore("an export of published edits")
	}
	e, err := a.startEngine(ctx, cfg, engine.Options{Role: dispatch.Producer, ReadOnly: true})
	if err != nil {
		return err
	}
	defer e.Close(ctx)
	count := 0
	path, _ := a.configPath() // it has just been read
	err = e.ExportEdits(ctx, path, force, func(item, path string) {
		count++
		fmt.Fprintf(a.stdout, "wrote %s to %s\n", item, path)
	})
	fmt.Fprintln(a.stdout, "exported", plural(count, "edit"))
	if err != nil {
		return failure{err}
	}
	return nil
}

// borrowTimeout keeps a database that cannot be reached from holding up a rehearsal.
const borrowTimeout = 3 * time.Second

// borrowEdits has a rehearsal, which opens no store, use what is published in the config's.
func (a *app) borrowEdits(ctx context.Context, e *engine.Engine, cfg mailpool.Config) {
	ctx, cancel := context.WithTimeout(ctx, borrowTimeout)
	defer cancel()
	err := config.CheckStore(cfg)
	if err == nil {
		err = e.BorrowEdits(ctx, cfg.Store)
	}
	if err != nil {
		fmt.Fprintln(a.stderr, "note: this uses the files alone, since the store's published edits cannot be read:",
			err)
	}
}
