package storetest

import (
	"errors"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

var keepChecks = []check{
	{"KeptMailOutlivesItsOutcome", keptMailOutlivesItsOutcome},
	{"KeptMailGoesAtItsTime", keptMailGoesAtItsTime},
	{"KeyOfKeptMailEndsWithItsRetention", keyOfKeptMailEndsWithItsRetention},
	{"ResendNeedsItsOriginal", resendNeedsItsOriginal},
	{"ResendIsFiledUnderFormerAddresses", resendIsFiledUnderFormerAddresses},
	{"DeliveryMayComeBeforeTheOutcome", deliveryMayComeBeforeTheOutcome},
}

func kept(d time.Duration) func(*store.Entry) {
	return func(e *store.Entry) { e.Keep, e.Kept = d, true }
}

func resendOf(original *store.Entry) func(*store.Entry) {
	return func(e *store.Entry) { e.ResendOf = original.ID }
}

func (s *subject) hasMail(e *store.Entry) bool {
	s.Helper()
	_, err := s.store.Load(s.Context(), e.ID)
	if !errors.Is(err, store.ErrNotFound) {
		s.must(err)
	}
	return err == nil
}

func keptMailOutlivesItsOutcome(s *subject) {
	for _, state := range []queue.State{queue.Sent, queue.Cancelled, queue.Failed} {
		e := s.move(s.add(elaborate, keyed(string(state), 1), kept(time.Hour)), state)
		s.holds(e)
		s.must(s.store.Prune(s.Context()))
		s.holds(e)
	}
}

func keptMailGoesAtItsTime(s *subject) {
	const day = 24 * time.Hour
	finish := func(state queue.State, retention, keep time.Duration) *store.Entry {
		return s.finishAt(now().Add(-2*day), state, attaching("%PDF"), retained(retention), kept(keep))
	}
	pastKeep := finish(queue.Sent, 3*day, day)
	retryable := finish(queue.Failed, 3*day, day)
	pastRetention := finish(queue.Sent, day, 3*day)
	pastBoth := finish(queue.Sent, time.Hour, day)

	s.eventually("what is past its time to go", func() bool {
		s.must(s.store.Prune(s.Context()))
		return !s.hasMail(pastKeep) && !s.hasMail(pastBoth)
	})
	s.finds(query{}, pastRetention, retryable, pastKeep)
	s.holds(retryable)
	s.holds(pastRetention)
}

func keyOfKeptMailEndsWithItsRetention(s *subject) {
	first := s.finishAt(now().Add(-2*time.Hour), queue.Sent, keyed("k", 1), retained(time.Hour), kept(3*time.Hour))
	s.add(keyed("k", 2))
	s.same("whether the first has its mail", s.hasMail(first), true)
}

func resendNeedsItsOriginal(s *subject) {
	original := s.move(s.add(kept(time.Hour)), queue.Sent)
	s.holds(s.add(resendOf(original)))

	cleared := withoutMail(original)
	cleared.Erased = true
	stale, err := s.store.Erase(s.Context(), "ada@example.com", cleared)
	s.must(err)
	s.same("the stale entries", ids(stale), ids(nil))
	s.same("whether the erased mail is kept", s.hasMail(original), false)
	s.refuses(store.ErrNotFound, store.Limits{}, resendOf(original))
	s.refuses(store.ErrNotFound, store.Limits{}, resendOf(newEntry()))
}

func resendIsFiledUnderFormerAddresses(s *subject) {
	const former = "former@example.com"
	entry := s.move(s.add(func(e *store.Entry) { e.SetFormerAddresses([]string{former}) }), queue.Sent)
	scan := func() []string {
		stretch, err := s.store.Scan(s.Context(), store.Filter{To: former}, store.ByAddress, 10)
		s.must(err)
		return stretch.IDs
	}
	s.same("the ids that an erasure finds", scan(), []string{entry.ID})
	s.finds(query{To: former})

	cleared := withoutMail(entry)
	cleared.Erased = true
	cleared.SetFormerAddresses(nil)
	_, err := s.store.Erase(s.Context(), former, cleared)
	s.must(err)
	s.same("how many it finds afterwards", len(scan()), 0)
	s.same("its former addresses", len(s.get(entry.ID).Route().FormerAddresses), 0)
}

func deliveryMayComeBeforeTheOutcome(s *subject) {
	entry := s.move(s.add(to("ada@example.com", "Bob@example.com")), queue.Sending)
	delivery := queue.Feedback{At: now(), Address: "bob@example.com", Kind: store.Delivered}
	_, err := s.store.AddReports(s.Context(), store.Report{Keys: []string{"k"}, Message: entry.ID, Feedback: &delivery})
	s.must(err)
	s.move(entry, queue.Sent)
	s.must(s.store.Prune(s.Context()))

	entry.Mail = nil
	entry.Recipients[1].DeliveredAt = delivery.At
	s.holds(entry)
}
