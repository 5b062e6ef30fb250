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

// runningJob is guarded by the store's mutex.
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
	q := s.queueLocked(model)
	q.prefetch = prefetch
	s.adjustLocked(q)
	if len(q.unclaimed) == 0 {
		return nil, nil
	}
	e := q.unclaimed[0].entry
	q.unclaimed = q.unclaimed[1:]
	return e, nil
}

func (s *postgresStore) StopClaiming(model string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := s.queueLocked(model)
	q.prefetch = 0
	s.adjustLocked(q)
}

// work is a job's life: it offers its messages to the workers, and hands back those that they do not start.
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
	if early := time.Until(last.DueAt); early > 0 { // the database's clock is ahead of ours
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
	if s.db.transact(ctx, func(ctx context.Context, tx pgx.Tx) error { return s.handBack(ctx, tx, id) }) != nil {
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
	q := s.queueLocked(entries[0].Model)
	job := &runningJob{queue: q, open: len(entries), done: make(chan struct{})}
	for _, e := range entries {
		if earlier := s.offers[e.ID]; earlier != nil { // the message has since been given this job
			s.endOfferLocked(earlier)
		}
		o := &offer{entry: e, id: e.ID, revision: e.Revision, job: job}
		at, _ := slices.BinarySearchFunc(q.unclaimed, e, func(other *offer, e *store.Entry) int {
			return store.CompareDue(other.entry, e)
		})
		q.unclaimed = slices.Insert(q.unclaimed, at, o)
		job.offers = append(job.offers, o)
		s.offers[e.ID] = o
	}
	return job, q.stopped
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

func (s *postgresStore) endOfferLocked(o *offer) {
	delete(s.offers, o.id)
	q := o.job.queue
	if at := slices.Index(q.unclaimed, o); at >= 0 {
		q.unclaimed = slices.Delete(q.unclaimed, at, at+1)
	}
	o.job.open--
	if o.job.open == 0 {
		close(o.job.done)
	}
}

// noteWrite follows a write of an entry, which still has the revision from
// before. Won or lost, the write has outdated any offer of that revision.
// It reports whether there was one.
func (s *postgresStore) noteWrite(e *store.Entry) (wasOffered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.unanswered, e.ID)
	o := s.offers[e.ID]
	if o == nil || o.revision != e.Revision {
		return false
	}
	o.written = true
	s.endOfferLocked(o)
	return true
}
