package relay

import (
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/network"
)

const (
	// An outage is probed often, since a dial costs nothing. Logins and
	// throttled messages are counted against the account.
	longestOutagePause = 15 * time.Second
	longestPause       = 5 * time.Minute
	shortestLoginPause = 500 * time.Millisecond

	shortestCapHold = time.Second
	longestCapHold  = 10 * time.Minute
)

// condition is a server's health over time.
type condition struct {
	health  transport.Health
	problem string
	retryAt time.Time
	// tried is set once a dial has ended, either way.
	tried bool
	// midMail is set if the server failed with a message under way. A greeting then shows only that it is reachable,
	// and it stays unhealthy until it accepts a mail.
	midMail   bool
	reachedAt time.Time // when it greeted again after such a failure
	// failures counts, by cause, the failures since a message last got an answer. While there are any, the server is on
	// probation: it gets one connection at a time.
	failures map[transport.Health]int
	// epoch goes up with each failure. News from a connection that was dialled
	// or lent in an earlier epoch is stale: four that fail together count as one.
	epoch int

	// A cap learned from refusals holds for a while, and is then tried again.
	learnedCap int
	capHold    time.Duration
	capUntil   time.Time
}

func (c *condition) reachable() bool { return !c.reachedAt.IsZero() }

// pause holds the server back, for twice as long as the last time for that cause.
func (c *condition) pause(health transport.Health, problem string, first time.Duration, now time.Time) {
	longest := longestPause
	switch health {
	case transport.Down, transport.Misconfigured:
		longest = longestOutagePause
	case transport.LoginRefused:
		first = max(first, shortestLoginPause)
	}
	if health != transport.Throttled {
		c.learnedCap, c.capUntil = 0, time.Time{} // the earlier failed dials had this cause too, and showed no cap
	}
	if c.failures == nil {
		c.failures = map[transport.Health]int{}
	}
	c.health = health
	c.problem = problem
	c.reachedAt = time.Time{}
	c.failures[health]++
	c.epoch++
	c.retryAt = now.Add(network.Backoff(first, longest, c.failures[health]))
}

// retryNow ends a pause, and starts the back-off afresh. The server stays on probation.
func (c *condition) retryNow() {
	c.retryAt = time.Time{}
	for cause := range c.failures {
		c.failures[cause] = 0
	}
}

func (c *condition) recover() {
	c.health = transport.OK
	c.problem = ""
	c.retryAt = time.Time{}
	c.midMail = false
	c.reachedAt = time.Time{}
}

// learnCap records that the server refused a further connection while that many were open. If the same cap is met again
// soon after it has lapsed, it holds for twice as long.
func (c *condition) learnCap(connections int, first time.Duration, now time.Time) {
	switch {
	case now.Before(c.capUntil):
		connections = min(connections, c.learnedCap)
	case connections == c.learnedCap && now.Before(c.capUntil.Add(c.capHold)):
		c.capHold = min(2*c.capHold, longestCapHold)
	default:
		c.capHold = max(10*first, shortestCapHold)
	}
	c.learnedCap = connections
	c.capUntil = now.Add(c.capHold)
}
