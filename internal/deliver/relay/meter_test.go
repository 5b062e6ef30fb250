package relay

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// A server may count each message at any moment between its permit and its reply.
func TestNoWindowIsExceededWheneverTheServerCounts(t *testing.T) {
	for seed := range uint64(50) {
		random := rand.New(rand.NewPCG(seed, 0))
		m := meter{rates: []queue.Rate{{Count: 5, Per: time.Second}, {Count: 20, Per: 10 * time.Second}}}
		type flight struct {
			cost  int
			since time.Time
		}
		var flying []flight
		var counted []time.Time
		now := time.Unix(0, 0)
		for range 2000 {
			now = now.Add(time.Duration(random.IntN(50)) * time.Millisecond)
			cost := 1 + random.IntN(3)
			if !m.freeAt(cost).After(now) {
				m.held += cost
				flying = append(flying, flight{cost, now})
			}
			if len(flying) > 0 && random.IntN(4) == 0 {
				f := flying[0]
				flying = flying[1:]
				m.spend(f.cost, now)
				for range f.cost {
					counted = append(counted, f.since.Add(time.Duration(random.Int64N(int64(now.Sub(f.since))+1))))
				}
			}
		}
		if len(counted) < 80 { // 50 seconds have room for 100
			t.Fatalf("seed %d: only %d went through", seed, len(counted))
		}
		for _, rate := range m.rates {
			for _, start := range counted {
				n := countWithin(counted, start, rate.Per)
				if n > rate.Count {
					t.Fatalf("seed %d: %d in one window of %v", seed, n, rate)
				}
			}
		}
	}
}

func countWithin(times []time.Time, start time.Time, length time.Duration) (n int) {
	for _, at := range times {
		if !at.Before(start) && at.Sub(start) < length {
			n++
		}
	}
	return n
}
