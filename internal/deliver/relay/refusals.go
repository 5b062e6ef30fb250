package relay

import (
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/network"
)

const (
	// suspectRun is how many like refusals, with no mail accepted in between,
	// show that the account is refused and not those messages. Each of them fails.
	suspectRun = 8
	// probeStep is how much longer each pause is than the last, while the refusals
	// only look alike. They may be a run of bad mail, which must be got past soon.
	probeStep = 20 * time.Millisecond
	// refusalPauses is the longest pause, in first pauses. It is short because
	// good mail may be waiting behind a run of bad.
	refusalPauses = 30
)

// refusals tells from a model's refused mail when a server will take none of it.
type refusals struct {
	runs map[string]map[string]bool // by pattern: the messages or recipients so refused

	problem string // empty until the pattern is clear
	forGood bool   // the refusals are permanent
	sender  string // set if it was refused before any recipient was named
	since   time.Time
	latest  time.Time // when the latest pause began
	retryAt time.Time
	pauses  int
	// spared are the ids of messages that were refused during the pause. If others
	// are then accepted and one of these is refused again, the fault is its own.
	spared map[string]bool
}

// suspect counts a refusal of a message or recipient, and reports whether its
// run is now long enough. To be refused again, or as a retry, does not make a run longer.
func (r *refusals) suspect(pattern, who, retryOf string) bool {
	if r.problem != "" {
		return true
	}
	if r.runs == nil {
		r.runs = map[string]map[string]bool{}
	}
	if r.runs[pattern] == nil {
		r.runs[pattern] = map[string]bool{}
	}
	delete(r.runs[pattern], retryOf)
	r.runs[pattern][who] = true
	return len(r.runs[pattern]) >= suspectRun
}

// pause reports whether it began one: what was in flight adds nothing to it.
func (r *refusals) pause(v transport.Verdict, first time.Duration, now time.Time) bool {
	if now.Before(r.retryAt) {
		return false
	}
	if r.problem == "" {
		r.since, r.spared = now, map[string]bool{}
	}
	r.problem, r.forGood = v.String(), v.Outcome == transport.Refused
	r.latest = now
	r.pauses++
	pause := network.Backoff(first, refusalPauses*first, r.pauses)
	if v.Scope != transport.Account && r.forGood {
		pause = min(time.Duration(r.pauses)*probeStep, refusalPauses*first)
	}
	r.retryAt = now.Add(max(v.Wait, pause))
	return true
}

func (r *refusals) retryNow() { r.retryAt, r.pauses = time.Time{}, 0 }

// guilty reports whether a refused message has had the benefit of the doubt, in a pause that is over.
func (r *refusals) guilty(id string) bool { return r.problem == "" && r.spared[id] }

// accept ends the matter, unless the message was permitted before it began.
func (r *refusals) accept(permitted time.Time) {
	if !permitted.Before(r.since) {
		*r = refusals{spared: r.spared}
	}
}

func (r *refusals) health() transport.Health {
	if r.forGood {
		return transport.AccountRefused
	}
	return transport.Throttled
}
