package postgres

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// charge is an element of the argument of mailpool.spend.
type charge struct {
	Bucket  string  `json:"account"`
	Count   int     `json:"count"`
	Cost    int     `json:"cost"`
	Seconds float64 `json:"seconds"`
}

func encodeCharges(charges []queue.Charge) []charge {
	encoded := make([]charge, len(charges))
	for i, c := range charges {
		encoded[i] = charge{c.Window, c.Rate.Count, c.Cost, (c.Rate.Per + c.Linger).Seconds()}
	}
	return encoded
}

// Spend goes by the database's clock, so the nodes' clocks need not agree.
func (s *store) Spend(ctx context.Context, charges []queue.Charge) (time.Duration, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var seconds float64
	err := s.pool.QueryRow(ctx, "SELECT mailpool.spend($1)", encodeCharges(charges)).Scan(&seconds)
	return time.Duration(seconds * float64(time.Second)), explain(err)
}
