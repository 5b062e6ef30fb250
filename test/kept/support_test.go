package kept_test

import (
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestWhatASupportTokenMayDo(t *testing.T) {
	t.Parallel()
	s := start(t, harness.NewSQLite(t))
	ours := s.deliver(order(ada)).ID
	theirs := s.deliver(mailpool.Message{Model: "news", To: []string{ada}}).ID
	failed := s.deliver(mailpool.Message{Model: "code", To: []string{dead}}).ID

	tokens := []string{"app", "shop-desk", "desk", "admin"}
	for _, test := range []struct {
		request, body string
		want          [4]int
	}{
		{"GET /v1/messages", "", [4]int{403, 200, 200, 200}},
		{"GET /v1/messages?model=news", "", [4]int{403, 403, 200, 200}},
		{"GET /v1/messages/" + theirs, "", [4]int{200, 404, 200, 200}},
		{"GET /v1/messages/" + ours + "/content", "", [4]int{403, 200, 200, 200}},
		{"GET /v1/messages/" + theirs + "/content", "", [4]int{403, 404, 200, 200}},
		{"GET /v1/messages/" + theirs + "/eml", "", [4]int{403, 404, 200, 200}},
		{"GET /dashboard/messages/" + theirs + "/mail", "", [4]int{403, 404, 200, 200}},
		{"GET /dashboard/messages/" + ours + "/mail/0", "", [4]int{403, 404, 404, 404}},
		{"POST /v1/messages/" + ours + "/resend", "", [4]int{403, 202, 202, 202}},
		{"POST /v1/messages/" + theirs + "/resend", "", [4]int{403, 404, 202, 202}},
		{"POST /v1/messages/" + failed + "/retry", "", [4]int{403, 404, 202, 202}},
		{"GET /v1/suppressions?address=" + dead, "", [4]int{403, 200, 200, 200}},
		{"GET /v1/suppressions?q=dead", "", [4]int{403, 403, 200, 200}},
		{"POST /v1/suppressions", `{"address": "eve@example.com"}`, [4]int{403, 403, 200, 200}},
		{"DELETE /v1/suppressions/eve@example.com", "", [4]int{403, 403, 200, 404}},

		{"POST /v1/messages", `{"model": "code", "to": "ada@example.com"}`, [4]int{202, 403, 403, 202}},
		{"POST /v1/messages/batch", "[]", [4]int{200, 403, 403, 200}},
		{"DELETE /v1/messages/" + ours, "", [4]int{403, 403, 403, 409}},
		{"POST /v1/messages/retry", `{"model": "order"}`, [4]int{403, 403, 403, 200}},
		{"POST /v1/messages/cancel", `{"model": "brief"}`, [4]int{403, 403, 403, 200}},
		{"GET /v1/messages/export", "", [4]int{403, 403, 403, 200}},
		{"POST /v1/models/brief/pause", "", [4]int{403, 403, 403, 200}},
		{"POST /v1/erase", `{"address": "eve@example.com"}`, [4]int{403, 403, 403, 200}},
		{"GET /v1/content", "", [4]int{403, 403, 403, 200}},
		{"GET /v1/stats", "", [4]int{403, 403, 403, 200}},
	} {
		for i, token := range tokens {
			s.do(test.want[i], token, test.request, test.body)
		}
	}
}

func TestALimitedSupportTokenLearnsNothingOfOtherModels(t *testing.T) {
	t.Parallel()
	s := start(t, harness.NewSQLite(t))
	theirs := s.deliver(mailpool.Message{Model: "news", To: []string{dead}}).ID
	s.do(200, "desk", "POST /v1/suppressions", `{"address": "dead@example.com", "list": "letter"}`)

	for _, path := range []string{"/v1/messages", "/v1/models", "/v1/suppressions?address=" + dead} {
		all, own := s.do(200, "desk", "GET "+path, ""), s.do(200, "shop-desk", "GET "+path, "")
		s.equal("whether "+path+" shows more to the other", len(all) > len(own), true)
		for _, unwanted := range []string{"news", "letter", theirs} {
			s.lacks(path, own, unwanted)
		}
	}
	why := s.do(200, "shop-desk", "GET /v1/suppressions?address="+dead, "")
	s.equal("whether it sees the bounce that its own model obeys", strings.Contains(why, `"reason":"bounced"`), true)

	for _, route := range []string{"GET /v1/messages/%/content", "POST /v1/messages/%/resend"} {
		about := func(id string) string { return s.do(404, "shop-desk", strings.Replace(route, "%", id, 1), "") }
		s.equal(route, about(theirs), about(strings.Repeat("0", len(theirs))))
	}
}
