package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/httpapi/internal/resendapi"
	"github.com/mailpool/mailpool/internal/inbox"
)

const (
	appKey    = "re_app-0123456789abcdef"    // sends as app, and may name welcome and code
	narrowKey = "re_narrow-0123456789abcdef" // sends as narrow, which queues two
	deskKey   = "re_desk-0123456789abcdef"   // is support's, for app

	inTheFuture = `"scheduled_at": "2099-01-01T00:00:00Z"`
)

// startResendAPI has a model, app, with all that a request's own HTML must get past: a template, and Markdown.
func startResendAPI(t *testing.T, set setup) *service {
	t.Helper()
	keep := ""
	if set.store != "" && set.store != "memory" {
		keep = ", keep: 1h"
	}
	set.models = `
  - {name: app, server: main, from: shop@example.com, senders: ["*@example.org"], subject: Hi, template: app.md,
     content_type: text/markdown, suppress: true` + keep + `}`
	set.files = map[string]string{"app.md": "# From the template"}
	set.tokens = allTokens + `
    - {name: sdk, token: ` + appKey + `, resend: app, models: [app, welcome, code]}
    - {name: narrow, token: ` + narrowKey + `, resend: narrow}
    - {name: desk, token: ` + deskKey + `, resend: app, support: true, models: [app]}
events: true`
	return start(t, set)
}

// email returns a valid request in Resend's form. A further field takes the place of one of the same name.
func email(fields ...string) string {
	object := map[string]json.RawMessage{}
	const usual = `{"from": "shop@example.com", "to": "ada@example.com", "subject": "Hi", "html": "<p>Hi</p>"}`
	for _, text := range []string{usual, "{" + strings.Join(fields, ",") + "}"} {
		if err := json.Unmarshal([]byte(text), &object); err != nil {
			panic(err)
		}
	}
	return string(must(json.Marshal(object)))
}

func emails(each ...string) string { return "[" + strings.Join(each, ",") + "]" }

func (s *service) sendEmail(fields ...string) (id string) {
	s.t.Helper()
	return decode[emailReference](s.do(appKey, "POST /emails", email(fields...)).want(200)).ID
}

func (s *service) getEmail(token, id string) resendapi.Email {
	s.t.Helper()
	return decode[resendapi.Email](s.do(token, "GET /emails/"+id, "").want(200))
}

// arrived waits until the SMTP server has count mails, and returns them.
func (s *service) arrived(count int) []inbox.Message {
	s.t.Helper()
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	return must(s.inbox.Wait(ctx, count))
}

func (a answer) wantResendError(status int, name, words string) {
	a.t.Helper()
	got := decode[resendapi.Error](a)
	isJSON := a.header.Get("Content-Type") == "application/json"
	if !isJSON || a.status != status || got.StatusCode != status || got.Name != name ||
		!strings.Contains(got.Message, words) {
		a.t.Errorf("%s: got %d %.300s, want %d %s about %q", a.request, a.status, a.body, status, name, words)
	}
}

func TestResendAPISendsTheRequestsOwnBody(t *testing.T) {
	s := startResendAPI(t, setup{})
	const html = "<style>p { color: red }</style>\n\n    <p>*Not* Markdown, nor ${a} {{.template}}</p>"
	for i, test := range []struct{ fields, html, text string }{
		{fmt.Sprintf(`"html": %q, "text": "Plain"`, html), html, "Plain"},
		{`"html": null, "text": "# *Only* text"`, "", "# *Only* text"},
		{`"html": "", "text": "Only text", "cc": null, "headers": [], "scheduled_at": ""`, "", "Only text"},
	} {
		s.sendEmail(test.fields)
		got := s.arrived(i + 1)[i]
		if strings.TrimSpace(got.HTML) != test.html || strings.TrimSpace(got.Text) != test.text {
			t.Errorf("%s arrived with the HTML %q and the text %q", test.fields, got.HTML, got.Text)
		}
	}
}

func TestResendAPIRefusesBadInputByName(t *testing.T) {
	s := startResendAPI(t, setup{})
	file := func(fields string) string { return `"attachments": [{"filename": "a.txt", ` + fields + `}]` }
	var manyTags []string
	for i := range 21 {
		manyTags = append(manyTags, fmt.Sprintf(`{"name": "n%d", "value": "v"}`, i))
	}
	for name, tests := range map[string]map[string]string{
		"missing_required_field": {
			`"to": []`:                 "to is required",
			`"from": ""`:               "from is required",
			`"subject": null`:          "subject is required",
			`"html": " "`:              "html, text and template",
			`"template": {}`:           "template.id",
			`"tags": [{"value": "v"}]`: "tags[0].name",
		},
		"invalid_from_address": {`"from": "boss@example.net"`: "boss@example.net", `"from": "boss"`: "from:"},
		"invalid_attachment": {
			file(`"path": "https://example.com/a.txt"`):       "attachments[0].path",
			file(`"content_type": "text/plain"`):              "attachments[0].content is required",
			file(`"content": "not base64"`):                   "attachments[0].content is not base64",
			file(`"content": 7`):                              "attachments[0].content must be",
			file(`"content": [1, 256]`):                       "attachments[0].content[1]",
			file(`"content": [-1]`):                           "attachments[0].content[0]",
			file(`"content": [1, 2, 1.5]`):                    "attachments[0].content[2]",
			file(`"content": [[1]]`):                          "attachments[0].content[0]",
			file(`"content": {"0": 1}`):                       "Buffer",
			file(`"content": {"type": "Buffer", "data": ""}`): "attachments[0].content.data",
			file(`"content": [1], "content_id": "a b"`):       "attachments[0]: ",
		},
		"validation_error": {
			`"to": ["ada@example.com", 7]`:              "to[1]",
			`"cc": "nobody"`:                            "cc:",
			`"reply_to": ["nobody"]`:                    "reply_to:",
			`"replyTo": "bo@example.com"`:               "replyTo",
			`"topic_id": "news"`:                        "topic_id",
			`"scheduled_at": "in 1 hour"`:               "scheduled_at",
			`"scheduled_at": "2099-01-01T09:00:00"`:     "scheduled_at",
			`"scheduled_at": "2999-01-01T09:00:00Z"`:    "scheduled_at",
			`"headers": {"Sender": "boss@example.net"}`: "Sender",
			`"headers": {"X-Note": "a\r\nBcc: b"}`:      "X-Note",
			`"template": {"id": "welcome"}`:             "html or text",
			`"tags": [{"name": "a"}, {"name": "a"}]`:    "tags[1].name",
			`"tags": ` + emails(manyTags...):            "tags has 21",
			`"tags": [{"name": "a\n"}]`:                 "a name in tags",

			`"html": null, "template": {"id": "welcome"}`:                 "name",
			`"html": null, "template": {"id": "welcome", "variables": 1}`: "template.variables",
		},
	} {
		for fields, words := range tests {
			s.do(appKey, "POST /emails", email(fields)).wantResendError(422, name, words)
		}
	}
	stored := s.stored()
	if len(stored) > 0 {
		t.Errorf("%d were queued", len(stored))
	}
}

func TestResendAPIGivesEveryErrorInItsForm(t *testing.T) {
	s := startResendAPI(t, setup{prefix: "/mail/", options: withLimits(func(l *limits) { l.resendAPIBytes = 2 << 20 })})
	theirs := s.send(`{"model": "alert", "to": "ada@example.com", "content": "Hi", ` + later + `}`)
	template := func(id string) string { return email(`"html": null, "template": {"id": "` + id + `"}`) }
	manyValues := email(`"cc": [` + strings.Repeat(`"",`, 250_000) + `""]`)
	for _, test := range []struct {
		token, request, body string
		status               int
		name, words          string
	}{
		{"", "POST /emails", email(), 401, "missing_api_key", "Bearer"},
		{"wrong", "POST /emails", email(), 401, "invalid_api_key", "Bearer"},
		{adminToken, "POST /emails", email(), 403, "restricted_api_key", "resend"},
		{deskKey, "POST /emails", email(), 403, "restricted_api_key", "send mail"},
		{deskKey, "POST /emails/" + theirs + "/cancel", "", 403, "restricted_api_key", "send mail"},
		{appKey, "POST /emails", template("alert"), 403, "restricted_api_key", "template.id"},
		{narrowKey, "POST /emails", template("nope"), 422, "validation_error", "template.id"},
		{appKey, "GET /emails/" + theirs, "", 404, "not_found", ""},
		{appKey, "PATCH /emails/" + theirs, "{" + inTheFuture + "}", 404, "not_found", ""},
		{appKey, "POST /emails/" + theirs + "/cancel", "", 404, "not_found", ""},
		{appKey, "GET /emails/" + theirs + "/attachments", "", 404, "not_found", "route"},
		{appKey, "GET /emails", "", 405, "method_not_allowed", "POST"},
		{appKey, "DELETE /emails/x", "", 405, "method_not_allowed", "GET, PATCH"},
		{appKey, "PATCH /emails/x", "{}", 422, "missing_required_field", "scheduled_at"},
		{appKey, "PATCH /emails/x", `{"subject": "New"}`, 422, "validation_error", "subject"},
		{appKey, "POST /emails", `{"to": `, 400, "validation_error", "not JSON"},
		{appKey, "POST /emails", strings.Repeat("[", 1<<20), 400, "validation_error", "not JSON"},
		{appKey, "POST /emails", `{"to": "a", "to": "b"}`, 422, "validation_error", "twice"},
		{appKey, "POST /emails", manyValues, 413, "validation_error", "250,000"},
		{appKey, "POST /emails", strings.Repeat(" ", 2<<20+1), 413, "validation_error", "2 MB"},
		{appKey, "POST /emails/batch", email(), 422, "validation_error", "list"},
		{
			appKey, "POST /emails/batch", emails(slices.Repeat([]string{email()}, 101)...),
			413, "validation_error", "100",
		},
	} {
		s.do(test.token, test.request, test.body).wantResendError(test.status, test.name, test.words)
	}
	s.do(appKey, "POST /emails", email(), "Content-Type", "text/plain").wantResendError(415, "validation_error", "json")
	s.do(appKey, "POST /emails", email(), "Idempotency-Key", strings.Repeat("k", 600)).
		wantResendError(422, "invalid_idempotency_key", "Idempotency-Key")
	s.do(appKey, "POST /emails/batch", "[]", "X-Batch-Validation", "lax").
		wantResendError(422, "validation_error", "x-batch-validation")
	stored := s.stored()
	if len(stored) != 1 {
		t.Errorf("%d were queued", len(stored)-1)
	}

	s.do(appKey, "POST /emails", template("code")).want(200)
	limited := s.do(appKey, "POST /emails", template("code"))
	limited.wantResendError(429, "rate_limit_exceeded", "code")
	wait := limited.header.Get("Retry-After")
	if wait != "600" {
		t.Errorf("Retry-After is %q", wait)
	}
	s.closeMailer()
	s.do(appKey, "POST /emails", email()).wantResendError(503, "internal_server_error", "closed")
	s.do(appKey, "POST /emails/batch", emails(email())).wantResendError(503, "internal_server_error", "closed")
}

// openTraces counts the sends whose traces have begun and not ended.
type openTraces struct{ atomic.Int64 }

func (o *openTraces) StartSend(context.Context, string) (string, func(string, error)) {
	o.Add(1)
	return "", func(string, error) { o.Add(-1) }
}

func (*openTraces) StartAttempt(string, mailpool.Status) func(mailpool.Status) {
	return func(mailpool.Status) {}
}

func TestResendAPIChecksABatchWhole(t *testing.T) {
	var traces openTraces
	s := startResendAPI(t, setup{mailer: []mailpool.Option{mailpool.WithTracer(&traces)}})
	good, other := email(), email(`"to": "bo@example.com"`)
	mixed := emails(good, email(`"from": "boss@example.net"`), other, email(`"to": 7`))

	s.do(appKey, "POST /emails/batch", mixed).wantResendError(422, "invalid_from_address", "emails[1]: from:")
	queued := len(s.stored())
	if queued > 0 {
		t.Fatalf("%d of a bad batch were queued", queued)
	}

	got := decode[emailBatchAnswer](s.do(appKey, "POST /emails/batch", mixed, "X-Batch-Validation", "permissive"))
	if len(got.Data) != 2 || len(got.Errors) != 2 || got.Errors[0].Index != 1 || got.Errors[1].Index != 3 {
		t.Fatalf("a permissive batch gave %+v", got)
	}
	to := s.getEmail(appKey, got.Data[1].ID).To
	if !slices.Equal(to, []string{"bo@example.com"}) {
		t.Errorf("the second id is of a mail to %q", to)
	}

	first := s.do(appKey, "POST /emails/batch", emails(good, good), "Idempotency-Key", "k").want(200)
	repeat := s.do(appKey, "POST /emails/batch", emails(good, good), "Idempotency-Key", "k").want(200)
	if first.body != repeat.body || strings.Contains(first.body, "errors") {
		t.Errorf("a batch gave %s, and its repeat %s", first.body, repeat.body)
	}
	s.do(appKey, "POST /emails/batch", emails(good, other, other), "Idempotency-Key", "k").
		wantResendError(409, "invalid_idempotent_request", "emails[1]")
	stored := s.stored()
	if len(stored) != 4 || traces.Load() != 0 {
		t.Errorf("%d were queued, want 4; and %d traces are open", len(stored), traces.Load())
	}
}

func TestResendAPIBatchThatFillsTheQueueCanBeRepeated(t *testing.T) {
	var each []string
	for i := range 3 {
		each = append(each, email(fmt.Sprintf(`"from": "ops@example.com", "to": "user%d@example.com"`, i)))
	}
	ways := [][]string{nil, {"Idempotency-Key", "k"}, {"X-Batch-Validation", "permissive"}}
	for name, address := range everyStore {
		t.Run(name, func(t *testing.T) {
			s := startResendAPI(t, setup{store: address(t)})
			for round, headers := range ways {
				s.do(adminToken, "POST /v1/models/narrow/pause", "").want(200)
				for range 2 {
					s.do(narrowKey, "POST /emails/batch", emails(each...), headers...).
						wantResendError(429, "rate_limit_exceeded", "2 of the 3 are queued")
				}
				s.do(adminToken, "POST /v1/models/narrow/resume", "").want(200)
				for _, id := range s.stored() {
					s.outcome(id)
				}

				repeat := s.do(narrowKey, "POST /emails/batch", emails(each...), headers...).want(200)
				got := decode[emailBatchAnswer](repeat)
				for i, mail := range got.Data {
					status := s.outcome(mail.ID)
					if status.State != "sent" || status.Recipients[0].Address != fmt.Sprintf("user%d@example.com", i) {
						t.Errorf("with %q, mail %d is %+v", headers, i, status)
					}
				}
				stored := s.stored()
				if len(got.Data) != 3 || len(stored) != 3*(round+1) {
					t.Fatalf("with %q: %d ids, and %d mails in all", headers, len(got.Data), len(stored))
				}
			}
		})
	}
}

// lockedBuffer takes a log that a test reads while the service runs.
type lockedBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func TestResendAPIShowsContentOnlyToSupport(t *testing.T) {
	var log lockedBuffer
	logging := WithLogger(slog.New(slog.NewTextHandler(&log, nil)))
	s := startResendAPI(t, setup{store: "sqlite:mail.db", options: []Option{logging}})
	id := s.sendEmail(`"from": "Acme <acme@example.org>", "to": ["小王 <wang@example.com>", "ada@example.com"],
		"cc": "bo@example.com", "bcc": ["cy@example.com"], "reply_to": ["a@example.org", "b@example.org"],
		"text": "Secret", "tags": [{"name": "plan", "value": "pro"}]`)
	status := s.outcome(id)
	if !slices.Equal(status.Tags, []string{"plan:pro"}) {
		t.Errorf("the tags are %q", status.Tags)
	}

	want := resendapi.Email{
		Object: "email", ID: id, MessageID: status.MessageID, CreatedAt: status.QueuedAt, LastEvent: "sent",
		From:    "Acme <acme@example.org>",
		To:      []string{"小王 <wang@example.com>", "ada@example.com"},
		Cc:      []string{"bo@example.com"},
		Bcc:     []string{"cy@example.com"},
		ReplyTo: []string{"a@example.org", "b@example.org"},
		Subject: "Hi",
		Tags:    []resendapi.Tag{{Name: "plan", Value: "pro"}},
	}
	diff := cmp.Diff(want, s.getEmail(appKey, id))
	if diff != "" || log.String() != "" {
		t.Errorf("for the application: %s; logged %q", diff, log.String())
	}
	want.SetContent("<p>Hi</p>", "Secret")
	diff = cmp.Diff(want, s.getEmail(deskKey, id))
	if diff != "" {
		t.Errorf("for support: %s", diff)
	}
	if !strings.Contains(log.String(), `"read kept content" token=desk`) || strings.Contains(log.String(), "Secret") {
		t.Errorf("logged %q", log.String())
	}
}

func TestResendAPINamesNoSenderThatItCannotKnow(t *testing.T) {
	s := startResendAPI(t, setup{})
	ofMany := s.outcome(s.sendEmail(`"from": "acme@example.org"`)).ID
	ofOne := s.outcome(s.sendEmail(`"html": null, "template": {"id": "code"}`)).ID
	got := s.getEmail(deskKey, ofMany)
	if got.From != "" || got.HTML != nil {
		t.Errorf("mail that is not kept is %+v", got)
	}
	from := s.getEmail(appKey, ofOne).From
	if from != "shop@example.com" {
		t.Errorf("the mail of a model with one sender is from %q", from)
	}
}

func TestResendAPILastEvent(t *testing.T) {
	s := startResendAPI(t, setup{})
	want := func(id, event string) {
		t.Helper()
		got := s.getEmail(appKey, id).LastEvent
		if got != event {
			t.Errorf("last_event is %s, want %s", got, event)
		}
	}
	s.do(adminToken, "POST /v1/models/app/pause", "").want(200)
	id := s.sendEmail()
	want(id, "queued")
	s.do(adminToken, "POST /v1/models/app/resume", "").want(200)
	want(s.outcome(id).ID, "sent")
	for _, step := range []struct{ report, event string }{
		{`"kind": "soft", "status": "4.4.1"`, "delivery_delayed"},
		{`"kind": "delivered"`, "delivered"},
		{`"kind": "hard", "status": "5.1.1"`, "bounced"},
		{`"kind": "complaint"`, "complained"},
	} {
		report := fmt.Sprintf(`{"id": %q, "address": "ada@example.com", %s}`, id, step.report)
		s.do(adminToken, "POST /v1/feedback", report).want(http.StatusOK)
		want(id, step.event)
	}
	want(s.outcome(s.sendEmail()).ID, "suppressed")
	want(s.outcome(s.sendEmail(`"to": "`+gone+`"`)).ID, "failed")
}
