package sqlstore

import (
	"context"

	"github.com/mailpool/mailpool/internal/store"
)

// RescheduleIn is [store.Editor.Reschedule] within a transaction. It leaves the entry's Revision as it is.
func (s *Store) RescheduleIn(
	ctx context.Context, tx Tx, entry *store.Entry, wasScheduled bool,
) (written bool, _ error) {
	const move = `UPDATE message SET revision = revision + 1, scheduled = true,
			status = $2, since = $3, due_at = $4, expires_at = $5
		WHERE id = $1 AND replaced_by = '' AND ` + NoProgress
	status, err := encodeStatus(entry)
	if err != nil {
		return false, err
	}
	locked, err := tx.Exec(ctx, lockQueued, entry.ID, entry.Revision)
	if locked == 0 || err != nil {
		return false, err
	}
	moved, err := tx.Exec(ctx, move, entry.ID, status, entry.WaitingSince(), entry.DueAt, entry.ExpiresAt)
	if moved == 0 || err != nil {
		return false, err
	}
	if !wasScheduled {
		_, err = tx.Exec(ctx, s.dialect.AdjustBacklog, entry.Model, 0, 0, 1)
	}
	return err == nil, err
}
