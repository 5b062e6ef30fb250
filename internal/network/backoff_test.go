package network

import (
	"testing"
	"time"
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
			seen[wait] = true
			if wait < bounds[0] || wait > bounds[1] {
				t.Fatalf("wait %d is %v, outside %v", n, wait, bounds)
			}
		}
		if len(seen) == 1 {
			t.Errorf("wait %d has no jitter", n)
		}
	}
}
