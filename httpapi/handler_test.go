package httpapi

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
)

func TestUnknownRoutesAreProblems(t *testing.T) {
	s := start(t, setup{})
	for _, path := range []string{
		"/v2/messages", "/v1/messages/", "//v1/models", "/docs", "/schemas/Status.json", "/metrics",
		"/assets", "/assets/", "/assets/lib", "/assets/nope.js", "/assets/../handler.go", "/assets/%2e%2e/handler.go",
	} {
		s.do(adminToken, "GET "+path, "").wantProblem(404, "not_found")
	}
	for request, want := range map[string]string{
		"PUT /v1/messages":         "GET, HEAD, POST",
		"OPTIONS /v1/messages":     "GET, HEAD, POST",
		"PATCH /v1/messages/x":     "GET, HEAD, DELETE",
		"GET /v1/messages/x/retry": "POST",
		"POST /":                   "GET, HEAD",
	} {
		a := s.do(adminToken, request, "")
		a.wantProblem(405, "method_not_allowed")
		if a.header.Get("Allow") != want {
			t.Errorf("%s: Allow: %s, want %s", request, a.header.Get("Allow"), want)
		}
	}
}

func TestUnderAPrefix(t *testing.T) {
	for _, prefix := range []string{"/ops/mail", "/ops/mail/"} {
		s := start(t, setup{prefix: prefix})
		status := s.outcome(s.send(welcome("ada@example.com")))
		if status.State != mailpool.StateSent {
			t.Errorf("%s: status = %+v", prefix, status)
		}
		s.do("", "GET /assets/app.js", "").want(200)
		policy := s.do("", "GET /", "").want(200).header.Get("Content-Security-Policy")
		if !strings.Contains(policy, "default-src 'none'") {
			t.Errorf("%s: policy = %q", prefix, policy)
		}
	}
}

func TestUnknownErrorsGoToTheLog(t *testing.T) {
	var log strings.Builder
	h := &Handler{logger: slog.New(slog.NewTextHandler(&log, nil))}
	p := h.problemFor(errors.New("no route to db.example.com"))
	if p.Code != "internal" || strings.Contains(p.Detail, "db.example.com") ||
		!strings.Contains(log.String(), "db.example.com") {
		t.Errorf("problem = %+v, log = %q", p, log.String())
	}
}

// upload is a POST whose body the test writes when it likes.
type upload struct {
	t *testing.T
	net.Conn
}

func (s *service) upload(framing, body string) upload {
	conn := must(net.Dial("tcp", s.server.Listener.Addr().String()))
	s.t.Cleanup(func() { conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	fmt.Fprintf(conn, "POST /v1/messages HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n%s\r\n\r\n%s",
		senderToken, framing, body)
	return upload{s.t, conn}
}

func (u upload) answer() answer {
	u.t.Helper()
	resp, err := http.ReadResponse(bufio.NewReader(u), nil)
	if err != nil {
		u.t.Fatal(err)
	}
	defer resp.Body.Close()
	return answer{u.t, "upload", resp.StatusCode, resp.Header, string(must(io.ReadAll(resp.Body)))}
}

func padded(size int) string {
	message := welcome("ada@example.com", later)
	return strings.Repeat(" ", size-len(message)) + message
}

func chunked(body string) string { return fmt.Sprintf("%x\r\n%s\r\n0\r\n\r\n", len(body), body) }

func TestBodySizeLimit(t *testing.T) {
	const limit = 2 * bodyUnit
	s := start(t, setup{options: withLimits(func(l *limits) { l.bodyBytes = limit })})
	for _, size := range []int{bodyUnit - 1, bodyUnit, bodyUnit + 1, limit} {
		s.send(padded(size))
		s.upload("Transfer-Encoding: chunked", chunked(padded(size))).answer().want(202)
	}
	s.upload("Transfer-Encoding: chunked", chunked(padded(limit+1))).answer().wantProblem(413, "too_large")
	// A body that announces its size is refused before any of it is sent.
	s.upload("Content-Length: 1000000000", "").answer().wantProblem(413, "too_large")
}

func TestStalledUploadsHoldOnlyWhatTheySent(t *testing.T) {
	s := start(t, setup{})
	var stalled []upload
	for range 5 {
		stalled = append(stalled, s.upload(fmt.Sprint("Content-Length: ", 33<<20), padded(bodyUnit+1)))
	}
	for len(s.handler.bodies.units) < len(stalled) {
		s.do("", "GET /healthz", "")
	}
	s.send(padded(100 << 10))
	s.send(padded(10 << 20))
	for _, u := range stalled {
		u.Close()
	}
}

func TestBodiesThatOutgrowTheBudgetTakeTurns(t *testing.T) {
	s := start(t, setup{options: withLimits(func(l *limits) { l.bodiesBytes = 4 * bodyUnit })})
	body := padded(10 * bodyUnit)
	var uploads []upload
	for range 4 {
		uploads = append(uploads, s.upload(fmt.Sprint("Content-Length: ", len(body)), body[:bodyUnit+1]))
	}
	for len(s.handler.bodies.units) < len(uploads) {
		s.do("", "GET /healthz", "")
	}
	for _, u := range uploads {
		go fmt.Fprint(u, body[bodyUnit+1:])
	}
	for _, u := range uploads {
		u.answer().want(202)
	}
}

func TestLargeBodiesShareABudget(t *testing.T) {
	const size = 3 * bodyUnit
	smallBudget := withLimits(func(l *limits) {
		l.bodyBytes = size
		l.bodiesBytes = bodyUnit
		l.room = 10 * time.Millisecond
	})
	s := start(t, setup{options: smallBudget})
	body := padded(size)
	slow := s.upload(fmt.Sprint("Content-Length: ", size), body[:size-1])
	for len(s.handler.bodies.overdraft) == 0 { // until the slow upload holds the whole budget
		s.do("", "GET /healthz", "")
	}

	p := s.do(senderToken, "POST /v1/messages", body).wantProblem(429, "busy")
	if p.RetryAfter == 0 {
		t.Error("no Retry-After")
	}
	s.send(welcome("ada@example.com"))

	fmt.Fprint(slow, body[size-1:])
	slow.answer().want(202)
	// Each kind of ending gives its share back.
	for range 2 {
		s.send(body)
		s.do(senderToken, "POST /v1/messages", body[:size-1]).want(400)
		s.upload("Transfer-Encoding: chunked", chunked(body+" ")).answer().want(413)
	}
}

// The test's server has no time-outs of its own.
func TestTimeouts(t *testing.T) {
	const transfer = 500 * time.Millisecond
	s := start(t, setup{options: withLimits(func(l *limits) { l.transfer, l.wait = transfer, 2*transfer })})
	small, large := s.upload("Content-Length: 100", "{"), s.upload("Content-Length: 100000", padded(90_000))

	// A long poll is cut to its own limit, and by no other.
	began := time.Now()
	longWait := "GET /v1/messages/" + s.send(padded(200)) + "?wait=1h"
	status := decode[mailpool.Status](s.do(senderToken, longWait, "").want(200))
	waited := time.Since(began)
	if status.State != mailpool.StateQueued || waited < 2*transfer {
		t.Errorf("%s after %v", status.State, waited)
	}
	small.answer().wantProblem(408, "request_timeout")
	large.answer().wantProblem(408, "request_timeout")
}

func TestHistoryIsBounded(t *testing.T) {
	var h history
	for i := range 3 * keptSamples {
		h.add(time.UnixMilli(int64(i)),
			mailpool.Stats{Models: []mailpool.ModelStats{{Name: "welcome", Queued: i, Sending: 1}}})
	}
	all := h.after(0)
	if len(all) != keptSamples || all[0].At != int64(2*keptSamples) {
		t.Errorf("%d samples, from %d", len(all), all[0].At)
	}
	newest := h.after(int64(3*keptSamples - 2))
	want := 3 * keptSamples
	if len(newest) != 1 || newest[0].Waiting["welcome"] != want {
		t.Errorf("newest = %+v, want %+v", newest, want)
	}
}
