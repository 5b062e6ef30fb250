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
	firstWait, longestWait = 5 * time.Second, 5 * time.Minute
	// maxOwed bounds the events that are set aside one by one. The rest become an overflow.
	maxOwed = 1000
)

// progress is how far an endpoint has got. It is a document, so that any process can go on from it.
type progress struct {
	// After is the last event that has been tried, and Owed are those up to it that failed.
	After    int64     `json:"after"`
	Owed     []debt    `json:"owed"`
	Overflow *overflow `json:"overflow,omitempty"`
	// These are the endpoint's own, and are zero while it is well.
	Failures int       `json:"failures"`
	Problem  string    `json:"problem"`
	RetryAt  time.Time `json:"retry_at,omitzero"`
	Gone     bool      `json:"gone"`

	Delivered time.Time `json:"delivered,omitzero"`
	// Saved is when this was written. A wait from before a worker's start does not hold for it.
	Saved time.Time `json:"saved"`
}

type debt struct {
	Seq     int64     `json:"seq"`
	Tries   int       `json:"tries"`
	Failed  time.Time `json:"failed"` // first
	RetryAt time.Time `json:"retry_at"`
}

func load(ctx context.Context, s store.Store, name string) (p progress, _ error) {
	text, err := s.Document(ctx, store.WebhookPrefix+name)
	if err != nil || text == nil {
		return p, err
	}
	return p, json.Unmarshal(text, &p)
}

func (p *progress) encode() []byte {
	p.Saved = time.Now()
	text, _ := json.Marshal(p) // numbers, strings and times cannot fail
	return text
}

// Enrol has each webhook that the store does not know start at the next event.
func Enrol(ctx context.Context, s store.Store, hooks []config.Webhook) error {
	for _, hook := range hooks {
		_, newest, err := s.EventsAfter(ctx, 0, 0)
		if err == nil {
			_, err = store.Constant(ctx, s, store.WebhookPrefix+hook.Name, string((&progress{After: newest}).encode()))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// afresh ends every wait.
func (p *progress) afresh() {
	p.Failures, p.RetryAt, p.Gone = 0, time.Time{}, false
	for i := range p.Owed {
		p.Owed[i].Tries, p.Owed[i].RetryAt = 0, time.Time{}
	}
}

func (p *progress) settle(seq int64) {
	p.After, p.Owed = max(p.After, seq), slices.DeleteFunc(p.Owed, func(d debt) bool { return d.Seq == seq })
}

// fail sets an event aside. It counts against the endpoint unless that has taken
// another since it first refused this one, so one bad event holds up no other.
func (p *progress) fail(e store.Event, err error, now time.Time) {
	seq := e.Seq
	d := debt{Seq: seq, Failed: now}
	if at := slices.IndexFunc(p.Owed, func(d debt) bool { return d.Seq == seq }); at >= 0 {
		d = p.Owed[at]
	}
	d.Tries++
	refused, _ := errors.AsType[refusal](err)
	d.RetryAt = now.Add(max(refused.retryAfter, network.Backoff(firstWait, longestWait, d.Tries)))
	p.settle(seq)
	if len(p.Owed) < maxOwed {
		p.Owed = append(p.Owed, d)
	} else {
		p.spill(e)
	}
	p.Problem, p.Gone = err.Error(), p.Gone || errors.Is(err, errGone)
	if !isAboutEvent(err) && p.Delivered.Before(d.Failed) && !p.RetryAt.After(now) {
		p.Failures++
		p.RetryAt = now.Add(network.Backoff(firstWait, longestWait, p.Failures))
	}
	if asked := now.Add(refused.retryAfter); refused.retryAfter > 0 && !isAboutEvent(err) && asked.After(p.RetryAt) {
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
		p, err := load(ctx, s, hook.Name)
		if err != nil {
			return nil, err
		}
		unread, err := countUnread(ctx, s, hook, p.After)
		if err != nil {
			return nil, err
		}
		h := Health{
			Name:          hook.Name,
			Healthy:       len(p.Owed) == 0,
			Backlog:       unread + int64(len(p.Owed)),
			LastDelivered: p.Delivered,
			Gone:          p.Gone,
		}
		if p.Overflow != nil {
			h.Backlog += p.Overflow.Count
		}
		if !h.Healthy {
			h.Problem = p.Problem
			if !p.Gone {
				h.RetryAt = cmp.Or(p.RetryAt, p.Owed[0].RetryAt)
			}
		}
		healths = append(healths, h)
	}
	return healths, nil
}
