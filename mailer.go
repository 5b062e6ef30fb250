package mailpool

import (
	"context"
	"errors"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/engine"
)

// Mailer queues mail and sends it in the background. It is safe for concurrent
// use, and several can live in one process. Close it before the program ends.
type Mailer engine.Engine

func (m *Mailer) engine() *engine.Engine { return (*engine.Engine)(m) }

// LoadConfig reads an XML or YAML config file, for a program that wants to adjust it
// before calling [New]. The error lists every fault in the file, not only the first.
func LoadConfig(path string) (Config, error) { return config.Load(path) }

// Open starts a mailer from an XML or YAML config file. It fails on a bad
// config or template, but does not contact any SMTP server. Edits to a
// template, and to a model's subject or content, are taken up as they are saved.
func Open(path string, opts ...Option) (*Mailer, error) {
	e, err := engine.Open(path, engineOptions(opts))
	return (*Mailer)(e), err
}

// New starts a mailer as [Open] does, from a config that was built or adjusted in code.
func New(cfg Config, opts ...Option) (*Mailer, error) {
	e, err := engine.New(cfg, engineOptions(opts))
	return (*Mailer)(e), err
}

// Closing reports whether Close has been called.
func (m *Mailer) Closing() bool { return m.engine().Closing() }

// Close stops accepting mail, and shuts the mailer down by the time ctx ends.
//
// With the memory store it first sends what is queued, retries included. Each
// message that is left, because its model is paused, or ctx ended or would end
// before it is due, is reported as failed and counted in an [*UnsentError].
// Statuses can still be read afterwards.
//
// With a durable store it finishes only what is in flight; the rest stays stored.
//
// A second call waits for the first, and does nothing more.
func (m *Mailer) Close(ctx context.Context) error {
	unsent, err := m.engine().Close(ctx)
	if unsent > 0 {
		return errors.Join(&UnsentError{Count: unsent}, err)
	}
	return err
}
