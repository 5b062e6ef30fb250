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

// ErrUnknownModel is the root package's.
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
	// DryRun says that nothing is queued. Links are then dead, and need no secret.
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
	// Warnings, by model, are about published edits. Models has those edits, and Config has not.
	Warnings map[string][]string

	styles    *css.Cache // one for all models, so that its bound does not grow with their number
	fileError error
	unused    map[string][]string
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
		Sandbox:      newSandbox(cfg.Sandbox),
		Profile:      profileOf(cfg),
		ServerEvents: config.KeepsEvents(cfg),
		NotesBounces: config.NotesBounces(cfg),
	}
	s.Links, err = newLinks(cfg, opts)
	problems := []error{err}
	files, dirs := render.NewSurvey(nil), keyDirs{}
	for _, mc := range cfg.Models {
		model, err := newModel(mc, cfg, opts, files, dirs)
		if err != nil {
			problems = append(problems, fmt.Errorf("model %q: %w", mc.Name, err))
			continue
		}
		s.Models[mc.Name] = model
		s.Plan.Models = append(s.Plan.Models, dispatch.Model{
			Model:  mc,
			Origin: model.Origin,
			Keys:   model.Keys,
			Styles: s.styles,
			Depth:  widestWindow(mc, cfg),
		})
	}
	if opts.Logger != nil && errors.Join(problems...) == nil {
		for _, mc := range cfg.Models {
			for _, warning := range s.Inspect(mc.Name).Warnings {
				opts.Logger.Warn("likely mistake in a model", "model", mc.Name, "warning", warning)
			}
		}
	}
	for _, server := range cfg.Servers {
		// A server that no model uses needs no credentials.
		usesServer := func(mc config.Model) bool { return slices.Contains(mc.Servers, server.Name) }
		if !opts.NoDelivery && slices.ContainsFunc(cfg.Models, usesServer) {
			way, err := NewTransport(server, opts.Tokens)
			s.Plan.Servers = append(s.Plan.Servers, relay.Server{Config: server, Transport: way})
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

// newLinks needs the secrets only if a model has a list.
func newLinks(cfg config.Config, opts Options) (*unsubscribe.Links, error) {
	if cfg.Unsubscribe == nil {
		return nil, nil
	}
	secrets, err := config.UnsubscribeSecrets(cfg)
	if opts.DryRun || err != nil && len(suppress.Lists(cfg)) == 0 {
		secrets, err = nil, nil
	}
	return unsubscribe.New(cfg.Unsubscribe.URL, secrets...), err
}

// WithDeadLinks returns the setup for a preview or a test.
func (s Setup) WithDeadLinks() *Setup {
	s.Links, _ = newLinks(s.Config, Options{DryRun: true})
	return &s
}

// newSandbox takes a config that has been checked.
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

// Alias returns whom a name without a domain stands for, or nil.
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

func widestWindow(mc config.Model, cfg config.Config) (window int) {
	for _, server := range cfg.Servers {
		if slices.Contains(mc.Servers, server.Name) {
			window = max(window, server.Window)
		}
	}
	return window
}

// Inspect describes a model's templates, and adds the warnings about its key and its neighbours.
func (s *Setup) Inspect(name string) render.Report {
	model := s.Models[name]
	report := model.Renderer.Inspect()
	report.Warnings = slices.Concat(s.Warnings[name], report.Warnings, model.Keys.Own.Warnings())
	report.Variables = model.Variables()
	if model.List != "" && model.DKIM == nil && s.serversAtSES(model) == 0 {
		warning := "it has a list but no dkim: Gmail and Yahoo offer one-click unsubscribe only on signed mail, " +
			"so make sure that the provider signs it"
		report.Warnings = append(report.Warnings, warning)
	}
	met := map[string]bool{model.Encoding: true}
	for _, other := range s.Config.Models {
		if !met[other.Encoding] {
			shared := model.Renderer.SharedFiles(other.Name, s.Models[other.Name].Renderer)
			report.Warnings, met[other.Encoding] = append(report.Warnings, shared...), len(shared) > 0
		}
	}
	return report
}

// SigningNote says who must sign the mail of a model that sends through SES, or returns "". It is no warning,
// since only the account's settings show whether SES signs.
func (s *Setup) SigningNote(name string) string {
	model := s.Models[name]
	switch atSES := s.serversAtSES(model); {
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
	if model := s.Models[name]; model != nil {
		return model, nil
	}
	return nil, fmt.Errorf("%w %.100q", ErrUnknownModel, name)
}
