package httpapi

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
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

		for text, want := range map[string]engine.Meaning{
			"小王（ada@example.com）":      {To: "ada@example.com"},
			"请发给ada@example.com谢谢":     {To: "ada@example.com"},
			"mailto:ada%40example.com": {To: "ada@example.com"},
			"order-7":                  {Tag: "order-7"},
			" k1":                      {Key: "k1"},
			"ad\u200ba":                {Part: "ada"},
			"bob@example.com":          {Part: "bob@example.com"},
			strings.ToUpper(a):         {ID: a},
			"<" + b + "@example.com>":  {ID: b},
		} {
			got := decode[engine.Meaning](
				s.do(shopAdminToken, "GET /dashboard/meaning?text="+url.QueryEscape(text), "").want(200),
			)
			if got != want {
				s.t.Errorf("%q means %+v, want %+v", text, got, want)
			}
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
			failed = append(
				failed,
				s.outcome(
					s.send(
						welcome(fmt.Sprintf("user%d@example.com, %s", i, gone),
							`"tags": ["outage"], "metadata": {"n": "1"}`),
					),
				).ID,
			)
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

func TestBulkRetryStopsAtAFullQueueAndSkipsWhatItCannotSend(t *testing.T) {
	onEveryStore(t, func(_ *testing.T, s *service) {
		s.outcome(s.send(`{"model": "code", "to": "` + gone + `"}`))
		for range 5 {
			s.outcome(s.send(`{"model": "narrow", "to": "` + gone + `"}`))
		}
		s.bulk(adminToken, "retry", `{"model": "code"}`, bulkResult{Skipped: 1})
		s.do(adminToken, "POST /v1/models/narrow/pause", "").want(200)
		s.bulk(adminToken, "retry", `{"model": "narrow"}`, bulkResult{Count: 2, Remaining: 3})
		s.bulk(adminToken, "retry", `{"model": "narrow"}`, bulkResult{Remaining: 3})
	})
}

func TestBulkCancelTouchesOnlyWhatItNames(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		tagged := strings.Repeat(welcome("ada@example.com", later, `"tags": ["a"]`)+",", 299)
		s.do(adminToken, "POST /v1/messages/batch", "["+tagged+welcome("bob@example.com", later)+"]").want(200)
		theirs := s.send(`{"model": "narrow", "to": "bob@example.com", "tags": ["a"], ` + later + "}")
		for _, filter := range []string{
			``, `{}`, `null`, `[]`, `{"dry_run": true}`, `{"tags": "a"}`,
			`{"model": "welcome", "to": "ada@example.com"}`, `{"model": "welcome", "tag": ""}`,
			`{"model": "welcome", "tag": null}`, `{"model": "welcome", "tag": ["a"]}`,
			`{"model": "welcome", "dry_run": "true"}`, `{"model": "welcom"}`,
			`{"state": "sent"}`, `{"state": "waiting"}`,
			`{"since": "today"}`, `{"since": "2027-01-02", "until": "2027-01-01"}`,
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
		sent, waiting := s.outcome(s.send(keyed)).ID, s.send(welcome("ada@example.com", personal, later))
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
			if status.State != state || !status.Erased || status.Reason == "damaged" ||
				strings.Contains(strings.ToLower(a.body),
					"ada@") || strings.Contains(a.body, "Ada") || strings.Contains(a.body, "no such user") {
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
	failed, waiting := s.outcome(s.send(welcome(gone))).ID, s.send(welcome("ada@example.com", later))
	actions := [][3]string{
		{
			"pause",
			"POST /v1/models/welcome/pause",
		},
		{"resume", "POST /v1/models/welcome/resume"},
		{"wake", "POST /v1/servers/main/wake"},
		{
			"dismiss",
			"POST /dashboard/messages/" + failed + "/dismiss",
		},
		{"retry", "POST /v1/messages/" + failed + "/retry"},
		{"cancel", "DELETE /v1/messages/" + waiting},
		{
			"retry_all",
			"POST /v1/messages/retry",
			`{"tag": "a"}`,
		},
		{"cancel_all", "POST /v1/messages/cancel", `{"tag": "a"}`},
		{
			"erase",
			"POST /v1/erase",
			`{"address": "ada@example.com"}`,
		},
		{"export", "GET /v1/messages/export?to=ada@example.com"},
	}
	for _, a := range actions {
		s.do(adminToken, a[1], a[2])
	}
	s.server.Close() // so that the log is whole
	for _, a := range actions {
		if !strings.Contains(log.String(), "action="+a[0]+" token=ops") || strings.Contains(log.String(), "ada@") {
			t.Errorf("%s: the log is\n%s", a[0], &log)
		}
	}
}
