package relay

import (
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/transport"
)

func TestBackoffDoublesWithJitterUpToItsCap(t *testing.T) {
	for n, bounds := range map[int][2]time.Duration{
		1:    {5 * time.Second, 6 * time.Second},
		2:    {10 * time.Second, 12 * time.Second},
		5:    {80 * time.Second, 96 * time.Second},
		1000: {24 * time.Minute, 30 * time.Minute},
	} {
		seen := map[time.Duration]bool{}
		for range 100 {
			wait := Backoff(5*time.Second, 30*time.Minute, n)
			if seen[wait] = true; wait < bounds[0] || wait > bounds[1] {
				t.Fatalf("wait %d is %v, outside %v", n, wait, bounds)
			}
		}
		if len(seen) == 1 {
			t.Errorf("wait %d has no jitter", n)
		}
	}
}

func TestLearnedCapIsTriedAgainLessAndLessOften(t *testing.T) {
	var c condition
	now := time.Unix(0, 0)
	for _, want := range []time.Duration{10 * time.Second, 20 * time.Second, 40 * time.Second} {
		c.learnCap(3, time.Second, now)
		if held := c.capUntil.Sub(now); c.learnedCap != 3 || held != want {
			t.Fatalf("a cap of %d is held for %v, want 3 for %v", c.learnedCap, held, want)
		}
		now = c.capUntil
	}
	if c.pause(transport.Down, "connection refused", time.Second, now); c.learnedCap != 0 {
		t.Error("an outage was taken for a cap")
	}
}
