// Package transports runs one suite on every transport. SES and Graph are mocks, written from their documentation.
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
	check(os.Setenv("AWS_EC2_METADATA_DISABLED", "true"))
	testenv.ExitIfShort()
	goleak.VerifyTestMain(m)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// check is must for a call that returns only an error.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

// A fault is something that any provider can do to a message.
type fault int

const (
	none fault = iota
	throttle
	refuseMessage
	refuseRecipient // happens to any message for badAddress
	refuseAccount
	refuseSignature
	refuseFrom // only SES has an error for this
	tooLarge
	unavailable
	loseAnswer // the provider takes the message, and hangs up
	oddAnswer  // the provider takes the message, and answers nonsense
)

const badAddress = "bad@example.com"

// An arrival is a message as its recipients get it.
type arrival struct {
	to     []string
	header mail.Header
	raw    string
}

// A provider is a server of one transport.
type provider struct {
	kind string
	keys string // the YAML keys of a server that sends to it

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
		oauth2 := fmt.Sprintf("{token_url: %s/token, client_id: id, client_secret: key}", server.URL)
		const keys = "transport: graph, username: shop@example.com, endpoint: %s, oauth2: %s"
		p.keys = fmt.Sprintf(keys, server.URL, oauth2)
	}
	return p
}

// set calls change with the provider's lock held.
func (p *provider) set(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

func (p *provider) arrivals() (arrived []arrival) {
	p.set(func() { arrived = slices.Clone(p.arrived) })
	return arrived
}

// offer returns the fault that a message meets, and records its arrival if the provider takes it.
func (p *provider) offer(to []string, raw []byte) (f fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tried = append(p.tried, time.Now())
	f = p.lasting
	if len(p.faults) > 0 {
		f, p.faults = p.faults[0], p.faults[1:]
	} else if slices.Contains(to, badAddress) {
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
	switch {
	case step.Verb == inbox.Connect && lasting == unavailable:
		return inbox.Action{Reply: "421 4.3.2 Service not available", Then: inbox.HangUp}
	case step.Verb == "RCPT" && step.Arg == badAddress:
		return inbox.Action{Reply: "550 5.1.1 no such user"}
	case step.Verb == inbox.Dot:
		return smtpErrors[p.offer(step.To, step.Raw)]
	}
	return inbox.Action{}
}

// smtpErrors has what an SMTP server does at the final dot, for each fault.
var smtpErrors = map[fault]inbox.Action{
	throttle:        {Reply: "454 4.7.0 Throttling failure: Maximum sending rate exceeded"},
	refuseMessage:   {Reply: "554 5.6.0 Message rejected"},
	refuseAccount:   {Reply: "554 Message rejected: Sending paused for this account"},
	refuseSignature: {Reply: "554 " + secondSignature},
	tooLarge:        {Reply: "552 5.3.4 Message too large"},
	loseAnswer:      {Then: inbox.HangUp},
	oddAnswer:       {Reply: "what?", Then: inbox.HangUp},
}

const (
	secondSignature     = "Transaction failed: Duplicate header 'DKIM-Signature'."
	unresolvedRecipient = "Recipient '" + badAddress + "' is not resolved."
)

// apiErrors has the HTTP status, error code and text with which SES and Graph report each fault.
var apiErrors = map[fault]struct {
	sesStatus, graphStatus int
	ses, graph, text       string
}{
	throttle:        {429, 429, "TooManyRequestsException", "ApplicationThrottled", "Too many requests"},
	refuseMessage:   {400, 400, "MessageRejected", "ErrorMimeContentInvalid", "Message rejected"},
	refuseRecipient: {400, 400, "MessageRejected", "ErrorInvalidRecipients", unresolvedRecipient},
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
	due := time.Now().Add(roundTrip)
	defer func() { time.Sleep(time.Until(due)) }() // the answer is not sent until this handler returns
	w.Header().Set("Content-Type", "application/json")
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".sig"
	var f fault
	auth := r.Header.Get("Authorization")
	switch {
	case r.URL.Path == "/token" && strings.HasSuffix(r.FormValue("scope"), "/.default"):
		fmt.Fprintf(w, `{"access_token": %q, "expires_in": 3600}`, token)
		return
	case r.URL.Path == "/v2/email/outbound-emails" && strings.Contains(auth, "Credential=id/") &&
		strings.Contains(auth, "/eu-west-1/ses/"):
		var request struct {
			Content     struct{ Raw struct{ Data []byte } }
			Destination struct{ ToAddresses, CcAddresses, BccAddresses []string }
		}
		check(json.NewDecoder(r.Body).Decode(&request))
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
	e := apiErrors[f]
	if f != none && p.kind == "ses" {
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

// open starts a site. Its arguments are YAML: more keys for both models, top-level keys,
// and the keys of each server. The servers are named s0, s1 and so on.
func open(tb testing.TB, model, top string, servers ...string) site {
	return site{tb, openWith(tb, model, top, nil, servers...)}
}

func openWith(tb testing.TB, model, top string, opts []mailpool.Option, servers ...string) *mailpool.Mailer {
	text, names := top+"\nservers:\n", ""
	for i, keys := range servers {
		text += fmt.Sprintf("  - {name: s%d, %s}\n", i, keys)
		names += fmt.Sprintf("s%d,", i)
	}
	text += fmt.Sprintf(`models:
  - &news {name: news, server: [%s], from: Shop <shop@example.com>, subject: News, content: Hi,
      retry: {backoff: 10ms}, %s}
  - {<<: *news, name: code, subject: Code, priority: 1}`, names, model)
	path := filepath.Join(tb.TempDir(), "mailpool.yaml")
	check(os.WriteFile(path, []byte(text), 0o600))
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
