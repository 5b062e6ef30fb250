package postgres

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
	"github.com/mailpool/mailpool/queue/internal/roster"
)

const (
	tidyEvery           = 5 * time.Second
	foreignKeyViolation = "23503"
)

// Every node sweeps, and skips what another has locked.
const (
	// lookSQL says which of the others are worth running.
	lookSQL = `SELECT coalesce((SELECT min(finished_at) FROM mailpool.message) < $1, false),
		(SELECT min(model) FROM mailpool.message WHERE held AND finished_at IS NULL) IS NOT NULL,
		coalesce((SELECT sum(entries) FROM mailpool.backlog) > 0, false), ` + oldEventsSQL

	forgetSQL = `DELETE FROM mailpool.message WHERE id = ANY (ARRAY(
		SELECT id FROM mailpool.message WHERE finished_at < $1 ORDER BY finished_at LIMIT 5000 FOR UPDATE SKIP LOCKED))`

	stuckSQL = `
		SELECT ` + record.Columns + ` FROM mailpool.message m WHERE state = 'sending' AND NOT EXISTS (SELECT FROM mailpool.node WHERE id = m.node)
		UNION ALL
		(SELECT ` + record.Columns + ` FROM mailpool.message WHERE finished_at IS NULL AND expires_at <= $1 AND state = 'queued'
			AND ($3 = '' OR owner = $3) ORDER BY expires_at)
		LIMIT $2`

	pruneChargesSQL = `DELETE FROM mailpool.charge WHERE ctid = ANY (ARRAY(
		SELECT ctid FROM mailpool.charge WHERE until < now() FOR UPDATE SKIP LOCKED))`

	pruneAccountsSQL = `DELETE FROM mailpool.account WHERE name = ANY (ARRAY(
		SELECT name FROM mailpool.account WHERE NOT EXISTS (SELECT FROM mailpool.charge WHERE account = name) FOR UPDATE SKIP LOCKED))`

	pruneFilesSQL = `DELETE FROM mailpool.file WHERE digest = ANY (ARRAY(
		SELECT digest FROM mailpool.file f WHERE NOT EXISTS (SELECT FROM mailpool.attachment WHERE digest = f.digest) FOR UPDATE SKIP LOCKED))`

	mergeBacklogSQL = `WITH merged AS (
			DELETE FROM mailpool.backlog WHERE id = ANY (ARRAY(SELECT id FROM mailpool.backlog
				WHERE model IN (SELECT model FROM mailpool.backlog GROUP BY model HAVING count(*) > 32) FOR UPDATE SKIP LOCKED))
			RETURNING model, entries, bytes)
		INSERT INTO mailpool.backlog (model, entries, bytes) SELECT model, sum(entries), sum(bytes) FROM merged GROUP BY model`
)

func (s *store) Sweep(ctx context.Context, retention time.Duration) ([]*queue.Entry, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	r, err := s.joined(ctx)
	if err != nil {
		return nil, err
	}
	now, onlyOwner := time.Now(), ""
	var old, held, live, oldEvents bool
	err = s.pool.QueryRow(ctx, lookSQL, now.Add(-retention)).Scan(&old, &held, &live, &oldEvents)
	if old && r.Prunes() {
		_, err = s.pool.Exec(ctx, forgetSQL, now.Add(-retention))
	}
	if oldEvents && r.Prunes() && err == nil {
		_, err = s.pool.Exec(ctx, forgetEventsSQL, now.Add(-retention))
	}
	if held {
		err = cmp.Or(err, s.release(ctx, r.Self))
	}
	if err == nil && s.tidyIsDue(now) {
		err = s.tidy(ctx)
	}
	if err != nil || !live {
		return nil, explain(err)
	}
	if r.Most() == roster.Own { // other expired mail may be plentiful, and stays
		onlyOwner = r.Self.ID
	}
	return s.entries(ctx, record.Covered(r), stuckSQL, now, queue.SweepBatch, onlyOwner)
}

func (s *store) tidyIsDue(now time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	due := now.Sub(s.tidiedAt) >= tidyEvery
	if due {
		s.tidiedAt = now
	}
	return due
}

func (s *store) tidy(ctx context.Context) error {
	for _, statement := range []string{pruneChargesSQL, pruneAccountsSQL, mergeBacklogSQL, pruneFilesSQL, numberEventsSQL} {
		_, err := s.pool.Exec(ctx, statement)
		// A file may come back into use between being found and being deleted.
		if refusal, ok := errors.AsType[*pgconn.PgError](err); err != nil && (!ok || refusal.Code != foreignKeyViolation) {
			return err
		}
	}
	_, err := s.pool.Exec(ctx, sumTalliesSQL, shared.StepOf(time.Now().Add(-shared.TallySpan)))
	return err
}
