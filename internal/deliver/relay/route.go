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

// target is a server together with the state that one model has with it.
type target struct {
	*server
	refusals  refusals
	checkouts int
}

func (rt *Route) configureLocked(model config.Model) {
	old := rt.targets
	rt.priority = model.Priority
	rt.messages.rates = model.Rate
	rt.targets = nil
	rt.notBefore = time.Time{}
	for _, name := range model.Servers {
		server := rt.relay.servers[name]
		if server == nil {
			continue // this process only queues
		}
		server.firstPause = min(server.firstPause, model.Retry.Backoff)
		server.topPriority = max(server.topPriority, model.Priority)
		t := &target{server: server}
		i := slices.IndexFunc(old, func(t *target) bool { return t.server == server })
		if i >= 0 {
			t = old[i]
			t.refusals.retryNow()
		}
		rt.targets = append(rt.targets, t)
	}
}

// chooseLocked returns the first healthy server, or nil. A server that is busy on probation, or that defers all the
// model's mail, is chosen only if no later one is free. own is the target that the caller already holds, if any.
func (rt *Route) chooseLocked(now time.Time, skip []string, own *target) (choice *target) {
	for _, target := range rt.targets {
		if slices.Contains(skip, target.name) || !target.usableLocked(now) {
			continue
		}
		paused := target.pausedLocked(now, own)
		switch {
		case paused && target.refusals.permanent:
		case !paused && (target == own || !target.busyOnProbationLocked()):
			return target
		case choice == nil:
			choice = target
		}
	}
	return choice
}

// pausedLocked reports whether the server's refusals keep the model from it.
// Once the pause is over, one worker at a time may probe.
func (t *target) pausedLocked(now time.Time, own *target) bool {
	if t.refusals.problem == "" {
		return false
	}
	if now.Before(t.refusals.retryAt) {
		t.relay.setAlarmLocked(t.refusals.retryAt)
		return true
	}
	return t != own && t.checkouts > 0
}

func (rt *Route) freeAtLocked() time.Time { return later(rt.notBefore, rt.messages.freeAt(1)) }
