package main

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/batch"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/inbox"
)

// batchBytes bounds the rendered mail that a run holds in memory.
const batchBytes = 32 << 20

// sender is the mailer of one "send" command. It is set up with only the parts of the config that the command needs.
type sender struct {
	*mailpool.Mailer
	engine         *engine.Engine // the same object as Mailer, with its internal methods
	app            *app
	flags          *sendFlags
	model          string           // "" if each row names its own model
	known          []string         // the names of all the config's models
	missingSecrets map[string]error // by model, why it has been left out
	durable        bool
	warned         []string     // the warnings that have been printed
	inbox          *inbox.Inbox // nil without --inbox

	// For a drain: how mail has ended here, and how much the store still has.
	outcomes map[mailpool.State]int
	left     int
}

// openSender loads the config and starts an engine for it. If job is not nil, it opens that batch too.
func (a *app) openSender(ctx context.Context, flags *sendFlags, model string, job *batch.Batch) (*sender, error) {
	cfg, err := a.loadConfig(ifNeeded)
	if err != nil {
		return nil, err
	}
	rehearsal := flags.dryRun || flags.inbox != ""
	s := &sender{
		app:     a,
		flags:   flags,
		model:   model,
		known:   modelNames(cfg),
		durable: cfg.Store != config.StoreMemory && !rehearsal,
	}
	if (flags.enqueue || flags.drain) && cfg.Store == config.StoreMemory {
		return nil, a.needsDurableStore("--enqueue or --drain")
	}
	if flags.outlastsTimeout() && !s.durable && !flags.dryRun {
		return nil, errors.New("--send-at is further away than --timeout, " +
			"and the mail would be lost with this process: use a durable store, or a longer --timeout")
	}
	if model != "" {
		narrow, err := onlyModel(cfg, model)
		if err != nil {
			return nil, err
		}
		// Rows of JSON may name other models, and a drain that comes with a send delivers the mail of every model.
		rowsNameModels := job != nil && !job.Source.IsTable()
		anyModel := rowsNameModels || flags.drain && !flags.drainsOnly
		if !anyModel {
			cfg = narrow
		}
	}
	if !rehearsal && !flags.enqueue {
		cfg, s.missingSecrets = withoutModelsLackingSecrets(cfg)
		if len(cfg.Models) == 0 && model == "" {
			model = s.known[0]
		}
		if err := s.missingSecrets[model]; err != nil {
			return nil, err
		}
	}
	for i := range cfg.Models {
		queueBytes := cfg.Models[i].QueueBytes
		if !s.durable && (*queueBytes == 0 || *queueBytes > batchBytes) {
			*queueBytes = batchBytes
		}
	}

	if flags.drain {
		s.warnOfMissingSecrets()
		cfg = a.withoutFeedbackLackingSecrets(cfg)
	}
	var opts engine.Options
	if job != nil {
		job.Durable = s.durable
		if err := job.Open(); err != nil {
			return nil, err
		}
		job.Hook(&opts)
	}
	err = s.start(ctx, cfg, opts)
	if err != nil && job != nil {
		err = errors.Join(err, job.Close())
	}
	return s, err
}

func (s *sender) start(ctx context.Context, cfg mailpool.Config, opts engine.Options) (err error) {
	opts.Role = dispatch.Command
	flags := s.flags
	switch {
	case flags.dryRun:
		opts.DryRun = true
	case flags.enqueue:
		opts.Role = dispatch.Producer
	case flags.drain:
		opts.Role = dispatch.Service
	case flags.inbox != "":
		s.inbox, err = startInbox(flags.inbox, false)
		if err != nil {
			return err
		}
		opts.Redirect = s.inbox.Addr()
	}
	s.engine, err = s.app.startEngine(ctx, cfg, opts)
	if err != nil {
		if s.inbox != nil {
			s.inbox.Close()
		}
		return err
	}
	s.Mailer = (*mailpool.Mailer)(s.engine)
	if s.flags.dryRun || s.inbox != nil {
		s.app.borrowEdits(ctx, s.engine, cfg)
	}
	s.warn()
	return nil
}

// warn prints each of the models' warnings once. Some arise only as mail is rendered.
func (s *sender) warn() {
	for _, model := range s.Models() {
		for _, warning := range model.Warnings {
			line := "warning: model " + model.Name + ": " + warning
			if (s.model == "" || s.model == model.Name) && !slices.Contains(s.warned, line) {
				s.warned = append(s.warned, line)
				fmt.Fprintln(s.app.stderr, line)
			}
		}
	}
}

// close waits briefly for the mail that is being sent, and closes the mailer, which may have been closed already.
func (s *sender) close(ctx context.Context) {
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeGrace)
	defer cancel()
	// The command has reported on its own mail, and other mail stays in the store, so the error adds nothing.
	_ = s.Close(closing)
	s.warn()
	if s.inbox != nil {
		s.inbox.Close()
		fmt.Fprintf(s.app.stderr, "%s saved in %s; nothing left this machine\n",
			plural(s.inbox.Count(), "mail"), s.flags.inbox)
	}
}
