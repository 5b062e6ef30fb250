package upgrade

import (
	"net/http"
	"strings"
	"testing"
)

func TestPauseHoldsUntilAResume(t *testing.T) {
	onEachServiceFixture(t, sinceFormat2, func(t *testing.T, f *fixture, s *service) {
		ids := []string{f.IDs["paused"], s.send(object{"model": "held", "to": "new@example.com"})}
		f.awaitWaitingMail(s)
		for _, id := range ids {
			got := s.status(id)
			if got.State != "queued" || got.Reason != "paused" {
				t.Errorf("under the pause: %+v", got)
			}
		}
		f.wantOneMailEach(f.owedAddresses()...)

		s.do("POST /v1/models/held/resume", nil)
		s.wantOutcome("sent", ids...)
		s.Stop()
		f.wantOneMailEach(append(f.owedAddresses(), "paused@example.com", "new@example.com")...)
		for _, mail := range f.received()["paused@example.com"] {
			wantMailOf(t, f.oldStatus("paused"), mail)
		}
	})
}

func TestBulkRetryPassesOverWhatWasDealtWith(t *testing.T) {
	onEachServiceFixture(t, sinceFormat2, func(t *testing.T, f *fixture, s *service) {
		s.wantRefusal(http.StatusConflict, "POST /v1/messages/"+f.IDs["erased"]+"/retry", nil)
		s.do("POST /v1/messages/retry", object{"model": "order", "state": "failed"})

		for _, name := range []string{"failed", "retry", "set-aside"} {
			retryID := s.status(f.IDs[name]).RetriedAs
			if retryID == "" {
				t.Fatalf("%s was not retried", name)
			}
			s.wantOutcome("sent", retryID)
		}
		for _, name := range []string{"retried", "dismissed", "erased"} {
			if s.status(f.IDs[name]).RetriedAs != f.oldStatus(name).RetriedAs {
				t.Errorf("%s was retried", name)
			}
		}
		f.awaitWaitingMail(s)
		s.Stop()
		retried := []string{"refuse.failed@example.com", "refuse.retried@example.com", "refuse.set-aside@example.com"}
		f.wantOneMailEach(append(f.owedAddresses(), retried...)...)
	})
}

func TestPublishedEditIsStillInUse(t *testing.T) {
	onEachServiceFixture(t, sinceFormat2, func(t *testing.T, f *fixture, s *service) {
		f.wantSameAnswer(s, "/v1/content/versions")
		f.wantSameAnswer(s, "/v1/content/versions/2")

		wantNewsletter := func(to, want string) {
			s.wantOutcome("sent", s.send(object{"model": "news", "to": to, "params": object{"name": "Bo"}}))
			got := f.received()[to][0].HTML
			if !strings.Contains(got, want) {
				t.Errorf("the newsletter is %q, want %q in it", got, want)
			}
		}
		wantNewsletter("before@example.com", "Second edit, for Bo")
		s.do("POST /v1/content/revert", object{"to": 1})
		wantNewsletter("after@example.com", "First edit, for Bo")
	})
}
