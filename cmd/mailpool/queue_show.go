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
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/html/plaintext"
	"github.com/mailpool/mailpool/internal/mime/address"
)

func (a *app) showCommand() *cobra.Command {
	var asEML bool
	cmd := &cobra.Command{
		Use:         "show ID",
		Short:       "Show what became of a message and, if its model has keep, what it said",
		Annotations: readsOnly,
		Args:        cobra.ExactArgs(1),
		RunE: a.steering(func(ctx context.Context, e *engine.Engine, args []string) error {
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
	cmd.Flags().BoolVar(&asEML, "eml", false, "print the whole message as it was handed over, without a signature")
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

// withoutControls keeps a mail's text from commanding the terminal.
func withoutControls(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, text)
}

func describeStatus(out io.Writer, s mailpool.Status) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer table.Flush()
	row := func(name, value string) {
		if value != "" {
			fmt.Fprintf(table, "%s\t%s\n", name, value)
		}
	}
	row("ID", s.ID)
	row("Model", s.Model)
	row("State", string(s.State))
	row("Reason", cmp.Or(s.Error, string(s.Reason)))
	row("Subject", s.Subject)
	for _, r := range s.Recipients {
		row("To", fmt.Sprintf("%s (%s)", cmp.Or(r.Address, "(erased)"), r.State))
	}
	row("Message-ID", s.MessageID)
	row("Provider's ID", s.ProviderID)
	row("Replaced by", s.ReplacedBy)
	row("Resend of", s.ResendOf)
	row("Retry of", s.RetryOf)
	row("Retried as", s.RetriedAs)
	fmt.Fprintln(table)
	for _, step := range storyOf(s) {
		row(step.at.Local().Format(time.DateTime), step.what)
	}
}

type storyStep struct {
	at   time.Time
	what string
}

// storyOf returns what has happened to a message, in order.
func storyOf(s mailpool.Status) []storyStep {
	story := []storyStep{{s.QueuedAt, "queued"}}
	for _, attempt := range s.History {
		reply := attempt.Reply
		if attempt.Code != 0 {
			reply = fmt.Sprint(attempt.Code, " ", reply)
		}
		story = append(story, storyStep{attempt.At, fmt.Sprintf("attempt on %s: %s", attempt.Server, reply)})
	}
	if s.State.Final() {
		story = append(story, storyStep{s.FinishedAt, string(s.State)})
	}
	// A report may come before the acceptance is stored, so reports are put in order only among themselves.
	var reports []storyStep
	for _, r := range s.Recipients {
		if !r.DeliveredAt.IsZero() {
			reports = append(reports, storyStep{r.DeliveredAt, "delivered to " + cmp.Or(r.Address, "(erased)")})
		}
	}
	words := map[string]string{"hard": "hard bounce", "soft": "soft bounce", "complaint": "complaint"}
	for _, f := range s.Feedback {
		what := fmt.Sprintf("%s from %s: %s", words[f.Kind], f.Address, f.Reason)
		reports = append(reports, storyStep{f.At, strings.TrimSuffix(what, ": ")})
	}
	slices.SortStableFunc(reports, func(a, b storyStep) int { return a.at.Compare(b.at) })
	return append(story, reports...)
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

func (a *app) resendCommand() *cobra.Command {
	var opts intake.ResendOptions
	cmd := &cobra.Command{
		Use:         "resend ID",
		Short:       "Queue a new message with the content that is kept of one, and print its id",
		Annotations: makesLinks,
		Args:        cobra.ExactArgs(1),
		RunE: a.steering(func(ctx context.Context, e *engine.Engine, args []string) error {
			id, err := e.Resend(ctx, args[0], opts)
			if err != nil {
				return err
			}
			fmt.Fprintln(a.stdout, id)
			fmt.Fprintln(a.stderr, `queued: "mailpool serve" delivers it, or else "mailpool send --drain"`)
			return nil
		}),
	}
	cmd.Flags().Var(once(&opts.To, asText), "to", "send it to this `ADDRESS` alone, in place of its recipients")
	cmd.Flags().Var(once(&opts.Key, asText), "key", "send nothing if a resend with this `KEY` has been queued")
	return cmd
}
