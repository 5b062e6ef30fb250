package dispatch

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/deliver/transport/transporttest"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// disk makes the memory store look durable, and counts what is asked of it.
type disk struct {
	store.Store

	commit                time.Duration
	commits, loads, reads atomic.Int64
	// deaths is how many times more the process dies as it loads a mail.
	deaths atomic.Int64
	// crowded is set if a mail was loaded while another was marked as being composed.
	crowded atomic.Bool
	// evictions is how often the others have given the process up for dead.
	evictions atomic.Int64
}

func withDisk(t *testing.T, commit time.Duration, test func(*rig, *disk)) {
	d := &disk{commit: commit}
	wrap := func(s store.Store) store.Store {
		d.Store = s
		return d
	}
	withStore(t, wrap, func(r *rig) { test(r, d) })
}

func (*disk) Join(context.Context, store.Profile) error                    { return nil }
func (*disk) Peers() *store.Peers                                          { return &store.Peers{} }
func (d *disk) Term() (int64, bool)                                        { return d.evictions.Load(), true }
func (*disk) StopClaiming(string)                                          {}
func (*disk) Abandoned(context.Context) ([]*store.Entry, error)            { return nil, nil }
func (*disk) Lease(context.Context, string, int, func()) (func(), error)   { return func() {}, nil }
func (*disk) Spend(context.Context, []store.Charge) (time.Duration, error) { return 0, nil }
func (*disk) BetweenWrites(f func())                                       { f() }

// all returns the entries in a state, or in any, without counting as a read.
func (d *disk) all(state queue.State) []*store.Entry {
	found, _, _ := store.List(context.Background(), d.Store, store.Filter{States: store.Only(state)}, 1000, time.Time{})
	return found
}

func (d *disk) Update(ctx context.Context, entries ...*store.Entry) ([]*store.Entry, error) {
	d.commits.Add(1)
	time.Sleep(d.commit)
	return d.Store.Update(ctx, entries...)
}

func (d *disk) Claim(ctx context.Context, model string, prefetch int) (*store.Entry, error) {
	entry, err := d.Store.Claim(ctx, model, prefetch)
	if entry != nil && len(entry.Mail.Body) > store.SmallMail {
		entry.Mail = nil
	}
	return entry, err
}

// Load dies by leaving what a killed process leaves: the entry as it is stored, for a sweep to find.
func (d *disk) Load(ctx context.Context, id string) (*store.Mail, error) {
	d.loads.Add(1)
	if d.deaths.Add(-1) >= 0 {
		panic("out of memory")
	}
	time.Sleep(time.Millisecond)
	if slices.ContainsFunc(d.all(queue.Sending), func(e *store.Entry) bool { return e.ID != id && e.Composing }) {
		d.crowded.Store(true)
	}
	return d.Store.Load(ctx, id)
}

func (d *disk) Entries(ctx context.Context, ids []string) ([]*store.Entry, error) {
	d.reads.Add(1)
	return d.Store.Entries(ctx, ids)
}

func (d *disk) Revisions(ctx context.Context, ids []string) (map[string]int, error) {
	d.reads.Add(1)
	return d.Store.Revisions(ctx, ids)
}

func large(e *store.Entry) { e.Mail.Body = strings.Repeat("Hello. ", store.SmallMail) }

func TestLargeMailIsNotReadUntilItCanGo(t *testing.T) {
	withDisk(t, 0, func(r *rig, d *disk) {
		r.main.FailDials(transport.Down)
		id := r.add("news", "ada", large)
		time.Sleep(10 * time.Minute)
		during := d.loads.Load()
		r.main.FailDials(transport.OK)
		status := r.ends(id, queue.Sent, "")
		if during != 0 || d.loads.Load() != 1 || len(status.History) != 1 {
			r.Errorf("read %d times in the outage, and %d in all: %+v", during, d.loads.Load(), status)
		}
	})
}

func TestAServerIsWellOnceAnotherProcessHasSentThroughIt(t *testing.T) {
	withDisk(t, 0, func(r *rig, _ *disk) {
		r.editNews(func(m *config.Model) { m.InDoubt = config.InDoubtStop })
		r.main.Answer(func(string) transport.Verdict {
			return transport.Verdict{Outcome: transport.InDoubt, Text: "timeout"}
		})
		r.ends(r.add("news", "ada"), queue.Unknown, queue.ReasonInDoubt)
		time.Sleep(time.Minute)
		before := r.relay.Snapshots()[0].Health

		id := r.add("news", "bob", func(e *store.Entry) { e.DueAt = time.Now().Add(time.Minute) })
		entry, err := r.Entry(r.Context(), id)
		r.must(err)
		entry.Server = "main"
		end(entry, queue.Sent, "", "", time.Now())
		r.record(entry)
		time.Sleep(time.Second)
		after := r.relay.Snapshots()[0].Health
		if before != transport.Down || after != transport.OK {
			r.Errorf("it was %s, and is %s", before, after)
		}
	})
}

func TestMailThatKillsTheProcessIsGivenUp(t *testing.T) {
	withDisk(t, 0, func(r *rig, d *disk) {
		r.editNews(func(m *config.Model) { m.InDoubt = config.InDoubtStop })
		survives := func(to string, deaths int64) (id string) {
			d.deaths.Store(deaths)
			id = r.add("news", to, large)
			for range deaths {
				time.Sleep(time.Minute)
				e, err := r.Entry(r.Context(), id)
				r.must(err)
				r.recoverEntry(e)
				r.record(e)
			}
			return id
		}
		status := r.ends(survives("ada", maxCrashes-1), queue.Sent, "")
		if status.MaybeDuplicate || status.Attempts != 1 {
			r.Errorf("no server saw the first tries: %+v", status)
		}
		status = r.ends(survives("bob", maxCrashes), queue.Failed, queue.ReasonDamaged)
		if !strings.Contains(status.Error, "more memory") {
			r.Errorf("got %+v", status)
		}
		r.offered(r.main, "ada")
	})
}

func TestNoMailDiesTwiceForAnother(t *testing.T) {
	withDisk(t, time.Millisecond, func(r *rig, d *disk) {
		r.editNews(func(m *config.Model) { m.Workers = 3 })
		var ids []string
		for range 20 {
			ids = append(ids, r.add("news", "ada", large, func(e *store.Entry) { e.Crashes = 1 }))
		}
		for _, id := range ids {
			r.ends(id, queue.Sent, "")
		}
		if d.crowded.Load() {
			r.Error("one death would have counted against two suspects")
		}
	})
}

func TestWaitersShareOnePoll(t *testing.T) {
	withDisk(t, 0, func(r *rig, d *disk) {
		id := r.add("news", "ada", func(e *store.Entry) { e.DueAt = e.DueAt.Add(30 * time.Minute) })
		var waiters sync.WaitGroup
		for range 200 {
			waiters.Go(func() { r.ends(id, queue.Cancelled, queue.ReasonCancelled) })
		}
		time.Sleep(5 * time.Second)
		d.reads.Store(0)
		time.Sleep(time.Minute)
		reads := d.reads.Load()
		if reads > int64(time.Minute/slowestPoll)+1 {
			r.Errorf("%d reads in a minute", reads)
		}

		// As another process would, which announces it there.
		entry, err := r.Entry(r.Context(), id)
		r.must(err)
		end(entry, queue.Cancelled, queue.ReasonCancelled, "cancelled", time.Now())
		_, err = d.Update(r.Context(), entry)
		r.must(err)
		r.count(entry.Status)
		waiters.Wait()
		if time.Since(entry.FinishedAt) > slowestPoll {
			r.Errorf("the waiters heard after %v", time.Since(entry.FinishedAt))
		}
	})
}

func TestSlowCommitsAreSharedWithinTheBoundOnDuplicates(t *testing.T) {
	withDisk(t, 5*time.Millisecond, func(r *rig, d *disk) {
		r.main.RoundTrip = time.Millisecond
		r.editNews(func(m *config.Model) { m.Workers = 1 })
		time.Sleep(time.Second)
		offers := 0
		r.main.Answer(func(to string) transport.Verdict {
			sending := d.all(queue.Sending)
			offers++
			if offers-len(d.all(queue.Sent)) > 2 || len(sending) > 3 ||
				!slices.ContainsFunc(sending, func(e *store.Entry) bool { return e.Recipients[0].Address == to }) {
				r.Errorf("at offer %d, %d are stored as sent, and %d as sending",
					offers, len(d.all(queue.Sent)), len(sending))
			}
			return transporttest.Accepted
		})
		for i := range 100 {
			r.add("news", fmt.Sprint(i))
		}
		r.must(r.Flush(r.Context()))
		commits := d.commits.Load()
		if commits > 60 {
			r.Errorf("%d commits for 100 mails", commits)
		}
	})
}

func TestEachBatchOfRecipientsTakesOneCommitAndNoNewReading(t *testing.T) {
	withDisk(t, 0, func(r *rig, d *disk) {
		r.plan.Servers[0].Config.MaxRecipients = 1
		r.must(r.Configure(r.Context(), r.plan))
		r.main.Answer(script{"b": {greylisted}, "c": {noSuchUser}}.answer)
		id := r.add("news", "a b c d e f g h", large)
		time.Sleep(time.Second)
		r.waits(id, queue.ReasonDeferred, "")
		// One commit for each of the eight batches, two to mark a large mail, and one for the last outcome.
		if d.commits.Load() > 11 || d.loads.Load() != 1 {
			r.Errorf("%d commits, and %d readings", d.commits.Load(), d.loads.Load())
		}
		r.ends(id, queue.Partial, queue.ReasonRefused)
		r.offered(r.main, "a b c d e f g h b")
	})
}

// evict does what the others do to the mail of a process that they have given up for dead.
func evict(r *rig, d *disk) {
	d.evictions.Add(1)
	for _, e := range d.all(queue.Sending) {
		r.recoverEntry(e)
		_, err := d.Store.Update(r.Context(), e)
		r.must(err)
	}
}

func TestAnAcceptanceAfterAnEvictionIsRecorded(t *testing.T) {
	withDisk(t, 0, func(r *rig, d *disk) {
		r.editNews(func(m *config.Model) { m.Workers = 1 })
		r.main.Answer(func(string) transport.Verdict {
			evict(r, d)
			return transporttest.Accepted
		})
		status := r.ends(r.add("news", "ada"), queue.Sent, "")
		if len(status.History) != 2 || status.History[1].Code != 250 {
			r.Errorf("the history is %+v", status.History)
		}
		r.offered(r.main, "ada")
	})
}

func TestMailThatMayHaveArrivedIsNotReportedAsCancelled(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.Answer(script{"ada": {replyLost}}.answer)
		id := r.add("news", "ada")
		time.Sleep(30 * time.Second)
		r.must(r.Cancel(r.Context(), id))
		r.ends(id, queue.Unknown, queue.ReasonCancelled)
		r.must(r.Cancel(r.Context(), id))
		r.offered(r.main, "ada")
	})
}
