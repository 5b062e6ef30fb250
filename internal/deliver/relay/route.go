package relay

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/config"
)

// Route is a model's way to its servers: their order, its priority and its own rate.
type Route struct {
	relay    *Relay
	model    string
	targets  []*target
	priority int
	messages meter
	// notBefore is when the store's rate buckets, which other processes share, may have room.
	notBefore time.Time
	checkouts int
	lastTurn  uint64
}

// target is a server as one model finds it.
type target struct {
	*server
	refusals  refusals
	checkouts int
}

func (rt *Route) configureLocked(model config.Model) {
	old := rt.targets
	rt.priority, rt.messages.rates, rt.targets, rt.notBefore = model.Priority, model.Rate, nil, time.Time{}
	for _, name := range model.Servers {
		s := rt.relay.servers[name]
		if s == nil {
			continue // this process only queues
		}
		s.firstPause = min(s.firstPause, model.Retry.Backoff)
		s.topPriority = max(s.topPriority, model.Priority)
		t := &target{server: s}
		if i := slices.IndexFunc(old, func(t *target) bool { return t.server == s }); i >= 0 {
			t = old[i]
			t.refusals.retryNow()
		}
		rt.targets = append(rt.targets, t)
	}
}

// chooseLocked returns the first server that is well, or nil. One that is still
// proving itself, or that defers all the model's mail, keeps none from a later one.
func (rt *Route) chooseLocked(now time.Time, skip []string, own *target) (choice *target) {
	for _, t := range rt.targets {
		if slices.Contains(skip, t.name) || !t.usableLocked(now) {
			continue
		}
		switch paused := t.pausedLocked(now, own); {
		case paused && t.refusals.forGood:
		case !paused && (t == own || !t.onTrialLocked()):
			return t
		case choice == nil:
			choice = t
		}
	}
	return choice
}

// pausedLocked reports whether the server's refusals keep the model from it.
// Once the pause is over, one worker at a time may probe.
func (t *target) pausedLocked(now time.Time, own *target) bool {
	if t.refusals.problem == "" {
		return false
	} else if now.Before(t.refusals.retryAt) {
		t.relay.wakeLocked(t.refusals.retryAt)
		return true
	}
	return t != own && t.checkouts > 0
}

func (rt *Route) freeAtLocked() time.Time { return later(rt.notBefore, rt.messages.freeAt(1)) }
