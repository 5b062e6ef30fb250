// Package steer is what an operator does with mail that is already queued: find
// it, pause it, retry, cancel and erase it, and see whether it is getting through.
package steer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine/content"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/engine/setup"
	"github.com/mailpool/mailpool/internal/feedback"
	"github.com/mailpool/mailpool/internal/feedback/event"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// The root package has the same values.
var (
	ErrInvalidFilter = errors.New("invalid filter")
	ErrUnknownServer = errors.New("unknown server")
)

// Controls steer one mailer's mail.
type Controls struct {
	Setup      *setup.Live
	Intake     *intake.Intake
	Dispatcher *dispatch.Dispatcher
	Content    *content.Content
	Feedback   *feedback.Receiver
}

// Handle is embedded in a Mailer, so that the service and the commands reach
// its controls, and programs outside this module cannot.
type Handle struct{ c *Controls }

// NewHandle returns the handle of c.
func NewHandle(c *Controls) Handle { return Handle{c} }

func (h Handle) controls() *Controls { return h.c }

// Of returns a Mailer's controls.
func Of(mailer interface{ controls() *Controls }) *Controls { return mailer.controls() }

// builtIn returns the store, if it is open and one of ours.
func (c *Controls) builtIn() (store.Store, error) {
	s := c.Dispatcher.Store()
	if s.Search == nil || s.Editor == nil || s.Counter == nil {
		return s, fmt.Errorf("%w: this needs the memory, SQLite or PostgreSQL store", errors.ErrUnsupported)
	}
	return s, c.Dispatcher.Readable()
}

// Pause holds a model's mail back. by names who asked, and may be empty.
func (c *Controls) Pause(ctx context.Context, model, by string) error {
	return c.setPause(ctx, model, &dispatch.Pause{At: time.Now(), By: by})
}

// Resume undoes Pause.
func (c *Controls) Resume(ctx context.Context, model string) error {
	return c.setPause(ctx, model, nil)
}

func (c *Controls) setPause(ctx context.Context, model string, pause *dispatch.Pause) error {
	if err := c.Dispatcher.Readable(); err != nil {
		return err
	} else if !c.Dispatcher.Has(model) {
		return fmt.Errorf("%w %.100q", setup.ErrUnknownModel, model)
	}
	return c.Dispatcher.SetPause(ctx, model, pause)
}

// Wake ends a server's back-off.
func (c *Controls) Wake(ctx context.Context, server string) error {
	if err := c.Dispatcher.Readable(); err != nil {
		return err
	} else if !slices.ContainsFunc(c.Setup.Load().Config.Servers, func(s config.Server) bool { return s.Name == server }) {
		return fmt.Errorf("%w %.100q", ErrUnknownServer, server)
	}
	return c.Dispatcher.Wake(ctx, server)
}

// Dismiss notes that a message which was not delivered is to be left as it is.
func (c *Controls) Dismiss(ctx context.Context, id string) error {
	s, err := c.builtIn()
	if err != nil {
		return err
	}
	e, err := c.Dispatcher.Entry(ctx, id)
	if err != nil {
		return err
	} else if !slices.Contains(store.Undelivered, e.State) {
		return fmt.Errorf("%w: it is %s", intake.ErrNotRetryable, e.State)
	}
	return s.Editor.Dismiss(ctx, id)
}

// Events is [event.Read].
func (c *Controls) Events(ctx context.Context, models []string, cursor string, limit int) ([]event.Event, string, error) {
	if err := c.Dispatcher.Readable(); err != nil {
		return nil, cursor, err
	}
	return event.Read(ctx, c.Dispatcher.Store(), c.Setup.Load().Config, models, cursor, limit)
}

// Suppressions returns the store's, while it is open.
func (c *Controls) Suppressions() (*suppress.List, error) {
	return c.Dispatcher.Suppressions(), c.Dispatcher.Readable()
}

// Entries returns those of the ids that are stored, newest first.
func (c *Controls) Entries(ctx context.Context, ids []string) ([]*queue.Entry, error) {
	s, err := c.builtIn()
	if err != nil {
		return nil, err
	}
	return s.Search.Entries(ctx, ids)
}
