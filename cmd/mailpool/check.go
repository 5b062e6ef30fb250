package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/network/oauth"
	"github.com/mailpool/mailpool/internal/submission"
	"github.com/mailpool/mailpool/internal/template/render"
)

func (a *app) checkCommand() *cobra.Command {
	var connect, dns, strict bool
	var resolver string
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check the config and templates, and render each model's sample params",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if resolver != "" && !dns {
				return errors.New("--resolver is for --dns")
			}
			return a.check(cmd.Context(), connect, dns, strict, resolver)
		},
	}
	cmd.Flags().BoolVar(&connect, "connect", false,
		"also connect to each server and mailbox, and log in; nothing is sent")
	cmd.Flags().BoolVar(&dns, "dns", false, "also look up each sender's SPF, DKIM and DMARC records")
	cmd.Flags().StringVar(&resolver, "resolver", "", "the `ADDR` of the DNS server to ask, in place of the system's")
	cmd.Flags().BoolVar(&strict, "strict", false, "fail on any warning")
	return cmd
}

func (a *app) check(ctx context.Context, connect, dns, strict bool, resolver string) error {
	cfg, err := a.loadConfig(ifItExists)
	if err != nil {
		return err
	}
	opts := engine.Options{Role: dispatch.Producer, ReadOnly: true}
	opts.DryRun = true
	// A login may use up a refresh token, and the store is where the newest is kept.
	refreshes := func(o *config.OAuth2) bool { return o != nil && o.RefreshToken != "" }
	serverRefreshes := func(s config.Server) bool { return refreshes(s.OAuth2) }
	if connect && config.Durable(cfg) && (slices.ContainsFunc(cfg.Servers, serverRefreshes) ||
		slices.ContainsFunc(cfg.Feedback, func(m config.Mailbox) bool { return refreshes(m.OAuth2) })) {
		opts.DryRun = false
	}
	e, err := a.startEngine(ctx, cfg, opts)
	if err != nil {
		return err
	}
	m := (*mailpool.Mailer)(e)
	defer m.Close(ctx)
	if !e.Durable() {
		a.borrowEdits(ctx, e, cfg)
	}

	unusable := []error{config.CheckStoreIsChosen(cfg), submission.Check(cfg.Submission)}
	for _, server := range cfg.Servers {
		_, err := config.Credentials(server)
		if err != nil && !connect {
			fmt.Fprintln(a.stdout, "note: before sending:", err)
			server = config.WithoutCredentials(server)
		}
		_, err = setup.NewTransport(server, &oauth.Keeper{})
		unusable = append(unusable, err)
	}
	if err := config.CheckFeedback(cfg); err != nil {
		fmt.Fprintln(a.stdout, "note: before serving:", err)
	}
	if err := errors.Join(unusable...); err != nil {
		return err
	}
	if a.defaultStore != "" {
		fmt.Fprintln(a.stdout, "note: the config has no store, so the mailpool command uses", a.defaultStore)
	}
	warnings := a.checkModels(m, e.Setup())
	warnings += a.checkKeys(e.Setup())
	warnings += a.checkWebhookKeys(cfg.Webhooks)
	if s := cfg.Sandbox; s != nil {
		fmt.Fprintln(a.stdout, "sandbox")
		a.field("allows", cmp.Or(strings.Join(s.Allow, ", "), "nobody"))
		a.field("others", cmp.Or(s.RedirectTo, "suppressed"))
	}
	published := !dns || a.checkDNS(ctx, e.Setup(), resolver)
	readable := !connect || a.probeMailboxes(ctx, cfg.Feedback, e.Tokens())
	if connect && !a.probeAll(ctx, m, cfg.Servers) || !published || !readable {
		return errReported
	}
	if strict && warnings > 0 {
		return failure{fmt.Errorf("%s, which --strict does not allow", plural(warnings, "warning"))}
	}
	fmt.Fprintf(a.stdout, "ok: %s, %s, %s\n",
		plural(len(cfg.Servers), "server"), plural(len(cfg.Models), "model"), plural(warnings, "warning"))
	return nil
}

// checkModels renders each model's sample, describes the model, and counts the warnings.
func (a *app) checkModels(m *mailpool.Mailer, loaded *setup.Setup) (warnings int) {
	told := map[render.Mistake]bool{} // a mistake in a shared file is told under the first model that has it
	for _, model := range m.Models() {
		sample, err := content.ReadSample(loaded.Config.Dir, model.Name)
		if err != nil {
			model.Warnings = append(model.Warnings, err.Error())
		}
		inUse := loaded.Models[model.Name]
		found, rendered := inUse.Renderer.Check(sample)
		model.Warnings = slices.Concat(model.Warnings, found, inUse.Renderer.UnattachedImages(inUse.Content))
		mistakes := content.Mistakes(inUse, sample)
		model.Warnings = content.WithoutRepeats(model.Warnings, mistakes)
		for _, mistake := range mistakes {
			if !told[mistake] {
				model.Warnings = append(model.Warnings, mistake.String())
			}
			told[mistake] = mistake.IsInFile()
		}
		a.describeModel(model)
		if unused := content.UnusedParams(inUse, sample); len(unused) > 0 {
			a.field("note", "the sample has params that no template uses: "+strings.Join(unused, ", "))
		}
		a.field("note", loaded.SigningNote(model.Name))
		if !rendered && sample == nil && err == nil {
			a.field("note", "not rendered: put sample params in params/"+model.Name+".json")
		}
		warnings += len(model.Warnings)
	}
	return warnings
}

func (a *app) describeModel(model mailpool.ModelInfo) {
	var bodies []string
	if model.Template != "" {
		bodies = append(bodies, fmt.Sprintf("%s (%s)", model.Template, model.Engine))
	}
	if model.HasContent {
		bodies = append(bodies, "fixed content")
	}
	fmt.Fprintln(a.stdout, "model", model.Name)
	a.field("body", cmp.Or(strings.Join(bodies, ", "), "given by the caller"))
	a.field("server", strings.Join(model.Servers, ", then "))
	a.field("variables", strings.Join(model.Variables, ", "))
	a.field("locales", strings.Join(model.Locales, ", "))
	for _, warning := range model.Warnings {
		a.field("warning", warning)
	}
}

func (a *app) field(name, value string) {
	if value != "" {
		fmt.Fprintf(a.stdout, "  %-11s %s\n", name+":", value)
	}
}

// probeAll tries the servers side by side, and reports whether all are well.
func (a *app) probeAll(ctx context.Context, m *mailpool.Mailer, servers []mailpool.ServerConfig) bool {
	reports, errs := make([]mailpool.ServerReport, len(servers)), make([]error, len(servers))
	var probes sync.WaitGroup
	for i, server := range servers {
		probes.Go(func() { reports[i], errs[i] = m.Probe(ctx, server.Name) })
	}
	probes.Wait()
	for i, server := range servers {
		report := reports[i]
		fmt.Fprintf(a.stdout, "server %s (%s)\n", server.Name, report.Address)
		a.field("greeting", report.Greeting)
		if report.TLS != "" || errs[i] == nil {
			a.field("TLS", cmp.Or(report.TLS, "none: mail travels in clear"))
		}
		a.field("extensions", strings.Join(report.Extensions, ", "))
		for _, note := range report.Notes {
			a.field("note", note)
		}
		switch {
		case errs[i] != nil:
			a.field("FAILED", errs[i].Error())
		case report.Auth != "":
			a.field("login", fmt.Sprintf("ok, as %s, by %s", cmp.Or(server.Username, "the account"), report.Auth))
		default:
			a.field("login", "none is configured")
		}
	}
	return errors.Join(errs...) == nil
}

// probeMailboxes reports whether all can be read.
func (a *app) probeMailboxes(ctx context.Context, mailboxes []config.Mailbox, tokens *oauth.Keeper) (ok bool) {
	ok = true
	for _, c := range mailboxes {
		fmt.Fprintf(a.stdout, "feedback %s (%s)\n", c.Name, c.IMAP)
		m, err := feedback.NewMailbox(c, tokens)
		if err == nil {
			err = m.Probe(ctx)
		}
		ok = ok && err == nil
		if err != nil {
			a.field("FAILED", err.Error())
		} else {
			a.field("login", "ok, and "+m.Folder+" can be read")
		}
	}
	return ok
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
