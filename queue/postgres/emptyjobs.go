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
	// manySuspectJobs are looked into at once, rather than in the background.
	manySuspectJobs = 100
	// maxDeletedJobs is the most that River deletes in one call.
	maxDeletedJobs = 10_000
)

// suspect notes jobs that may have lost their last message.
func (s *postgresStore) suspect(ctx context.Context, jobs []int64) {
	if len(jobs) == 0 {
		return
	}
	s.mu.Lock()
	for _, job := range jobs {
		s.suspectJobs[job] = true
	}
	many := len(s.suspectJobs) >= manySuspectJobs
	s.mu.Unlock()
	if many {
		_ = s.deleteEmptyJobs(ctx) // they stay suspect
	}
}

func (s *postgresStore) deleteEmptyJobsUntilClosed() {
	for {
		select {
		case <-s.running.Done():
			return
		case <-time.After(emptyJobsEvery):
			_ = s.deleteEmptyJobs(s.running) // they stay suspect
		}
	}
}

func (s *postgresStore) deleteEmptyJobs(ctx context.Context) error {
	const withoutMessages = `SELECT suspect FROM unnest($1::bigint[]) AS suspect
		WHERE (SELECT true FROM message WHERE job = suspect AND ` + isQueued + ` LIMIT 1) IS NULL`
	s.mu.Lock()
	suspects := slices.Collect(maps.Keys(s.suspectJobs))
	clear(s.suspectJobs)
	s.mu.Unlock()

	for some := range slices.Chunk(suspects, maxDeletedJobs) {
		empty, err := sqlstore.Column[int64](ctx, s.db, withoutMessages, some)
		if len(empty) > 0 && err == nil {
			_, err = s.river.JobDeleteMany(ctx, river.NewJobDeleteManyParams().IDs(empty...).First(len(empty)))
		}
		if err != nil {
			s.mu.Lock()
			for _, job := range suspects {
				s.suspectJobs[job] = true
			}
			s.mu.Unlock()
			return err
		}
	}
	return nil
}
