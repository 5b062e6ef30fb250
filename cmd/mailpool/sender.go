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

// sender is the mailer of one "send", fitted to what that will use.
type sender struct {
	*mailpool.Mailer
	engine  *engine.Engine // the same
	app     *app
	flags   *sendFlags
	model   string   // "" if the rows name theirs
	known   []string // every model of the config
	locked  map[string]error
	durable bool
	warned  []string
	inbox   *inbox.Inbox // nil without --inbox

	// For a drain: how mail has ended here, and how much the store still has.
	outcomes map[mailpool.State]int
	left     int
}

// openSender opens the batch too, if there is one.
func (a *app) openSender(ctx context.Context, f *sendFlags, model string, b *batch.Batch) (_ *sender, err error) {
	cfg, err := a.loadConfig(ifItMatters)
	if err != nil {
		return nil, err
	}
	rehearsal := f.dryRun || f.inbox != ""
	s := &sender{
		app:     a,
		flags:   f,
		model:   model,
		known:   modelNames(cfg),
		durable: cfg.Store != config.StoreMemory && !rehearsal,
	}
	if (f.enqueue || f.drain) && cfg.Store == config.StoreMemory {
		return nil, a.needsDurableStore("--enqueue or --drain")
	}
	if f.outlastsTimeout() && !s.durable && !f.dryRun {
		return nil, errors.New("--send-at is further away than --timeout, " +
			"and the mail would be lost with this process: use a durable store, or a longer --timeout")
	}
	if model != "" {
		narrow, err := onlyModel(cfg, model)
		if err != nil {
			return nil, err
		}
		// Rows of JSON may name other models, and a drain beside a send takes all of them.
		anyModel := b != nil && !b.Source.IsTable() || f.drain && !f.drainsOnly
		if !anyModel {
			cfg = narrow
		}
	}
	if !rehearsal && !f.enqueue {
		cfg, s.locked = withoutLocked(cfg)
		if len(cfg.Models) == 0 && model == "" {
			model = s.known[0]
		}
		if err := s.locked[model]; err != nil {
			return nil, err
		}
	}
	for i := range cfg.Models {
		if bound := cfg.Models[i].QueueBytes; !s.durable && (*bound == 0 || *bound > batchBytes) {
			*bound = batchBytes
		}
	}

	if f.drain {
		s.warnOfLockedModels()
		cfg = a.withoutLockedFeedback(cfg)
	}
	var opts engine.Options
	if b != nil {
		b.Durable = s.durable
		if err := b.Open(); err != nil {
			return nil, err
		}
		b.Hook(&opts)
	}
	err = s.start(ctx, cfg, opts)
	if err != nil && b != nil {
		err = errors.Join(err, b.Close())
	}
	return s, err
}

func (s *sender) start(ctx context.Context, cfg mailpool.Config, opts engine.Options) (err error) {
	opts.Role = dispatch.Command
	switch f := s.flags; {
	case f.dryRun:
		opts.DryRun = true
	case f.enqueue:
		opts.Role = dispatch.Producer
	case f.drain:
		opts.Role = dispatch.Service
	case f.inbox != "":
		s.inbox, err = startInbox(f.inbox, false)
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

// close gives what is in flight a moment to land. The mailer may have been closed already.
func (s *sender) close(ctx context.Context) {
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeGrace)
	defer cancel()
	_ = s.Close(closing) // the command has told what became of its own mail, and other mail stays in the store
	s.warn()
	if s.inbox != nil {
		s.inbox.Close()
		fmt.Fprintf(s.app.stderr, "%s saved in %s; nothing left this machine\n",
			plural(s.inbox.Count(), "mail"), s.flags.inbox)
	}
}
