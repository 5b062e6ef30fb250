package postgres

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// charge is an element of the argument of mailpool.spend.
type charge struct {
	Account string  `json:"account"`
	Count   int     `json:"count"`
	Cost    int     `json:"cost"`
	Seconds float64 `json:"seconds"`
}

func encodeCharges(charges []store.Charge) []charge {
	encoded := make([]charge, len(charges))
	for i, c := range charges {
		encoded[i] = charge{c.Account, c.Rate.Count, c.Cost, (c.Rate.Per + c.Linger).Seconds()}
	}
	return encoded
}

// Spend goes by the database's clock, so the nodes' clocks need not agree.
func (s *postgresStore) Spend(ctx context.Context, charges []store.Charge) (time.Duration, error) {
	var seconds float64
	_, err := sqlstore.Get(ctx, s.db, "SELECT spend($1)", []any{encodeCharges(charges)}, &seconds)
	return time.Duration(seconds * float64(time.Second)), err
}
