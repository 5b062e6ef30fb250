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
	queue.Store
	store.Bulk // only its methods below are called

	commit                time.Duration
	commits, loads, reads atomic.Int64
	// deaths is how many times more the process dies as it loads a mail.
	deaths atomic.Int64
	// crowded is set if a mail was loaded while another was marked as being composed.
	crowded atomic.Bool
}

func withDisk(t *testing.T, commit time.Duration, test func(*rig, *disk)) {
	d := &disk{commit: commit}
	withStore(t, func(s queue.Store) queue.Store { d.Store = s; return d }, func(r *rig) { test(r, d) })
}

func (*disk) Spend(context.Context, []queue.Charge) (time.Duration, error) { return 0, nil }
func (*disk) Seat(context.Context, string, int, func()) (func(), error)    { return func() {}, nil }
func (*disk) LoadLazily()                                                  {}

func (d *disk) Update(ctx context.Context, entries ...*queue.Entry) ([]*queue.Entry, error) {
	d.commits.Add(1)
	time.Sleep(d.commit)
	return d.Store.Update(ctx, entries...)
}

func (d *disk) Claim(ctx context.Context, model string, prefetch int) (*queue.Entry, error) {
	e, err := d.Store.Claim(ctx, model, prefetch)
	if e != nil && len(e.Mail.Body) > store.SmallMail {
		e.Mail = nil
	}
	return e, err
}

// Load dies by leaving what a killed process leaves: the entry as it is stored, for a sweep to find.
func (d *disk) Load(ctx context.Context, id string) (*queue.Mail, error) {
	if d.loads.Add(1); d.deaths.Add(-1) >= 0 {
		panic("out of memory")
	}
	time.Sleep(time.Millisecond)
	all, _ := d.Store.Find(ctx, queue.Query{Limit: 100})
	if slices.ContainsFunc(all, func(e *queue.Entry) bool { return e.ID != id && isComposing(e) }) {
		d.crowded.Store(true)
	}
	return d.Store.Load(ctx, id)
}

func (d *disk) Find(ctx context.Context, q queue.Query) ([]*queue.Entry, error) {
	d.reads.Add(1)
	return d.Store.Find(ctx, q)
}

func (d *disk) Unfinished(ctx context.Context, ids []string) (live []string, _ error) {
	d.reads.Add(1)
	all, err := d.Store.Find(ctx, queue.Query{Limit: 10_000})
	for _, e := range all {
		if !e.State.Final() && slices.Contains(ids, e.ID) {
			live = append(live, e.ID)
		}
	}
	return live, err
}

func large(e *queue.Entry) { e.Mail.Body = strings.Repeat("Hello. ", store.SmallMail) }

func TestLargeMailIsNotReadUntilItCanGo(t *testing.T) {
	withDisk(t, 0, func(r *rig, d *disk) {
		r.main.FailDials(transport.Down)
		id := r.add("news", "ada", large)
		time.Sleep(10 * time.Minute)
		during := d.loads.Load()
		r.main.FailDials(transport.OK)
		if status := r.ends(id, queue.Sent, ""); during != 0 || d.loads.Load() != 1 || len(status.History) != 1 {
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
		before := r.relay.Reports()[0].Health

		e, err := r.Entry(r.Context(), r.add("news", "bob", func(e *queue.Entry) { e.DueAt = time.Now().Add(time.Minute) }))
		r.must(err)
		e.Server = "main"
		end(e, queue.Sent, "", "", time.Now())
		r.record(e)
		time.Sleep(time.Second)
		if after := r.relay.Reports()[0].Health; before != transport.Down || after != transport.OK {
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
				r.rescue(e)
				r.record(e)
			}
			return id
		}
		if status := r.ends(survives("ada", maxDeaths-1), queue.Sent, ""); status.MaybeDuplicate || status.Attempts != 1 {
			r.Errorf("no server saw the first tries: %+v", status)
		}
		if status := r.ends(survives("bob", maxDeaths), queue.Failed, queue.ReasonDamaged); !strings.Contains(status.Error, "more memory") {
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
			ids = append(ids, r.add("news", "ada", large, func(e *queue.Entry) { e.History = []queue.Attempt{{Reply: diedComposing}} }))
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
		id := r.add("news", "ada", func(e *queue.Entry) { e.DueAt = e.DueAt.Add(30 * time.Minute) })
		var waiters sync.WaitGroup
		for range 200 {
			waiters.Go(func() { r.ends(id, queue.Cancelled, queue.ReasonCancelled) })
		}
		time.Sleep(5 * time.Second)
		d.reads.Store(0)
		time.Sleep(time.Minute)
		if reads := d.reads.Load(); reads > int64(time.Minute/slowestPoll)+1 {
			r.Errorf("%d reads in a minute", reads)
		}

		// As another process would, which announces it there.
		e, err := r.Entry(r.Context(), id)
		r.must(err)
		end(e, queue.Cancelled, queue.ReasonCancelled, "cancelled", time.Now())
		_, err = d.Update(r.Context(), e)
		r.must(err)
		r.count(e.Status)
		if waiters.Wait(); time.Since(e.FinishedAt) > slowestPoll {
			r.Errorf("the waiters heard after %v", time.Since(e.FinishedAt))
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
			stored := func(state queue.State) []*queue.Entry {
				found, _ := d.Store.Find(r.Context(), queue.Query{State: state, Limit: 1000})
				return found
			}
			sending := stored(queue.Sending)
			if offers++; offers-len(stored(queue.Sent)) > 2 || len(sending) > 3 ||
				!slices.ContainsFunc(sending, func(e *queue.Entry) bool { return e.Recipients[0].Address == to }) {
				r.Errorf("at offer %d, %d are stored as sent, and %d as sending", offers, len(stored(queue.Sent)), len(sending))
			}
			return transporttest.Accepted
		})
		for i := range 100 {
			r.add("news", fmt.Sprint(i))
		}
		r.must(r.Flush(r.Context()))
		if commits := d.commits.Load(); commits > 60 {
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
		if d.commits.Load() > 11 || d.loads.Load() != 1 { // and two for the mark on a large mail, and one for the last outcome
			r.Errorf("%d commits, and %d readings", d.commits.Load(), d.loads.Load())
		}
		r.ends(id, queue.Partial, queue.ReasonRefused)
		r.offered(r.main, "a b c d e f g h b")
	})
}
