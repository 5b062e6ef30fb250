package sqlite

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/queue"
)

func (s *store) Spend(ctx context.Context, charges []queue.Charge) (wait time.Duration, _ error) {
	err := s.writer.do(ctx, write{change: func(tx *statements) (err error) {
		wait, err = spend(tx, charges)
		return err
	}})
	return wait, s.explain(err)
}

// spend keeps a running total of each bucket's costs, and so needs no sum. With a
// rate of n, unit number u may be spent once unit number u-n has expired.
func spend(tx *statements, charges []queue.Charge) (wait time.Duration, _ error) {
	type balance struct{ total, until int64 }
	now, last := time.Now(), make([]balance, len(charges))
	for i, c := range charges {
		if _, err := tx.get("SELECT total, until FROM charge WHERE account = ? ORDER BY total DESC LIMIT 1",
			[]any{c.Window}, &last[i].total, &last[i].until); err != nil {
			return 0, err
		}
		var blocker balance
		var cost int64
		unit := last[i].total + int64(c.Cost-c.Rate.Count)
		found, err := tx.get("SELECT total, until, cost FROM charge WHERE account = ? AND total >= ? ORDER BY total LIMIT 1",
			[]any{c.Window, unit}, &blocker.total, &blocker.until, &cost)
		if err != nil {
			return 0, err
		}
		if found && blocker.total-cost < unit {
			wait = max(wait, time.UnixMicro(blocker.until).Sub(now))
		}
	}
	for i := 0; i < len(charges) && wait == 0; i++ {
		c := charges[i]
		until := max(now.Add(c.Rate.Per+c.Linger).UnixMicro()+1, last[i].until) // units leave in order
		if err := tx.do("INSERT OR FAIL INTO charge VALUES (?, ?, ?, ?)", c.Window, last[i].total+int64(c.Cost), c.Cost, until); err != nil {
			return 0, err
		}
	}
	return wait, nil
}
