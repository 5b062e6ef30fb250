package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/examples/shop"
	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/internal/inbox"
)

func (a *app) demoCommand() *cobra.Command {
	var serve bool
	var listen string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Send sample mail over real SMTP to a built-in inbox, and show what arrived",
		Long: `Send sample mail over real SMTP to a built-in inbox, and show what arrived.

It needs no config and no mail server, and no mail leaves this machine.`,
		Example: `  mailpool demo
  mailpool demo --serve`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := os.MkdirTemp("", "mailpool-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			if err := os.CopyFS(dir, shop.Files); err != nil {
				return err
			}
			configPath := filepath.Join(dir, "mailpool.xml")
			if serve || listen != "" {
				return a.serveDemo(cmd.Context(), configPath, listen)
			}
			if err := a.demo(cmd.Context(), configPath); err != nil {
				return failure{err}
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&serve, "serve", false,
		"run the HTTP API and the dashboard, with sample traffic and templates that you can edit")
	cmd.Flags().StringVar(&listen, "listen", "", "serve the dashboard at `ADDR` (default 127.0.0.1:8025)")
	return cmd
}

func (a *app) demo(ctx context.Context, configPath string) error {
	server, err := inbox.Start(inbox.Options{RoundTrip: 20 * time.Millisecond})
	if err != nil {
		return err
	}
	defer server.Close()
	logger := a.logger(slog.LevelWarn)
	mailer, err := mailpool.Open(configPath, mailpool.WithRedirect(server.Addr()), mailpool.WithLogger(logger))
	if err != nil {
		return err
	}
	defer mailer.Close(ctx)

	samples := demoSamples(mailer)
	fmt.Fprintf(a.stdout, "Sending over SMTP to a built-in inbox on %s, which answers as if 20 ms away.\n",
		server.Addr())
	mails := []struct {
		title string
		mailpool.Message
	}{
		{
			"A mail in Markdown, with the brand",
			mailpool.Message{Model: "welcome", To: []string{"ada@example.com"}, Params: samples["welcome"]},
		},
		{
			"The same model, in Chinese",
			mailpool.Message{
				Model:  "welcome",
				To:     []string{"wang@example.com"},
				Params: json.RawMessage(`{"name": "王小明"}`),
				Locale: "zh-CN",
			},
		},
		{
			"A receipt, with a date and a total",
			mailpool.Message{Model: "receipt", To: []string{"Zoë <zoe@example.com>"}, Params: samples["receipt"]},
		},
		{
			"HTML of your own, in FreeMarker",
			mailpool.Message{Model: "order", To: []string{"Zoë <zoe@example.com>"}, Params: samples["order"]},
		},
		{"The model's fixed content", mailpool.Message{Model: "closed", To: []string{"ada@example.com"}, Fixed: true}},
		{
			"Content from the caller",
			mailpool.Message{
				Model:   "alert",
				To:      []string{"ops@example.com"},
				Content: "<p>The disk is <b>92%</b> full.</p>",
			},
		},
	}
	for i, mail := range mails {
		start := time.Now()
		id, err := mailer.Send(ctx, mail.Message)
		if err != nil {
			return err
		}
		queued := time.Since(start)
		status, err := mailer.Wait(ctx, id)
		if err != nil || status.State != mailpool.StateSent {
			return errors.Join(err, fmt.Errorf("the mail is %s: %s", status.State, status.Error))
		}
		fmt.Fprintf(a.stdout, "\n%d. %s: the caller waited %v; %s after %v\n", i+1, mail.title,
			queued.Round(time.Microsecond), status.State, time.Since(start).Round(time.Millisecond))
		a.printArrival(server.Messages()[i])
	}
	fmt.Fprintln(a.stdout,
		"\nNext: \"mailpool demo --serve\" shows the dashboard, "+
			"and \"mailpool init\" writes these files for you to edit.")
	return nil
}

// demoSamples returns each model's sample params, by the model's name.
func demoSamples(m *mailpool.Mailer) map[string]json.RawMessage {
	cfg := m.Config()
	samples := map[string]json.RawMessage{}
	for _, model := range cfg.Models {
		samples[model.Name], _ = content.ReadSample(cfg.Dir, model.Name) // the demo has just written them
	}
	return samples
}

func (a *app) printArrival(mail inbox.Message) {
	fmt.Fprintf(a.stdout, "   To:      %s\n   Subject: %s\n", strings.Join(mail.To, ", "), mail.Subject)
	for line := range strings.Lines(mail.Text) {
		line = strings.TrimSpace(line)
		if line != "" {
			fmt.Fprintln(a.stdout, "   |", line)
		}
	}
}
