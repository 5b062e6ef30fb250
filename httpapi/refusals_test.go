package httpapi

import (
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

func TestADatabaseThatIsDownGives503(t *testing.T) {
	t.Parallel()
	database := pgtest.Start(t)
	s := start(t, setup{store: database.URL(t)})
	id := s.outcome(s.send(welcome(gone))).ID
	database.Down()

	const keyed = `{"model": "alert", "to": "ada@example.com", "content": "Hi", "key": "alert:ada@example.com"}`
	for _, request := range []struct{ route, body string }{
		{"POST /v1/messages", welcome("ada@example.com")},
		{"POST /v1/messages", keyed},
		{"GET /v1/messages", ""},
		{"GET /v1/messages/" + id, ""},
		{"POST /v1/messages/" + id + "/retry", ""},
		{"POST /v1/messages/cancel", `{"model": "welcome"}`},
		{"POST /v1/models/welcome/pause", ""},
		{"POST /v1/erase", `{"address": "ada@example.com"}`},
		{"GET /v1/suppressions", ""},
	} {
		answer := s.do(adminToken, request.route, request.body)
		answer.wantProblem(503, "store_failing")
		if answer.header.Get("Retry-After") == "" || strings.Contains(answer.body, "127.0.0.1") {
			t.Errorf("%s must say when to try again, and not where the database is: %s", request.route, answer.body)
		}
	}
	batch := s.do(adminToken, "POST /v1/messages/batch", "["+keyed+"]").want(200)
	result := decode[batchResults](batch).Results[0]
	if result.Error == nil || result.Error.Code != "store_failing" {
		t.Errorf("a batch got %s", batch.body)
	}

	database.Restart(t)
	s.send(keyed)
}

func TestASuppressionThatNoModelObeysIsRefused(t *testing.T) {
	t.Parallel()
	const obeying = "\n  - {name: news, server: main, from: shop@example.com, subject: News, suppress: true}"
	for _, test := range []struct{ models, entry, advice string }{
		{"", `{"address": "ada@example.com"}`, "set suppress: true"},
		{obeying, `{"address": "ada@example.com", "reason": "unsubscribed"}`, "only a model with a list"},
	} {
		s := start(t, setup{models: test.models})
		answer := s.do(adminToken, "POST /v1/suppressions", test.entry)
		answer.wantProblem(422, "invalid_request")
		if !strings.Contains(answer.body, test.advice) {
			t.Errorf("%s got %s", test.entry, answer.body)
		}
		stored := decode[suppressionPage](s.do(adminToken, "GET /v1/suppressions", "").want(200))
		if len(stored.Suppressions) > 0 {
			t.Errorf("the store has %+v", stored.Suppressions)
		}
	}
}
