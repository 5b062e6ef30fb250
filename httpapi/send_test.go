package httpapi

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	"go.opentelemetry.io/otel/trace"

	"github.com/mailpool/mailpool"
)

func TestSendDelivers(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		id := s.send("\uFEFF" + `{"model": "welcome", "to": "王 <wang@example.com>",
			"params": {"name": "R&D", "extra": {"z": 1234567890123456789, "a": 1}},
			"attachments": [{"filename": "账单.pdf", "content": "JVBERg=="}]}` + "\r\n")
		status := s.outcome(id)
		if status.State != mailpool.StateSent || status.Recipients[0].Code != 250 {
			t.Fatalf("status = %+v", status)
		}
		mail := s.inbox.Messages()[0]
		want := "<p>z=1234567890123456789</p><p>a=1</p>"
		if !strings.Contains(mail.HTML, want) {
			t.Errorf("body = %q, want every digit and the keys in order: %q", mail.HTML, want)
		}
		if mail.Subject != "Hello, R&D" || string(mail.Attachments[0].Content) != "%PDF" {
			t.Errorf("subject = %q, attachments = %q", mail.Subject, mail.Attachments)
		}
	})
}

func TestBadMessagesAreRefused(t *testing.T) {
	s := start(t, setup{})
	const secret = `"content": "the code is 493817"`
	alert := func(field string) string {
		return `{"model": "alert", "to": "ada@example.com", ` + secret + ", " + field + "}"
	}
	crowd := make([]string, 1001)
	for i := range crowd {
		crowd[i] = fmt.Sprintf("user%d@example.com", i)
	}
	tests := []struct {
		name, body string
		status     int
		code       string
	}{
		{"nothing", "", 400, "invalid_json"},
		{"cut short", `{"model": "alert", ` + secret, 400, "invalid_json"},
		{"two messages", alert(`"key": "a"`) + alert(`"key": "b"`), 400, "invalid_json"},
		{"GBK", alert("\"subject\": \"\xc4\xe3\xba\xc3\""), 400, "invalid_json"},
		{"nested for ever", alert(`"params": ` + strings.Repeat("[", 100_000)), 400, "invalid_json"},
		{"null", "null", 422, "invalid_message"},
		{"a list", "[" + alert(`"key": "a"`) + "]", 422, "invalid_message"},
		{"no recipient", `{"model": "alert", ` + secret + "}", 422, "invalid_message"},
		{"no content", `{"model": "alert", "to": "ada@example.com"}`, 422, "invalid_message"},
		{"a bad address", alert(`"cc": "` + strings.Repeat("x", 50_000) + `"`), 422, "invalid_message"},
		{"a command in an address", alert(`"cc": "a@example.com\r\nRCPT TO:<b@example.com>"`), 422, "invalid_message"},
		{"a header in a header", alert(`"headers": {"X-A": "1\r\nFrom: boss@example.com"}`), 422, "invalid_message"},
		{"from", alert(`"from": "boss@example.com"`), 422, "invalid_message"},
		{"envelope_from", alert(`"envelope_from": "boss@example.com"`), 422, "invalid_message"},
		{"From", alert(`"headers": {"fROM": "boss@example.com"}`), 422, "invalid_message"},
		{"Sender", alert(`"headers": {"Sender": "boss@example.com"}`), 422, "invalid_message"},
		{"Sender and a space", alert(`"headers": {"Sender ": "boss@example.com"}`), 422, "invalid_message"},
		{"Resent-From", alert(`"headers": {"resent-from": "boss@example.com"}`), 422, "invalid_message"},
		{"Return-Path", alert(`"headers": {"Return-Path": "boss@example.com"}`), 422, "invalid_message"},
		{"a template's file", alert(`"template": "mailpool.yaml"`), 422, "invalid_message"},
		{
			"an attachment's file",
			alert(`"attachments": [{"filename": "a", "path": "mailpool.yaml"}]`),
			422,
			"invalid_message",
		},
		{
			"an attachment's URL",
			alert(`"attachments": [{"filename": "a", "url": "` + s.url + `"}]`),
			422,
			"invalid_message",
		},
		{"bad base64", alert(`"attachments": [{"filename": "a", "content": "493817!"}]`), 422, "invalid_message"},
		{"an unknown model", `{"model": "nope", "to": "ada@example.com", ` + secret + "}", 422, "unknown_model"},
		{
			"a missing param",
			`{"model": "welcome", "to": "ada@example.com", "params": {"code": 493817}}`,
			422,
			"template_error",
		},
		{"1,001 recipients", alert(`"cc": "` + strings.Join(crowd, ",") + `"`), 413, "too_large"},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			a := s.do(senderToken, "POST /v1/messages", test.body)
			a.t = t
			a.wantProblem(test.status, test.code)
			if strings.Contains(a.body, "493817") || len(a.body) > 1000 {
				t.Errorf("the error echoes the request: %.1000s", a.body)
			}
		})
	}
	s.do(senderToken, "POST /v1/messages", welcome(gone), "Content-Type", "text/plain").
		wantProblem(415, "unsupported_media_type")
	stored := s.stored()
	if stored != nil {
		t.Errorf("stored %v", stored)
	}
}

func TestLargestMessageFitsInABody(t *testing.T) {
	need := base64.StdEncoding.EncodedLen(25 << 20)
	if int64(need) > defaultLimits.bodyBytes {
		t.Errorf("a message needs %d bytes, and a body may have %d", need, defaultLimits.bodyBytes)
	}
}

func TestIdempotencyKey(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		post := func(key, body string) answer {
			return s.do(senderToken, "POST /v1/messages", body, "Idempotency-Key", key)
		}
		first := decode[accepted](post("order-1", welcome("ada@example.com")).want(202))
		for _, again := range []answer{
			post("order-1", welcome("ada@example.com")),
			post(`"order-1"`, welcome("ada@example.com")),
			post("", welcome("ada@example.com", `"key": "order-1"`)),
		} {
			got := decode[accepted](again.want(202))
			if got != first {
				t.Errorf("id = %s, want %s", got.ID, first.ID)
			}
		}
		post("order-1", welcome("bo@example.com")).wantProblem(409, "key_conflict")
		post("order-2", welcome("bo@example.com", `"key": "order-3"`)).wantProblem(422, "invalid_message")
		stored := s.stored()
		if len(stored) != 1 || s.outcome(first.ID).Key != "order-1" {
			t.Errorf("stored %v", stored)
		}
	})
}

func TestRefusalsSayWhenToRetry(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		const waits = `{"model": "narrow", "to": "ada@example.com", ` + later + "}"
		const code = `{"model": "code", "to": "ada@example.com"}`
		want := func(body string, status int, code, seconds string) {
			t.Helper()
			a := s.do(senderToken, "POST /v1/messages", body)
			p := a.wantProblem(status, code)
			if a.header.Get("Retry-After") != seconds || fmt.Sprint(p.RetryAfter) != seconds {
				t.Errorf("%s: Retry-After %q and retry_after %d, want %s", code, a.header.Get("Retry-After"),
					p.RetryAfter, seconds)
			}
		}
		s.send(waits)
		s.send(waits)
		want(waits, 429, "queue_full", "1")
		s.send(code)
		want(code, 429, "rate_limited", "600")

		s.closeMailer()
		want(welcome("ada@example.com"), 503, "closing", "1")
		s.do(senderToken, "POST /v1/messages/batch", "["+code+"]").wantProblem(503, "closing")
		s.do("", "GET /readyz", "").wantProblem(503, "closing")
		s.do("", "GET /healthz", "").want(200)
	})
}

func (s *service) batch(token string, items []string, headers ...string) []batchResult {
	s.t.Helper()
	body := "[" + strings.Join(items, ",") + "]"
	return decode[batchResults](s.do(token, "POST /v1/messages/batch", body, headers...).want(200)).Results
}

func codes(results []batchResult) []string {
	codes := make([]string, len(results))
	for i, result := range results {
		codes[i] = "ok"
		if result.Error != nil {
			codes[i] = result.Error.Code
		}
	}
	return codes
}

func TestBatchItemsFailAlone(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		results := s.batch(shopToken, []string{
			welcome("ada@example.com", `"key": "k"`),
			welcome("bo@example.com", `"key": "k"`),
			welcome("ada@example.com", `"key": "k"`),
			"7",
			"null",
			welcome("not an address"),
			`{"model": "welcome", "to": "ada@example.com"}`,
			`{"model": "code", "to": "ada@example.com"}`,
			welcome("cy@example.com"),
		})
		want := []string{
			"ok",
			"key_conflict",
			"ok",
			"invalid_message",
			"invalid_message",
			"invalid_message",
			"template_error",
			"forbidden",
			"ok",
		}
		got := codes(results)
		if !slices.Equal(got, want) {
			t.Fatalf("results = %v, want %v", got, want)
		}
		if results[0].ID != results[2].ID || len(s.stored()) != 2 {
			t.Errorf("results = %+v, stored %v", results, s.stored())
		}
	})
}

func TestBatchKeepsItsOrder(t *testing.T) {
	onEveryStore(t, func(t *testing.T, s *service) {
		items := make([]string, 2*64+1)
		for i := range items {
			items[i] = welcome(fmt.Sprintf("user%d@example.com", i), later)
		}
		results := s.batch(senderToken, items, "Idempotency-Key", "run")
		for i, result := range results {
			status := must(s.mailer.Status(t.Context(), result.ID))
			if status.Recipients[0].Address != fmt.Sprintf("user%d@example.com", i) ||
				status.Key != fmt.Sprint("run:", i) {
				t.Fatalf("result %d is %+v", i, status)
			}
		}
		again := s.batch(senderToken, items, "Idempotency-Key", "run")
		if !slices.Equal(again, results) || len(s.stored()) != len(items) {
			t.Errorf("repeating the batch stored %d messages, want %d", len(s.stored()), len(items))
		}
	})
}

func TestBatchShapes(t *testing.T) {
	s := start(t, setup{})
	post := func(body string) answer { return s.do(senderToken, "POST /v1/messages/batch", body) }
	item := welcome("ada@example.com", later)
	post("["+strings.Repeat(item+",", 1000)+item+"]").wantProblem(413, "too_large")
	post("["+item+",").wantProblem(400, "invalid_json")
	post(item).wantProblem(422, "invalid_request")
	post("null").wantProblem(422, "invalid_request")
	body := post(" [] ").want(200).body
	if strings.TrimSpace(body) != `{"results":[]}` {
		t.Errorf("an empty batch gave %s", body)
	}
	stored := s.stored()
	if stored != nil {
		t.Fatalf("refused batches stored %d messages", len(stored))
	}
	got := codes(s.batch(senderToken, slices.Repeat([]string{item}, 1000)))
	if !slices.Equal(got, slices.Repeat([]string{"ok"}, 1000)) {
		t.Errorf("results = %v", got)
	}
}

// traceSpy reports the trace that each send is part of.
type traceSpy chan trace.SpanContext

func (spy traceSpy) StartSend(ctx context.Context, _ string) (string, func(string, error)) {
	spy <- trace.SpanContextFromContext(ctx)
	return "", func(string, error) {}
}

func (traceSpy) StartAttempt(string, mailpool.Status) func(mailpool.Status) {
	return func(mailpool.Status) {}
}

func TestSendJoinsTheCallersTrace(t *testing.T) {
	spy := make(traceSpy, 1)
	s := start(t, setup{mailer: []mailpool.Option{mailpool.WithTracer(spy)}})
	const traceID, spanID = "0123456789abcdef0123456789abcdef", "fedcba9876543210"
	s.do(senderToken, "POST /v1/messages", welcome("ada@example.com"), "traceparent", "00-"+traceID+"-"+spanID+"-01").
		want(202)
	got := <-spy
	if got.TraceID().String() != traceID || got.SpanID().String() != spanID {
		t.Errorf("the send's parent is %v in %v", got.SpanID(), got.TraceID())
	}
}
