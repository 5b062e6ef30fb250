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
		Short: "Write the edits that were published in the dashboard to the template files and the config",
		Long: `Write the edits that were published in the dashboard to the template files and the config.

Published edits are kept in the durable store. Export them to bring the files up
to date, for example before you commit them to version control.`,
		Example: "  mailpool content export",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return a.exportContent(cmd.Context(), force) },
	}
	export.Flags().BoolVar(&force, "force", false,
		"also overwrite a file that has changed on disk since it was edited in the dashboard")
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
	}
	if cfg.Store == config.StoreMemory {
		return a.needsDurableStore("an export of published edits")
	}
	eng, err := a.startEngine(ctx, cfg, engine.Options{Role: dispatch.Producer, ReadOnly: true})
	if err != nil {
		return err
	}
	defer eng.Close(ctx)
	count := 0
	path, _ := a.configPath() // loadConfig has just found it
	err = eng.ExportEdits(ctx, path, force, func(item, path string) {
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

// borrowEdits reads the published edits from the config's store into a rehearsal's engine, which has not opened
// that store. If they cannot be read, it prints a note, and the rehearsal uses the files alone.
func (a *app) borrowEdits(ctx context.Context, e *engine.Engine, cfg mailpool.Config) {
	ctx, cancel := context.WithTimeout(ctx, borrowTimeout)
	defer cancel()
	err := config.CheckStore(cfg)
	if err == nil {
		err = e.ReadEditsFrom(ctx, cfg.Store)
	}
	if err != nil {
		fmt.Fprintln(a.stderr, "note: this uses the files alone, since the store's published edits cannot be read:",
			err)
	}
}
