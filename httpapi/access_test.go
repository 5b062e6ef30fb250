package httpapi

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
)

func withSomeMetrics() Option {
	return WithMetrics(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write([]byte("up 1\n"))
	}))
}

func TestWhatEachTokenMayDo(t *testing.T) {
	s := start(t, setup{inbox: true, options: []Option{withSomeMetrics()}})
	const alert = `{"model": "alert", "to": "ada@example.com", "content": "Hi"}`
	ours, theirs := s.outcome(s.send(welcome("ada@example.com"))).ID, s.outcome(s.send(alert)).ID

	tokens := []string{"", adminToken + "x", shopToken, senderToken, shopAdminToken, adminToken}
	for _, test := range []struct {
		request, body string
		want          []int
	}{
		{"GET /healthz", "", []int{200, 200, 200, 200, 200, 200}},
		{"GET /readyz", "", []int{200, 200, 200, 200, 200, 200}},
		{"GET /", "", []int{200, 200, 200, 200, 200, 200}},
		{"POST /v1/messages", welcome("ada@example.com"), []int{401, 401, 202, 202, 202, 202}},
		{"POST /v1/messages", alert, []int{401, 401, 403, 202, 403, 202}},
		{"POST /v1/messages", `{"model": "nope", "to": "ada@example.com"}`, []int{401, 401, 403, 422, 403, 422}},
		{"POST /v1/messages/batch", "[]", []int{401, 401, 200, 200, 200, 200}},
		{"GET /v1/messages/" + ours, "", []int{401, 401, 200, 200, 200, 200}},
		{"GET /v1/messages/" + theirs + "?wait=1s", "", []int{401, 401, 404, 200, 404, 200}},
		{"GET /v1/messages", "", []int{401, 401, 403, 403, 200, 200}},
		{"GET /v1/messages?model=alert", "", []int{401, 401, 403, 403, 403, 200}},
		{"DELETE /v1/messages/" + ours, "", []int{401, 401, 403, 403, 409, 409}},
		{"DELETE /v1/messages/" + theirs, "", []int{401, 401, 403, 403, 404, 409}},
		{"POST /v1/messages/" + ours + "/retry", "", []int{401, 401, 403, 403, 409, 409}},
		{"POST /v1/messages/" + theirs + "/retry", "", []int{401, 401, 403, 403, 404, 409}},
		{"GET /v1/messages/export", "", []int{401, 401, 403, 403, 200, 200}},
		{"GET /v1/messages/export?model=alert", "", []int{401, 401, 403, 403, 403, 200}},
		{"POST /v1/messages/retry", `{"model": "welcome"}`, []int{401, 401, 403, 403, 200, 200}},
		{"POST /v1/messages/retry", `{"model": "nope"}`, []int{401, 401, 403, 403, 403, 422}},
		{"POST /v1/messages/cancel", `{"model": "narrow"}`, []int{401, 401, 403, 403, 403, 200}},
		{"POST /v1/models/code/pause", "", []int{401, 401, 403, 403, 200, 200}},
		{"POST /v1/models/narrow/resume", "", []int{401, 401, 403, 403, 403, 200}},
		{"POST /v1/models/nope/pause", "", []int{401, 401, 403, 403, 403, 404}},
		{"POST /v1/servers/main/wake", "", []int{401, 401, 403, 403, 403, 200}},
		{"POST /v1/servers/nope/wake", "", []int{401, 401, 403, 403, 403, 404}},
		{"POST /v1/erase", `{"address": "eve@example.com"}`, []int{401, 401, 403, 403, 403, 200}},
		{"GET /dashboard/overview", "", []int{401, 401, 403, 403, 200, 200}},
		{"POST /dashboard/messages/" + theirs + "/dismiss", "", []int{401, 401, 403, 403, 404, 409}},
		{"GET /v1/models", "", []int{401, 401, 200, 200, 200, 200}},
		{"GET /v1/stats", "", []int{401, 401, 403, 403, 200, 200}},
		{"GET /metrics", "", []int{401, 401, 403, 403, 403, 200}},
		{"GET /dashboard/history", "", []int{401, 401, 403, 403, 200, 200}},
		{"POST /dashboard/preview", `{"model": "code"}`, []int{401, 401, 403, 403, 200, 200}},
		{"POST /dashboard/preview", `{"model": "narrow"}`, []int{401, 401, 403, 403, 403, 200}},
		{"GET /dashboard/inbox", "", []int{401, 401, 403, 403, 403, 200}},
		{"GET /dashboard/inbox/1/eml", "", []int{401, 401, 403, 403, 403, 200}},
		{"GET /dashboard/inbox/1/0", "", []int{401, 401, 403, 403, 403, 404}},
		{"GET /dashboard/inbox/1", "", []int{401, 401, 403, 403, 403, 200}},
	} {
		var got []int
		for _, token := range tokens {
			got = append(got, s.do(token, test.request, test.body).status)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s %s: %v, want %v", test.request, test.body, got, test.want)
		}
	}
}

func TestLimitedTokenSeesOnlyItsModels(t *testing.T) {
	s := start(t, setup{})
	for _, path := range []string{
		"/v1/models", "/v1/stats", "/dashboard/overview", "/dashboard/history", "/dashboard/content", "/v1/content",
	} {
		all, own := s.do(adminToken, "GET "+path, "").body, s.do(shopAdminToken, "GET "+path, "").body
		if !strings.Contains(all, `"alert"`) || !strings.Contains(own, `"welcome"`) ||
			strings.Contains(own, `"alert"`) ||
			strings.Contains(own, `"other"`) {
			t.Errorf("%s shows an admin %s and a limited one %s", path, all, own)
		}
	}
	body := s.do("", "GET /dashboard/session", "").body
	if strings.Contains(body, "welcome") {
		t.Errorf("a visitor sees %s", body)
	}
}

func TestCancelTokenMayOnlyCancelItsOwn(t *testing.T) {
	s := start(t, setup{})
	ours := s.send(welcome("ada@example.com", later))
	theirs := s.send(`{"model": "narrow", "to": "ada@example.com", ` + later + "}")
	for request, want := range map[string]int{
		"DELETE /v1/messages/" + ours:          200,
		"DELETE /v1/messages/" + theirs:        404,
		"POST /v1/messages/cancel":             403,
		"POST /v1/messages/retry":              403,
		"GET /v1/messages":                     403,
		"POST /v1/messages/" + ours + "/retry": 403,
		"POST /v1/models/welcome/pause":        403,
		"GET /v1/stats":                        403,
	} {
		body := `{"model": "narrow"}`
		if strings.HasPrefix(request, "DELETE") {
			body = ""
		}
		s.do(cancelToken, request, body).want(want)
	}
}

func TestAuthorizationHeader(t *testing.T) {
	s := start(t, setup{})
	s.do("", "GET /v1/models", "", "Authorization", "bearer  "+adminToken).want(200)
	for _, header := range []string{
		"", "Bearer", "Bearer  ", adminToken, "Basic " + adminToken, "Bearer " + adminToken[:10],
	} {
		a := s.do("", "GET /v1/models?access_token="+adminToken, "", "Authorization", header)
		a.wantProblem(401, "unauthorized")
		if !strings.HasPrefix(a.header.Get("WWW-Authenticate"), "Bearer") {
			t.Errorf("%q: headers = %v", header, a.header)
		}
	}
}

func TestTokensFollowReload(t *testing.T) {
	s := start(t, setup{tokens: noTokens})
	reload := func(tokens string) {
		t.Helper()
		s.writeConfig(tokens)
		if err := s.mailer.Reload(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
	s.do("", "GET /v1/models", "").want(200)
	reload(allTokens)
	s.do("", "GET /v1/models", "").want(401)
	s.do(shopToken, "GET /v1/models", "").want(200)
	reload("[{name: ops, token: " + adminToken + "}]")
	s.do(shopToken, "GET /v1/models", "").want(401)
	s.do(adminToken, "GET /v1/stats", "").want(403)

	const unset = "${MAILPOOL_TEST_UNSET_TOKEN}"
	reload(`[{name: ops, token: "` + unset + `", admin: true}]`)
	for _, header := range []string{"", "Bearer ", "Bearer " + unset} {
		s.do("", "GET /v1/models", "", "Authorization", header).wantProblem(401, "unauthorized")
	}
	if _, err := New(s.mailer); err == nil || !strings.Contains(err.Error(), "MAILPOOL_TEST_UNSET_TOKEN") {
		t.Errorf("New with an unset token: %v", err)
	}
}

func TestWithoutTokensOnlyThisMachineIsServed(t *testing.T) {
	s := start(t, setup{tokens: noTokens, inbox: true, options: []Option{withSomeMetrics()}})
	const local = "127.0.0.1:50000"
	tests := []struct {
		peer, host string
		headers    []string
		code       string
	}{
		{local, "127.0.0.1:8025", nil, ""},
		{local, "LocalHost", nil, ""},
		{"[::1]:50000", "[::1]:8025", nil, ""},
		{local, "localhost:8025", []string{"Sec-Fetch-Site", "same-origin"}, ""},
		{local, "localhost:8025", []string{"Origin", "http://localhost:8025"}, ""},
		{"192.0.2.1:50000", "localhost", nil, "local_only"},
		{"192.0.2.1:50000", "localhost", []string{"X-Forwarded-For", "127.0.0.1"}, "local_only"},
		{"@", "localhost", nil, "local_only"},
		{local, "example.com:8025", []string{"Sec-Fetch-Site", "same-origin"}, "local_only"},
		{local, "localhost.example.com", nil, "local_only"},
		{local, "127.0.0.1.example.com", nil, "local_only"},
		{local, "0.0.0.0:8025", nil, "local_only"},
		{local, "", nil, "local_only"},
		{local, "localhost", []string{"X-Forwarded-For", "192.0.2.1"}, "local_only"},
		{local, "localhost", []string{"X-Forwarded-Proto", "https"}, "local_only"},
		{local, "localhost", []string{"X-Real-IP", "192.0.2.1"}, "local_only"},
		{local, "localhost", []string{"Forwarded", "for=192.0.2.1"}, "local_only"},
		{local, "localhost", []string{"Via", "1.1 proxy"}, "local_only"},
		{local, "localhost:8025", []string{"Sec-Fetch-Site", "cross-site"}, "cross_origin"},
		{local, "localhost:8025", []string{"Sec-Fetch-Site", "same-site"}, "cross_origin"},
		{
			local,
			"localhost:8025",
			[]string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "document"},
			"cross_origin",
		},
		{local, "localhost:8025", []string{"Origin", "https://example.com"}, "cross_origin"},
		{local, "localhost:8025", []string{"Origin", "http://localhost:3000"}, "cross_origin"},
		{local, "localhost:8025", []string{"Origin", "null"}, "cross_origin"},
	}
	served := 0
	for _, test := range tests {
		ask := func(request string) answer {
			method, path, _ := strings.Cut(request, " ")
			body := ""
			if method == "POST" {
				body = welcome("ada@example.com", later)
			}
			r, w := httptest.NewRequest(method, path, strings.NewReader(body)), httptest.NewRecorder()
			r.RemoteAddr, r.Host = test.peer, test.host
			for i := 0; i < len(test.headers); i += 2 {
				r.Header.Set(test.headers[i], test.headers[i+1])
			}
			s.handler.ServeHTTP(w, r)
			described := request + " from " + test.peer + " " + test.host + " " + strings.Join(test.headers, " ")
			return answer{t, described, w.Code, w.Header(), w.Body.String()}
		}
		ask("GET /healthz").want(200)
		for request, status := range map[string]int{
			"POST /v1/messages":    202,
			"GET /v1/messages":     200,
			"GET /metrics":         200,
			"GET /dashboard/inbox": 200,
		} {
			if test.code == "" {
				ask(request).want(status)
			} else {
				ask(request).wantProblem(403, test.code)
			}
		}
		if test.code == "" {
			served++
		}
	}
	stored := len(s.stored())
	if stored != served {
		t.Errorf("%d messages were queued, want %d", stored, served)
	}

	// Another site may link to the dashboard, but not frame it.
	s.do("", "GET /", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "document").
		want(200)
	s.do("", "GET /", "", "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate", "Sec-Fetch-Dest", "iframe").
		want(403)
	s.do("", "GET /", "", "Host", "example.com").wantProblem(403, "local_only")
}

func TestTokensAllowAProxy(t *testing.T) {
	s := start(t, setup{})
	s.do(senderToken, "GET /v1/models", "", "Host", "mail.example.com", "X-Forwarded-For", "192.0.2.1").want(200)
}
