// Package crash kills the real binary in the middle of its work, and counts
// what arrives. Its benchmarks measure what a durable store costs, and how the
// binary's cost grows with its work.
package crash

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

// timeout is how long a step may take on a busy machine.
const timeout = 2 * time.Minute

var binary string

func TestMain(m *testing.M) {
	dir := must(os.MkdirTemp("", "mailpool-crash"))
	binary = filepath.Join(dir, "mailpool.exe") // a name that every system will run
	goleak.VerifyTestMain(pgtest.Main{M: m}, goleak.Cleanup(func(code int) {
		os.RemoveAll(dir)
		os.Exit(code)
	}))
}

var build = sync.OnceValues(func() ([]byte, error) {
	return exec.Command("go", "build", "-o", binary, "../../cmd/mailpool").CombinedOutput()
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newSQLite(tb testing.TB) string { return "sqlite:" + filepath.Join(tb.TempDir(), "mail.db") }

// durableStores makes a new, empty store of each kind.
var durableStores = map[string]func(testing.TB) string{"sqlite": newSQLite, "postgres": pgtest.URL}

func startInbox(tb testing.TB, opts inbox.Options) *inbox.Inbox {
	in := must(inbox.Start(opts))
	tb.Cleanup(func() { in.Close() })
	return in
}

// startClosedInbox turns every connection away, so that mail stays in the store.
func startClosedInbox(tb testing.TB) *inbox.Inbox {
	return startInbox(tb, inbox.Options{Hook: func(inbox.Step) inbox.Action {
		return inbox.Action{Reply: "421 closed for now", Then: inbox.HangUp}
	}})
}

// writeConfig makes a config with one server. Each model is given by its name
// and any further keys, such as "news, workers: 2".
func writeConfig(tb testing.TB, store string, server *inbox.Inbox, models ...string) (path string) {
	text := fmt.Sprintf("store: %q\nservers:\n  - {name: main, host: 127.0.0.1, port: %d, security: none}\nmodels:\n", store, server.Port())
	for _, model := range models {
		text += "  - {name: " + model + ", from: shop@example.com, subject: News, content: <p>Hello</p>}\n"
	}
	path = filepath.Join(tb.TempDir(), "mailpool.yaml")
	must(0, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func eventually(tb testing.TB, what string, done func() bool) {
	tb.Helper()
	for deadline := time.Now().Add(timeout); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			tb.Fatalf("gave up waiting for %s", what)
		}
	}
}

// service is a running "mailpool serve".
type service struct {
	tb     testing.TB
	cmd    *exec.Cmd
	url    string
	smtp   string // where it takes mail, if it does
	client *http.Client
	// kill ends the process with SIGKILL, and returns its log.
	kill func() string
}

// serve returns once the service listens. The wrapper, if any, is a command that runs it.
func serve(tb testing.TB, config string, wrapper ...string) *service {
	tb.Helper()
	return serveBy(tb, config, append(wrapper, built(tb))...)
}

func built(tb testing.TB) (path string) {
	tb.Helper()
	if output, err := build(); err != nil {
		tb.Fatalf("building mailpool: %v\n%s", err, output)
	}
	return binary
}

func serveBy(tb testing.TB, config string, program ...string) *service {
	tb.Helper()
	args := append(program, "serve", "-c", config, "--listen", "127.0.0.1:0")
	s := &service{tb: tb, cmd: exec.Command(args[0], args[1:]...)}
	s.client = &http.Client{Timeout: timeout, Transport: &http.Transport{MaxIdleConnsPerHost: callers}}
	lines := bufio.NewScanner(must(s.cmd.StderrPipe()))
	must(0, s.cmd.Start())

	var log strings.Builder
	var reading sync.WaitGroup
	url := make(chan string, 1)
	reading.Go(func() {
		defer close(url)
		for lines.Scan() {
			fmt.Fprintln(&log, lines.Text())
			if _, rest, found := strings.Cut(lines.Text(), `SMTP" address=`); found {
				s.smtp = rest
			} else if _, rest, found := strings.Cut(lines.Text(), "msg=listening url="); found {
				url <- rest
			}
		}
	})
	s.kill = sync.OnceValue(func() string {
		_ = s.cmd.Process.Kill() // it may have ended by itself
		reading.Wait()
		_ = s.cmd.Wait()
		s.client.CloseIdleConnections()
		return log.String()
	})
	tb.Cleanup(func() { s.kill() })
	select {
	case s.url = <-url:
	case <-time.After(timeout):
	}
	if s.url == "" {
		tb.Fatalf("the service did not start:\n%s", s.kill())
	}
	return s
}

type message struct {
	Model   string    `json:"model"`
	To      string    `json:"to"`
	Content string    `json:"content,omitempty"`
	Key     string    `json:"key,omitempty"`
	SendAt  time.Time `json:"send_at,omitzero"`
}

// answer is the service's word on a send: an id, or else what was wrong.
type answer struct {
	status           int
	ID, Code, Detail string
}

func (s *service) post(m message) (a answer, _ error) {
	response, err := s.client.Post(s.url+"/v1/messages", "application/json", bytes.NewReader(must(json.Marshal(m))))
	if err != nil {
		return a, err
	}
	defer response.Body.Close()
	a.status = response.StatusCode
	err = json.NewDecoder(response.Body).Decode(&a)
	return a, err
}

// send is post for a message that must be accepted.
func (s *service) send(m message) (id string) {
	s.tb.Helper()
	a, err := s.post(m)
	if a.ID == "" {
		s.tb.Fatalf("sending to %s: %+v, %v", m.To, a, err)
	}
	return a.ID
}

func (s *service) status(path string) (status mailpool.Status) {
	s.tb.Helper()
	response, err := s.client.Get(s.url + "/v1/messages/" + path)
	if err != nil {
		s.tb.Fatal(err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		s.tb.Fatalf("the status of %s: %s", path, response.Status)
	}
	must(0, json.NewDecoder(response.Body).Decode(&status))
	return status
}

// outcome waits for a message's final status.
func (s *service) outcome(id string) (status mailpool.Status) {
	s.tb.Helper()
	eventually(s.tb, "the outcome of "+id, func() bool {
		status = s.status(id + "?wait=5s")
		return status.State.Final()
	})
	return status
}

func (s *service) awaitSent(ids ...string) {
	s.tb.Helper()
	for _, id := range ids {
		if status := s.outcome(id); status.State != mailpool.StateSent {
			s.tb.Errorf("not sent: %+v", status)
		}
	}
}

func address(n int) string { return fmt.Sprintf("user%d@example.com", n) }
