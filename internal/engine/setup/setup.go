// Package setup makes a config ready for use, and keeps it in step with its files.
package setup

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/deliver/relay"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
	"github.com/mailpool/mailpool/internal/html/css"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/network/oauth"
	"github.com/mailpool/mailpool/internal/template/render"
)

// ErrUnknownModel is exported and documented by the root package.
var ErrUnknownModel = errors.New("unknown model")

// Options are fixed for a mailer's life.
type Options struct {
	Logger *slog.Logger
	FS     fs.FS
	Funcs  map[string]any
	Tokens *oauth.Keeper
	// Redirect, if set, is the address that stands in for every server.
	Redirect string
	// Store, if set, stands in for the config's, even with Redirect.
	Store string
	// DefaultStore, if set, is the store of a config that names none.
	DefaultStore string
	// NoDelivery leaves the servers out, so that no credentials are needed.
	NoDelivery bool
	// DryRun means that nothing is queued. Unsubscribe links then do not work, and need no secret.
	DryRun bool
}

// Setup is a config made ready for use. It never changes: a reload swaps in another.
type Setup struct {
	Config config.Config
	// StoreIsUnset is true if Config has the memory store only because nobody has chosen one.
	StoreIsUnset bool
	Models       map[string]*Model
	Plan         dispatch.Plan
	// Links is nil unless the config has unsubscribe.
	Links *unsubscribe.Links
	// Warnings holds each model's warnings about published edits. Those edits are applied in Models, but not in Config.
	Warnings map[string][]string

	styles    *css.Cache          // one for all models, so that its bound does not grow with their number
	fileError error               // why the edited config file cannot be parsed
	unused    map[string][]string // by model, why edits to the config file are not in use
}

// New checks a config, compiles its templates, and reads its keys and passwords.
func New(cfg config.Config, opts Options) (*Setup, error) {
	cfg.Store = cmp.Or(opts.Store, cfg.Store, opts.DefaultStore)
	storeIsUnset := cfg.Store == ""
	cfg, err := resolve(cfg, opts)
	if err != nil {
		return nil, err
	}
	s := &Setup{Config: cfg, StoreIsUnset: storeIsUnset, Models: map[string]*Model{}, styles: new(css.Cache)}
	s.Plan = dispatch.Plan{
		Sandbox:        newSandbox(cfg.Sandbox),
		Profile:        profileOf(cfg),
		ServerEvents:   config.KeepsEvents(cfg),
		RecordsBounces: config.RecordsBounces(cfg),
	}
	s.Links, err = newLinks(cfg, opts)
	problems := []error{err}
	files := render.NewScan(nil)
	dirs := keyDirs{}
	for _, modelConfig := range cfg.Models {
		model, err := newModel(modelConfig, cfg, opts, files, dirs)
		if err != nil {
			problems = append(problems, fmt.Errorf("model %q: %w", modelConfig.Name, err))
			continue
		}
		s.Models[modelConfig.Name] = model
		s.Plan.Models = append(s.Plan.Models, dispatch.Model{
			Model:  modelConfig,
			Origin: model.Origin,
			Keys:   model.Keys,
			Styles: s.styles,
			Depth:  widestWindow(modelConfig, cfg),
		})
	}
	if opts.Logger != nil && errors.Join(problems...) == nil {
		for _, modelConfig := range cfg.Models {
			for _, warning := range s.Inspect(modelConfig.Name).Warnings {
				opts.Logger.Warn("likely mistake in a model", "model", modelConfig.Name, "warning", warning)
			}
		}
	}
	for _, server := range cfg.Servers {
		// A server that no model uses needs no credentials.
		usesServer := func(modelConfig config.Model) bool { return slices.Contains(modelConfig.Servers, server.Name) }
		if !opts.NoDelivery && slices.ContainsFunc(cfg.Models, usesServer) {
			carrier, err := NewTransport(server, opts.Tokens)
			s.Plan.Servers = append(s.Plan.Servers, relay.Server{Config: server, Transport: carrier})
			problems = append(problems, err)
		}
	}
	return s, errors.Join(problems...)
}

func resolve(cfg config.Config, opts Options) (config.Config, error) {
	if opts.Redirect == "" && !opts.DryRun {
		if err := config.CheckStoreIsChosen(cfg); err != nil {
			return cfg, err
		}
	}
	if opts.Redirect == "" {
		return config.Resolve(cfg)
	}
	cfg, err := config.ResolveForRehearsal(cfg)
	if err != nil {
		return cfg, err
	}
	rehearsal, err := config.Redirect(cfg, opts.Redirect)
	if opts.Store != "" {
		rehearsal.Store = cfg.Store
	}
	return rehearsal, err
}

// newLinks returns the maker of unsubscribe links. A missing secret is an error only if a model has a list.
func newLinks(cfg config.Config, opts Options) (*unsubscribe.Links, error) {
	if cfg.Unsubscribe == nil {
		return nil, nil
	}
	secrets, err := config.UnsubscribeSecrets(cfg)
	if opts.DryRun || err != nil && len(suppress.Lists(cfg)) == 0 {
		return unsubscribe.New(cfg.Unsubscribe.URL), nil
	}
	return unsubscribe.New(cfg.Unsubscribe.URL, secrets...), err
}

// WithDeadLinks returns a copy of the setup whose unsubscribe links do not work, for a preview or a test.
func (s Setup) WithDeadLinks() *Setup {
	s.Links, _ = newLinks(s.Config, Options{DryRun: true})
	return &s
}

// newSandbox converts the config's sandbox, which must have been checked. It returns nil for nil.
func newSandbox(c *config.Sandbox) *dispatch.Sandbox {
	if c == nil {
		return nil
	}
	to, _ := address.Parse(c.RedirectTo)
	sandbox := &dispatch.Sandbox{RedirectTo: to.Addr}
	for _, text := range c.Allow {
		pattern, _ := address.ParsePattern(text)
		sandbox.Allow = append(sandbox.Allow, pattern)
	}
	return sandbox
}

// Alias returns the addresses that a name without a domain stands for, or nil.
func (s *Setup) Alias(name string) []address.Address {
	if s.Config.Submission == nil {
		return nil
	}
	to := s.Config.Submission.Aliases["*"]
	for alias, addresses := range s.Config.Submission.Aliases {
		if strings.EqualFold(alias, name) {
			to = addresses
		}
	}
	list, _ := address.ParseList(to) // it has been checked
	return list
}

// Senders returns the addresses that a server's models send from.
func (s *Setup) Senders(server string) (senders []string) {
	for _, m := range s.Models {
		if slices.Contains(m.Servers, server) {
			senders = append(senders, m.Rules.From.Addr)
		}
	}
	slices.Sort(senders)
	return slices.Compact(senders)
}

func widestWindow(modelConfig config.Model, cfg config.Config) (window int) {
	for _, server := range cfg.Servers {
		if slices.Contains(modelConfig.Servers, server.Name) {
			window = max(window, server.Window)
		}
	}
	return window
}

// Inspect describes a model's templates. It adds warnings about its DKIM key, and about files that it shares with a
// model in another encoding.
func (s *Setup) Inspect(name string) render.Inspection {
	model := s.Models[name]
	report := model.Renderer.Inspect()
	report.Warnings = slices.Concat(s.Warnings[name], report.Warnings, model.Keys.Own.Warnings())
	report.Variables = model.Variables()
	if model.List != "" && model.DKIM == nil && s.serversAtSES(model) == 0 {
		warning := "it has a list but no dkim: Gmail and Yahoo offer one-click unsubscribe only on signed mail, " +
			"so make sure that the provider signs it"
		report.Warnings = append(report.Warnings, warning)
	}
	reported := map[string]bool{model.Encoding: true}
	for _, other := range s.Config.Models {
		if !reported[other.Encoding] {
			shared := model.Renderer.SharedFiles(other.Name, s.Models[other.Name].Renderer)
			report.Warnings = append(report.Warnings, shared...)
			reported[other.Encoding] = len(shared) > 0
		}
	}
	return report
}

// SigningNote says who must sign the mail of a model that sends through SES, or returns "". It is no warning,
// since only the account's settings show whether SES signs.
func (s *Setup) SigningNote(name string) string {
	model := s.Models[name]
	atSES := s.serversAtSES(model)
	switch {
	case atSES == 0:
		return ""
	case model.DKIM != nil:
		return "SES allows one DKIM signature: if Easy DKIM is on for " + model.Domain +
			", the mail leaves with SES's signature alone, and dkim can be removed"
	case model.List == "":
		return ""
	case atSES < len(model.Servers):
		return "one-click unsubscribe needs signed mail: turn on Easy DKIM in SES, and have the other servers sign too"
	}
	return "one-click unsubscribe needs signed mail: turn on Easy DKIM in SES for " + model.Domain
}

func (s *Setup) serversAtSES(model *Model) (count int) {
	for _, server := range s.Config.Servers {
		if slices.Contains(model.Servers, server.Name) && config.IsSES(server) {
			count++
		}
	}
	return count
}

// Model looks a model up.
func (s *Setup) Model(name string) (*Model, error) {
	model := s.Models[name]
	if model != nil {
		return model, nil
	}
	return nil, fmt.Errorf("%w %.100q", ErrUnknownModel, name)
}
