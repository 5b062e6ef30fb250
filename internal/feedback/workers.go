package feedback

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/webhook"
	"github.com/mailpool/mailpool/internal/network/oauth"
)

// These bound the wait for webhooks as a mailer closes. A durable store keeps what is left.
const shortestFinish, longestDurableFinish = time.Second, 5 * time.Second

// Workers serve one config's webhooks and mailboxes.
type Workers struct {
	cfg       config.Config
	endpoints []webhook.Endpoint
	mailboxes []Mailbox

	receiver     *Receiver // nil until they start
	finish, stop context.CancelFunc
	running      sync.WaitGroup
	// firstReadings are closed as each mailbox has been read through once, or has failed.
	firstReadings []chan struct{}
}

// NewWorkers reads the secrets of a config's webhooks and mailboxes, and starts nothing.
func NewWorkers(cfg config.Config, tokens *oauth.Keeper) (*Workers, error) {
	w := &Workers{cfg: cfg, finish: func() {}, stop: func() {}}
	var problems []error
	for _, hook := range cfg.Webhooks {
		key, err := config.WebhookKey(hook)
		w.endpoints = append(w.endpoints, webhook.Endpoint{Webhook: hook, Key: key})
		problems = append(problems, err)
	}
	for _, c := range cfg.Feedback {
		mailbox, err := NewMailbox(c, tokens)
		w.mailboxes = append(w.mailboxes, mailbox)
		problems = append(problems, err)
	}
	return w, errors.Join(problems...)
}

// Start sets them to work for a receiver's mailer.
func (w *Workers) Start(r *Receiver) {
	var alive, working context.Context
	w.receiver = r
	alive, w.stop = context.WithCancel(context.Background())
	working, w.finish = context.WithCancel(alive)
	for _, to := range w.endpoints {
		w.running.Go(func() { webhook.Deliver(alive, working.Done(), to, w.cfg, r.Store, r.Log) })
	}
	for _, m := range w.mailboxes {
		read := make(chan struct{})
		w.firstReadings = append(w.firstReadings, read)
		w.running.Go(func() { r.follow(working, m, sync.OnceFunc(func() { close(read) })) })
	}
}

// Stop ends them at once.
func (w *Workers) Stop() {
	w.stop()
	w.running.Wait()
}

// CatchUp ends them once the mailboxes have been read and the webhooks have had what is due, or ctx ends.
func (w *Workers) CatchUp(ctx context.Context) {
	defer context.AfterFunc(ctx, w.stop)()
	for _, read := range w.firstReadings {
		<-read
	}
	w.finish()
	w.running.Wait()
}

// Finish lets the webhooks have the events that are due, until ctx ends or for a moment more.
func (w *Workers) Finish(ctx context.Context) {
	began := time.Now()
	if config.Durable(w.cfg) {
		defer time.AfterFunc(longestDurableFinish, w.stop).Stop()
	}
	defer context.AfterFunc(ctx, func() { time.AfterFunc(shortestFinish-time.Since(began), w.stop) })()
	w.finish()
	w.running.Wait()
	w.stop()
	if !config.Durable(w.cfg) && w.receiver != nil {
		// The memory store cannot fail.
		healths, _ := webhook.Healths(context.WithoutCancel(ctx), w.receiver.Store, w.cfg.Webhooks)
		for _, h := range slices.DeleteFunc(healths, func(h webhook.Health) bool { return h.Backlog == 0 }) {
			w.receiver.Log.Error("closed with events that a webhook never had; a durable store would have kept them",
				"webhook", h.Name, "events", h.Backlog, "error", h.Problem)
		}
	}
}
