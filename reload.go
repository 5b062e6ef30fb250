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
	current := m.engine().Setup()
	cfg := config.Clone(current.Config)
	if current.StoreIsUnset {
		cfg.Store = ""
	}
	return cfg
}

// Reload reads the file that was given to [Open] again, and applies it as
// [Mailer.Reconfigure] does.
func (m *Mailer) Reload(ctx context.Context) error { return m.engine().Reload(ctx) }

// Reconfigure applies a whole config without losing mail. Queued mail is sent with
// its model's new servers and limits.
//
// If a model has been removed, its mail waits in a durable store until the model
// returns. In the memory store that mail would be lost, so it is still sent, with
// the model's old settings.
//
// The store cannot change. After an error, the old config is still in force.
func (m *Mailer) Reconfigure(ctx context.Context, cfg Config) error {
	return m.engine().Reconfigure(ctx, cfg)
}
