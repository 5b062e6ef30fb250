package feedback_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/queue"
)

// report posts a message as a report, and checks how many reports in it count.
func (s *service) report(want int, message string) {
	s.Helper()
	answer := s.do(200, admin, "POST /v1/feedback", message, "Content-Type", "message/rfc822")
	if got := decode[struct{ Count int }](answer).Count; got != want {
		s.Errorf("%d reports counted, want %d, of\n%s", got, want, message)
	}
}

// complaint returns a report of RFC 5965.
func complaint(returned, fields string) string {
	const statusPart = "delivery-status\r\n\r\nReporting-MTA: dns; example.com"
	return strings.Replace(dsn(returned, ""), statusPart, "feedback-report\r\n\r\n"+fields, 1)
}

func (s *service) feedbackOn(id, want string) {
	s.Helper()
	status := must(s.Status(s.Context(), id))
	got := ""
	for _, f := range status.Feedback {
		got += fmt.Sprintf("%s %s;", f.Address, f.Kind)
	}
	if got != want || status.State != mailpool.StateSent {
		s.Errorf("it is %s, with the feedback %q; want %q", status.State, got, want)
	}
}

func TestOnlyADeadAddressIsSuppressedAtRCPT(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		s := start(t, store, "")
		s.mail("code", "full@example.com", "far@example.com", "odd@example.com", "Dead@Example.com", ada)
		s.suppressed(dead + " bounced")
		s.reaches(dead, "code")
		s.reaches("dead+tag@example.com", everyModel)
		alone := s.mail("order", dead)
		isSuppressed := alone.State == mailpool.StateCancelled && alone.Reason == queue.ReasonSuppressed
		if !isSuppressed || !strings.Contains(alone.Error, "bounced on") {
			t.Errorf("%+v", alone)
		}
		withAnother := s.mail("order", dead, ada)
		if withAnother.State != mailpool.StateSent || len(s.lastMail().To) != 1 {
			t.Errorf("%+v", withAnother)
		}
		events := s.eventsOf("recipient.bounced")
		if len(events) != 2 || !strings.Contains(events[0], `"kind":"hard","status":"5.1.1"`) {
			t.Errorf("the events are %s", events)
		}
	})
}

func TestSuppressionIsCheckedAtDelivery(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		s := start(t, store, "")
		must(0, s.Pause(t.Context(), "order"))
		id := must(s.SendFixed(t.Context(), "order", "wang@xn--fsqu00a.example"))
		s.do(200, admin, "POST /v1/suppressions", `{"address": "Wang@例子.example"}`)
		must(0, s.Resume(t.Context(), "order"))
		if status := must(s.Wait(t.Context(), id)); status.Reason != queue.ReasonSuppressed {
			t.Errorf("%+v", status)
		}
		for _, body := range []string{
			`{"address": "a@example.com", "list": "leter"}`,
			`{"email": "a@example.com"}`,
		} {
			s.do(422, admin, "POST /v1/suppressions", body)
		}
		for _, request := range []string{
			"GET /v1/suppressions",
			"POST /v1/suppressions",
			"DELETE /v1/suppressions/" + ada,
			"POST /v1/feedback",
		} {
			s.do(403, shop, request, "")
		}
		s.do(404, admin, "DELETE /v1/suppressions/wang@例子.example?reason=bounced", "")
		s.do(200, admin, "DELETE /v1/suppressions/WANG@例子.example", "")
		s.suppressed("")
	})
}

func TestAReportCountsOnceAndOnlyWithProof(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		s := start(t, store, "")
		sent := s.mail("order", ada, bob)
		s.report(0, dsn(about(sent), failed("eve@example.com")))
		s.report(1, dsn(about(sent), "Final-Recipient: rfc822; "+ada+"|Action: delayed|Status: 4.4.1"))
		s.report(1, dsn(about(sent), "Original-Recipient: rfc822; "+ada+"|"+failed("home@example.org")))
		s.suppressed("")

		one := dsn(about(sent), failed(bob)+"|Final-Recipient: rfc822; "+ada+"|Action: delivered|Status: 2.0.0")
		s.report(1, one)
		s.suppressed(bob + " bounced")
		s.do(200, admin, "DELETE /v1/suppressions/"+bob, "")
		s.report(0, one)
		s.report(0, strings.ReplaceAll(one, "5.1.1", "5.1.2"))
		s.suppressed("")
		s.feedbackOn(sent.ID, ada+" soft;"+ada+" soft;"+bob+" hard;")

		own := s.deliver(mailpool.Message{Model: "code", To: []string{ada}, MessageID: "<order-7@example.com>"})
		s.report(1, complaint(about(own)+"|To: "+ada, "Feedback-Type: abuse"))
		s.reaches(ada, "code order")
		s.report(1, complaint(about(s.mail("code", bob))+"|To: redacted@example.com", "Feedback-Type: abuse"))
		s.suppressed(bob + " complained, " + ada + " complained")
		overview := s.do(200, admin, "GET /dashboard/overview", "")
		if !strings.Contains(overview, `"offered":3,"bounced":0,"complained":2`) {
			t.Error(overview)
		}
	})
}

func TestAListMailsTokenIsProofAtAnyTime(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		s := start(t, store, "")
		s.reconfigure(func(c *mailpool.Config) { c.Retention = 2 * time.Second })
		sent := s.mail("news", ada)
		returned := "List-Unsubscribe: " + s.lastMail().Header.Get("List-Unsubscribe")
		plain := s.mail("order", bob)
		s.until("retention", func() bool { return len(must(s.List(t.Context(), mailpool.Query{})).Messages) == 0 })
		s.report(0, dsn(about(plain), failed(bob)))
		s.report(0, dsn(returned, failed(bob)))
		s.report(1, dsn(about(sent)+"|"+returned, failed(ada)))
		s.report(0, dsn(returned, failed(ada)))
		s.suppressed(ada + " bounced")
	})
}

func TestAnErasedPersonWhoHadLeftStaysUnmailed(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		s := start(t, store, "")
		sent := s.deliver(mailpool.Message{Model: "news", To: []string{ada}, Metadata: map[string]string{"who": ada}})
		link := s.link()
		s.do(200, "", "POST "+link, "")
		const full = "|Action: failed|Status: 5.2.2|Diagnostic-Code: smtp; 552 " + ada + " is full"
		s.report(1, dsn(about(sent), "Final-Recipient: rfc822; "+ada+full))
		must(s.Erase(t.Context(), "Ada@example.com"))
		s.report(1, complaint("List-Unsubscribe: <"+link+">", "Feedback-Type: abuse"))
		for _, path := range []string{"/v1/events", "/v1/suppressions", "/v1/messages"} {
			if text := s.do(200, admin, "GET "+path, ""); strings.Contains(text, "ada@") {
				t.Errorf("%s still has the address: %s", path, text)
			}
		}
		if events := s.eventsOf(""); len(events) != 4 {
			t.Errorf("the events are %s", events)
		}
		s.suppressed(" complained,  unsubscribed")
		s.reaches(ada, "code order")
		s.do(200, admin, "DELETE /v1/suppressions/"+ada, "")
		s.reaches(ada, everyModel)

		s.mail("news", bob)
		link = s.link()
		must(s.Erase(t.Context(), bob))
		for _, query := range []string{"", "?undo=1", ""} {
			s.do(200, "", "POST "+link+query, "")
		}
		s.suppressed(" unsubscribed")
		if strings.Contains(s.do(200, admin, "GET /v1/events", ""), bob) {
			t.Error("a link has brought an erased address back")
		}
	})
}
