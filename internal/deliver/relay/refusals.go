package relay

import (
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/network"
)

const (
	// suspectStreak is how many similar refusals, with no mail accepted in between, show that the server refuses the
	// account and not those messages. The messages before that point fail.
	suspectStreak = 8
	// probeStep is how much longer each pause is than the last, while the refusals only look alike. They may be a
	// series of bad mail, which should not hold up the queue for long.
	probeStep = 20 * time.Millisecond
	// longestPauseFactor is the longest pause, as a multiple of the first. It is short because good mail may be waiting
	// behind a series of bad mail.
	longestPauseFactor = 30
)

// refusals tracks one model's refused mail, to detect that a server will take none of it.
type refusals struct {
	streaks map[string]map[string]bool // by pattern: the messages or recipients so refused

	problem   string // empty until the pattern is clear
	permanent bool   // the refusals are permanent
	sender    string // the refused sender, if the refusal came before any recipient was named
	since     time.Time
	latest    time.Time // when the latest pause began
	retryAt   time.Time
	pauses    int
	// spared holds the ids of messages that were refused during the pause, and were kept and not failed. If others are
	// then accepted and one of these is refused again, the fault is its own.
	spared map[string]bool
}

// suspect counts a refusal of a message or recipient, and reports whether there are now enough with its pattern to
// suspect the account. A second refusal of the same one, or of its retry, does not count again.
func (r *refusals) suspect(pattern, who, retryOf string) bool {
	if r.problem != "" {
		return true
	}
	if r.streaks == nil {
		r.streaks = map[string]map[string]bool{}
	}
	if r.streaks[pattern] == nil {
		r.streaks[pattern] = map[string]bool{}
	}
	delete(r.streaks[pattern], retryOf)
	r.streaks[pattern][who] = true
	return len(r.streaks[pattern]) >= suspectStreak
}

// pause begins a pause, and reports whether it did. A refusal that arrives during a pause does not lengthen it.
func (r *refusals) pause(verdict transport.Verdict, first time.Duration, now time.Time) bool {
	if now.Before(r.retryAt) {
		return false
	}
	if r.problem == "" {
		r.since = now
		r.spared = map[string]bool{}
	}
	r.problem = verdict.String()
	r.permanent = verdict.Outcome == transport.Refused
	r.latest = now
	r.pauses++
	pause := network.Backoff(first, longestPauseFactor*first, r.pauses)
	if verdict.Scope != transport.Account && r.permanent {
		pause = min(time.Duration(r.pauses)*probeStep, longestPauseFactor*first)
	}
	r.retryAt = now.Add(max(verdict.Wait, pause))
	return true
}

func (r *refusals) retryNow() {
	r.retryAt = time.Time{}
	r.pauses = 0
}

// refusedAgainAfterPause reports whether a message that has just been refused was also refused
// during a pause that is now over.
func (r *refusals) refusedAgainAfterPause(id string) bool { return r.problem == "" && r.spared[id] }

// accept clears the refusals because a message was accepted, unless that message got its permit before they began.
func (r *refusals) accept(permitted time.Time) {
	if !permitted.Before(r.since) {
		*r = refusals{spared: r.spared}
	}
}

func (r *refusals) health() transport.Health {
	if r.permanent {
		return transport.AccountRefused
	}
	return transport.Throttled
}
