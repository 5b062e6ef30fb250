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

// These bound the wait for webhooks as a mailer closes.
const (
	// shortestFinish is how long the webhooks get even if Close's context has ended.
	shortestFinish = time.Second
	// longestDurableFinish is the most that they get on a durable store, which keeps the events that are left.
	longestDurableFinish = 5 * time.Second
)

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

// Start starts a worker for each webhook and each mailbox.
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

// Stop ends the workers at once.
func (w *Workers) Stop() {
	w.stop()
	w.running.Wait()
}

// CatchUp ends the workers once the mailboxes have been read and the webhooks have been sent their events, or when
// ctx ends.
func (w *Workers) CatchUp(ctx context.Context) {
	defer context.AfterFunc(ctx, w.stop)()
	for _, read := range w.firstReadings {
		<-read
	}
	w.finish()
	w.running.Wait()
}

// Finish posts the events that are due, and ends the workers. It stops when ctx ends, but not before shortestFinish.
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
