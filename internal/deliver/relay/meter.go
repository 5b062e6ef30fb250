package relay

import (
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// never is later than any timer needs to be set for.
var never = time.Now().AddDate(100, 0, 0)

// meter keeps usage within several rates, each over a sliding period.
//
// A server may count a message at any moment between MAIL and its last reply. So a unit is held from before
// MAIL until after that reply, and only then starts its time in the period. No delay on the way can then
// put too many in one period.
type meter struct {
	rates []queue.Rate
	held  int
	spent []time.Time // one for each unit, oldest first
}

// freeAt returns when cost more units will fit: never, if that depends on
// units that are still held.
func (m *meter) freeAt(cost int) (at time.Time) {
	for _, rate := range m.rates {
		room := rate.Count - m.held - min(cost, rate.Count)
		if room < 0 {
			return never
		}
		i := len(m.spent) - room - 1
		if i >= 0 {
			at = later(at, m.spent[i].Add(rate.Per))
		}
	}
	return at
}

// spend turns held units into spent ones, and forgets those that no longer matter.
func (m *meter) spend(cost int, now time.Time) {
	m.held -= cost
	if len(m.rates) == 0 {
		return
	}
	var longest time.Duration
	for _, rate := range m.rates {
		longest = max(longest, rate.Per)
	}
	for len(m.spent) > 0 && now.Sub(m.spent[0]) > longest {
		m.spent = m.spent[1:]
	}
	for range cost {
		m.spent = append(m.spent, now)
	}
}

// charges appends what cost comes to in a durable store's rate buckets.
func (m *meter) charges(to []store.Charge, name string, cost int, linger time.Duration) []store.Charge {
	for _, rate := range m.rates {
		// The account's name has the rate's period but not its count, so that a changed count keeps its history.
		account := name + "/" + rate.Per.String()
		to = append(to, store.Charge{Account: account, Rate: rate, Cost: min(cost, rate.Count), Linger: linger})
	}
	return to
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
