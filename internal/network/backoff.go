// Package network spaces out the tries at something that fails. Its subpackages
// reach other machines, for the transports, the webhooks and the mailboxes.
package network

import (
	"math/rand/v2"
	"time"
)

// Backoff returns the nth of a series of waits that start at first and double
// up to longest. Each is up to a fifth longer, so that failures which came
// together do not come back together.
func Backoff(first, longest time.Duration, n int) time.Duration {
	wait := first
	for ; n > 1 && wait < longest; n-- {
		wait *= 2
	}
	jitter := rand.N(min(wait, longest)/5 + 1)
	if wait+jitter > longest {
		return max(longest-jitter, min(first, longest))
	}
	return wait + jitter
}
