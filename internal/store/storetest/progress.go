package storetest

import (
	"fmt"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// A database keeps a message's latest updates apart from its row for a while. No caller may notice.
var progressChecks = []check{
	{"RecipientsOneAtATime", recipientsOneAtATime},
	{"AnOutcomeShowsAtOnce", anOutcomeShowsAtOnce},
	{"OnlyTheLatestRevisionWins", onlyTheLatestRevisionWins},
}

func recipientsOneAtATime(s *subject) {
	var addresses []string
	for i := range 12 {
		addresses = append(addresses, fmt.Sprintf("reader%d@example.com", i))
	}
	entry := s.add(to(addresses...))
	other := s.openAgain()
	for i := range entry.Recipients {
		entry.Recipients[i].State = queue.Sending
		entry.Composing = i == 0
		s.move(entry, queue.Sending)
		s.same("the entry in another process", other.get(entry.ID), withoutMail(entry))
		entry.Recipients[i] = queue.Recipient{Address: addresses[i], State: queue.Sent, Code: 250, Reply: fmt.Sprint(i)}
		latest := entry.History[max(0, len(entry.History)-3):]
		entry.History = append(latest, queue.Attempt{At: now(), Reply: fmt.Sprint(i)})
		if i == 5 {
			s.move(entry, queue.Queued)
		}
	}
	s.move(entry, queue.Sent)
	s.same("the final entry", other.get(entry.ID), withoutMail(entry))
}

func anOutcomeShowsAtOnce(s *subject) {
	sent := s.move(s.move(s.add(), queue.Sending), queue.Sent)
	sending := s.move(s.add(), queue.Sending)
	queued := s.add()

	other := s.openAgain()
	other.holds(withoutMail(sent))
	for _, e := range []*store.Entry{sent, sending, queued} {
		other.searches(store.Filter{States: store.Only(e.State)}, 10, e)
		other.searches(store.Filter{States: store.Only(e.State), To: "ada@example.com"}, 1, e)
	}
	other.searches(store.Filter{States: store.Only(queue.Sent), Models: store.Only(otherModel)}, 10)
	other.same("the backlog", other.count()[model], store.Backlog{
		Queued: 1, Sending: 1, Oldest: sending.QueuedAt, NextDue: sending.DueAt,
	})
	other.same("the claim", s.claim().ID, queued.ID)

	sent.Recipients[0].Reply = "learned later"
	written, err := other.store.Amend(s.Context(), sent)
	s.must(err)
	s.same("whether the amendment is written", written, true)
	s.same("the amendment", s.get(sent.ID).Recipients, sent.Recipients)
}

func onlyTheLatestRevisionWins(s *subject) {
	entry := s.add()
	var outdated []*store.Entry
	for _, state := range []queue.State{queue.Sending, queue.Sending, queue.Queued, queue.Sending, queue.Sent} {
		outdated = append(outdated, entry.Copy())
		s.move(entry, state)
		ahead := entry.Copy()
		ahead.Revision++
		for _, loser := range append(outdated, ahead) {
			loser.State = queue.Queued
			s.same("the stale updates", len(s.update(loser)), 1)
			stale, err := s.store.Withdraw(s.Context(), loser)
			s.must(err)
			s.same("the stale withdrawals", len(stale), 1)
		}
	}
	entry.State = queue.Queued
	s.same("the stale updates of a sent message", len(s.update(entry)), 1)
}
