package memory

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// recipientLimit holds a model's recent charges, for each address that it lately wrote to.
type recipientLimit struct {
	per   time.Duration          // as of the latest admit
	times map[string][]time.Time // oldest first
	order []string               // the address of every one of those times, oldest first
}

// admit charges every recipient, or none if one is over the rate.
func (f *recipientLimit) admit(recipients []queue.Recipient, rate queue.Rate) bool {
	now := time.Now()
	addresses := store.Addresses(recipients)
	f.per = rate.Per
	for _, address := range addresses {
		times := f.times[address]
		if len(times) >= rate.Count && now.Sub(times[len(times)-rate.Count]) < rate.Per {
			return false
		}
	}
	if f.times == nil {
		f.times = map[string][]time.Time{}
	}
	for _, address := range addresses {
		f.times[address] = append(f.times[address], now)
	}
	f.order = append(f.order, addresses...)
	return true
}

func (f *recipientLimit) erase(address string) {
	if f.times[address] != nil {
		delete(f.times, address)
		f.order = slices.DeleteFunc(f.order, func(other string) bool { return other == address })
	}
}

// forget drops the oldest charge if it has expired, and reports whether it did.
func (f *recipientLimit) forget(now time.Time) bool {
	if len(f.order) == 0 {
		*f = recipientLimit{} // a map never shrinks
		return false
	}
	address := f.order[0]
	times := f.times[address]
	if now.Sub(times[0]) < f.per {
		return false
	}
	f.order[0] = ""
	f.order = f.order[1:]
	if len(times) == 1 {
		delete(f.times, address)
	} else {
		f.times[address] = times[1:]
	}
	return true
}
