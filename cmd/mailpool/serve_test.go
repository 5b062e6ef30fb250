//go:build unix

package main

import (
	"bufio"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

const servedMail = `{"model": "hello", "to": "ada@example.com", "params": {"name": "Ada"}}`

// served is a running "serve", and a client of it.
type served struct {
	*project
	cmd    *exec.Cmd
	log    *bufio.Scanner
	url    string
	smtp   string // where it takes mail, if it does
	header http.Header
}

// serve starts a service, with more arguments, separated by spaces, and environment variables.
func (p *project) serve(args string, env ...string) *served {
	p.Helper()
	s := &served{project: p, header: http.Header{"Content-Type": {"application/json"}}}
	s.cmd = exec.CommandContext(p.Context(), binary(p.T), strings.Fields("serve --listen 127.0.0.1:0 "+args)...)
	s.cmd.Dir, s.cmd.Env = p.dir, env
	stderr, err := s.cmd.StderrPipe()
	if err == nil {
		err = s.cmd.Start()
	}
	if err != nil {
		p.Fatal(err)
	}
	watchdog := time.AfterFunc(time.Minute, func() { _ = s.cmd.Process.Kill() })
	p.Cleanup(func() {
		watchdog.Stop()
		_ = s.cmd.Wait() // the test's context has killed it, if it still ran
	})
	s.log = bufio.NewScanner(stderr)
	_, s.url, _ = strings.Cut(s.awaitLog("msg=listening"), "url=")
	return s
}

func (s *served) awaitLog(text string) (line string) {
	s.Helper()
	for s.log.Scan() {
		_, address, ok := strings.Cut(s.log.Text(), `SMTP" address=`)
		if ok {
			s.smtp = address
		}
		s.Log(s.log.Text())
		if strings.Contains(s.log.Text(), text) {
			return s.log.Text()
		}
	}
	s.Fatalf("the service ended without logging %q", text)
	return ""
}

func (s *served) signal(signal os.Signal, thenLogs string) (line string) {
	s.Helper()
	if err := s.cmd.Process.Signal(signal); err != nil {
		s.Fatal(err)
	}
	return s.awaitLog(thenLogs)
}

func (s *served) exitsCleanly() {
	s.Helper()
	if err := s.cmd.Wait(); err != nil {
		s.Fatal(err)
	}
}

func (s *served) stop() {
	s.Helper()
	s.signal(syscall.SIGTERM, "msg=draining")
	s.exitsCleanly()
}

// do makes a request to a route such as "GET /healthz".
func (s *served) do(route, body string) (status int, answer string) {
	s.Helper()
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequest(method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.Fatal(err)
	}
	request.Header, request.Close = s.header, true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		s.Fatal(err)
	}
	return response.StatusCode, string(text)
}

func (s *served) expect(route, body string, wantStatus int, wantText string) (answer string) {
	s.Helper()
	status, answer := s.do(route, body)
	if status != wantStatus || !strings.Contains(answer, wantText) {
		s.Fatalf("%s: got %d, want %d with %q:\n%s", route, status, wantStatus, wantText, answer)
	}
	return answer
}

func (s *served) send() (id string) {
	s.Helper()
	var accepted struct{ ID string }
	if err := json.Unmarshal([]byte(s.expect("POST /v1/messages", servedMail, http.StatusAccepted, "")),
		&accepted); err != nil {
		s.Fatal(err)
	}
	return accepted.ID
}

func (s *served) awaitSent(id string) {
	s.Helper()
	s.expect("GET /v1/messages/"+id+"?wait=25s", "", http.StatusOK, `"state":"sent"`)
}

func TestServeDrainsOnSIGTERM(t *testing.T) {
	release := make(chan struct{})
	p := newProject(t, inbox.Options{Hook: func(inbox.Step) inbox.Action { return inbox.Action{Until: release} }})
	p.configure("", "store: memory")
	s := p.serve("")
	var id string
	for range 20 {
		id = s.send()
	}
	s.expect("GET /metrics", "", http.StatusOK, `mailpool_queue_depth{model="hello",state="queued"} 20`)
	s.signal(syscall.SIGTERM, "msg=draining")
	for status := http.StatusOK; status != http.StatusServiceUnavailable; {
		status, _ = s.do("GET /readyz", "")
	}
	s.expect("POST /v1/messages", servedMail, http.StatusServiceUnavailable, "")
	s.expect("GET /healthz", "", http.StatusOK, "")
	s.expect("GET /v1/messages/"+id, "", http.StatusOK, `"state":"queued"`)
	close(release)
	s.exitsCleanly()
	got := p.inbox.Count()
	if got != 20 {
		t.Errorf("%d mails arrived, want 20", got)
	}
}

func TestServeKeepsMailOverARestart(t *testing.T) {
	for name, store := range map[string]func(*testing.T) string{
		"sqlite":   func(*testing.T) string { return "sqlite:queue.db" },
		"postgres": func(t *testing.T) string { return pgtest.Start(t).URL(t) },
	} {
		t.Run(name, func(t *testing.T) {
			var up atomic.Bool
			p := newProject(t, inbox.Options{Hook: func(inbox.Step) inbox.Action {
				if up.Load() {
					return inbox.Action{}
				}
				return inbox.Action{Then: inbox.HangUp}
			}})
			p.configure("", fmt.Sprintf("store: %q", store(t)))
			s := p.serve("")
			id := s.send()
			s.stop()
			up.Store(true)
			s = p.serve("")
			s.awaitSent(id)
			s.stop()
			got := p.inbox.Messages()
			if len(got) != 1 || got[0].Subject != "Hi Ada" {
				t.Errorf("arrived: %+v", got)
			}
		})
	}
}

func TestServeReloadsOnSIGHUP(t *testing.T) {
	p := newProject(t, inbox.Options{})
	s := p.serve("")
	for top, complaint := range map[string]string{
		"colour: red":            "colour",
		"store: sqlite:queue.db": "store cannot change",
		`http: {tokens: [{name: shop, token: "${UNSET_TOKEN}"}]}`: "UNSET_TOKEN",
	} {
		p.configure("", top)
		line := s.signal(syscall.SIGHUP, "reload failed")
		if !strings.Contains(line, complaint) {
			t.Errorf("the log does not name %s: %s", complaint, line)
		}
		s.awaitSent(s.send())
	}
	p.configure("", "http: {tokens: [{name: shop, token: a-token-that-is-long-enough}]}")
	s.signal(syscall.SIGHUP, "config reloaded")
	s.expect("POST /v1/messages", servedMail, http.StatusUnauthorized, "")
	s.header.Set("Authorization", "Bearer a-token-that-is-long-enough")
	s.awaitSent(s.send())
	s.stop()
}

func TestReloadCommandFailsWithTheReload(t *testing.T) {
	p := newProject(t, inbox.Options{})
	s := p.serve("", os.Environ()...)
	reload := fmt.Sprint("reload ", s.cmd.Process.Pid)
	p.configure("", "store: sqlite:queue.db") // which "check" finds good
	p.run(exitFailure, reload).logs("the reload failed")
	p.configure("", "")
	p.run(exitOK, reload)
	s.stop()
	p.run(exitFailure, reload).logs("process")
}

func TestServeInboxSendsNothingEvenAfterAReload(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.configure(`username: shop, password: "${UNSET_PASSWORD}"`, "store: sqlite:queue.db")
	s := p.serve("--inbox mail")
	s.awaitSent(s.send())
	s.signal(syscall.SIGHUP, "config reloaded")
	s.awaitSent(s.send())
	s.stop()
	saved, stores, dials := p.glob("mail/*.eml"), p.glob("queue.db*"), p.inbox.Counters().Dials
	if len(saved) != 2 || len(stores)+dials != 0 {
		t.Errorf("saved %v, made %v, and dialled the real server %d times", saved, stores, dials)
	}
}

func TestServeSaysThatItsPortIsTaken(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.run(exitUsage, "serve --listen "+p.inbox.Addr()).logs("--listen")
}

// The guard is tried without listening, so that the test opens no port to the network.
func TestServeNeedsTokensBeyondLoopback(t *testing.T) {
	p := newProject(t, inbox.Options{})
	for host, loopback := range map[string]bool{
		"127.0.0.1": true, "::1": true, "localhost": true,
		"": false, "0.0.0.0": false, "::": false, "192.0.2.1": false, "localhost.example.com": false,
	} {
		listen := fmt.Sprintf("listen: %q", net.JoinHostPort(host, "8025"))
		for _, steps := range [][]string{
			{listen},
			// A reload is judged by the address in use, not the one that it names.
			{listen + ", tokens: [{name: shop, token: a-token-that-is-long-enough}]", `listen: "127.0.0.1:8025"`},
		} {
			s := service{app: &app{configFlag: p.dir + "/mailpool.yaml"}}
			for _, keys := range steps {
				p.configure("", "http: {"+keys+"}")
				_, err := s.loadConfig()
				allowed := loopback || strings.Contains(keys, "tokens")
				if allowed != (err == nil) {
					t.Errorf("on %q, with %s: got %v", host, keys, err)
				}
			}
		}
	}
}

func TestServeExportsTraces(t *testing.T) {
	const traceID = "0123456789abcdef0123456789abcdef"
	for setting, wanted := range map[string]bool{
		"OTEL_SERVICE_NAME=post-room": true, "OTEL_RESOURCE_ATTRIBUTES=service.name=post-room,": true,
		"OTEL_SDK_DISABLED=true": false, "OTEL_TRACES_EXPORTER=none": false,
	} {
		t.Run(setting, func(t *testing.T) {
			p := newProject(t, inbox.Options{})
			exports := make(chan []byte, 16)
			collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
				body, _ := io.ReadAll(r.Body)
				exports <- body
			}))
			defer collector.Close()
			s := p.serve("", setting, "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL)
			s.header.Set("Traceparent", "00-"+traceID+"-0123456789abcdef-01")
			s.awaitSent(s.send())
			s.stop()

			var spans string // protobuf, in which names and ids stand as they are
			for len(exports) > 0 {
				spans += string(<-exports)
			}
			id, _ := hex.DecodeString(traceID)
			for _, text := range []string{"post-room", "mailpool send", "mailpool deliver"} {
				if strings.Contains(spans, text) != wanted {
					t.Errorf("%q was exported: %t", text, !wanted)
				}
			}
			if wanted && (strings.Count(spans, string(id)) != 2 || strings.Contains(spans, "ada@")) {
				t.Errorf("want two spans in the caller's trace, and no address: %q", spans)
			}
		})
	}
}
