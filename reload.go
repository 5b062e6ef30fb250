package mailpool

import (
	"context"
	"errors"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/feedback/webhook"
)

// Config returns the config in force, with every default filled in. It is a
// copy, which may be changed and given to [Mailer.Reconfigure]. A default that is
// left as it is then follows the changes: EnvelopeFrom follows From, for instance.
func (m *Mailer) Config() Config { return config.Clone(m.setup.Load().Config) }

// Reload reads the file that was given to [Open] again, and applies it as
// [Mailer.Reconfigure] does.
func (m *Mailer) Reload(ctx context.Context) error {
	if m.path == "" {
		return errors.New("this mailer has no config file to reload; use Reconfigure")
	}
	cfg, err := config.Load(m.path)
	if err != nil {
		return err
	}
	return m.Reconfigure(ctx, cfg)
}

// Reconfigure applies a whole config without losing mail. Queued mail goes by
// its model's new servers and limits; that of a model which has been removed
// still goes by the old ones. The store cannot change. After an error, the old
// config is still in force.
func (m *Mailer) Reconfigure(ctx context.Context, cfg Config) error {
	s, err := setup.New(config.Succeeding(cfg, m.setup.Load().Config), m.opts.Options)
	if err != nil {
		return err
	}
	m.reloading.Lock()
	defer m.reloading.Unlock()
	switch {
	case m.Closing():
		return ErrClosed
	case ctx.Err() != nil:
		return ctx.Err()
	case s.Config.Store != m.setup.Load().Config.Store:
		return errors.New("store cannot change while the mailer runs; restart it")
	}
	workers, err := feedback.NewWorkers(s.Config, m.member(s).Role, m.opts.Tokens)
	if err != nil {
		return err
	} else if err := webhook.Enrol(ctx, m.dispatcher.Store(), s.Config.Webhooks); err != nil {
		return err
	} else if err := m.dispatcher.Configure(ctx, s.Plan); err != nil {
		return err
	}
	m.setup.Store(s)
	m.workers.Stop()
	m.workers = workers
	workers.Start(m.feedback)
	m.opts.Logger.Info("config reloaded", "servers", len(s.Config.Servers), "models", len(s.Config.Models))
	return nil
}
