package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// Leases are shared out by the rules at [sqlstore.LeaseTurn], on the database's clock.

// waiting selects the members that have asked for a lease within the interval $1, with how many each has.
const waiting = `SELECT resource, member, since,
		(SELECT count(*) FROM lease WHERE resource = r.resource AND member = r.member) AS held
	FROM lease_request r WHERE asked_at > clock_timestamp() - $1::interval`

func (s *postgresStore) Lease(
	ctx context.Context, resource string, limit int, recall func(),
) (release func(), _ error) {
	const (
		lock = "SELECT pg_advisory_xact_lock(hashtextextended('mailpool lease ' || $1, 0))"
		ask  = `INSERT INTO lease_request AS r VALUES ($2, $3, clock_timestamp(), clock_timestamp())
			ON CONFLICT (resource, member) DO UPDATE SET asked_at = excluded.asked_at,
				since = CASE WHEN r.asked_at > excluded.asked_at - $1::interval THEN r.since ELSE excluded.since END`
		take = `WITH taken AS (
				INSERT INTO lease SELECT $5, $2, $3, clock_timestamp()
				WHERE (SELECT count(*) FROM lease WHERE resource = $2) < $4
					AND $3 = (SELECT member FROM (` + waiting + `) w WHERE resource = $2 ORDER BY held, since LIMIT 1)
				RETURNING 1)
			DELETE FROM lease_request WHERE resource = $2 AND member = $3 AND EXISTS (SELECT FROM taken)`
	)
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	self := s.membership.Self
	leases := &s.membership.leases
	id := leases.Begin()
	var taken bool
	// A batch is one round trip, so a process that stalls cannot do so with the lock held.
	var batch pgx.Batch
	batch.Queue(lock, resource)
	batch.Queue(ask, sqlstore.RequestLife, resource, self)
	batch.Queue(take, sqlstore.RequestLife, resource, self, limit, id).Exec(func(result pgconn.CommandTag) error {
		taken = result.RowsAffected() > 0
		return nil
	})
	err := s.db.pool.SendBatch(ctx, &batch).Close()
	if err != nil || !taken {
		leases.Forget(id)
		return nil, explain(err)
	}
	leases.Hold(id, recall)
	return func() {
		leases.Forget(id)
		ctx, cancel := context.WithTimeout(s.running, time.Second)
		defer cancel()
		_, _ = s.db.Exec(ctx, "DELETE FROM lease WHERE id = $1", id) // or else the next heartbeat does
	}, nil
}

// reviewLeases deletes the rows of leases that were let go, and recalls those that are wanted or lost.
// The rows must have been read first, since a lease is known here before it has one.
func (s *postgresStore) reviewLeases(ctx context.Context, db querier, stored []string) error {
	const wantedOrLost = `WITH mine AS (
			SELECT DISTINCT ON (resource) id, resource, taken_at, count(*) OVER (PARTITION BY resource) AS held
			FROM lease WHERE member = $2 ORDER BY resource, taken_at)
		SELECT mine.id FROM mine JOIN (` + waiting + `) other ON other.resource = mine.resource AND other.member <> $2
		WHERE other.held + 1 < mine.held OR other.held = 0 AND mine.taken_at < now() - $3::interval
		UNION SELECT id FROM unnest($4::text[]) AS ours (id) WHERE NOT EXISTS (SELECT FROM lease WHERE id = ours.id)`
	leases := &s.membership.leases
	held, known := leases.IDs()
	released := slices.DeleteFunc(stored, func(id string) bool { return slices.Contains(known, id) })
	if len(released) > 0 {
		if _, err := db.Exec(ctx, "DELETE FROM lease WHERE id = ANY ($1)", released); err != nil {
			return err
		}
	}
	if len(held) == 0 {
		return nil
	}
	recalled, err := sqlstore.Column[string](ctx, db, wantedOrLost,
		sqlstore.RequestLife, s.membership.Self, sqlstore.LeaseTurn, held)
	leases.Recall(recalled)
	return err
}
