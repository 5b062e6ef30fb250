package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/html/plaintext"
	"github.com/mailpool/mailpool/internal/mime/address"
)

func (a *app) showCommand() *cobra.Command {
	var asEML bool
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show what happened to a message, and its content if that is kept",
		Long: `Show what happened to a message, and its content if that is kept.

It prints the message's status, and each attempt, delivery report and bounce.
The content is kept only if the message's model has the keep setting.`,
		Example: `  mailpool queue show "$ID"
  mailpool queue show "$ID" --eml > message.eml`,
		Annotations: readsOnly,
		Args:        cobra.ExactArgs(1),
		RunE: a.withStore(func(ctx context.Context, e *engine.Engine, args []string) error {
			if asEML {
				return writeEML(ctx, a.stdout, e, args[0])
			}
			status, err := e.Status(ctx, args[0])
			if err != nil {
				return err
			}
			var text strings.Builder
			describeStatus(&text, status)
			err = describeContent(ctx, &text, e, status.ID)
			fmt.Fprint(a.stdout, withoutControls(text.String()))
			return err
		}),
	}
	cmd.Flags().BoolVar(&asEML, "eml", false,
		"print the kept message as an .eml file, without its DKIM signature")
	return cmd
}

func writeEML(ctx context.Context, out io.Writer, e *engine.Engine, id string) error {
	kept, err := e.KeptMail(ctx, id)
	if err != nil {
		return err
	}
	message, err := kept.MIME()
	if err != nil {
		return err
	}
	_, err = out.Write(message)
	return err
}

// withoutControls drops control characters, so that a mail's text cannot send escape codes to the terminal.
func withoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

func describeStatus(out io.Writer, status mailpool.Status) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer table.Flush()
	row := func(name, value string) {
		if value != "" {
			fmt.Fprintf(table, "%s\t%s\n", name, value)
		}
	}
	row("ID", status.ID)
	row("Model", status.Model)
	row("State", string(status.State))
	row("Reason", cmp.Or(status.Error, string(status.Reason)))
	row("Subject", status.Subject)
	for _, r := range status.Recipients {
		row("To", fmt.Sprintf("%s (%s)", cmp.Or(r.Address, "(erased)"), r.State))
	}
	row("Message-ID", status.MessageID)
	row("Provider's ID", status.ProviderID)
	row("Replaced by", status.ReplacedBy)
	row("Resend of", status.ResendOf)
	row("Retry of", status.RetryOf)
	row("Retried as", status.RetriedAs)
	fmt.Fprintln(table)
	for _, step := range timelineOf(status) {
		row(step.at.Local().Format(time.DateTime), step.what)
	}
}

type timelineStep struct {
	at   time.Time
	what string
}

// timelineOf returns what has happened to a message, in order.
func timelineOf(status mailpool.Status) []timelineStep {
	timeline := []timelineStep{{status.QueuedAt, "queued"}}
	for _, attempt := range status.History {
		reply := attempt.Reply
		if attempt.Code != 0 {
			reply = fmt.Sprint(attempt.Code, " ", reply)
		}
		timeline = append(timeline, timelineStep{attempt.At, fmt.Sprintf("attempt on %s: %s", attempt.Server, reply)})
	}
	if status.State.Final() {
		timeline = append(timeline, timelineStep{status.FinishedAt, string(status.State)})
	}
	// A report may come before the acceptance is stored, so reports are put in order only among themselves.
	var reports []timelineStep
	for _, r := range status.Recipients {
		if !r.DeliveredAt.IsZero() {
			reports = append(reports, timelineStep{r.DeliveredAt, "delivered to " + cmp.Or(r.Address, "(erased)")})
		}
	}
	words := map[string]string{"hard": "hard bounce", "soft": "soft bounce", "complaint": "complaint"}
	for _, f := range status.Feedback {
		what := fmt.Sprintf("%s from %s: %s", words[f.Kind], f.Address, f.Reason)
		reports = append(reports, timelineStep{f.At, strings.TrimSuffix(what, ": ")})
	}
	slices.SortStableFunc(reports, func(a, b timelineStep) int { return a.at.Compare(b.at) })
	return append(timeline, reports...)
}

func describeContent(ctx context.Context, out io.Writer, e *engine.Engine, id string) error {
	kept, err := e.KeptMail(ctx, id)
	if errors.Is(err, mailpool.ErrNotKept) {
		fmt.Fprintf(out, "\n(%v)\n", err)
		return nil
	}
	if err != nil {
		return err
	}
	mail, err := kept.Read()
	if err != nil {
		return err
	}
	fmt.Fprintf(out, "\nFrom: %s\n", address.DecodeWords(mail.From))
	for _, a := range mail.Attachments {
		name := cmp.Or(a.Filename, a.CID, a.ContentType)
		fmt.Fprintf(out, "Attachment: %s (%s)\n", name, plural(len(a.Content.Data()), "byte"))
	}
	fmt.Fprintf(out, "\n%s\n", strings.TrimSpace(cmp.Or(mail.Text, plaintext.FromHTML(mail.HTML))))
	return nil
}
