package postgres

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/riverqueue/river"

	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// A job's messages may all end without it: they are cancelled, they expire, or a
// command delivers them. Such a job is deleted, or the model's next mail would
// wait while River worked it off. One that a crash leaves behind runs, and finds nothing.
const (
	emptyJobsEvery = 500 * time.Millisecond
	// manyMaybeEmptyJobs is the number of possibly empty jobs at which they are checked at once,
	// and not in the background.
	manyMaybeEmptyJobs = 100
	// maxDeletedJobs is the most that River deletes in one call.
	maxDeletedJobs = 10_000
)

// noteMaybeEmpty notes jobs that may have lost their last message.
func (s *postgresStore) noteMaybeEmpty(ctx context.Context, jobs []int64) {
	if len(jobs) == 0 {
		return
	}
	s.mu.Lock()
	for _, job := range jobs {
		s.maybeEmptyJobs[job] = true
	}
	many := len(s.maybeEmptyJobs) >= manyMaybeEmptyJobs
	s.mu.Unlock()
	if many {
		_ = s.deleteEmptyJobs(ctx) // after a failure they are checked again later
	}
}

func (s *postgresStore) deleteEmptyJobsUntilClosed() {
	for {
		select {
		case <-s.running.Done():
			return
		case <-time.After(emptyJobsEvery):
			_ = s.deleteEmptyJobs(s.running) // after a failure they are checked again later
		}
	}
}

func (s *postgresStore) deleteEmptyJobs(ctx context.Context) error {
	const withoutMessages = `SELECT suspect FROM unnest($1::bigint[]) AS suspect
		WHERE (SELECT true FROM message WHERE job = suspect AND ` + isQueued + ` LIMIT 1) IS NULL`
	s.mu.Lock()
	candidates := slices.Collect(maps.Keys(s.maybeEmptyJobs))
	clear(s.maybeEmptyJobs)
	s.mu.Unlock()

	for some := range slices.Chunk(candidates, maxDeletedJobs) {
		empty, err := sqlstore.Column[int64](ctx, s.db, withoutMessages, some)
		if len(empty) > 0 && err == nil {
			_, err = s.river.JobDeleteMany(ctx, river.NewJobDeleteManyParams().IDs(empty...).First(len(empty)))
		}
		if err != nil {
			s.mu.Lock()
			for _, job := range candidates {
				s.maybeEmptyJobs[job] = true
			}
			s.mu.Unlock()
			return err
		}
	}
	return nil
}
