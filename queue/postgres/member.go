package postgres

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// A member writes a heartbeat on a connection of its own, which also holds an
// advisory lock. A killed process is known at once by the freed lock, even behind
// a pooler. One that is frozen or cut off is known only by a long silence.
const (
	beatEvery = 500 * time.Millisecond
	// lateAfter is the silence after which a member without its lock is evicted.
	lateAfter = 2 * time.Second
	// evictAfter is the silence after which any member is evicted.
	evictAfter = 25 * time.Second
	// hangUpAfter is when a member that cannot reach the database gives up its
	// connections: well before the others would take its leases.
	hangUpAfter = 15 * time.Second
	// graceBeats is how long a member that has reconnected evicts no one: what
	// cut it off has probably cut off the others too.
	graceBeats = 10

	// arrivals is the notification channel for new mail. The payload is the mail's model.
	arrivals = "mailpool_arrivals"
)

// membership is this process's presence among those that share the database.
type membership struct {
	sqlstore.Members
	heartbeat store.Heartbeat
	leases    sqlstore.Leases
	profile   atomic.Pointer[store.Profile] // nil until the process has joined
	// riverStarted is guarded by Join's callers, who do not overlap one another or Close.
	riverStarted bool

	// Only the heartbeat uses these. Its connection is apart from the pool, so
	// that a busy pool cannot make the member look dead.
	conn  *pgx.Conn
	grace int // how many more beats evict no one
	// everyone lists the members as of the last beat, so that the profiles are read only when it has changed.
	everyone string
}

func (s *postgresStore) Peers() *store.Peers { return s.membership.Peers() }

func (s *postgresStore) Term() (int64, bool) { return s.membership.heartbeat.Term() }

func (s *postgresStore) Join(ctx context.Context, profile store.Profile) error {
	member := &s.membership
	first := member.profile.Swap(&profile) == nil
	if err := s.register(ctx, s.db); err != nil {
		return err
	}
	if first {
		err := s.beat(ctx)
		s.tasks.Go(s.beatUntilClosed)
		if err != nil {
			return explain(err)
		}
	}
	if len(profile.Models) > 0 && !member.riverStarted {
		if err := s.river.Start(context.WithoutCancel(ctx)); err != nil {
			return explain(err)
		}
		member.riverStarted = true
	}
	return s.SetMigratedRetention(ctx, profile)
}

func (s *postgresStore) register(ctx context.Context, db sqlstore.Querier) error {
	const register = `INSERT INTO member (id, seen_at, profile_digest, profile) VALUES ($1, now(), $2, $3)
		ON CONFLICT (id) DO UPDATE SET profile_digest = excluded.profile_digest, profile = excluded.profile`
	profile, digest := sqlstore.EncodeProfile(*s.membership.profile.Load())
	_, err := db.Exec(ctx, register, s.membership.Self, digest, profile)
	return err
}

func (s *postgresStore) beatUntilClosed() {
	answered := time.Now()
	failing := false
	for s.listen(); s.running.Err() == nil; s.listen() {
		err := s.beat(s.running)
		switch {
		case err == nil:
			answered = time.Now()
		case time.Since(answered) > hangUpAfter:
			s.membership.leases.RecallAll()
		case !failing && s.running.Err() == nil:
			s.log.Warn("the store's heartbeat failed", "error", err)
		}
		failing = err != nil
	}
}

// listen passes on notifications of new mail until the next beat is due.
func (s *postgresStore) listen() {
	ctx, cancel := context.WithTimeout(s.running, beatEvery)
	defer cancel()
	for conn := s.membership.conn; conn != nil && ctx.Err() == nil; {
		arrival, err := conn.WaitForNotification(ctx)
		if err != nil { // the next beat reconnects
			break
		}
		s.noteMail(arrival.Payload)
	}
	<-ctx.Done()
}

// beatSQL is all that an idle member asks. It learns who the members are and whether any
// is late, which leases it has, and which models have mail that is due or about to be.
const beatSQL = `UPDATE member SET seen_at = now() WHERE id = $1 RETURNING
	(SELECT string_agg(id || profile_digest, ' ' ORDER BY id) FROM member),
	EXISTS (SELECT FROM member WHERE id <> $1 AND seen_at < now() - $2::interval),
	ARRAY(SELECT id FROM lease WHERE member = $1),
	ARRAY(SELECT model FROM backlog b GROUP BY model HAVING sum(entries) > 0
		AND (SELECT min(due_at) FROM message WHERE model = b.model AND finished_at IS NULL)
			< now() + interval '1 second')`

// beat renews the membership, evicts dead members, starts and stops the models' queues, and reviews the leases.
func (s *postgresStore) beat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	member := &s.membership
	if err := s.connectHeartbeat(ctx); err != nil {
		return err
	}
	db := querier{member.conn}
	var everyone string
	var someLate bool
	var leases, busyModels []string
	asked := time.Now()
	listed, err := sqlstore.Get(ctx, db, beatSQL, []any{member.Self, lateAfter},
		&everyone, &someLate, &leases, &busyModels)
	if err != nil {
		return err
	}
	if !listed {
		s.log.Warn("this process was silent for too long, and others have taken over what it held")
		member.heartbeat.Interrupt()
		member.leases.RecallAll()
		return s.register(ctx, db)
	}
	if everyone != member.everyone {
		if _, _, err := member.Refresh(ctx, db); err != nil {
			return err
		}
		member.everyone = everyone
	}
	member.heartbeat.Confirm(asked)

	if member.grace > 0 {
		member.grace--
	} else if someLate {
		err = pgx.BeginFunc(ctx, member.conn, func(tx pgx.Tx) error {
			return s.evict(ctx, tx, deleteSilent, evictAfter, lateAfter)
		})
	}
	s.noteMail(busyModels...)
	s.stopIdleQueues()
	return errors.Join(err, s.reviewLeases(ctx, db, leases))
}

// connectHeartbeat opens the heartbeat's connection, unless it is open.
func (s *postgresStore) connectHeartbeat(ctx context.Context) error {
	member := &s.membership
	if member.conn != nil && !member.conn.IsClosed() {
		return nil
	}
	if member.conn != nil {
		member.grace = graceBeats
	}
	conn, err := s.db.connect(ctx)
	if err != nil {
		return err
	}
	member.conn = conn
	var batch pgx.Batch
	batch.Queue("SELECT pg_advisory_lock_shared(hashtextextended($1, 0))", member.Self)
	batch.Queue("LISTEN " + arrivals)
	if err := conn.SendBatch(ctx, &batch).Close(); err != nil {
		s.closeHeartbeat()
		return err
	}
	return nil
}

func (s *postgresStore) closeHeartbeat() {
	conn := s.membership.conn
	if conn != nil {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		conn.Close(ctx)
	}
}

// These delete members, for evict. One that has not been back since the database
// restarted has no lock, and is judged by its silence alone.
const (
	deleteSelf   = "DELETE FROM member WHERE id = $1 RETURNING id"
	deleteSilent = `DELETE FROM member WHERE greatest(seen_at, pg_postmaster_start_time()) < now() - $1::interval
		OR CASE WHEN seen_at BETWEEN pg_postmaster_start_time() AND now() - $2::interval
			THEN pg_try_advisory_xact_lock(hashtextextended(id, 0)) END
		RETURNING id`
)

// evict deletes some members, which frees their leases, and hands back their jobs.
func (s *postgresStore) evict(ctx context.Context, tx pgx.Tx, deleteMembers string, args ...any) error {
	evicted, err := sqlstore.Column[string](ctx, querier{tx}, deleteMembers, args...)
	if len(evicted) == 0 || err != nil {
		return err
	}
	// River's own rescuer would take most of a minute. The old jobs are left to it, and will find nothing.
	const page = 1000
	params := river.NewJobListParams().States(rivertype.JobStateRunning).First(page)
	for {
		running, err := s.river.JobListTx(ctx, tx, params)
		if err != nil {
			return err
		}
		var orphans []int64
		for _, job := range running.Jobs {
			n := len(job.AttemptedBy)
			if n > 0 && slices.Contains(evicted, job.AttemptedBy[n-1]) {
				orphans = append(orphans, job.ID)
			}
		}
		if err := s.handBack(ctx, tx, orphans...); err != nil || len(running.Jobs) < page {
			return err
		}
		params = params.After(running.LastCursor)
	}
}

// leave stops River and ends the membership. It is called once the heartbeat has stopped.
func (s *postgresStore) leave(ctx context.Context) error {
	member := &s.membership
	if member.profile.Load() == nil {
		return nil
	}
	var stopErr error
	if member.riverStarted {
		stopErr = s.river.StopAndCancel(ctx)
		// River's cleaner never gets a turn in a service that soon exits, such as a drain.
		completed := river.NewJobDeleteManyParams().States(rivertype.JobStateCompleted).First(maxDeletedJobs)
		_, _ = s.river.JobDeleteMany(ctx, completed) // after a failure, the next service deletes them
	}
	s.closeHeartbeat()
	return errors.Join(stopErr, s.db.transact(ctx, func(ctx context.Context, tx pgx.Tx) error {
		return s.evict(ctx, tx, deleteSelf, member.Self)
	}))
}
