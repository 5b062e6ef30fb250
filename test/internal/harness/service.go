package harness

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
)

var (
	listeningLine  = regexp.MustCompile(`msg=listening url=(\S+)\n`)
	submissionLine = regexp.MustCompile(`SMTP" address=(\S+)\n`)
)

// Service is a running "mailpool serve".
type Service struct {
	*Process
	// URL is the base of its HTTP API.
	URL string
	// SMTP is the address at which it takes mail, or empty if it takes none.
	SMTP string
	// Client is for requests that Service has no method for.
	Client *http.Client
}

// Serve starts a service on a free port of loopback, and returns once it listens.
func Serve(tb testing.TB, config string) *Service {
	tb.Helper()
	return ServeBy(tb, config, Binary(tb))
}

// ServeBy is Serve for another program: an older binary, or a wrapper and its arguments.
func ServeBy(tb testing.TB, config string, program ...string) *Service {
	tb.Helper()
	args := slices.Concat(program[1:], []string{"serve", "-c", config, "--listen", "127.0.0.1:0"})
	s := &Service{Process: StartCommand(tb, exec.Command(program[0], args...))}
	s.Client = &http.Client{Timeout: Timeout, Transport: &http.Transport{MaxIdleConnsPerHost: 16}}
	tb.Cleanup(s.Client.CloseIdleConnections)

	Eventually(tb, "the service to listen", func() bool {
		return s.Exited() || listeningLine.MatchString(s.Stderr())
	})
	listening := listeningLine.FindStringSubmatch(s.Stderr())
	if listening == nil {
		tb.Fatal("the service did not start")
	}
	s.URL = listening[1]
	submission := submissionLine.FindStringSubmatch(s.Stderr())
	if submission != nil {
		s.SMTP = submission[1]
	}
	return s
}

// Message is a request to send one mail.
type Message struct {
	Model   string    `json:"model"`
	To      string    `json:"to"`
	Content string    `json:"content,omitempty"`
	Key     string    `json:"key,omitempty"`
	SendAt  time.Time `json:"send_at,omitzero"`
}

// Answer is the service's reply to a send. It has an ID, or else the Code and Detail of what was wrong.
type Answer struct {
	HTTPStatus       int `json:"-"`
	ID, Code, Detail string
}

// Post sends a message. It never ends the test, so any goroutine may call it.
// After an error, the message may or may not have been queued.
func (s *Service) Post(m Message) (Answer, error) {
	body, err := json.Marshal(m)
	if err != nil {
		return Answer{}, err
	}
	response, err := s.Client.Post(s.URL+"/v1/messages", "application/json", bytes.NewReader(body))
	if err != nil {
		return Answer{}, err
	}
	defer response.Body.Close()
	answer := Answer{HTTPStatus: response.StatusCode}
	err = json.NewDecoder(response.Body).Decode(&answer)
	return answer, err
}

// Send is Post for a message that must be accepted.
func (s *Service) Send(m Message) (id string) {
	s.tb.Helper()
	answer, err := s.Post(m)
	if answer.ID == "" {
		s.tb.Fatalf("sending to %s: %+v, %v", m.To, answer, err)
	}
	return answer.ID
}

// Request returns the body of the API's answer. It ends the test unless that has the wanted HTTP status.
func (s *Service) Request(method, path, body string, want int) string {
	s.tb.Helper()
	request, err := http.NewRequest(method, s.URL+path, strings.NewReader(body))
	Check(s.tb, err)
	response, err := s.Client.Do(request)
	Check(s.tb, err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	Check(s.tb, err)
	if response.StatusCode != want {
		s.tb.Fatalf("%s %s: %s: %s", method, path, response.Status, answer)
	}
	return string(answer)
}

// Get decodes the JSON at a path of the API into result. It ends the test unless the answer is 200.
func (s *Service) Get(path string, result any) {
	s.tb.Helper()
	answer := s.Request(http.MethodGet, path, "", http.StatusOK)
	Check(s.tb, json.Unmarshal([]byte(answer), result))
}

// Status returns what is known about a message now.
func (s *Service) Status(id string) mailpool.Status {
	s.tb.Helper()
	var status mailpool.Status
	s.Get("/v1/messages/"+id, &status)
	return status
}

// Outcome waits for a message's final status.
func (s *Service) Outcome(id string) mailpool.Status {
	s.tb.Helper()
	var status mailpool.Status
	ended := Poll(func() bool {
		status = mailpool.Status{}
		s.Get("/v1/messages/"+id+"?wait=5s", &status)
		return status.State.Final()
	})
	if !ended {
		s.tb.Fatalf("gave up waiting for the outcome of %s, which is %s (%s)", id, status.State, status.Reason)
	}
	return status
}

// AwaitSent waits for the outcome of each message, and fails the test for any that is not sent.
func (s *Service) AwaitSent(ids ...string) {
	s.tb.Helper()
	for _, id := range ids {
		status := s.Outcome(id)
		if status.State != mailpool.StateSent {
			s.tb.Errorf("not sent: %+v", status)
		}
	}
}
