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

// storedCharge is a row of the table charge. total is its account's running sum, with this cost in it.
type storedCharge struct{ total, cost, until int64 }

// spend is [store.Shared.Spend] within a transaction. The running totals spare it a sum: with a rate of n, unit number
// u may be spent once unit number u-n has expired.
func spend(tx *transaction, charges []store.Charge) (wait time.Duration, _ error) {
	const (
		latest   = "SELECT total, until FROM charge WHERE account = ? ORDER BY total DESC LIMIT 1"
		withUnit = "SELECT total, cost, until FROM charge WHERE account = ? AND total >= ? ORDER BY total LIMIT 1"
	)
	now := time.Now()
	last := make([]storedCharge, len(charges))
	for i, charge := range charges {
		if _, err := tx.get(latest, []any{charge.Account}, &last[i].total, &last[i].until); err != nil {
			return 0, err
		}
		unit := last[i].total + int64(charge.Cost-charge.Rate.Count)
		var blocker storedCharge
		found, err := tx.get(withUnit, []any{charge.Account, unit}, &blocker.total, &blocker.cost, &blocker.until)
		if err != nil {
			return 0, err
		}
		if found && blocker.total-blocker.cost < unit {
			wait = max(wait, time.UnixMicro(blocker.until).Sub(now))
		}
	}
	if wait > 0 {
		return wait, nil
	}
	for i, c := range charges {
		until := max(now.Add(c.Rate.Per+c.Linger).UnixMicro()+1, last[i].until) // units leave in order
		total := last[i].total + int64(c.Cost)
		if err := tx.do("INSERT OR FAIL INTO charge VALUES (?, ?, ?, ?)", c.Account, total, c.Cost, until); err != nil {
			return 0, err
		}
	}
	return 0, nil
}
