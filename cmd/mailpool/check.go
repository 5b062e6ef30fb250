package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/network/oauth"
	"github.com/mailpool/mailpool/internal/submission"
	"github.com/mailpool/mailpool/internal/template/render"
)

type checkFlags struct {
	connect  bool
	dns      bool
	strict   bool
	resolver string
}

func (a *app) checkCommand() *cobra.Command {
	var flags checkFlags
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Check the config and templates, and render each model's sample params",
		Long: `Check the config and templates, and render each model's sample params.

It reports every mistake in the config with its file and line, and lists each
model's params, locales and warnings. A model's sample is the file
params/MODEL.json, beside the config.

It sends no mail, and needs no password unless you give --connect.`,
		Example: `  mailpool check
  mailpool check --strict
  mailpool check --connect --dns`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.resolver != "" && !flags.dns {
				return errors.New("--resolver is for --dns")
			}
			return a.check(cmd.Context(), flags)
		},
	}
	cmd.Flags().BoolVar(&flags.connect, "connect", false,
		"also connect and log in to each server and mailbox, without sending mail")
	cmd.Flags().BoolVar(&flags.dns, "dns", false, "also look up each sender's SPF, DKIM and DMARC records")
	cmd.Flags().StringVar(&flags.resolver, "resolver", "",
		"with --dns, ask the DNS server at `ADDR` instead of the system's")
	cmd.Flags().BoolVar(&flags.strict, "strict", false, "exit with status 1 if there is any warning")
	return cmd
}

func (a *app) check(ctx context.Context, flags checkFlags) error {
	cfg, err := a.loadConfig(ifItExists)
	if err != nil {
		return err
	}
	present := presentConfigs()
	if a.configFlag == "" && len(present) > 1 {
		fmt.Fprintf(a.stdout, "note: commands read %s, and not %s, unless -c names that\n", present[0], present[1])
	}
	opts := engine.Options{Role: dispatch.Producer, ReadOnly: true}
	// A login may use up a refresh token. The newest one is kept in the store, which a dry run does not open.
	needsStore := flags.connect && config.Durable(cfg) && usesRefreshToken(cfg)
	opts.DryRun = !needsStore
	eng, err := a.startEngine(ctx, cfg, opts)
	if err != nil {
		return err
	}
	mailer := (*mailpool.Mailer)(eng)
	defer mailer.Close(ctx)
	if !eng.Durable() {
		a.borrowEdits(ctx, eng, cfg)
	}

	unusable := []error{submission.Check(cfg.Submission)}
	if a.defaultStore == "" { // the default store is durable, though it may not exist yet
		unusable = append(unusable, config.CheckStoreIsChosen(cfg))
	}
	for _, server := range cfg.Servers {
		_, err := config.Credentials(server)
		if err != nil && !flags.connect {
			a.noteEach("before sending", err)
			server = config.WithoutCredentials(server)
		}
		_, err = setup.NewTransport(server, &oauth.Keeper{})
		unusable = append(unusable, err)
	}
	if err := config.CheckFeedback(cfg); err != nil {
		a.noteEach("before serving", err)
	}
	if err := errors.Join(unusable...); err != nil {
		return err
	}
	if a.defaultStore != "" {
		fmt.Fprintln(a.stdout, "note: the config has no store, so the mailpool command uses", a.defaultStore)
	}
	warnings := a.checkModels(mailer, eng.Setup())
	warnings += a.checkKeys(eng.Setup())
	warnings += a.checkWebhookKeys(cfg.Webhooks)
	if cfg.Sandbox != nil {
		fmt.Fprintln(a.stdout, "sandbox")
		a.field("allows", cmp.Or(strings.Join(cfg.Sandbox.Allow, ", "), "nobody"))
		a.field("others", cmp.Or(cfg.Sandbox.RedirectTo, "suppressed"))
	}
	dnsOK := !flags.dns || a.checkDNS(ctx, eng.Setup(), flags.resolver)
	mailboxesOK := !flags.connect || a.probeMailboxes(ctx, cfg.Feedback, eng.Tokens())
	serversOK := !flags.connect || a.probeServers(ctx, mailer, cfg.Servers)
	if !dnsOK || !mailboxesOK || !serversOK {
		return errReported
	}
	if flags.strict && warnings > 0 {
		return failure{fmt.Errorf("%s, which --strict does not allow", plural(warnings, "warning"))}
	}
	fmt.Fprintf(a.stdout, "ok: %s, %s, %s\n",
		plural(len(cfg.Servers), "server"), plural(len(cfg.Models), "model"), plural(warnings, "warning"))
	return nil
}

// usesRefreshToken reports whether any server or mailbox logs in with an OAuth2 refresh token.
func usesRefreshToken(cfg config.Config) bool {
	refreshes := func(login *config.OAuth2) bool { return login != nil && login.RefreshToken != "" }
	return slices.ContainsFunc(cfg.Servers, func(s config.Server) bool { return refreshes(s.OAuth2) }) ||
		slices.ContainsFunc(cfg.Feedback, func(m config.Mailbox) bool { return refreshes(m.OAuth2) })
}

// checkModels renders each model's sample, describes the model, and counts the warnings.
func (a *app) checkModels(mailer *mailpool.Mailer, loaded *setup.Setup) (warnings int) {
	// A mistake in a file that models share is reported only under the first of them.
	reported := map[render.Mistake]bool{}
	for _, model := range mailer.Models() {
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
			if !reported[mistake] {
				model.Warnings = append(model.Warnings, mistake.String())
			}
			reported[mistake] = mistake.IsInFile()
		}
		a.describeModel(model)
		unused := content.UnusedParams(inUse, sample)
		if len(unused) > 0 {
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
	a.field("params", strings.Join(model.Variables, ", "))
	a.field("locales", strings.Join(model.Locales, ", "))
	for _, warning := range model.Warnings {
		a.field("warning", warning)
	}
}

// noteEach prints each line of an error as a note, so that none is taken for a fault in the config.
func (a *app) noteEach(when string, err error) {
	for line := range strings.SplitSeq(err.Error(), "\n") {
		fmt.Fprintf(a.stdout, "note: %s: %s\n", when, line)
	}
}

// field prints one indented line of the report, unless the value is empty.
func (a *app) field(name, value string) {
	if value != "" {
		fmt.Fprintf(a.stdout, "  %-11s %s\n", name+":", value)
	}
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
