package engine

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/feedback/event"
	"github.com/mailpool/mailpool/internal/feedback/hook"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/internal/feedback/webhook"
	"github.com/mailpool/mailpool/internal/store"
)

// turnEventsOn makes the store record events, if the config wants them, and gives each new webhook its starting
// position.
func (e *Engine) turnEventsOn(ctx context.Context, cfg config.Config) error {
	if !config.KeepsEvents(cfg) || e.opts.ReadOnly {
		return nil
	}
	if err := webhook.Enrol(ctx, e.store, cfg.Webhooks); err != nil {
		return err
	}
	return e.subscribe(ctx, cfg)
}

func (e *Engine) subscribe(ctx context.Context, cfg config.Config) error {
	subscription := store.Subscription{Retention: cfg.Retention, Service: e.opts.Role == dispatch.Service}
	for _, model := range cfg.Models {
		subscription.Names = append(subscription.Names, store.ModelPrefix+model.Name)
	}
	for _, hook := range cfg.Webhooks {
		subscription.Names = append(subscription.Names, store.WebhookPrefix+hook.Name)
	}
	return e.store.Subscribe(ctx, subscription)
}

// renewSubscription keeps events on for as long as a config that wants them is in use.
func (e *Engine) renewSubscription() {
	if e.opts.ReadOnly {
		return
	}
	const checkEvery = 250 * time.Millisecond
	renewed := time.Now()
	for {
		select {
		case <-e.closing.Done():
			return
		case <-time.After(checkEvery):
		}
		cfg := e.Setup().Config
		// Renew often, so that the subscription outlasts the process by nearly its whole retention.
		due := time.Since(renewed) >= min(cfg.Retention/20, time.Minute)
		if !config.KeepsEvents(cfg) || !due {
			continue
		}
		// A failure is not logged here, since a send reports a store that fails.
		err := e.subscribe(e.closing, cfg)
		if err == nil {
			renewed = time.Now()
		}
	}
}

// Events returns up to limit events that follow a cursor, and the cursor for the next call. If models is not empty,
// it returns only their events.
func (e *Engine) Events(ctx context.Context, models []string, cursor string, limit int) ([]event.Event, string, error) {
	if err := e.dispatcher.Readable(); err != nil {
		return nil, cursor, err
	}
	return event.Read(ctx, e.store, e.Setup().Config, models, cursor, limit)
}

// Suppressions returns the store's list of suppressions, and an error if the store is closed.
func (e *Engine) Suppressions() (*suppress.List, error) {
	return e.dispatcher.Suppressions(), e.dispatcher.Readable()
}

// ReceiveReport reads a bounce or a complaint, and returns how many reports in it were new and believed.
// If models is not empty, only reports about their mail count.
func (e *Engine) ReceiveReport(ctx context.Context, message []byte, models ...string) (count int, _ error) {
	if err := e.dispatcher.Readable(); err != nil {
		return 0, err
	}
	return e.receiver.Mail(ctx, message, models)
}

// ReceiveParsedReport is ReceiveReport for a report that comes as fields, and not as a mail.
func (e *Engine) ReceiveParsedReport(ctx context.Context, report hook.Report, models ...string) (count int, _ error) {
	if err := e.dispatcher.Readable(); err != nil {
		return 0, err
	}
	return e.receiver.Reports(ctx, hook.Batch{Reports: []hook.Report{report}}, models)
}

// ReceiveHook takes what a provider, or Amazon SNS, posts about a server's mail.
func (e *Engine) ReceiveHook(ctx context.Context, server string, request hook.Request) error {
	if err := e.dispatcher.Readable(); err != nil {
		return err
	}
	return e.receiver.Hook(ctx, server, request)
}
