package storetest

import (
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

var sharedChecks = []check{
	{"Reopen", reopen},
	{"ReopenKeepsLimits", reopenKeepsLimits},
	{"ReopenInDoubt", reopenInDoubt},
	{"SandboxedMailCostsTheRecipientNothing", sandboxedMailCostsNothing},
	{"ScheduledMailHasItsOwnBound", scheduledMailHasItsOwnBound},
	{"AddedBeside", addedBeside},
	{"TakeOver", takeOver},
	{"WorkersBeside", func(s *subject) { deliverAll(s, s.openAgain()) }},
	{"Spend", spend},
	{"SpendSlides", spendSlides},
	{"RivalSpends", rivalSpends},
	{"Leases", leases},
	{"LargeMailIsLoadedLazily", largeMailIsLoadedLazily},
	{"TheLongestSubscriptionHoldsEvents", theLongestSubscriptionHoldsEvents},
}

func reopen(s *subject) {
	s.add(elaborate)
	claimed := s.claim()
	s.add()
	retried := s.move(s.claim(), queue.Sending)
	tried(retried)
	retried.DueAt = now().Add(time.Hour)
	s.move(retried, queue.Queued)
	scheduled := s.add(dueIn(time.Hour))
	failed := s.move(s.add(attaching("%PDF")), queue.Failed)
	backlogs := s.count()

	s = s.reopen()
	for _, e := range []*store.Entry{claimed, retried, scheduled, failed} {
		s.holds(e)
	}
	s.same("the backlogs", s.count(), backlogs)
	s.same("the entry whose claim was given up", s.awaitClaim(), claimed)
	s.idle()

	next := s.add(dueIn(soon))
	s.move(claimed, queue.Sent)
	s.reopen().claimsOnTime(next)
}

func reopenKeepsLimits(s *subject) {
	limits := store.Limits{PerRecipient: queue.Rate{Count: 1, Per: 24 * time.Hour}}
	first := s.addWithin(limits, keyed("k", 1))
	daily := store.Charge{Account: "daily", Rate: queue.Rate{Count: 3, Per: 24 * time.Hour}, Cost: 2}
	s.fits(daily)

	s = s.reopen()
	s.sweep()
	id, err := s.tryAdd(newEntry(keyed("k", 1)), limits)
	s.must(err)
	s.same("the id for a repeated key", id, first.ID)
	s.refuses(store.ErrKeyConflict, limits, keyed("k", 2))
	s.refuses(store.ErrRateLimited, limits)
	s.fill(1, store.Limits{Entries: 2})
	s.waits(24*time.Hour, daily)
}

func sandboxedMailCostsNothing(s *subject) {
	limits := store.Limits{PerRecipient: queue.Rate{Count: 1, Per: time.Hour}}
	s.addWithin(limits, func(e *store.Entry) {
		e.Routing = &store.Routing{StandIns: map[int]string{}}
		for i := range e.Recipients {
			e.Routing.StandIns[i] = "tester@example.com"
		}
	})
	s.addWithin(limits)
	s.refuses(store.ErrRateLimited, limits)
}

func scheduledMailHasItsOwnBound(s *subject) {
	later := func(e *store.Entry) {
		e.SendAt = e.DueAt.Add(time.Hour)
		e.DueAt = e.SendAt
	}
	// A store may have one way for plain mail, and another for mail with an attachment.
	attached := func(e *store.Entry) {
		e.Mail.Attachments = []store.Attachment{{Content: store.NewBlob([]byte("%PDF"))}}
	}
	limits := store.Limits{Entries: 2, Scheduled: 3}
	cancelled := s.addWithin(limits, later)
	withdrawn := s.addWithin(limits, later, attached)
	s.addWithin(limits, later)
	s.refuses(store.ErrFull, limits, later)
	s.addWithin(limits, attached)
	s.addWithin(limits)
	s.refuses(store.ErrFull, limits)

	s.move(cancelled, queue.Cancelled)
	_, err := s.store.Withdraw(s.Context(), withdrawn)
	s.must(err)
	s.refuses(store.ErrFull, limits)
	s.addWithin(limits, later)
	s.addWithin(limits, later)
	s.refuses(store.ErrFull, limits, later, attached)
}

func reopenInDoubt(s *subject) {
	s.add()
	sending := s.move(s.claim(), queue.Sending)

	s = s.reopen()
	s.idle() // only the caller knows whether it may be sent again
	var swept []*store.Entry
	s.eventually("the entry to be swept", func() bool {
		swept = s.sweep()
		return len(swept) > 0
	})
	s.same("swept", ids(swept), []string{sending.ID})
	s.same("the swept status", swept[0].Status, sending.Status)

	s.move(swept[0], queue.Queued)
	e := s.move(s.awaitClaim(), queue.Sending)
	s.same("the mail", e.Mail, sending.Mail)
	s.same("swept while its process lives", ids(s.sweep()), ids(nil))
}

func addedBeside(s *subject) {
	wake := s.idle()
	other := s.openAgain()
	want := other.add(elaborate)
	s.await(wake)
	entry := s.awaitClaim()
	s.same("the claimed entry", withoutMail(entry), withoutMail(want))
	s.holds(want)
	entry.Mail = want.Mail
	other.idle()

	s.move(entry, queue.Sending)
	s.same("swept while its process lives", ids(other.sweep()), ids(nil))
	other.holds(s.move(entry, queue.Failed))

	other.store.(store.Shared).StopClaiming(model) // or it could be offered the next entry, time after time
	s.add()
	entry = s.claim()
	other.move(other.get(entry.ID), queue.Cancelled)
	entry.State = queue.Sending
	s.same("stale", ids(s.update(entry)), []string{entry.ID})
}

func takeOver(s *subject) {
	want := s.add()
	s.claim()
	other := s.openAgain()
	wake := other.idle()
	s.close()
	other.await(wake)
	s.same("the entry taken over", other.awaitClaim(), want)
}

func (s *subject) spend(charges ...store.Charge) time.Duration {
	s.Helper()
	wait, err := s.shared.Spend(s.Context(), charges)
	s.must(err)
	return wait
}

func (s *subject) fits(charges ...store.Charge) {
	s.Helper()
	s.same("the wait", s.spend(charges...), time.Duration(0))
}

// waits expects to be told to wait for about so long.
func (s *subject) waits(about time.Duration, charges ...store.Charge) {
	s.Helper()
	wait := s.spend(charges...)
	if (wait - about).Abs() > timeout {
		s.Fatalf("told to wait %v, want about %v", wait, about)
	}
}

func spend(s *subject) {
	hourly := store.Charge{
		Account: "hourly",
		Rate:    queue.Rate{Count: 2, Per: time.Hour},
		Cost:    1,
		Linger:  10 * time.Minute,
	}
	daily := func(cost int) store.Charge {
		return store.Charge{Account: "daily", Rate: queue.Rate{Count: 10, Per: 24 * time.Hour}, Cost: cost}
	}
	s.fits()
	s.fits(hourly, daily(6))
	s.waits(24*time.Hour, hourly, daily(5))
	s.fits(hourly) // the refusal spent nothing
	s.waits(70*time.Minute, hourly, daily(4))
	s.waits(24*time.Hour, hourly, daily(5)) // the longest wait is the one that counts
	s.fits(daily(4))
	s.waits(24*time.Hour, daily(1))
}

func spendSlides(s *subject) {
	charge := store.Charge{Account: "quick", Rate: queue.Rate{Count: 2, Per: soon / 2}, Cost: 2, Linger: soon / 2}
	start := now()
	s.fits(charge)
	for wait := s.spend(charge); wait > 0; wait = s.spend(charge) {
		if wait > soon || time.Since(start) > timeout {
			s.Fatalf("told to wait %v more after %v, for a charge that lasts %v", wait, time.Since(start), soon)
		}
		time.Sleep(wait)
	}
	waited := time.Since(start)
	if waited < soon {
		s.Fatalf("the second charge fitted after %v, though the first lasts %v", waited, soon)
	}
}

func rivalSpends(s *subject) {
	stores := []store.Shared{s.shared, s.openAgain().shared}
	charges := []store.Charge{{Account: "shared", Rate: queue.Rate{Count: 7, Per: time.Hour}, Cost: 1}}
	var granted atomic.Int64
	together(20, func(i int) {
		wait, err := stores[i%2].Spend(s.Context(), charges)
		if err != nil {
			s.Error(err)
		} else if wait == 0 {
			granted.Add(1)
		}
	})
	s.same("the number granted", granted.Load(), int64(7))
}

func leases(s *subject) {
	lease := func(name string) func() {
		s.Helper()
		release, err := s.serve().shared.Lease(s.Context(), name, 2, func() {})
		s.must(err)
		return release
	}
	first, second, elsewhere := lease("main"), lease("main"), lease("backup")
	if first == nil || second == nil || elsewhere == nil {
		s.Fatal("a free lease was refused")
	}
	if lease("main") != nil {
		s.Fatal("a third lease of two was given")
	}
	first()
	s.eventually("the released lease", func() bool { return lease("main") != nil })

	s = s.reopen()
	s.eventually("the leases of a closed store", func() bool { return lease("main") != nil })
}
