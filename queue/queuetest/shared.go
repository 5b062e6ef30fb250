package queuetest

import (
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

var sharedChecks = []check{
	{"CommandLeavesModelToService", commandLeavesModelToService},
	{"CommandHandsOver", commandHandsOver},
	{"CommandsDoNotWait", commandsDoNotWait},
	{"CommandTakesWhatWasLeft", commandTakesWhatWasLeft},
	{"CommandKeepsToItsOwn", commandKeepsToItsOwn},
	{"CommandAdopts", commandAdopts},
	{"ServicesOfOtherModels", servicesOfOtherModels},
	{"SeatsAreSharedOut", seatsAreSharedOut},
}

// joining opens the store as another process, which has the usual model unless it names others.
func (s *subject) joining(role store.Role, models ...string) *subject {
	other := s.beside()
	if len(models) == 0 {
		models = []string{model}
	}
	s.must(other.store.Shared.Join(s.Context(), role, models))
	return other
}

func (s *subject) owes() bool {
	s.Helper()
	due, err := s.store.Shared.Owed(s.Context(), model)
	s.must(err)
	return !due.IsZero()
}

// sweepsAndClaims does what a mailer does, until it has an entry.
func (s *subject) sweepsAndClaims() (e *queue.Entry) {
	s.Helper()
	s.eventually("an entry to claim", func() bool {
		s.sweep(time.Hour)
		e = s.tryClaim(model)
		return e != nil
	})
	return e
}

func commandLeavesModelToService(s *subject) {
	service, command := s.joining(store.Service), s.joining(store.Drain, model, otherModel)
	want, own := command.add(), command.add(inOtherModel)
	command.idle()
	s.same("whether the command owes mail", command.owes(), false)
	s.same("the service's entry", service.awaitClaim(), want)
	s.same("the entry of a model that no service has", command.tryClaim(otherModel), own)

	service.close()
	s.same("the entry once the service has gone", command.awaitClaim(), want)
}

func commandHandsOver(s *subject) {
	command := s.joining(store.Command)
	command.add()
	sending := command.move(command.claim(), queue.Sending)
	want := command.add()

	service := s.joining(store.Service)
	s.eventually("the command to yield", func() bool { return !command.owes() })
	command.idle()
	s.same("the entry handed over", service.sweepsAndClaims(), want)
	s.same("swept while the command lives", ids(service.sweep(time.Hour)), ids(nil))
	command.move(sending, queue.Queued)
	s.same("the entry that the command was sending", service.sweepsAndClaims().ID, sending.ID)
}

func commandsDoNotWait(s *subject) {
	first := s.joining(store.Command)
	theirs := first.add()
	second := s.joining(store.Drain)
	ours := second.add()
	s.same("the second command's entry", second.claim(), ours)
	second.sweep(time.Hour)
	second.idle()
	s.same("the first command's entry", first.claim(), theirs)
}

func commandTakesWhatWasLeft(s *subject) {
	earlier := s.joining(store.Command)
	earlier.add()
	inDoubt := earlier.move(earlier.claim(), queue.Sending)
	left := earlier.add()
	earlier.close()

	command := s.joining(store.Command)
	s.same("the entry left", command.sweepsAndClaims(), left)
	s.same("swept", ids(command.sweep(time.Hour)), []string{inDoubt.ID})
	command.move(command.get(inDoubt.ID), queue.Unknown)
	command.move(command.get(left.ID), queue.Sent)
	s.same("whether it owes mail", command.owes(), false)

	want := s.joining(store.Producer).add()
	s.same("whether it owes a producer's mail", command.owes(), true)
	s.same("a producer's entry", command.awaitClaim(), want)
}

func commandKeepsToItsOwn(s *subject) {
	service := s.joining(store.Service)
	service.add()
	inDoubt := service.move(service.claim(), queue.Sending)
	old, expired := service.move(service.add(dueIn(time.Hour)), queue.Failed), service.add(pastExpiry, dueIn(time.Hour))
	service.close()
	theirs := s.add()

	command := s.joining(store.Command)
	s.same("whether it owes mail", command.owes(), false)
	own, ownExpired := command.add(), command.add(pastExpiry, dueIn(time.Hour))
	s.same("whether it owes its own", command.owes(), true)
	s.same("its own entry", command.claim(), own)
	command.idle()
	s.same("swept", ids(command.sweep(-time.Hour)), []string{ownExpired.ID})
	command.holds(old)

	drain := s.joining(store.Drain)
	s.same("the entry drained", drain.sweepsAndClaims(), theirs)
	s.same("swept by a drain", sortedIDs(drain.sweep(time.Hour)...), sortedIDs(inDoubt, expired))
}

func commandAdopts(s *subject) {
	s.joining(store.Service).close()
	want := s.add()
	command := s.joining(store.Command)
	bell := command.idle()
	s.must(command.store.Shared.Adopt(s.Context(), want.ID, "no such id"))
	command.await(bell)
	s.same("the adopted entry", command.claim(), want)

	drain := s.joining(store.Drain)
	drain.idle()
	command.close()
	s.same("the entry once its owner has gone", drain.sweepsAndClaims(), want)
}

func servicesOfOtherModels(s *subject) {
	s.joining(store.Service, otherModel)
	service := s.joining(store.Service)
	want := s.add()
	s.same("the entry of the later service's model", service.awaitClaim(), want)
}

func seatsAreSharedOut(s *subject) {
	seat := func(s *subject, recall func()) func() {
		release, err := s.store.Durable.Seat(s.Context(), "main", 2, recall)
		s.must(err)
		return release
	}
	recalled := make(chan int, 2)
	releases := []func(){seat(s, func() { recalled <- 0 }), seat(s, func() { recalled <- 1 })}
	other := s.beside()
	s.eventually("a seat for the other process", func() bool {
		if len(recalled) > 0 {
			releases[<-recalled]()
		}
		return seat(other, func() {}) != nil
	})
	if seat(s, func() {}) != nil {
		s.Error("a third seat of two was given")
	}
}
