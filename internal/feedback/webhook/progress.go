package webhook

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/network"
	"github.com/mailpool/mailpool/internal/store"
)

const (
	// firstWait and longestWait bound the back-off after a failure.
	firstWait   = 5 * time.Second
	longestWait = 5 * time.Minute
	// maxOwed bounds the events that are set aside one by one. The rest become an overflow.
	maxOwed = 1000
)

// progress is how far an endpoint has got. It is a document, so that any process can go on from it.
type progress struct {
	// After is the last event that has been tried, and Owed are those up to it that failed.
	After    int64       `json:"after"`
	Owed     []owedEvent `json:"owed"`
	Overflow *overflow   `json:"overflow,omitempty"`
	// Failures, Problem, RetryAt and Gone are about the endpoint as a whole, and are zero while it is healthy.
	Failures int       `json:"failures"`
	Problem  string    `json:"problem"`
	RetryAt  time.Time `json:"retry_at,omitzero"`
	Gone     bool      `json:"gone"`

	Delivered time.Time `json:"delivered,omitzero"`
	// Saved is when this was written. A worker ignores the waits that were saved before it started.
	Saved time.Time `json:"saved"`
}

// owedEvent is an event that has failed, and is to be posted again.
type owedEvent struct {
	Seq     int64     `json:"seq"`
	Tries   int       `json:"tries"`
	Failed  time.Time `json:"failed"` // when it first failed
	RetryAt time.Time `json:"retry_at"`
}

func load(ctx context.Context, s store.Store, name string) (p progress, _ error) {
	text, err := s.Document(ctx, store.WebhookPrefix+name)
	if err != nil || text == nil {
		return p, err
	}
	err = json.Unmarshal(text, &p)
	return p, err
}

func (p *progress) encode() []byte {
	p.Saved = time.Now()
	text, _ := json.Marshal(p) // numbers, strings and times cannot fail
	return text
}

// Enrol makes each webhook that the store does not know yet start at the next event.
func Enrol(ctx context.Context, s store.Store, hooks []config.Webhook) error {
	for _, hook := range hooks {
		_, newest, err := s.EventsAfter(ctx, 0, 0)
		if err != nil {
			return err
		}
		start := progress{After: newest}
		if _, err := store.Constant(ctx, s, store.WebhookPrefix+hook.Name, string(start.encode())); err != nil {
			return err
		}
	}
	return nil
}

// resetWaits ends every back-off, so that all that is owed is due at once.
func (p *progress) resetWaits() {
	p.Failures = 0
	p.RetryAt = time.Time{}
	p.Gone = false
	for i := range p.Owed {
		p.Owed[i].Tries = 0
		p.Owed[i].RetryAt = time.Time{}
	}
}

// markTried moves the position past an event, and takes it off the list of those that are owed.
func (p *progress) markTried(seq int64) {
	p.After = max(p.After, seq)
	p.Owed = slices.DeleteFunc(p.Owed, func(d owedEvent) bool { return d.Seq == seq })
}

// fail sets an event aside, to be posted again. The failure counts against the endpoint unless that has
// accepted another event since it first refused this one. So one bad event holds up no other.
func (p *progress) fail(e store.Event, err error, now time.Time) {
	seq := e.Seq
	owed := owedEvent{Seq: seq, Failed: now}
	at := slices.IndexFunc(p.Owed, func(owed owedEvent) bool { return owed.Seq == seq })
	if at >= 0 {
		owed = p.Owed[at]
	}
	owed.Tries++
	refused, _ := errors.AsType[refusal](err)
	owed.RetryAt = now.Add(max(refused.retryAfter, network.Backoff(firstWait, longestWait, owed.Tries)))
	p.markTried(seq)
	if len(p.Owed) < maxOwed {
		p.Owed = append(p.Owed, owed)
	} else {
		p.spill(e)
	}
	p.Problem = err.Error()
	p.Gone = p.Gone || errors.Is(err, errGone)
	if !isAboutEvent(err) && p.Delivered.Before(owed.Failed) && !p.RetryAt.After(now) {
		p.Failures++
		p.RetryAt = now.Add(network.Backoff(firstWait, longestWait, p.Failures))
	}
	asked := now.Add(refused.retryAfter)
	if refused.retryAfter > 0 && !isAboutEvent(err) && asked.After(p.RetryAt) {
		p.RetryAt = asked
	}
}

// Health is how an endpoint is doing, as every process sees it.
type Health struct {
	Name    string `json:"name"`
	Healthy bool   `json:"healthy"`
	// Problem is the last failure, for as long as an event is owed.
	Problem string `json:"problem"`
	// Gone is true once it has answered 410. Nothing is then posted until a reload or a restart.
	Gone bool `json:"gone,omitempty"`
	// Backlog counts the events that it has yet to get.
	Backlog       int64     `json:"backlog"`
	LastDelivered time.Time `json:"last_delivered,omitzero"`
	RetryAt       time.Time `json:"retry_at,omitzero"`
}

// Healths describes each of some webhooks.
func Healths(ctx context.Context, s store.Store, hooks []config.Webhook) (healths []Health, _ error) {
	for _, hook := range hooks {
		saved, err := load(ctx, s, hook.Name)
		if err != nil {
			return nil, err
		}
		unread, err := countUnread(ctx, s, hook, saved.After)
		if err != nil {
			return nil, err
		}
		health := Health{
			Name:          hook.Name,
			Healthy:       len(saved.Owed) == 0,
			Backlog:       unread + int64(len(saved.Owed)),
			LastDelivered: saved.Delivered,
			Gone:          saved.Gone,
		}
		if saved.Overflow != nil {
			health.Backlog += saved.Overflow.Count
		}
		if !health.Healthy {
			health.Problem = saved.Problem
			if !saved.Gone {
				health.RetryAt = cmp.Or(saved.RetryAt, saved.Owed[0].RetryAt)
			}
		}
		healths = append(healths, health)
	}
	return healths, nil
}
