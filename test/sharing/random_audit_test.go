//go:build unix

package sharing

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// mailRecord is all that is known of one mail in the end.
type mailRecord struct {
	request
	to string
	// stored is its status in the store, and event the one that production's webhook got. Either may be zero.
	stored, event mailpool.Status
	// atProduction and atTest are the copies that each SMTP server accepted.
	atProduction, atTest []inbox.Message
}

func (m mailRecord) copies() []inbox.Message { return slices.Concat(m.atProduction, m.atTest) }

// wasQueued reports whether there is any sign that the mail reached the store.
func (m mailRecord) wasQueued() bool {
	return m.accepted || m.stored.ID != "" || m.event.ID != "" || len(m.copies()) > 0
}

// outcome returns the final status. Of mail that has been pruned, only the event still has it.
func (m mailRecord) outcome() mailpool.Status {
	if m.stored.ID != "" {
		return m.stored
	}
	return m.event
}

// records returns a record of each mail that reached the store.
func (s *site) records(operator *program) (records []mailRecord) {
	stored := byRecipient(operator.list(""))
	events := s.shop.webhook.outcomes()
	atProduction := s.shop.server.copies()
	atTest := s.test.server.copies()
	for to, request := range s.ledger.all() {
		m := mailRecord{
			request: request, to: to,
			stored: stored[to], event: events[to],
			atProduction: atProduction[to], atTest: atTest[to],
		}
		if m.wasQueued() {
			records = append(records, m)
		}
	}
	return records
}

// audit waits for the last mail and the last event, and then checks every promise for every mail.
func (s *site) audit(t *testing.T, operator *program) {
	var records []mailRecord
	// If this gives up, the checks below say what is missing.
	harness.Poll(func() bool {
		records = s.records(operator)
		return !slices.ContainsFunc(records, func(m mailRecord) bool { return m.event.ID == "" })
	})
	s.shop.server.awaitQuiet()
	records = s.records(operator)

	broken := map[string][]string{} // by the kind of fault: a description of each mail that has it
	for _, m := range records {
		for _, fault := range s.faults(m, operator) {
			outcome := m.outcome()
			description := fmt.Sprintf("%s: id %q, model %q, state %q, reason %q, %d copies",
				m.to, outcome.ID, outcome.Model, outcome.State, outcome.Reason, len(m.copies()))
			broken[fault] = append(broken[fault], description)
		}
	}
	for _, fault := range slices.Sorted(maps.Keys(broken)) {
		mails := broken[fault]
		examples := strings.Join(mails[:min(len(mails), 3)], "\n")
		t.Errorf("%d of %d mails %s, such as:\n%s", len(mails), len(records), fault, examples)
	}
	s.test.webhook.wantNoRequests()
	wantEveryCasePlayed(t, records)
}

// faults lists the promises that were broken for one mail.
func (s *site) faults(m mailRecord, operator *program) (faults []string) {
	check := func(broken bool, fault string) {
		if broken {
			faults = append(faults, fault)
		}
	}
	outcome := m.outcome()
	copies := m.copies()
	// With neither a status nor an event, only what arrived can be judged.
	known := outcome.ID != ""

	if m.cancelledAt.IsZero() {
		check(len(copies) == 0, "were lost")
		check(known && outcome.State != mailpool.StateSent, "did not end as sent")
	} else {
		inDoubt := outcome.State == mailpool.StateUnknown && outcome.Reason == queue.ReasonCancelled
		cancelled := outcome.State == mailpool.StateCancelled
		check(known && !cancelled && !inDoubt, "did not end by their cancel, though it succeeded")
		check(cancelled && len(copies) > 0, "arrived, and are reported as cancelled")
		check(s.begunAfterCancel(m), "were sent after their cancel")
	}
	check(known && len(copies) > 1 && !outcome.MaybeDuplicate, "were repeated without maybe_duplicate")

	if m.sandboxed {
		check(!allAddressedTo(copies, tester), "left their sandbox")
	} else {
		check(!allAddressedTo(copies, m.to), "went to someone else")
		check(len(m.atTest) > 0, "of production went through the test server")
	}

	check(m.event.ID == "", "have no event at the service's webhook")
	check(m.event.ID != "" && m.event.State != outcome.State, "changed their state after their event")
	if m.retention == longRetention {
		check(m.stored.ID == "", "with a long retention were pruned")
	} else {
		check(known && prunedEarly(operator, outcome, m.retention), "with a short retention were pruned early")
	}
	return faults
}

// begunAfterCancel reports whether a copy came over a connection that was opened after the cancel. A copy on an
// older one may have been on the wire when its process froze, and the status then says that it is in doubt.
func (s *site) begunAfterCancel(m mailRecord) bool {
	return slices.ContainsFunc(m.atProduction, func(arrived inbox.Message) bool {
		return s.shop.server.connectionTime(arrived).After(m.cancelledAt)
	})
}

func allAddressedTo(copies []inbox.Message, to string) bool {
	for _, arrived := range copies {
		if !slices.Equal(arrived.To, []string{to}) {
			return false
		}
	}
	return true
}

// prunedEarly reports whether a finished message is gone from the store while its retention still runs.
func prunedEarly(operator *program, outcome mailpool.Status, retention time.Duration) bool {
	keptUntil := outcome.FinishedAt.Add(retention)
	if time.Now().After(keptUntil) {
		return false
	}
	gone := !operator.has(outcome.ID)
	// The clock is read again, since the retention may have ended while the store was being asked.
	return gone && time.Now().Before(keptUntil)
}

// wantEveryCasePlayed fails a run that was too tame to prove anything.
func wantEveryCasePlayed(t *testing.T, records []mailRecord) {
	var sandboxed, cancelled, marked, repeated, throughTestServer int
	for _, m := range records {
		if m.sandboxed && len(m.atProduction) > 0 {
			sandboxed++
		}
		if !m.cancelledAt.IsZero() {
			cancelled++
		}
		if m.outcome().MaybeDuplicate {
			marked++
		}
		if len(m.copies()) > 1 {
			repeated++
		}
		if len(m.atTest) > 0 {
			throughTestServer++
		}
	}
	t.Logf("%d mails: %d cancelled, %d marked, %d repeated; of the commands' mail, services sent %d and commands %d",
		len(records), cancelled, marked, repeated, sandboxed, throughTestServer)
	if sandboxed == 0 || cancelled == 0 || marked == 0 || throughTestServer == 0 {
		t.Error("some kind of case never came up")
	}
}
