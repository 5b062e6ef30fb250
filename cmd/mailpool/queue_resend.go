package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/intake"
)

func (a *app) resendCommand() *cobra.Command {
	var opts intake.ResendOptions
	cmd := &cobra.Command{
		Use:   "resend ID",
		Short: "Send a kept message again, and print the new message's id",
		Long: `Send a kept message again, and print the new message's id.

The message must have ended, and its model must have the keep setting. The new
message is only queued: "mailpool serve" or "mailpool send --drain" delivers it.`,
		Example:     `  mailpool queue resend "$ID" --to ada@example.org`,
		Annotations: makesLinks,
		Args:        cobra.ExactArgs(1),
		RunE: a.withStore(func(ctx context.Context, e *engine.Engine, args []string) error {
			id, err := e.Resend(ctx, args[0], opts)
			if err != nil {
				return err
			}
			fmt.Fprintln(a.stdout, id)
			fmt.Fprintln(a.stderr, `queued: "mailpool serve" delivers it, or else "mailpool send --drain"`)
			return nil
		}),
	}
	cmd.Flags().Var(once(&opts.To, asText), "to", "send it only to `ADDRESS` instead of the original recipients")
	cmd.Flags().Var(once(&opts.Key, asText), "key",
		"an idempotency `KEY`: nothing is sent if a resend with the same key has been queued")
	return cmd
}
