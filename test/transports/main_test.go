// Package transports runs one suite on every way out. SES and Graph are mocks, written from their documents.
package transports

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/mail"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
	_ "github.com/mailpool/mailpool/transport/graph"
	_ "github.com/mailpool/mailpool/transport/ses"
)

func TestMain(m *testing.M) {
	must(0, os.Setenv("AWS_EC2_METADATA_DISABLED", "true"))
	testenv.ExitIfShort()
	goleak.VerifyTestMain(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// A fault is something that any provider can do to a message.
type fault int

const (
	none fault = iota
	throttle
	refuseMessage
	refuseRecipient // bad
	refuseAccount
	refuseSignature
	refuseFrom // only SES names it
	tooLarge
	unavailable
	loseAnswer // after taking the message
	oddAnswer  // likewise
)

const bad = "bad@example.com"

// An arrival is a message as its recipients get it.
type arrival struct {
	to     []string
	header mail.Header
	raw    string
}

// A provider is a server of one transport.
type provider struct {
	kind string
	keys string // for a config

	mu        sync.Mutex // guards the rest
	faults    []fault    // for the next messages
	lasting   fault      // for all the others
	roundTrip time.Duration
	tried     []time.Time
	arrived   []arrival
	requests  int
	claims    string // of Graph's token, in JSON
	easyDKIM  bool   // it refuses mail that is signed already
}

var kinds = []string{"smtp", "ses", "graph"}

func newProvider(tb testing.TB, kind string, faults ...fault) *provider {
	p := &provider{kind: kind, faults: faults, claims: `{"roles": ["Mail.Send"]}`}
	if kind == "smtp" {
		in := must(inbox.Start(inbox.Options{Hook: p.serveSMTP}))
		tb.Cleanup(func() { in.Close() })
		p.keys = fmt.Sprintf("host: 127.0.0.1, port: %d, security: none", in.Port())
		return p
	}
	server := httptest.NewServer(p)
	tb.Cleanup(server.Close)
	p.keys = "transport: ses, region: eu-west-1, access_key_id: id, secret_access_key: key, endpoint: " + server.URL
	if kind == "graph" {
		p.keys = fmt.Sprintf(
			"transport: graph, username: shop@example.com, endpoint: %s, oauth2: {token_url: %[1]s/token, "+
				"client_id: id, client_secret: key}",
			server.URL,
		)
	}
	return p
}

func (p *provider) set(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *provider) arrivals() (arrived []arrival) {
	p.set(func() { arrived = slices.Clone(p.arrived) })
	return arrived
}

// offer returns what is to happen to a message, and keeps it if that is to be taken.
func (p *provider) offer(to []string, raw []byte) (f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	f, p.tried = p.lasting, append(p.tried, time.Now())
	if len(p.faults) > 0 {
		f, p.faults = p.faults[0], p.faults[1:]
	} else if slices.Contains(to, bad) {
		f = refuseRecipient
	} else if p.easyDKIM && strings.Contains(string(raw), "DKIM-Signature:") {
		f = refuseSignature
	}
	if f == none || f >= loseAnswer {
		header := must(mail.ReadMessage(strings.NewReader(string(raw)))).Header
		if p.kind == "graph" {
			delete(header, "Bcc")
		}
		p.arrived = append(p.arrived, arrival{slices.Sorted(slices.Values(to)), header, string(raw)})
	}
	return f
}

func (p *provider) serveSMTP(step inbox.Step) inbox.Action {
	var lasting fault
	p.set(func() { lasting = p.lasting })
	if step.Verb == inbox.Connect && lasting == unavailable {
		return inbox.Action{Reply: "421 4.3.2 Service not available", Then: inbox.HangUp}
	} else if step.Verb == "RCPT" && step.Arg == bad {
		return inbox.Action{Reply: "550 5.1.1 no such user"}
	} else if step.Verb != inbox.Dot {
		return inbox.Action{}
	}
	return map[fault]inbox.Action{
		throttle:        {Reply: "454 4.7.0 Throttling failure: Maximum sending rate exceeded"},
		refuseMessage:   {Reply: "554 5.6.0 Message rejected"},
		refuseAccount:   {Reply: "554 Message rejected: Sending paused for this account"},
		refuseSignature: {Reply: "554 " + secondSignature},
		tooLarge:        {Reply: "552 5.3.4 Message too large"},
		loseAnswer:      {Then: inbox.HangUp},
		oddAnswer:       {Reply: "what?", Then: inbox.HangUp},
	}[p.offer(step.To, step.Raw)]
}

const secondSignature = "Transaction failed: Duplicate header 'DKIM-Signature'."

var apiErrors = map[fault]struct {
	sesStatus, graphStatus int
	ses, graph, text       string
}{
	throttle:      {429, 429, "TooManyRequestsException", "ApplicationThrottled", "Too many requests"},
	refuseMessage: {400, 400, "MessageRejected", "ErrorMimeContentInvalid", "Message rejected"},
	refuseRecipient: {
		400,
		400,
		"MessageRejected",
		"ErrorInvalidRecipients",
		"Recipient '" + bad + "' is not resolved.",
	},
	refuseAccount:   {400, 403, "SendingPausedException", "ErrorAccessDenied", "No"},
	refuseFrom:      {sesStatus: 400, ses: "MessageRejected", text: "Email address is not verified: shop@example.com"},
	refuseSignature: {sesStatus: 400, ses: "BadRequestException", text: secondSignature},
	tooLarge:        {413, 413, "RequestEntityTooLargeException", "RequestEntityTooLarge", "Too large"},
	unavailable:     {503, 503, "ServiceUnavailable", "ServiceUnavailable", "Later"},
	oddAnswer:       {200, 200, "", "", ""},
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	p.requests++
	claims, roundTrip := p.claims, p.roundTrip
	p.mu.Unlock()
	defer func(due time.Time) { time.Sleep(time.Until(due)) }(time.Now().Add(roundTrip)) // the answer leaves on return
	w.Header().Set("Content-Type", "application/json")
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".sig"
	var f fault
	switch auth := r.Header.Get("Authorization"); {
	case r.URL.Path == "/token" && strings.HasSuffix(r.FormValue("scope"), "/.default"):
		fmt.Fprintf(w, `{"access_token": %q, "expires_in": 3600}`, token)
		return
	case r.URL.Path == "/v2/email/outbound-emails" && strings.Contains(auth, "Credential=id/") &&
		strings.Contains(auth, "/eu-west-1/ses/"):
		var request struct {
			Content     struct{ Raw struct{ Data []byte } }
			Destination struct{ ToAddresses, CcAddresses, BccAddresses []string }
		}
		must(0, json.NewDecoder(r.Body).Decode(&request))
		to := request.Destination
		f = p.offer(slices.Concat(to.ToAddresses, to.CcAddresses, to.BccAddresses), request.Content.Raw.Data)
		if f == none {
			fmt.Fprint(w, `{"MessageId": "0102-abc"}`)
		}
	case r.URL.Path == "/v1.0/users/shop@example.com/sendMail" && auth == "Bearer "+token &&
		r.Header.Get("Content-Type") == "text/plain":
		raw := must(io.ReadAll(base64.NewDecoder(base64.StdEncoding, r.Body)))
		var to []string
		for _, name := range []string{"To", "Cc", "Bcc"} {
			list, _ := must(mail.ReadMessage(strings.NewReader(string(raw)))).Header.AddressList(name)
			for _, a := range list {
				to = append(to, a.Address)
			}
		}
		f = p.offer(to, raw)
		if f == none {
			w.WriteHeader(http.StatusAccepted)
		}
	case p.kind == "ses":
		w.Header().Set("X-Amzn-Errortype", "UnrecognizedClientException")
		http.Error(w, `{"message": "The security token included in the request is invalid."}`, http.StatusForbidden)
	default:
		http.Error(w, `{"error": {"code": "InvalidAuthenticationToken"}}`, http.StatusUnauthorized)
	}
	if f == loseAnswer {
		panic(http.ErrAbortHandler)
	}
	if f == throttle {
		w.Header().Set("Retry-After", "1")
	}
	if e := apiErrors[f]; f != none && p.kind == "ses" {
		w.Header().Set("X-Amzn-Errortype", e.ses)
		http.Error(w, fmt.Sprintf(`{"message": %q}`, e.text), e.sesStatus)
	} else if f != none {
		http.Error(w, fmt.Sprintf(`{"error": {"code": %q, "message": %q}}`, e.graph, e.text), e.graphStatus)
	}
}

// A site is a mailer whose models, news and the more urgent code, try its servers in order.
type site struct {
	testing.TB
	*mailpool.Mailer
}

func open(tb testing.TB, model, top string, servers ...string) site {
	return site{tb, openWith(tb, model, top, nil, servers...)}
}

func openWith(tb testing.TB, model, top string, opts []mailpool.Option, servers ...string) *mailpool.Mailer {
	text, names := top+"\nservers:\n", ""
	for i, keys := range servers {
		text, names = text+fmt.Sprintf("  - {name: s%d, %s}\n", i, keys), names+fmt.Sprintf("s%d,", i)
	}
	text += fmt.Sprintf(`models:
  - &news {name: news, server: [%s], from: Shop <shop@example.com>, subject: News, content: Hi,
      retry: {backoff: 10ms}, %s}
  - {<<: *news, name: code, subject: Code, priority: 1}`, names, model)
	path := filepath.Join(tb.TempDir(), "mailpool.yaml")
	must(0, os.WriteFile(path, []byte(text), 0o600))
	m := must(mailpool.Open(path, append(opts, mailpool.WithLogger(slog.New(slog.DiscardHandler)))...))
	tb.Cleanup(func() { _ = m.Close(tb.Context()) })
	return m
}

// deliver sends news, by default to one reader, and waits for it to end in a state.
func (s site) deliver(msg mailpool.Message, want mailpool.State) mailpool.Status {
	s.Helper()
	msg.Model = "news"
	if msg.To == nil && msg.Raw == nil {
		msg.To = []string{"ada@example.com"}
	}
	return s.await(must(s.Send(s.Context(), msg)), want)
}

func (s site) await(id string, want mailpool.State) mailpool.Status {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), time.Minute)
	defer cancel()
	status, err := s.Wait(ctx, id)
	if status.State != want {
		s.Fatalf("want %s: %v, %+v", want, err, status)
	}
	return status
}
