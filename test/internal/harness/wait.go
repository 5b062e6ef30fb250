package harness

import (
	"testing"
	"time"
)

// Timeout is how long a step may take on a busy machine.
const Timeout = 2 * time.Minute

// Eventually waits until done returns true, and ends the test if that takes longer than Timeout.
func Eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	if !Poll(done) {
		tb.Fatalf("gave up waiting for %s", what)
	}
}

// Poll calls done until it returns true, and reports whether it did so within Timeout.
// It asks less often as time passes, so that a long wait takes little CPU from other tests.
func Poll(done func() bool) bool {
	const shortestPause, longestPause = 5 * time.Millisecond, 250 * time.Millisecond
	began := time.Now()
	for !done() {
		waited := time.Since(began)
		if waited > Timeout {
			return false
		}
		time.Sleep(min(max(waited/10, shortestPause), longestPause))
	}
	return true
}
