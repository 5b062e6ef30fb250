package upgrade

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/mailpool/mailpool/test/internal/harness"
)

// A service is a running "mailpool serve".
type service struct {
	*process
	client *http.Client
}

var listeningLine = regexp.MustCompile(`msg=listening url=(\S+)\s`)

// startService does not wait for the service to listen.
func (s *site) startService(program string) *service {
	client := &http.Client{Timeout: harness.Timeout, Transport: &http.Transport{}}
	s.tb.Cleanup(client.CloseIdleConnections)
	return &service{s.start(program, "serve", "--listen", "127.0.0.1:0"), client}
}

// serve returns once the service listens.
func (s *site) serve(program string) *service {
	s.tb.Helper()
	started := s.startService(program)
	if !started.comesUp() {
		s.tb.Fatal("the service did not start")
	}
	return started
}

// comesUp waits until the service listens or exits, and reports whether it listens.
func (s *service) comesUp() bool {
	s.tb.Helper()
	harness.Eventually(s.tb, "the service to listen or exit", func() bool { return s.url() != "" || s.Exited() })
	return s.url() != ""
}

// url is empty until the service listens.
func (s *service) url() string {
	match := listeningLine.FindStringSubmatch(s.Stderr())
	if match == nil {
		return ""
	}
	return match[1]
}

// An object is a request's body.
type object map[string]any

// A rawMail is a request's body that is sent as message/rfc822, not as JSON.
type rawMail string

// try makes a request such as "GET /v1/events". The body may be nil.
func (s *service) try(request string, body any) (code int, answer json.RawMessage) {
	s.tb.Helper()
	contentType := "application/json"
	content := ""
	switch body := body.(type) {
	case nil:
	case rawMail:
		contentType = "message/rfc822"
		content = string(body)
	default:
		content = string(must(json.Marshal(body)))
	}
	method, path, _ := strings.Cut(request, " ")
	r := must(http.NewRequest(method, s.url()+path, strings.NewReader(content)))
	r.Header.Set("Content-Type", contentType)
	response, err := s.client.Do(r)
	if err != nil {
		s.tb.Fatalf("%s: %v", request, err)
	}
	defer response.Body.Close()
	return response.StatusCode, must(io.ReadAll(response.Body))
}

// do makes a request that must succeed.
func (s *service) do(request string, body any) json.RawMessage {
	s.tb.Helper()
	code, answer := s.try(request, body)
	if code/100 != 2 {
		s.tb.Fatalf("%s: %d %s", request, code, answer)
	}
	return answer
}

func (s *service) wantRefusal(want int, request string, body any) {
	s.tb.Helper()
	code, answer := s.try(request, body)
	if code != want {
		s.tb.Errorf("%s: got %d, want %d: %s", request, code, want, answer)
	}
}

func decode[T any](text []byte) T {
	var value T
	check(json.Unmarshal(text, &value))
	return value
}

func (s *service) send(message any) (id string) {
	s.tb.Helper()
	return decode[struct{ ID string }](s.do("POST /v1/messages", message)).ID
}

func (s *service) retry(id string) (retryID string) {
	s.tb.Helper()
	return decode[struct{ ID string }](s.do("POST /v1/messages/"+id+"/retry", nil)).ID
}

// report hands in a bounce, and returns how many of its reports were new and believed.
func (s *service) report(bounce rawMail) int {
	s.tb.Helper()
	return decode[struct{ Count int }](s.do("POST /v1/feedback", bounce)).Count
}

// A status has the fields of the last release, so that a field which is added later makes no difference.
type status struct {
	ID, Model, State, Error, Reason, Key, Subject, Server string

	Attempts, Archives int
	Dismissed, Erased  bool
	Tags               []string
	Metadata           map[string]string

	MaybeDuplicate bool      `json:"maybe_duplicate"`
	RetryOf        string    `json:"retry_of"`
	RetriedAs      string    `json:"retried_as"`
	MessageID      string    `json:"message_id"`
	QueuedAt       time.Time `json:"queued_at"`
	SendAt         time.Time `json:"send_at"`
	DueAt          time.Time `json:"due_at"`
	FinishedAt     time.Time `json:"finished_at"`

	Recipients []struct {
		Address, State, Reply string
		Code, Attempts        int
	}
	History []struct {
		At            time.Time
		Server, Reply string
		Code          int
	}
	Feedback []struct {
		At                            time.Time
		Address, Kind, Status, Reason string
	}
}

func (s status) isFinal() bool { return s.State != "queued" && s.State != "sending" }

func (s *service) status(id string) status {
	s.tb.Helper()
	return decode[status](s.do("GET /v1/messages/"+id, nil))
}

// outcome waits for a message's final status.
func (s *service) outcome(id string) status {
	s.tb.Helper()
	got := s.status(id + "?wait=1m")
	if !got.isFinal() {
		s.tb.Fatalf("the message still waits: %+v", got)
	}
	return got
}

func (s *service) wantOutcome(want string, ids ...string) {
	s.tb.Helper()
	for _, id := range ids {
		got := s.outcome(id)
		if got.State != want {
			s.tb.Errorf("want %s, got %+v", want, got)
		}
	}
}

// list returns every status that a query such as "state=sent" finds, as the service wrote it.
func (s *service) list(query string) (found []json.RawMessage) {
	s.tb.Helper()
	type page struct {
		Messages []json.RawMessage
		Next     string
	}
	request := "GET /v1/messages?limit=1000"
	if query != "" {
		request += "&" + query
	}
	cursor := ""
	for {
		got := decode[page](s.do(request+cursor, nil))
		found = append(found, got.Messages...)
		if got.Next == "" {
			return found
		}
		cursor = "&cursor=" + got.Next
	}
}

type event struct {
	ID, Type string
	// Data.ID is the id of the message that the event is about, if there is one.
	Data struct{ ID string }
}

// events returns those after a cursor, or all of them for an empty one.
func (s *service) events(cursor string) (events []event, next string) {
	s.tb.Helper()
	type page struct {
		Events []event
		Next   string
	}
	request := "GET /v1/events?limit=1000"
	if cursor != "" {
		request += "&cursor=" + cursor
	}
	got := decode[page](s.do(request, nil))
	return got.Events, got.Next
}

// webhookBacklog returns how many events the one webhook has yet to get, by what the store has noted.
func (s *service) webhookBacklog() int {
	s.tb.Helper()
	type stats struct{ Webhooks []struct{ Backlog int } }
	return decode[stats](s.do("GET /v1/stats", nil)).Webhooks[0].Backlog
}
