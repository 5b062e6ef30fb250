package relay

import (
	"time"

	"github.com/mailpool/mailpool/internal/transport"
)

const (
	// suspectRun is how many like refusals, with no mail accepted in between,
	// show that the account is refused and not those messages. Each of them fails.
	suspectRun = 8
	// maxPatterns bounds what is remembered of a server that never repeats itself.
	maxPatterns = 64
	// refusalPauses is the longest pause, in first pauses. It is short because
	// good mail may be waiting behind a run of bad.
	refusalPauses = 30
)

// refusals tells from a model's refused mail when a server will take none of it.
type refusals struct {
	runs map[string]map[string]bool // by pattern: the messages or recipients so refused

	problem string // empty until the pattern is clear
	forGood bool   // the refusals are permanent
	since   time.Time
	retryAt time.Time
	pauses  int
}

// suspect counts a refusal of a message or recipient, and reports whether its
// run is now long enough. To be refused again does not make a run longer.
func (r *refusals) suspect(pattern, who string) bool {
	if r.problem != "" {
		return true
	}
	if r.runs == nil || len(r.runs) == maxPatterns {
		r.runs = map[string]map[string]bool{}
	}
	if r.runs[pattern] == nil {
		r.runs[pattern] = map[string]bool{}
	}
	r.runs[pattern][who] = true
	return len(r.runs[pattern]) >= suspectRun
}

// pause reports whether it began one: what was in flight adds nothing to it.
func (r *refusals) pause(v transport.Verdict, first time.Duration, now time.Time) bool {
	if now.Before(r.retryAt) {
		return false
	}
	if r.problem == "" {
		r.since = now
	}
	r.problem, r.forGood = v.String(), v.Outcome == transport.Refused
	r.pauses++
	r.retryAt = now.Add(max(v.Wait, Backoff(first, refusalPauses*first, r.pauses)))
	return true
}

// accept ends the matter, unless the message was permitted before it began.
func (r *refusals) accept(permitted time.Time) {
	if !permitted.Before(r.since) {
		*r = refusals{}
	}
}

func (r *refusals) health() transport.Health {
	if r.forGood {
		return transport.AccountRefused
	}
	return transport.Throttled
}
