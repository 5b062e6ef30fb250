package storetest

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

var suppressionsChecks = []check{
	{"Suppressions", suppressions},
	{"ARemovalHasItsEventOnce", aRemovalHasItsEventOnce},
	{"ManySuppressionsAtOnce", manySuppressionsAtOnce},
	{"AReportCountsOnce", aReportCountsOnce},
	{"Anonymize", anonymize},
}

func (s *subject) suppress(address, reason, list string) (added bool) {
	suppression := store.Suppression{
		Address: address,
		Reason:  reason,
		List:    list,
		Since:   now(),
		Detail:  "详情",
		Message: "m",
	}
	n, err := s.store.AddSuppressions(s.Context(), []store.Suppression{suppression})
	s.must(err)
	return n == 1
}

// suppressed checks what a filter finds, each as its address, reason and list.
func (s *subject) suppressed(f store.SuppressionFilter, want ...string) []store.Suppression {
	s.Helper()
	found, err := s.store.FindSuppressions(s.Context(), f, 3)
	s.must(err)
	var got []string
	for _, row := range found {
		got = append(got, row.Address+" "+row.Reason+row.List)
	}
	s.same("the suppressions", got, want)
	return found
}

func suppressions(s *subject) {
	added := []bool{
		s.suppress("ada@example.com", "a", ""), s.suppress("ada@example.com", "b", "1"),
		s.suppress("ada@example.com", "b", "2"), s.suppress("b_%@example.com", "a", ""),
		s.suppress("ada@example.com", "b", "1"),
	}
	s.same("which were added", added, []bool{true, true, true, true, false})
	s.sweep()
	page := s.suppressed(store.SuppressionFilter{}, "b_%@example.com a", "ada@example.com b2", "ada@example.com b1")
	s.suppressed(store.SuppressionFilter{Before: page[2].Seq}, "ada@example.com a")
	s.suppressed(store.SuppressionFilter{Part: "%"}, "b_%@example.com a")
	s.suppressed(store.SuppressionFilter{Reason: "b", List: "1"}, "ada@example.com b1")
	found, err := s.store.SuppressionsOf(s.Context(), []string{"b_%@example.com", "ada@example.co", "x"})
	s.must(err)
	s.same("those of an address", found, page[:1])
	for _, want := range []bool{true, false} {
		removed, err := s.store.RemoveSuppression(s.Context(), page[1].Seq, nil)
		s.must(err)
		s.same("whether it was removed", removed, want)
	}
	s.suppressed(store.SuppressionFilter{Part: "ada"}, "ada@example.com b1", "ada@example.com a")
}

func aRemovalHasItsEventOnce(s *subject) {
	s.subscribe("a", time.Hour)
	s.suppress("ada@example.com", "a", "")
	found, err := s.store.FindSuppressions(s.Context(), store.SuppressionFilter{}, 1)
	s.must(err)
	for range 2 {
		_, err := s.store.RemoveSuppression(s.Context(), found[0].Seq, &store.Event{At: now()})
		s.must(err)
	}
	s.same("the number of events", len(s.events(0)), 1)
}

// manySuppressionsAtOnce adds more than one statement takes, each of them twice.
func manySuppressionsAtOnce(s *subject) {
	const addresses = 53
	s.suppress("user0@example.com", "a", "")
	var list []store.Suppression
	for _, detail := range []string{"first", "second"} {
		for n := range addresses {
			address := fmt.Sprintf("user%d@example.com", n)
			list = append(list, store.Suppression{Address: address, Reason: "a", Since: now(), Detail: detail})
		}
	}
	added, err := s.store.AddSuppressions(s.Context(), list)
	s.must(err)
	s.same("how many were added", added, addresses-1)
	found, err := s.store.FindSuppressions(s.Context(), store.SuppressionFilter{}, len(list))
	s.must(err)
	details := map[string]int{}
	for _, row := range found {
		details[row.Detail]++
	}
	s.same("their details", details, map[string]int{"详情": 1, "first": addresses - 1})
}

func aReportCountsOnce(s *subject) {
	s.subscribe("a", time.Hour)
	entry := s.move(s.add(), queue.Sending)
	feedback := queue.Feedback{At: now(), Address: "ada@example.com", Kind: "hard", Status: "5.1.1", Reason: `"查无此人"`}
	report := store.Report{
		Keys:        []string{"a", "b"},
		Message:     entry.ID,
		Feedback:    &feedback,
		Bounced:     true,
		Suppression: &store.Suppression{Address: "ada@example.com", Reason: "a", Since: now()},
		Event:       &store.Event{At: now()},
	}
	var counted atomic.Int32
	add := func(int) {
		added, err := s.store.AddReports(s.Context(), report)
		if err != nil {
			s.Error(err)
		} else if added[0] {
			counted.Add(1)
		}
	}
	together(4, add)
	report.Keys = []string{"c", "b"}
	add(0)
	report.Keys = nil
	add(0)
	s.same("how often it counted", []int{int(counted.Load()), len(s.events(0))}, []int{1, 1})

	s.move(entry, queue.Sent) // by a worker that knows nothing of it
	s.same("the feedback", s.get(entry.ID).Feedback, []queue.Feedback{feedback})
	figures, err := s.store.Figures(s.Context())
	s.must(err)
	s.same("the figures", []int{figures.Bounced[model], figures.Complained[model]}, []int{1, 0})

	erased := s.get(entry.ID)
	erased.Erased = true
	_, err = s.store.Erase(s.Context(), "ada@example.com", erased)
	s.must(err)
	report.Keys = []string{"d"}
	add(0)
	s.same("the feedback once erased", len(s.get(entry.ID).Feedback), 0)
}

func anonymize(s *subject) {
	s.subscribe("a", time.Hour)
	const digest = store.DigestPrefix + "ada"
	s.suppress(digest, "a", "")
	s.suppress("ada@example.com", "a", "")
	s.suppress("ada@example.com", "b", "1")
	for _, address := range []string{"ada@example.com", "bob@example.com"} {
		s.must(s.store.AddEvent(s.Context(), store.Event{At: now(), Address: address, Data: "{}"}))
	}
	s.must(s.store.Anonymize(s.Context(), "ada@example.com", digest))
	left := s.suppressed(store.SuppressionFilter{}, digest+" b1", digest+" a")
	s.suppressed(store.SuppressionFilter{Part: "ada"})
	events := s.events(0)
	remains := []string{left[0].Detail, left[0].Message, events[0].Address, events[0].Data, events[1].Data}
	s.same("what is left", remains, []string{"", "", "", "", "{}"})
}
