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

type storeCommand func(ctx context.Context, e *engine.Engine, args []string) error

// readsOnly marks a command that changes nothing in the store, and so must not migrate it.
var readsOnly = map[string]string{"reads only": "true"}

// makesLinks marks a command that may give a list's mail a new unsubscribe link, and so needs that secret.
var makesLinks = map[string]string{"makes links": "true"}

// steering runs a command on the config's durable store. It sends nothing, and
// reads no template, key or password: a broken one must not keep anyone from a pause.
func (a *app) steering(run storeCommand) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := a.loadConfig(ifItMatters)
		if err != nil {
			return err
		} else if cfg.Store == config.StoreMemory {
			return a.needsDurableStore("this command")
		}
		if path, ok := strings.CutPrefix(cfg.Store, "sqlite:"); ok && a.defaultStore == "" {
			if _, err := os.Stat(path); err != nil {
				fmt.Fprintf(a.stderr, "warning: there was no store at %s, so no service is using it\n", path)
			}
		}
		cfg.HTTP = mailpool.HTTPConfig{}
		cfg.Defaults = mailpool.ModelConfig{}
		for i, m := range cfg.Models {
			cfg.Models[i] = mailpool.ModelConfig{
				Name: m.Name, Servers: m.Servers, From: m.From, EnvelopeFrom: m.EnvelopeFrom,
				Queue: m.Queue, Scheduled: m.Scheduled, QueueBytes: m.QueueBytes,
				PerRecipient: m.PerRecipient, Expire: m.Expire, Keep: m.Keep, Senders: m.Senders, Suppress: m.Suppress,
			}
			if maps.Equal(cmd.Annotations, makesLinks) {
				cfg.Models[i].List = m.List
			}
		}
		dryRun, _ := cmd.Flags().GetBool("dry-run") // most commands have no such flag
		opts := engine.Options{Role: dispatch.Producer, ReadOnly: dryRun || maps.Equal(cmd.Annotations, readsOnly)}
		// A command that only looks finds the same in an empty memory store, and leaves no file behind.
		opts.DryRun = opts.ReadOnly && a.defaultStoreIsMissing()
		e, err := a.startEngine(cmd.Context(), cfg, opts)
		if err != nil {
			return failure{err}
		}
		err = run(cmd.Context(), e, args)
		closing, cancel := context.WithTimeout(context.Background(), closeGrace)
		defer cancel()
		_, closeErr := e.Close(closing)
		return blame(errors.Join(err, closeErr))
	}
}

func (a *app) pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "pause MODEL",
		Short:             "Have a model accept mail and send none, in every process on the store",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeModel,
		RunE: a.steering(func(ctx context.Context, e *engine.Engine, args []string) error {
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
		Short:             "End a model's pause",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeModel,
		RunE: a.steering(func(ctx context.Context, e *engine.Engine, args []string) error {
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
		Short: "Cancel an address's waiting mail, and remove it and its content from the store",
		Args:  cobra.ExactArgs(1),
		RunE: a.steering(func(ctx context.Context, e *engine.Engine, args []string) error {
			count, err := e.Erase(ctx, args[0], true)
			if err == nil {
				err = a.ask(ctx, consent, "erase", count)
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
	cmd.Flags().BoolVar(&f.dryRun, "dry-run", false, "only count")
	cmd.Flags().BoolVarP(&f.yes, "yes", "y", false, "do not ask first, as on a terminal it would")
}

// ask gives the count and, if someone is there to answer, fails unless they agree.
func (a *app) ask(ctx context.Context, f consentFlags, verb string, count int) error {
	if f.dryRun {
		fmt.Fprintln(a.stdout, "would", verb, plural(count, "message"))
		return nil
	} else if in, ok := a.stdin.(*os.File); !ok || !term.IsTerminal(int(in.Fd())) || f.yes || count == 0 {
		return nil
	}
	fmt.Fprintf(a.stderr, "%s %s? This cannot be undone. [y/N] ", verb, plural(count, "message"))
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.stdin).ReadString('\n') // no answer is no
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
