package sqlite

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

func (s *sqliteStore) Spend(ctx context.Context, charges []store.Charge) (wait time.Duration, _ error) {
	err := s.db.write(ctx, func(tx *transaction) (err error) {
		wait, err = spend(tx, charges)
		return err
	})
	return wait, err
}

// storedCharge is a row of the table charge.
type storedCharge struct {
	total int64 // the account's running sum, with this cost in it
	cost  int64
	until int64 // when it stops counting, in Unix microseconds
}

// spend is [store.Shared.Spend] within a transaction.
//
// The running totals give each unit of cost a number, so no query has to add up a window. With a rate of 10,
// unit 25 may be spent once unit 15 has expired.
func spend(tx *transaction, charges []store.Charge) (wait time.Duration, _ error) {
	const (
		latest   = "SELECT total, until FROM charge WHERE account = ? ORDER BY total DESC LIMIT 1"
		fromUnit = "SELECT total, cost, until FROM charge WHERE account = ? AND total >= ? ORDER BY total LIMIT 1"
	)
	now := time.Now()
	last := make([]storedCharge, len(charges))
	for i, charge := range charges {
		if _, err := tx.get(latest, []any{charge.Account}, &last[i].total, &last[i].until); err != nil {
			return 0, err
		}
		// A cost is never more than its rate's count, so this unit is not one of the charge's own.
		mustHaveExpired := last[i].total + int64(charge.Cost-charge.Rate.Count)
		var row storedCharge
		found, err := tx.get(fromUnit, []any{charge.Account, mustHaveExpired}, &row.total, &row.cost, &row.until)
		if err != nil {
			return 0, err
		}
		// If no row holds the unit, it has expired and been pruned, or the account has not yet spent a whole window.
		holdsUnit := found && row.total-row.cost < mustHaveExpired
		if holdsUnit {
			wait = max(wait, time.UnixMicro(row.until).Sub(now))
		}
	}
	if wait > 0 {
		return wait, nil
	}
	for i, c := range charges {
		roundedUp := now.Add(c.Rate.Per+c.Linger).UnixMicro() + 1
		until := max(roundedUp, last[i].until) // no unit may expire before an earlier one, whatever the clock does
		total := last[i].total + int64(c.Cost)
		if err := tx.do("INSERT OR FAIL INTO charge VALUES (?, ?, ?, ?)", c.Account, total, c.Cost, until); err != nil {
			return 0, err
		}
	}
	return 0, nil
}
