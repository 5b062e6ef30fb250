package feedback_test

import (
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
)

func (s *service) reportJSON(want int, token string, report object) {
	s.Helper()
	answer := s.do(200, token, "POST /v1/feedback", toJSON(report), "Content-Type", "application/json")
	if got := decode[struct{ Count int }](answer).Count; got != want {
		s.Errorf("%d counted, want %d, of %v", got, want, report)
	}
}

func TestFeedbackAsJSON(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		s := start(t, store, "")
		sent := s.mail("code", ada, bob, dead)
		own := s.deliver(mailpool.Message{Model: "code", To: []string{ada}, MessageID: "<own@example.com>"})
		s.reportJSON(1, admin, object{"id": sent.ID, "address": ada, "kind": "delivered"})
		s.reportJSON(0, admin, object{"message_id": sent.MessageID, "address": ada, "kind": "delivered"})
		s.reportJSON(0, admin, object{"id": sent.ID, "address": dead, "kind": "delivered"})
		s.reportJSON(0, admin, object{"id": "\x00", "address": ada, "kind": "hard"})
		hard := object{"id": sent.ID, "address": bob, "kind": "hard", "status": "5.1.1", "reason": "x\x00"}
		s.reportJSON(1, admin, hard)
		s.report(0, dsn(about(sent), failed(bob)))
		s.reportJSON(1, admin, object{"message_id": "own@example.com", "address": ada, "kind": "soft"})
		s.deliveredTo(sent.ID, ada)
		s.feedbackOn(own.ID, ada+" soft;")
		s.suppressed(bob + " bounced, " + dead + " bounced")
	})
}

func TestFeedbackAsJSONIsStrict(t *testing.T) {
	t.Parallel()
	s := start(t, "memory", "")
	const good = `{"id": "a", "address": "ada@example.com", "kind": "hard"}`
	for _, edit := range [][2]string{
		{good, ""}, {good, "[]"}, {`"id": "a", `, ""}, {`"a"`, `"a", "message_id": "b"`}, {`"a"`, `"a", "id": "b"`},
		{`"a"`, "1"}, {`"a"`, `"a", "status": "550"`}, {"address", "email"}, {ada, "ada"}, {"hard", "bounced"},
	} {
		body := strings.Replace(good, edit[0], edit[1], 1)
		s.do(422, admin, "POST /v1/feedback", body, "Content-Type", "application/json")
	}
	s.do(415, admin, "POST /v1/feedback", good, "Content-Type", "text/plain")
	s.do(403, shop, "POST /v1/feedback", good, "Content-Type", "application/json")
}

func TestAFeedbackTokenReachesOnlyItsModels(t *testing.T) {
	t.Parallel()
	const limited = "limited-token"
	s := start(t, "memory", "")
	s.reconfigure(func(c *mailpool.Config) {
		token := mailpool.TokenConfig{Name: "f", Token: limited, Feedback: true, Models: []string{"order"}}
		c.HTTP.Tokens = append(c.HTTP.Tokens, token)
	})
	reportMail := func(want, message string) {
		t.Helper()
		if got := s.do(200, limited, "POST /v1/feedback", message); !strings.Contains(got, `"count":`+want) {
			t.Errorf("the answer is %s, want the count %s", got, want)
		}
	}
	other := s.mail("news", ada)
	reportMail("0", dsn(about(other), failed(ada)))
	reportMail("0", dsn("List-Unsubscribe: "+s.lastMail().Header.Get("List-Unsubscribe"), failed(ada)))
	s.reportJSON(0, limited, object{"id": other.ID, "address": ada, "kind": "hard"})
	s.reportJSON(0, limited, object{"message_id": other.MessageID, "address": ada, "kind": "delivered"})
	s.eventCount("recipient.", 0)

	its := s.mail("order", ada)
	s.reportJSON(1, limited, object{"id": its.ID, "address": ada, "kind": "delivered"})
	reportMail("1", dsn(about(its), failed(ada)))
}
