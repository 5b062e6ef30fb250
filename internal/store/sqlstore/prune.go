package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

const (
	// pruneBatch keeps one delete from holding up the sends behind it.
	pruneBatch = 500
	// pruneRounds bounds the deletes of one Prune, for each kind of row.
	pruneRounds = 20
)

// Prune deletes what is past its time. Any number of processes may do so at once.
func (s *Store) Prune(ctx context.Context) error {
	if err := s.mergeAll(ctx); err != nil {
		return err
	}
	// One query first finds out what there is to do, so that an idle store is asked little and writes nothing.
	const findWork = `SELECT
		(SELECT at FROM event WHERE seq > 0 AND type <> '' ORDER BY seq LIMIT 1),
		(SELECT min(prune_at) FROM message /*INDEXED BY message_prune*/ WHERE prune_at IS NOT NULL),
		(SELECT min(keep_until) FROM message /*INDEXED BY message_kept*/ WHERE keep_until IS NOT NULL),
		(SELECT min(model) FROM migrated_model WHERE retention IS NOT NULL) IS NOT NULL,
		(SELECT min(until) FROM charge),
		(SELECT min(step) FROM counter WHERE step < $1 AND backend <> -1) IS NOT NULL`
	const pastRetention = "message /*INDEXED BY message_prune*/ WHERE prune_at <= $1 ORDER BY prune_at"
	now := time.Now()
	oldStep := store.StepOf(now.Add(-store.TallySpan))
	var firstEvent, firstMessage, firstKept, firstCharge time.Time
	var migratedMail, oldTallies bool
	_, err := Get(ctx, s.db, findWork, []any{oldStep}, timeColumn{&firstEvent}, timeColumn{&firstMessage},
		timeColumn{&firstKept}, &migratedMail, timeColumn{&firstCharge}, &oldTallies)
	if err != nil {
		return err
	}

	// Events go first, so that only those which outlive their messages are given a status.
	var problems []error
	if !firstEvent.IsZero() {
		problems = append(problems, s.pruneEvents(ctx, firstEvent, now))
	}
	if !firstMessage.IsZero() && !firstMessage.After(now) {
		problems = append(problems, s.pruneMessages(ctx, pastRetention, now))
	}
	if !firstKept.IsZero() && !firstKept.After(now) {
		problems = append(problems, s.pruneKeptMail(ctx, now))
	}
	if migratedMail {
		problems = append(problems, s.pruneMigratedMail(ctx, now))
	}
	if !firstCharge.IsZero() && firstCharge.Before(now) {
		problems = append(problems, s.pruneCharges(ctx, now))
	}
	if oldTallies {
		problems = append(problems, s.sumTallies(ctx, oldStep))
	}
	return errors.Join(problems...)
}

// pruneMessages deletes the messages that a query selects, given what follows its FROM.
func (s *Store) pruneMessages(ctx context.Context, from string, args ...any) error {
	for range pruneRounds {
		ids, err := Column[string](ctx, s.db, fmt.Sprintf("SELECT id FROM %s LIMIT %d", from, pruneBatch), args...)
		if len(ids) == 0 || err != nil {
			return err
		}
		statuses, err := s.statusesForEvents(ctx, ids)
		if err != nil {
			return err
		}
		var locked []string
		err = s.db.Write(ctx, func(tx Tx) (err error) {
			locked, err = s.lock(ctx, tx, ids)
			if len(locked) < len(ids) || err != nil { // another process is pruning them
				return err
			}
			if err := execAll(ctx, tx, repeated{keepStatus, statuses}); err != nil {
				return err
			}
			return s.deleteMessages(ctx, tx, ids)
		})
		if len(locked) < pruneBatch || err != nil {
			return err
		}
	}
	return nil
}

// pruneKeptMail deletes the content of the messages whose keep ends before their retention does.
func (s *Store) pruneKeptMail(ctx context.Context, now time.Time) error {
	const (
		pastKeep = `UPDATE message SET keep_until = NULL WHERE id = ANY (ARRAY(
				SELECT id FROM message /*INDEXED BY message_kept*/ WHERE keep_until <= $1
				ORDER BY keep_until LIMIT $2 FOR UPDATE SKIP LOCKED))
			RETURNING id`
		deleteMail = `DELETE FROM mail WHERE message = ANY (ARRAY(SELECT %s FROM message
			WHERE id = ANY ($1) AND ` + notRetryable + " IS TRUE))"
	)
	for range pruneRounds {
		var ids []string
		err := s.db.Write(ctx, func(tx Tx) (err error) {
			ids, err = Column[string](ctx, tx, pastKeep, now, pruneBatch)
			if len(ids) == 0 || err != nil {
				return err
			}
			_, err = tx.Exec(ctx, fmt.Sprintf(deleteMail, s.dialect.MailKey), ids)
			return err
		})
		if len(ids) < pruneBatch || err != nil {
			return err
		}
	}
	return nil
}

// pruneEvents goes by the longest retention that any config wants. A
// subscription counts until the last event that it caused has passed its retention.
func (s *Store) pruneEvents(ctx context.Context, first, now time.Time) error {
	var micros sql.NullInt64
	var until time.Time
	var longest time.Duration
	unknown := false
	const subscriptions = "SELECT retention, max(until) FROM subscription GROUP BY retention"
	err := s.db.Query(ctx, subscriptions, nil, []any{&micros, timeColumn{&until}}, func() {
		retention := time.Duration(micros.Int64) * time.Microsecond
		if until.Add(retention).After(now) {
			longest = max(longest, retention)
			unknown = unknown || !micros.Valid
		}
	})
	before := now.Add(-longest)
	if err != nil || unknown || !first.Before(before) {
		return err
	}

	// The order of events is near enough that of their times, so only the first
	// few are looked at. The newest is emptied instead, so that no seq is given out twice.
	const (
		deleteOld = `DELETE FROM event WHERE seq IN (SELECT seq FROM event
			WHERE seq < (SELECT min(seq) FROM event) + $2 AND seq < (SELECT max(seq) FROM event) AND at < $1
			FOR UPDATE SKIP LOCKED)`
		emptyNewest = `UPDATE event SET id = '', type = '', model = '', message = '', address = '', data = '',
			status = NULL, addresses = NULL WHERE seq = (SELECT max(seq) FROM event) AND at < $1`
	)
	for range pruneRounds {
		deleted, err := s.db.Exec(ctx, deleteOld, before, pruneBatch)
		if err != nil {
			return err
		}
		if deleted == 0 {
			_, err = s.db.Exec(ctx, emptyNewest, before)
			return err
		}
	}
	return nil
}

func (s *Store) pruneCharges(ctx context.Context, now time.Time) error {
	const deleteOld = `DELETE FROM charge WHERE (account, total) IN (
		SELECT account, total FROM charge WHERE until < $1 ORDER BY until LIMIT $2 FOR UPDATE SKIP LOCKED)`
	for range pruneRounds {
		deleted, err := s.db.Exec(ctx, deleteOld, now, pruneBatch)
		if deleted < pruneBatch || err != nil {
			return err
		}
	}
	return nil
}

// SetMigratedRetention gives a service's retention to the mail of its models from
// before format 3, unless an earlier service has given its own.
func (s *Store) SetMigratedRetention(ctx context.Context, service store.Profile) error {
	const set = "UPDATE migrated_model SET retention = $2 WHERE retention IS NULL AND model = ANY ($1)"
	if len(service.Models) == 0 {
		return nil
	}
	_, err := s.db.Exec(ctx, set, slices.Collect(maps.Keys(service.Models)), service.Retention.Microseconds())
	return err
}

// pruneMigratedMail prunes the mail that has no retention of its own, and forgets a model once it has none left.
func (s *Store) pruneMigratedMail(ctx context.Context, now time.Time) error {
	const (
		ofModel = "message /*INDEXED BY message_migrated*/ WHERE retention IS NULL AND model = "
		models  = `SELECT model, retention, (SELECT min(finished_at) FROM ` + ofModel + `m.model),
			(SELECT min(model) FROM ` + ofModel + `m.model) IS NULL
			FROM migrated_model m WHERE retention IS NOT NULL`
	)
	var model string
	var micros int64
	var firstFinished time.Time
	var empty bool
	var emptyModels []string
	cutOffs := map[string]time.Time{}
	err := s.db.Query(ctx, models, nil, []any{&model, &micros, timeColumn{&firstFinished}, &empty}, func() {
		cutOff := now.Add(-time.Duration(micros) * time.Microsecond)
		if empty {
			emptyModels = append(emptyModels, model)
		} else if !firstFinished.IsZero() && firstFinished.Before(cutOff) {
			cutOffs[model] = cutOff
		}
	})
	if err != nil {
		return err
	}
	for model, cutOff := range cutOffs {
		expired := ofModel + "$1 AND finished_at < $2 ORDER BY finished_at"
		if err := s.pruneMessages(ctx, expired, model, cutOff); err != nil {
			return err
		}
	}
	if len(emptyModels) > 0 {
		_, err = s.db.Exec(ctx, "DELETE FROM migrated_model WHERE model = ANY ($1)", emptyModels)
	}
	return err
}
