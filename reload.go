package mailpool

import (
	"context"

	"github.com/mailpool/mailpool/internal/config"
)

// Config returns the config in force, with every default filled in. It is a
// copy, which may be changed and given to [Mailer.Reconfigure]. A default that is
// left as it is then follows the changes: EnvelopeFrom follows From, for instance.
//
// Store stays empty if none was chosen, so that a model which then gains List or
// Suppress is refused as it would have been at the start.
func (m *Mailer) Config() Config {
	s := m.engine().Setup()
	cfg := config.Clone(s.Config)
	if s.StoreIsUnset {
		cfg.Store = ""
	}
	return cfg
}

// Reload reads the file that was given to [Open] again, and applies it as
// [Mailer.Reconfigure] does.
func (m *Mailer) Reload(ctx context.Context) error { return m.engine().Reload(ctx) }

// Reconfigure applies a whole config without losing mail. Queued mail goes by
// its model's new servers and limits. That of a model which has been removed
// waits in a durable store until the model returns; from memory, where it would be
// lost, it still goes by the old ones. The store cannot change. After an error,
// the old config is still in force.
func (m *Mailer) Reconfigure(ctx context.Context, cfg Config) error {
	return m.engine().Reconfigure(ctx, cfg)
}
