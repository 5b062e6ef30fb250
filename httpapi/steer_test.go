package httpapi

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
)

func (s *service) bulk(token, action, filter string, want bulkResult) {
	s.t.Helper()
	got := decode[bulkResult](s.do(token, "POST /v1/messages/"+action, filter).want(200))
	if got != want {
		s.t.Fatalf("%s %s: %+v, want %+v", action, filter, got, want)
	}
}

func (s *service) finds(query string, want ...string) {
	s.t.Helper()
	got := ids(decode[page](s.do(adminToken, "GET /v1/messages?"+query, "").want(200)).Messages)
	if !slices.Equal(got, want) {
		s.t.Errorf("%s: found %v, want %v", query, got, want)
	}
}

func TestSearch(t *testing.T) {
	onEveryStore(t, func(_ *testing.T, s *service) {
		a := s.send(welcome("Ada@example.com", later, `"tags": ["order-7", "vip"], "key": "k1"`))
		b := s.send(welcome("nada@例子.example", later, `"tags": "vip"`))
		c := s.send(`{"model": "narrow", "to": "bob@example.com", "key": "k1", ` + later + "}")
		at := must(s.mailer.Status(s.t.Context(), b)).QueuedAt.In(time.FixedZone("", 8*3600)).Format(time.RFC3339Nano)
		s.finds("tag=order-7", a)
		s.finds("tag=vip", b, a)
		s.finds("tag=order")
		s.finds("key=k1", c, a)
		s.finds("key=k1&model=narrow", c)
		s.finds("q=ADA", b, a)
		s.finds("q="+url.QueryEscape("@例子.example"), b)
		s.finds("since="+at, c, b) // with its plus sign unescaped
		s.finds("until="+url.QueryEscape(at), a)
		s.finds("since=1900-01-01&until=9999-01-01&tag=vip&state=queued&limit=1", b)
		s.finds("since=9999-01-01")
		s.finds("", c, b, a)
		s.do(adminToken, "GET /v1/messages?since=yesterday", "").wantProblem(422, "invalid_request")

		// The token lacks the model of c, so the text finds no recipient.
		answer := s.do(shopAdminToken, "GET /dashboard/meaning?text=bob@example.com", "").want(200)
		if got := decode[engine.Meaning](answer); got != (engine.Meaning{Part: "bob@example.com"}) {
			s.t.Errorf("the text means %+v", got)
		}
	})
}

func TestExportKeepsTextAsText(t *testing.T) {
	s := start(t, setup{})
	for range 600 { // more than a page
		s.send(welcome("ada@example.com", later, `"subject": "=HYPERLINK(\"x\", \"订单\")", "tags": ["@tag"]`))
	}
	s.send(`{"model": "narrow", "to": "bob@example.com", ` + later + "}")
	a := s.do(shopAdminToken, "GET /v1/messages/export", "").want(200)
	rows := must(csv.NewReader(strings.NewReader(strings.TrimPrefix(a.body, "\uFEFF"))).ReadAll())
	if len(rows) != 601 || a.header.Get("Content-Type") != "text/csv; charset=utf-8" {
		t.Fatalf("%d rows of %s", len(rows), a.header.Get("Content-Type"))
	}
	for column, want := range map[string]string{
		"id":      s.stored()[1],
		"subject": `'=HYPERLINK("x", "订单")`,
		"tags":    "'@tag",
		"reason":  "scheduled",
	} {
		got := rows[1][slices.Index(rows[0], column)]
		if got != want {
			t.Errorf("%s is %q, want %q", column, got, want)
		}
	}
	for _, query := range []string{"tags=a", "tag=", "to=%20", "tag=100%", "tag=a&tag=b"} {
		s.do(adminToken, "GET /v1/messages/export?"+query, "").wantProblem(422, "invalid_request")
	}
	s.do(adminToken, "GET /v1/messages/export?model=welcom", "").wantProblem(422, "unknown_model")
}

func TestBulkRetrySendsNothingTwice(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		var failed []string
		for i := range 6 {
			to := fmt.Sprintf("user%d@example.com, %s", i, gone)
			id := s.send(welcome(to, `"tags": ["outage"], "metadata": {"n": "1"}`))
			failed = append(failed, s.outcome(id).ID)
		}
		s.accepting.Store(true)
		s.outcome(decode[accepted](s.do(adminToken, "POST /v1/messages/"+failed[0]+"/retry", "").want(202)).ID)
		s.do(adminToken, "POST /dashboard/messages/"+failed[1]+"/dismiss", "").want(200)

		s.bulk(adminToken, "retry", `{"tag": "outage", "dry_run": true}`, bulkResult{Count: 4})
		s.bulk(adminToken, "retry", `{"tag": "outage", "state": "unknown"}`, bulkResult{})
		s.bulk(adminToken, "retry", `{"tag": "outage"}`, bulkResult{Count: 4})
		s.bulk(adminToken, "retry", `{"model": "welcome"}`, bulkResult{})
		for i, id := range s.stored()[:4] {
			retry := s.outcome(id)
			if retry.RetryOf != failed[5-i] || retry.Metadata["n"] != "1" || len(retry.Recipients) != 1 {
				t.Errorf("retry %d from the last is %+v", i, retry)
			}
		}
		n := s.inbox.Count()
		if n != 6+5 {
			t.Errorf("%d mails arrived", n)
		}
	})
}

func TestBulkCancelTouchesOnlyWhatItNames(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		tagged := strings.Repeat(welcome("ada@example.com", later, `"tags": ["a"]`)+",", 299)
		s.do(adminToken, "POST /v1/messages/batch", "["+tagged+welcome("bob@example.com", later)+"]").want(200)
		theirs := s.send(`{"model": "narrow", "to": "bob@example.com", "tags": ["a"], ` + later + "}")
		for _, filter := range []string{
			``, `{}`, `null`, `[]`, `{"tags": "a"}`,
			`{"model": "welcome", "to": "ada@example.com"}`, `{"model": "welcome", "tag": ""}`,
			`{"model": "welcome", "tag": null}`, `{"model": "welcome", "tag": ["a"]}`,
			`{"model": "welcome", "dry_run": "true"}`, `{"model": "welcom"}`,
			`{"state": "waiting"}`, `{"since": "today"}`,
		} {
			s.do(adminToken, "POST /v1/messages/cancel", filter).want(422)
			s.do(adminToken, "POST /v1/messages/retry", filter).want(422)
		}
		s.do(adminToken, "POST /v1/messages/cancel?dry_run=true", `{"model": "welcome"}`).want(422)
		s.finds("state=cancelled")

		s.bulk(shopAdminToken, "cancel", `{"tag": "a", "dry_run": true}`, bulkResult{Count: 299})
		s.bulk(cancelToken, "cancel", `{"tag": "a"}`, bulkResult{Count: 299})
		s.finds("state=queued", theirs, s.stored()[1])
	})
}

func TestEraseLeavesOnlyIDKeyAndState(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		const personal = `"subject": "For Ada", "metadata": {"name": "Ada"}`
		keyed := welcome("Ada Lovelace <ADA@example.com>", personal, `"key": "k"`)
		sent := s.outcome(s.send(keyed)).ID
		waiting := s.send(welcome("ada@example.com", personal, later))
		shared := s.outcome(s.send(welcome("ada@example.com, "+gone, personal))).ID
		retry := s.outcome(decode[accepted](s.do(adminToken, "POST /v1/messages/"+shared+"/retry", "").want(202)).ID).ID
		other := s.send(welcome("nada@example.com", later))

		for _, body := range []string{
			`{"address": "aDa@example.com", "dry_run": true}`, `{"address": "aDa@example.com"}`,
		} {
			got := decode[erased](s.do(adminToken, "POST /v1/erase", body).want(200))
			if got.Count != 4 { // three messages to the address, and the retry of one
				t.Errorf("%s: %+v", body, got)
			}
		}
		for id, state := range map[string]mailpool.State{
			sent:    "sent",
			waiting: "cancelled",
			shared:  "partial",
			retry:   "failed",
		} {
			a := s.do(adminToken, "GET /v1/messages/"+id, "").want(200)
			status := decode[mailpool.Status](a)
			hasAddress := strings.Contains(strings.ToLower(a.body), "ada@")
			hasTexts := strings.Contains(a.body, "Ada") || strings.Contains(a.body, "no such user")
			if status.State != state || !status.Erased || status.Reason == "damaged" || hasAddress || hasTexts {
				t.Errorf("left %s", a.body)
			}
		}
		s.finds("q=ada", other)
		s.do(adminToken, "POST /v1/messages/"+shared+"/retry", "").wantProblem(409, "not_retryable")
		s.bulk(adminToken, "retry", `{"model": "welcome"}`, bulkResult{})
		again := s.send(keyed)
		if again != sent {
			t.Errorf("the repeat is %s, and the first was %s", again, sent)
		}
		for _, body := range []string{
			`{}`, `{"address": "ada"}`, `{"address": "a@example.com, b@example.com"}`, `{"email": "a@example.com"}`,
		} {
			s.do(adminToken, "POST /v1/erase", body).wantProblem(422, "invalid_request")
		}
	})
}

func TestEachActionIsLoggedWithItsToken(t *testing.T) {
	var log bytes.Buffer
	s := start(t, setup{options: []Option{WithLogger(slog.New(slog.NewTextHandler(&log, nil)))}})
	failed := s.outcome(s.send(welcome(gone))).ID
	waiting := s.send(welcome("ada@example.com", later))
	actions := []struct{ name, request, body string }{
		{name: "pause", request: "POST /v1/models/welcome/pause"},
		{name: "resume", request: "POST /v1/models/welcome/resume"},
		{name: "wake", request: "POST /v1/servers/main/wake"},
		{name: "dismiss", request: "POST /dashboard/messages/" + failed + "/dismiss"},
		{name: "retry", request: "POST /v1/messages/" + failed + "/retry"},
		{name: "cancel", request: "DELETE /v1/messages/" + waiting},
		{name: "retry_all", request: "POST /v1/messages/retry", body: `{"tag": "a"}`},
		{name: "cancel_all", request: "POST /v1/messages/cancel", body: `{"tag": "a"}`},
		{name: "erase", request: "POST /v1/erase", body: `{"address": "ada@example.com"}`},
		{name: "export", request: "GET /v1/messages/export?to=ada@example.com"},
	}
	for _, action := range actions {
		s.do(adminToken, action.request, action.body)
	}
	s.server.Close() // so that the log is whole
	for _, action := range actions {
		if !strings.Contains(log.String(), "action="+action.name+" token=ops") {
			t.Errorf("the log lacks %s:\n%s", action.name, &log)
		}
	}
	if strings.Contains(log.String(), "ada@") {
		t.Errorf("the log has an address:\n%s", &log)
	}
}
