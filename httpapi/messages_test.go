package httpapi

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
)

func TestRetryAndCancel(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		failed := s.outcome(s.send(welcome(gone)))
		got := failed.Recipients[0]
		if failed.State != mailpool.StateFailed || got.Code != 550 || got.Reply != refusal {
			t.Fatalf("status = %+v", failed)
		}
		s.do(adminToken, "DELETE /v1/messages/"+failed.ID, "").wantProblem(409, "too_late")

		s.accepting.Store(true)
		again := decode[accepted](s.do(adminToken, "POST /v1/messages/"+failed.ID+"/retry", "").want(202)).ID
		retried := s.outcome(again)
		if again == failed.ID || retried.State != mailpool.StateSent {
			t.Errorf("the retry is %+v", retried)
		}
		s.do(adminToken, "POST /v1/messages/"+again+"/retry", "").wantProblem(409, "not_retryable")

		waiting := s.send(welcome("ada@example.com", later))
		status := decode[mailpool.Status](s.do(adminToken, "DELETE /v1/messages/"+waiting, "").want(200))
		if status.State != mailpool.StateCancelled {
			t.Errorf("state = %s", status.State)
		}

		for _, request := range []string{
			"GET /v1/messages/nope", "GET /v1/messages/nope?wait=30s", "GET /v1/messages/%00%ff'",
			"DELETE /v1/messages/nope", "POST /v1/messages/nope/retry",
		} {
			s.do(adminToken, request, "").wantProblem(404, "not_found")
		}
	})
}

func TestLongPoll(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		poll := func(id, wait string) <-chan mailpool.State {
			state := make(chan mailpool.State, 1)
			go func() {
				defer close(state)
				polled := s.do(senderToken, "GET /v1/messages/"+id+"?wait="+wait, "").want(200)
				state <- decode[mailpool.Status](polled).State
			}()
			return state
		}
		want := func(poll <-chan mailpool.State, want mailpool.State) {
			t.Helper()
			select {
			case got := <-poll:
				if got != want {
					t.Errorf("state = %q, want %s", got, want)
				}
			case <-time.After(time.Minute):
				t.Errorf("no answer, want %s", want)
			}
		}
		cancelled, left := s.send(welcome("ada@example.com", later)), s.send(welcome("bo@example.com", later))
		untilCancelled, untilDrained := poll(cancelled, "2m"), poll(left, "2m")
		want(poll(left, "50ms"), mailpool.StateQueued)

		s.do(adminToken, "DELETE /v1/messages/"+cancelled, "").want(200)
		want(untilCancelled, mailpool.StateCancelled)

		s.do("", "GET /readyz", "").want(200)
		s.handler.Drain()
		want(untilDrained, mailpool.StateQueued)
		s.do("", "GET /readyz", "").wantProblem(503, "closing")
	})
}

// pages follows the cursors of a listing to its end.
func (s *service) pages(token, query string) (all []string) {
	s.t.Helper()
	for cursor := ""; ; {
		page := decode[page](s.do(token, "GET /v1/messages?limit=2&"+query+"&cursor="+cursor, "").want(200))
		if len(page.Messages) > 2 {
			s.t.Fatalf("a page of %d, want at most 2", len(page.Messages))
		}
		all = append(all, ids(page.Messages)...)
		cursor = page.Next
		if cursor == "" {
			return all
		}
	}
}

func TestListing(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		var id []string
		for i, model := range []string{"welcome", "code", "alert", "code", "code", "welcome", "alert"} {
			const message = `{"model": %q, "to": "ada+%d@example.com", "subject": "Hi", "content": "Hi", %s}`
			id = append(id, s.send(fmt.Sprintf(message, model, i, later)))
		}
		s.do(adminToken, "DELETE /v1/messages/"+id[3], "").want(200)

		for _, test := range []struct {
			token, query string
			want         []int
		}{
			{adminToken, "", []int{6, 5, 4, 3, 2, 1, 0}},
			{adminToken, "model=code", []int{4, 3, 1}},
			{adminToken, "model=code&state=queued", []int{4, 1}},
			{adminToken, "to=ADA%2B2@example.com", []int{2}},
			{adminToken, "to=ada+2@example.com", []int{2}},
			{adminToken, "to=nobody@example.com", nil},
			{adminToken, "to=%00%ff&model=%00%ff", nil},
			{shopAdminToken, "", []int{5, 4, 3, 1, 0}},
			{shopAdminToken, "state=cancelled", []int{3}},
			{shopAdminToken, "to=ada%2B2@example.com", nil},
		} {
			var got []int
			for _, found := range s.pages(test.token, test.query) {
				got = append(got, slices.Index(id, found))
			}
			if !slices.Equal(got, test.want) {
				t.Errorf("%s with %q lists %v, want %v", test.token, test.query, got, test.want)
			}
		}
	})
}

func TestBadParameters(t *testing.T) {
	s := start(t, setup{})
	id := s.send(welcome("ada@example.com"))
	for query, name := range map[string]string{
		"?state=lost": "state", "?limit=1001": "limit", "?limit=0": "limit", "?limit=many": "limit",
		"/" + id + "?wait=30": "wait", "/" + id + "?wait=-1s": "wait",
	} {
		p := s.do(adminToken, "GET /v1/messages"+query, "").wantProblem(422, "invalid_request")
		if !strings.Contains(p.Detail, name) {
			t.Errorf("%s: %q does not name %s", query, p.Detail, name)
		}
	}
}

func TestBodiesAreNeverServed(t *testing.T) {
	s := start(t, setup{})
	id := s.send(`{"model": "alert", "to": "` + gone + `", "content": "the code is 493817"}`)
	s.outcome(id)
	for _, path := range []string{
		"/v1/messages", "/v1/messages/" + id, "/v1/models", "/v1/stats", "/dashboard/history", "/dashboard/session",
	} {
		body := s.do(adminToken, "GET "+path, "").want(200).body
		if strings.Contains(body, "code is") || strings.Contains(body, adminToken) {
			t.Errorf("%s gives away a secret: %s", path, body)
		}
	}
	s.do(adminToken, "GET /dashboard/inbox", "").wantProblem(404, "not_found")
}

// PostgreSQL fails a query whose text holds a NUL, or is not UTF-8.
func TestOddBytesNeverFailTheStore(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		s.send(welcome("ada@example.com", later))
		for _, odd := range []string{"a%00b", "a%FFb"} {
			s.do(adminToken, "GET /v1/messages/"+odd, "").wantProblem(404, "not_found")
			for _, name := range []string{"model", "to"} {
				found := decode[page](s.do(adminToken, "GET /v1/messages?"+name+"="+odd, "").want(200))
				if len(found.Messages) > 0 {
					t.Errorf("%s=%s matches %v", name, odd, ids(found.Messages))
				}
			}
		}
		s.do(senderToken, "POST /v1/messages", welcome("ada@example.com", `"key": "a\u0000b"`)).
			wantProblem(422, "invalid_message")
		s.do(senderToken, "POST /v1/messages", welcome("ada@example.com"), "Idempotency-Key", "a\xffb").
			wantProblem(422, "invalid_message")
	})
}
