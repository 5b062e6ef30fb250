package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine"
)

// storeAction is the work of a command that acts on the store.
type storeAction func(ctx context.Context, e *engine.Engine, args []string) error

// readsOnly marks a command that changes nothing in the store, and so must not migrate it.
var readsOnly = map[string]string{"reads only": "true"}

// makesLinks marks a command that may give a list's mail a new unsubscribe link, and so needs that secret.
var makesLinks = map[string]string{"makes links": "true"}

// withStore returns a command's RunE, which opens the config's durable store and calls run. It sends nothing, and
// reads no template, key or password, so that a broken one cannot keep an operator from pausing a model.
func (a *app) withStore(run storeAction) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := a.loadConfig(ifNeeded)
		if err != nil {
			return err
		}
		if cfg.Store == config.StoreMemory {
			return a.needsDurableStore("this command")
		}
		path, ok := strings.CutPrefix(cfg.Store, "sqlite:")
		if ok && a.defaultStore == "" {
			if _, err := os.Stat(path); err != nil {
				fmt.Fprintf(a.stderr, "warning: there was no store at %s, so no service is using it\n", path)
			}
		}
		cfg.HTTP = mailpool.HTTPConfig{}
		cfg.Defaults = mailpool.ModelConfig{}
		for i, model := range cfg.Models {
			cfg.Models[i] = mailpool.ModelConfig{
				Name:         model.Name,
				Servers:      model.Servers,
				From:         model.From,
				EnvelopeFrom: model.EnvelopeFrom,
				Senders:      model.Senders,
				Queue:        model.Queue,
				Scheduled:    model.Scheduled,
				QueueBytes:   model.QueueBytes,
				PerRecipient: model.PerRecipient,
				Expire:       model.Expire,
				Keep:         model.Keep,
				Suppress:     model.Suppress,
			}
			if maps.Equal(cmd.Annotations, makesLinks) {
				cfg.Models[i].List = model.List
			}
		}
		dryRun, _ := cmd.Flags().GetBool("dry-run") // most commands have no such flag
		opts := engine.Options{Role: dispatch.Producer, ReadOnly: dryRun || maps.Equal(cmd.Annotations, readsOnly)}
		// If the default store does not exist, a command that only reads uses an empty memory store. It finds the
		// same there, and leaves no file behind.
		opts.DryRun = opts.ReadOnly && a.defaultStoreIsMissing()
		eng, err := a.startEngine(cmd.Context(), cfg, opts)
		if err != nil {
			return failure{err}
		}
		err = run(cmd.Context(), eng, args)
		closing, cancel := context.WithTimeout(context.Background(), closeGrace)
		defer cancel()
		_, closeErr := eng.Close(closing)
		return withExitStatus(errors.Join(err, closeErr))
	}
}

func (a *app) pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "pause MODEL",
		Short: "Stop sending a model's mail until it is resumed",
		Long: `Stop sending a model's mail until it is resumed.

The model still accepts mail, which waits in its queue and may expire there. The
pause holds for every process on the durable store, and outlasts a restart.`,
		Example:           "  mailpool pause news",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeModel,
		RunE: a.withStore(func(ctx context.Context, e *engine.Engine, args []string) error {
			if err := e.Pause(ctx, args[0], ""); err != nil {
				return err
			}
			time.Sleep(2 * dispatch.ControlsEvery) // so that a script's next step finds every process paused
			fmt.Fprintln(a.stdout, "paused", args[0])
			return nil
		}),
	}
}

func (a *app) resumeCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "resume MODEL",
		Short:             "Start sending a paused model's mail again",
		Example:           "  mailpool resume news",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeModel,
		RunE: a.withStore(func(ctx context.Context, e *engine.Engine, args []string) error {
			err := e.Resume(ctx, args[0])
			if err == nil {
				fmt.Fprintln(a.stdout, "resumed", args[0])
			}
			return err
		}),
	}
}

func (a *app) eraseCommand() *cobra.Command {
	var consent consentFlags
	cmd := &cobra.Command{
		Use:   "erase ADDRESS",
		Short: "Remove a person's address and mail from the store",
		Long: `Remove a person's address and mail from the store.

It cancels the mail that waits for the address. In every message to the address,
it drops the content, and blanks the address, the subject and the replies. This
cannot be undone. It does not stop later mail: use "mailpool suppress add" for that.`,
		Example: "  mailpool erase ada@example.com --dry-run",
		Args:    cobra.ExactArgs(1),
		RunE: a.withStore(func(ctx context.Context, e *engine.Engine, args []string) error {
			count, err := e.Erase(ctx, args[0], true)
			if err == nil {
				err = a.confirm(ctx, consent, "erase", count)
			}
			if err != nil || consent.dryRun {
				return err
			}
			count, err = e.Erase(ctx, args[0], false)
			fmt.Fprintln(a.stdout, "erased", plural(count, "message"))
			return err
		}),
	}
	consent.register(cmd)
	return cmd
}

// consentFlags are for a command that cannot be undone.
type consentFlags struct{ dryRun, yes bool }

func (f *consentFlags) register(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "only count the messages that match, and change nothing")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask for confirmation on a terminal")
}

// confirm asks the user on a terminal whether to act on count messages, and returns an error unless they agree.
// In a dry run it only prints the count.
func (a *app) confirm(ctx context.Context, f consentFlags, verb string, count int) error {
	if f.dryRun {
		fmt.Fprintln(a.stdout, "would", verb, plural(count, "message"))
		return nil
	}
	in, isFile := a.stdin.(*os.File)
	onTerminal := isFile && term.IsTerminal(int(in.Fd()))
	if !onTerminal || f.yes || count == 0 {
		return nil
	}
	fmt.Fprintf(a.stderr, "%s %s? This cannot be undone. [y/N] ", verb, plural(count, "message"))
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // an error leaves the line empty, which means no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case word := <-answer:
		if word == "y" || word == "yes" {
			return nil
		}
	case <-ctx.Done():
	}
	return errors.New("nothing was done")
}
