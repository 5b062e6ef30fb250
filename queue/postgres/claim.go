package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// longestOffer is how long a message waits for a connection here before other nodes get a chance at it.
const longestOffer = 5 * time.Second

// offer is a queued message whose job is running here.
type offer struct {
	// entry belongs to its claimer once it is claimed, so the offer notes its revision.
	entry    *store.Entry
	id       string
	revision int
	job      *runningJob
	// written is set once the message no longer needs the job.
	written bool
}

// runningJob is a River job whose messages are on offer here. It is guarded by the store's mutex.
type runningJob struct {
	queue  *modelQueue
	offers []*offer
	// open counts the offers that have not ended. done is closed when none is left.
	open int
	done chan struct{}
}

func (s *postgresStore) Claim(_ context.Context, model string, prefetch int) (*store.Entry, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.queueLocked(model)
	queue.prefetch = prefetch
	s.adjustLocked(queue)
	if len(queue.unclaimed) == 0 {
		return nil, nil
	}
	e := queue.unclaimed[0].entry
	queue.unclaimed = queue.unclaimed[1:]
	return e, nil
}

func (s *postgresStore) StopClaiming(model string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queueLocked(model)
	q.prefetch = 0
	s.adjustLocked(q)
}

// work runs one River job. It offers the job's messages to the workers, and hands back those that they do not start.
func (s *postgresStore) work(ctx context.Context, id int64) error {
	f := &fetch{job: id}
	err := s.fetches.do(ctx, f)
	switch {
	case s.running.Err() != nil:
		return river.JobSnooze(0)
	case err != nil:
		s.log.Warn("cannot read queued mail", "job", id, "error", err)
		return river.JobSnooze(time.Second)
	case len(f.entries) == 0:
		return nil
	}
	last := slices.MaxFunc(f.entries, store.CompareDue)
	early := time.Until(last.DueAt)
	if early > 0 { // the database's clock is ahead of ours
		return river.JobSnooze(early)
	}

	model := last.Model
	job, stopped := s.offer(f.entries)
	s.ready(model)
	select {
	case <-job.done:
	case <-stopped:
	case <-s.running.Done():
	case <-time.After(longestOffer):
	}
	if s.endJob(job) {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	err = s.db.transact(ctx, func(ctx context.Context, tx pgx.Tx) error { return s.handBack(ctx, tx, id) })
	if err != nil {
		return river.JobSnooze(0)
	}
	return nil
}

// fetch asks for a job's messages.
type fetch struct {
	job     int64
	entries []*store.Entry
}

func (s *postgresStore) fetchGroup(ctx context.Context, fetches []*fetch) error {
	var job int64
	byJob := map[int64][]*store.Entry{}
	_, err := s.Select(ctx, sqlstore.Selection{
		From:   "message WHERE " + ofJobs,
		Args:   []any{column(fetches, func(f *fetch) int64 { return f.job })},
		ToSend: true,
		Column: "job",
		Into:   &job,
		Visit:  func(e *store.Entry) { byJob[job] = append(byJob[job], e) },
	})
	for _, f := range fetches {
		f.entries = byJob[f.job]
		delete(byJob, f.job) // should a job run twice, its entries must not be shared
	}
	return err
}

// offer lets Claim hand out a job's entries. The channel is closed if their model's queue stops.
func (s *postgresStore) offer(entries []*store.Entry) (_ *runningJob, stopped <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	queue := s.queueLocked(entries[0].Model)
	job := &runningJob{queue: queue, open: len(entries), done: make(chan struct{})}
	for _, entry := range entries {
		earlier := s.offers[entry.ID]
		if earlier != nil { // the message has since been given this job
			s.endOfferLocked(earlier)
		}
		offered := &offer{entry: entry, id: entry.ID, revision: entry.Revision, job: job}
		at, _ := slices.BinarySearchFunc(queue.unclaimed, entry, func(other *offer, e *store.Entry) int {
			return store.CompareDue(other.entry, e)
		})
		queue.unclaimed = slices.Insert(queue.unclaimed, at, offered)
		job.offers = append(job.offers, offered)
		s.offers[entry.ID] = offered
	}
	return job, queue.stopped
}

// endJob ends the job's offers, and reports whether all its messages had been written.
func (s *postgresStore) endJob(job *runningJob) (complete bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	complete = true
	for _, o := range job.offers {
		complete = complete && o.written
		if s.offers[o.id] == o {
			s.endOfferLocked(o)
		}
	}
	return complete
}

func (s *postgresStore) endOfferLocked(offered *offer) {
	delete(s.offers, offered.id)
	q := offered.job.queue
	at := slices.Index(q.unclaimed, offered)
	if at >= 0 {
		q.unclaimed = slices.Delete(q.unclaimed, at, at+1)
	}
	offered.job.open--
	if offered.job.open == 0 {
		close(offered.job.done)
	}
}

// noteWrite is called after a write of an entry, while that still has its old revision. Whether the write was stored or
// stale, any offer of that revision is out of date, and ends. It reports whether there was such an offer.
func (s *postgresStore) noteWrite(entry *store.Entry) (wasOffered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.unanswered, entry.ID)
	offered := s.offers[entry.ID]
	if offered == nil || offered.revision != entry.Revision {
		return false
	}
	offered.written = true
	s.endOfferLocked(offered)
	return true
}
