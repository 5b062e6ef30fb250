// Package webhook posts events to applications, at least once.
//
// Each endpoint has a worker, which reads the events as any reader would. So a slow endpoint delays neither
// mail nor other endpoints. Of the processes that share a store, the one with the endpoint's lease posts.
package webhook

import (
	"context"
	"log/slog"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/event"
	"github.com/mailpool/mailpool/internal/store"
)

const (
	pollEvery = 200 * time.Millisecond
	pageSize  = 500
	inFlight  = 16
	// roundTime is how long a round goes on starting requests. Progress is saved after each round, so this is about
	// how much is repeated if the process is killed.
	roundTime = time.Second
)

// Endpoint is a webhook with its key.
type Endpoint struct {
	config.Webhook
	Key []byte
}

type worker struct {
	config.Webhook
	key     []byte
	cfg     config.Config
	store   store.Store
	log     *slog.Logger
	client  *http.Client
	started time.Time
}

// Deliver posts to an endpoint until ctx ends or, once finishing is closed, until nothing is due.
func Deliver(
	ctx context.Context, finishing <-chan struct{}, to Endpoint, cfg config.Config, s store.Store, log *slog.Logger,
) {
	w := &worker{
		Webhook: to.Webhook,
		key:     to.Key,
		cfg:     cfg,
		store:   s,
		log:     log.With("webhook", to.Name),
		client:  newClient(),
		started: time.Now(),
	}
	defer w.client.CloseIdleConnections()
	last := false
	failing := false
	for {
		err := w.postDue(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			w.log.Error("cannot read or note a webhook's events", "error", err)
		}
		failing = err != nil
		if last {
			return
		}
		select {
		case <-time.After(pollEvery):
		case <-finishing:
			last = true
		case <-ctx.Done():
			return
		}
	}
}

// postDue takes the lease if anything is due, and posts until nothing is, or another process wants the lease.
func (w *worker) postDue(ctx context.Context) error {
	_, first, err := w.due(ctx, 1)
	if len(first) == 0 {
		return err
	}
	var recalled atomic.Bool
	hasLease := func() bool { return true }
	if shared, ok := w.store.(store.Shared); ok {
		term, _ := shared.Term()
		resource := "\n" + store.WebhookPrefix + w.Name // no server has such a name
		release, err := shared.Lease(ctx, resource, 1, func() { recalled.Store(true) })
		if release == nil {
			return err
		}
		defer release()
		hasLease = func() bool {
			now, sure := shared.Term()
			return sure && now == term
		}
	}
	for !recalled.Load() && hasLease() {
		saved, due, err := w.due(ctx, pageSize)
		if len(due) == 0 {
			return err
		}
		left, err := w.round(ctx, &saved, due)
		if !hasLease() { // another process may have got further meanwhile
			return err
		}
		if err == nil {
			err = w.save(ctx, &saved)
		}
		// What has come meanwhile can share the next round.
		if err != nil || ctx.Err() != nil || left == 0 && len(due) < pageSize {
			return err
		}
	}
	return nil
}

// save stores the progress. It outlasts ctx by a moment, or a stop would repeat a whole round.
func (w *worker) save(ctx context.Context, p *progress) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	return w.store.PutDocument(ctx, store.WebhookPrefix+w.Name, p.encode())
}

// due returns the stored progress, and the events to post now. New events come first, so that a failing endpoint
// is not always probed with the same bad one. Events that are owed are read again, since one may have been erased.
// An event that is gone has only its Seq.
func (w *worker) due(ctx context.Context, limit int) (p progress, due []store.Event, err error) {
	p, err = load(ctx, w.store, w.Name)
	if p.Saved.Before(w.started) {
		p.resetWaits()
	}
	now := time.Now()
	if err != nil || p.Gone || p.RetryAt.After(now) {
		return p, nil, err
	}
	if err := p.refill(ctx, w.store); err != nil {
		return p, nil, err
	}
	due, _, err = w.store.EventsAfter(ctx, p.After, limit)
	if err != nil {
		return p, nil, err
	}
	for _, owed := range p.Owed {
		if owed.RetryAt.After(now) || len(due) >= 2*limit {
			continue
		}
		found, _, err := w.store.EventsAfter(ctx, owed.Seq-1, 1)
		if err != nil {
			return p, nil, err
		}
		if len(found) == 0 || found[0].Seq != owed.Seq {
			found = []store.Event{{Seq: owed.Seq}}
		}
		due = append(due, found...)
	}
	return p, due, nil
}

// round posts some of what is due, in waves of concurrent requests. The first wave is one event, in case the
// endpoint is down. It grows with each failure, in case the endpoint refuses only some events.
func (w *worker) round(ctx context.Context, p *progress, due []store.Event) (left int, _ error) {
	events, err := event.Fill(ctx, w.store, due)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	failures := make([]error, len(due))
	next := 0
	seq := p.After
	lost := int64(0)
	firstSize := min(1<<min(p.Failures, 8), inFlight)
	mayGoOn := func() bool { return time.Since(began) < roundTime && !p.RetryAt.After(began) && !p.Gone }
	for size := firstSize; next < len(due) && mayGoOn(); size = inFlight {
		first := next
		posted := 0
		var posts sync.WaitGroup
		for ; next < len(due) && posted < size; next++ {
			i := next
			e := due[i]
			lost += max(0, e.Seq-seq-1)
			seq = max(seq, e.Seq)
			switch {
			case e.Type != "" && (!config.WebhookTakes(w.Webhook, e.Type) || !event.Concerns(e, w.Models, w.cfg)):
			case events[i].Data == nil || began.Sub(e.At) > w.cfg.Retention:
				lost++
			default:
				posted++
				posts.Go(func() { failures[i] = w.post(ctx, events[i]) })
			}
		}
		posts.Wait()
		if ctx.Err() != nil { // that is not the endpoint's fault
			break
		}
		w.record(p, due[first:next], failures[first:next], posted)
	}
	if lost > 0 {
		w.log.Error("events passed their retention before the webhook had them", "events", lost)
	}
	return len(due) - next, nil
}

// record applies the results of a wave. Successes come first, so that a failure beside one is not blamed on the
// endpoint.
func (w *worker) record(p *progress, wave []store.Event, failures []error, posted int) {
	now := time.Now()
	failed := 0
	for i, e := range wave {
		if failures[i] == nil {
			p.markTried(e.Seq)
		} else {
			failed++
		}
	}
	if posted > failed {
		p.Failures = 0
		p.RetryAt = time.Time{}
		p.Delivered = now
	}
	for i, e := range wave {
		if failures[i] != nil {
			p.fail(e, failures[i], now)
		}
	}
	if failed > 0 {
		w.log.Warn("a webhook failed, and will be tried again", "events", failed, "error", p.Problem)
	}
}
