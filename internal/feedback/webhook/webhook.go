// Package webhook posts events to applications, at least once.
//
// Each endpoint has a worker, which reads the events as any reader would. So a slow
// one delays no mail and no other. Of the processes on a store, the one with its lease posts.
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
	// roundTime is how long a round goes on starting requests, and so about what a kill can repeat.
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
	w := &worker{to.Webhook, to.Key, cfg, s, log.With("webhook", to.Name), newClient(), time.Now()}
	defer w.client.CloseIdleConnections()
	for last, failing := false, false; ; {
		err := w.shift(ctx)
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

// shift takes the lease if anything is due, and posts until nothing is, or another process wants its turn.
func (w *worker) shift(ctx context.Context) error {
	if _, due, err := w.due(ctx, 1); len(due) == 0 {
		return err
	}
	var recalled atomic.Bool
	holds := func() bool { return true }
	if shared, ok := w.store.(store.Shared); ok {
		term, _ := shared.Term()
		resource := "\n" + store.WebhookPrefix + w.Name // no server has such a name
		release, err := shared.Lease(ctx, resource, 1, func() { recalled.Store(true) })
		if release == nil {
			return err
		}
		defer release()
		holds = func() bool {
			now, sure := shared.Term()
			return sure && now == term
		}
	}
	for !recalled.Load() && holds() {
		p, due, err := w.due(ctx, pageSize)
		if len(due) == 0 {
			return err
		}
		left, err := w.round(ctx, &p, due)
		if !holds() { // another process may have got further meanwhile
			return err
		}
		if err == nil {
			err = w.save(ctx, &p)
		}
		// What has come meanwhile can share the next round.
		if err != nil || ctx.Err() != nil || left == 0 && len(due) < pageSize {
			return err
		}
	}
	return nil
}

// save outlasts ctx by a moment, or a stop would repeat a whole round.
func (w *worker) save(ctx context.Context, p *progress) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	return w.store.PutDocument(ctx, store.WebhookPrefix+w.Name, p.encode())
}

// due returns new events first, so that a probe is never the same bad one. Those
// that are owed are read anew, since one may have been erased. One that is gone has only its Seq.
func (w *worker) due(ctx context.Context, limit int) (p progress, due []store.Event, err error) {
	p, err = load(ctx, w.store, w.Name)
	if p.Saved.Before(w.started) {
		p.afresh()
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
	for _, d := range p.Owed {
		if d.RetryAt.After(now) || len(due) >= 2*limit {
			continue
		}
		found, _, err := w.store.EventsAfter(ctx, d.Seq-1, 1)
		if err != nil {
			return p, nil, err
		} else if len(found) == 0 || found[0].Seq != d.Seq {
			found = []store.Event{{Seq: d.Seq}}
		}
		due = append(due, found...)
	}
	return p, due, nil
}

// round posts some of what is due, in waves. The first is one event, in case the
// endpoint is down, and grows with each failure, in case it is only some events that it refuses.
func (w *worker) round(ctx context.Context, p *progress, due []store.Event) (left int, _ error) {
	events, err := event.Fill(ctx, w.store, due)
	if err != nil {
		return 0, err
	}
	began, failures := time.Now(), make([]error, len(due))
	next, seq, lost := 0, p.After, int64(0)
	firstSize := min(1<<min(p.Failures, 8), inFlight)
	mayGoOn := func() bool { return time.Since(began) < roundTime && !p.RetryAt.After(began) && !p.Gone }
	for size := firstSize; next < len(due) && mayGoOn(); size = inFlight {
		first, posted := next, 0
		var posts sync.WaitGroup
		for ; next < len(due) && posted < size; next++ {
			e, i := due[next], next
			lost, seq = lost+max(0, e.Seq-seq-1), max(seq, e.Seq)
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
		w.note(p, due[first:next], failures[first:next], posted)
	}
	if lost > 0 {
		w.log.Error("events passed their retention before the webhook had them", "events", lost)
	}
	return len(due) - next, nil
}

// note applies what a wave found. Successes come first, so that a failure beside one is known for the event's own.
func (w *worker) note(p *progress, wave []store.Event, failures []error, posted int) {
	now, failed := time.Now(), 0
	for i, e := range wave {
		if failures[i] == nil {
			p.settle(e.Seq)
		} else {
			failed++
		}
	}
	if posted > failed {
		p.Failures, p.RetryAt, p.Delivered = 0, time.Time{}, now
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
