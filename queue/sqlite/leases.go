package sqlite

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// Leases are shared out by the rules at [sqlstore.LeaseTurn].

// waiting selects the members that have asked for a lease since the time $1, with how many each has.
const waiting = `SELECT resource, member, since,
		(SELECT count(*) FROM lease WHERE resource = r.resource AND member = r.member) AS held
	FROM lease_request r WHERE asked_at > $1`

func (s *sqliteStore) Lease(ctx context.Context, resource string, limit int, recall func()) (release func(), _ error) {
	leases := &s.membership.leases
	id := leases.Begin()
	var taken bool
	err := s.db.write(ctx, func(tx *transaction) (err error) {
		taken, err = s.takeLease(tx, id, resource, limit)
		return err
	})
	if err != nil || !taken {
		leases.Forget(id)
		return nil, err
	}
	leases.Hold(id, recall)
	return func() {
		leases.Forget(id)
		_ = s.deleteLease(context.Background(), id) // or else reviewLeases does, once another member asks
	}, nil
}

func (s *sqliteStore) takeLease(tx *transaction, id, resource string, limit int) (taken bool, _ error) {
	const (
		ask = `INSERT INTO lease_request VALUES ($2, $3, $4, $4)
			ON CONFLICT DO UPDATE SET asked_at = $4, since = iif(asked_at > $1, since, $4)`
		isOurTurn = `SELECT member = $3 AND (SELECT count(*) FROM lease WHERE resource = $2) < $4
				AND EXISTS (SELECT 1 FROM member WHERE id = $3)
			FROM (` + waiting + `) WHERE resource = $2 ORDER BY held, since LIMIT 1`
	)
	self := s.membership.Self
	now := time.Now()
	lately := now.Add(-sqlstore.RequestLife)
	if err := tx.do(ask, lately, resource, self, now); err != nil {
		return false, err
	}
	_, err := tx.get(isOurTurn, []any{lately, resource, self, limit}, &taken)
	if !taken {
		return false, err
	}
	if err := tx.do("INSERT INTO lease VALUES (?, ?, ?, ?)", id, resource, self, now); err != nil {
		return false, err
	}
	return true, tx.do("DELETE FROM lease_request WHERE resource = ? AND member = ?", resource, self)
}

func (s *sqliteStore) deleteLease(ctx context.Context, id string) error {
	return s.db.write(ctx, func(tx *transaction) error { return tx.do("DELETE FROM lease WHERE id = ?", id) })
}

// reviewLeases recalls the leases that other members should have.
func (s *sqliteStore) reviewLeases(ctx context.Context) error {
	const wantedByOthers = `SELECT mine.id
		FROM (SELECT id, resource, min(taken_at) AS taken_at, count(*) AS held
			FROM lease WHERE member = $2 GROUP BY resource) mine
		JOIN (` + waiting + `) other ON other.resource = mine.resource AND other.member <> $2
		WHERE other.held + 1 < mine.held OR other.held = 0 AND mine.taken_at < $3`
	now := time.Now()
	wanted, err := sqlstore.Column[string](ctx, s.db, wantedByOthers,
		now.Add(-sqlstore.RequestLife), s.membership.Self, now.Add(-sqlstore.LeaseTurn))
	if err != nil {
		return err
	}
	s.membership.leases.Recall(wanted)
	_, known := s.membership.leases.IDs()
	for _, id := range wanted {
		if !slices.Contains(known, id) {
			err = errors.Join(err, s.deleteLease(ctx, id))
		}
	}
	return err
}
