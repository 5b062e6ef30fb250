package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine/steer"
)

// steering runs a command on the config's durable store. It sends nothing, and
// reads no template, key or password: a broken one must not keep anyone from a pause.
func (a *app) steering(run func(ctx context.Context, c *steer.Controls, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := a.loadConfig()
		if err != nil {
			return err
		} else if cfg.Store == config.StoreMemory {
			return errors.New("this command works on a durable store, and the config's is memory: use the running service's dashboard or API")
		}
		if path, ok := strings.CutPrefix(cfg.Store, "sqlite:"); ok {
			if _, err := os.Stat(path); err != nil {
				fmt.Fprintf(a.stderr, "warning: there was no store at %s, so no service is using it\n", path)
			}
		}
		cfg.HTTP = mailpool.HTTPConfig{}
		for i, m := range cfg.Models {
			cfg.Models[i] = mailpool.ModelConfig{
				Name: m.Name, Servers: m.Servers, From: m.From, EnvelopeFrom: m.EnvelopeFrom,
				Queue: m.Queue, QueueBytes: m.QueueBytes, PerRecipient: m.PerRecipient, Expire: m.Expire,
			}
		}
		m, err := mailpool.New(cfg, mailpool.EnqueueOnly(), mailpool.WithLogger(a.logger(slog.LevelError)))
		if err != nil {
			return failure{err}
		}
		err = run(cmd.Context(), steer.Of(m), args)
		closing, cancel := context.WithTimeout(context.Background(), closeGrace)
		defer cancel()
		return blame(errors.Join(err, m.Close(closing)))
	}
}

func (a *app) pauseCommand() *cobra.Command {
	return &cobra.Command{
		Use:               "pause MODEL",
		Short:             "Have a model accept mail and send none, in every process on the store",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeModel,
		RunE: a.steering(func(ctx context.Context, c *steer.Controls, args []string) error {
			if err := c.Pause(ctx, args[0], ""); err != nil {
				return err
			} else if c.Dispatcher.HasOldNode() {
				fmt.Fprintln(a.stderr, "warning:", dispatch.OldNodeWarning)
			}
			time.Sleep(2 * dispatch.OrdersEvery) // so that a script's next step finds every process paused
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
		RunE: a.steering(func(ctx context.Context, c *steer.Controls, args []string) error {
			err := c.Resume(ctx, args[0])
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
		RunE: a.steering(func(ctx context.Context, c *steer.Controls, args []string) error {
			count, err := c.Erase(ctx, args[0], true)
			if err == nil {
				err = a.ask(ctx, consent, "erase", count)
			}
			if err != nil || consent.dryRun {
				return err
			}
			count, err = c.Erase(ctx, args[0], false)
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
