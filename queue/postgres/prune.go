package postgres

import (
	"context"
	"errors"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mailpool/mailpool/internal/store"
)

const (
	tidyEvery           = 5 * time.Second
	foreignKeyViolation = "23503"
)

// Any process may run these, and skips what another has locked.
const (
	pruneAccounts = `DELETE FROM account WHERE name = ANY (ARRAY(SELECT name FROM account
		WHERE NOT EXISTS (SELECT FROM charge WHERE account = name) FOR UPDATE SKIP LOCKED))`

	pruneFiles = `DELETE FROM file WHERE digest = ANY (ARRAY(SELECT digest FROM file f
		WHERE NOT EXISTS (SELECT FROM attachment WHERE digest = f.digest) FOR UPDATE SKIP LOCKED))`

	mergeBacklog = `WITH merged AS (
			DELETE FROM backlog WHERE id = ANY (ARRAY(SELECT id FROM backlog
				WHERE model IN (SELECT model FROM backlog GROUP BY model HAVING count(*) > 32) FOR UPDATE SKIP LOCKED))
			RETURNING model, entries, bytes, scheduled)
		INSERT INTO backlog (model, entries, bytes, scheduled)
		SELECT model, sum(entries), sum(bytes), sum(scheduled) FROM merged GROUP BY model`
)

func (s *postgresStore) Prune(ctx context.Context) error {
	s.mu.Lock()
	tidyIsDue := time.Since(s.tidiedAt) >= tidyEvery
	if tidyIsDue {
		s.tidiedAt = time.Now()
	}
	s.mu.Unlock()
	if tidyIsDue {
		if err := s.tidy(ctx); err != nil {
			return err
		}
	}
	return s.Store.Prune(ctx)
}

// Erase also drops the unused attachments and rate accounts at once, since no other process may be running to do so.
func (s *postgresStore) Erase(ctx context.Context, address string, cleared ...*store.Entry) ([]*store.Entry, error) {
	stale, err := s.Store.Erase(ctx, address, cleared...)
	if err != nil {
		return nil, err
	}
	return stale, s.tidy(ctx)
}

// tidy deletes unused accounts and files, merges the rows of long backlogs, and numbers the events.
func (s *postgresStore) tidy(ctx context.Context) error {
	for _, statement := range []string{pruneAccounts, pruneFiles, mergeBacklog, dialect.NumberEvents} {
		_, err := s.db.Exec(ctx, statement)
		// A file may come back into use between being found and being deleted.
		pgErr, isPgErr := errors.AsType[*pgconn.PgError](err)
		if err != nil && (!isPgErr || pgErr.Code != foreignKeyViolation) {
			return err
		}
	}
	return nil
}
