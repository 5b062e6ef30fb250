package storetest

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/queue"
)

var memberChecks = []check{
	{"Peers", peers},
	{"ServicesOfOtherModels", servicesOfOtherModels},
	{"MailThatACommandLeavesIsClaimed", mailThatACommandLeavesIsClaimed},
	{"LeasesAreSharedOut", leasesAreSharedOut},
}

func peers(s *subject) {
	command := s.join()
	serves := func(name string) bool { return command.shared.Peers().Serves(name) }
	term, sure := command.shared.Term()
	s.same("whether a new member is sure of itself", sure, true)

	service := s.openAgain().join(model)
	s.eventually("the service to be seen", func() bool { return serves(model) })
	s.same("whether it has another model", serves(otherModel), false)
	s.must(service.shared.Join(s.Context(), Service(otherModel)))
	s.eventually("its reload to be seen", func() bool { return serves(otherModel) && !serves(model) })
	service.close()
	s.eventually("it to be gone", func() bool { return len(command.shared.Peers().Others) == 0 })
	later, _ := command.shared.Term()
	if later < term {
		s.Errorf("the term went from %d to %d", term, later)
	}
}

func servicesOfOtherModels(s *subject) {
	s.openAgain().join(otherModel)
	service := s.openAgain().join(model)
	want := s.add()
	s.same("the entry of the later service's model", service.awaitClaim(), want)
}

// A command claims nothing from the store, but writes what it does.
func mailThatACommandLeavesIsClaimed(s *subject) {
	command := s.join()
	command.move(command.add(), queue.Sent)
	deferred := command.move(command.add(), queue.Sending)
	service := s.openAgain()
	s.same("swept while the command lives", ids(service.sweep()), ids(nil))
	service.idle()
	command.move(deferred, queue.Queued)
	s.same("the entry that the command deferred", service.awaitClaim(), deferred)

	inDoubt := command.move(command.add(dueIn(time.Hour)), queue.Sending)
	command.close()
	s.eventually("the entry in doubt to be swept", func() bool {
		return slices.Equal(ids(service.sweep()), []string{inDoubt.ID})
	})
}

func leasesAreSharedOut(s *subject) {
	lease := func(s *subject, recall func()) func() {
		release, err := s.serve().shared.Lease(s.Context(), "main", 2, recall)
		s.must(err)
		return release
	}
	recalled := make(chan int, 2)
	releases := []func(){lease(s, func() { recalled <- 0 }), lease(s, func() { recalled <- 1 })}
	other := s.openAgain()
	s.eventually("a lease for the other process", func() bool {
		if len(recalled) > 0 {
			releases[<-recalled]()
		}
		return lease(other, func() {}) != nil
	})
	if lease(s, func() {}) != nil {
		s.Error("a third lease of two was given")
	}
}
