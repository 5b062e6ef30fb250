package relay

import (
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
)

func TestLearnedCapIsTriedAgainLessAndLessOften(t *testing.T) {
	var c condition
	now := time.Unix(0, 0)
	for _, want := range []time.Duration{10 * time.Second, 20 * time.Second, 40 * time.Second} {
		c.learnCap(3, time.Second, now)
		held := c.capUntil.Sub(now)
		if c.learnedCap != 3 || held != want {
			t.Fatalf("a cap of %d is held for %v, want 3 for %v", c.learnedCap, held, want)
		}
		now = c.capUntil
	}
	c.pause(transport.Down, "connection refused", time.Second, now)
	if c.learnedCap != 0 {
		t.Error("an outage was taken for a cap")
	}
}
