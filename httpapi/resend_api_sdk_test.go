package httpapi

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	resendsdk "github.com/resend/resend-go/v3"

	"github.com/mailpool/mailpool/internal/inbox"
)

const largeFileBytes = 10 << 20

func randomFile() []byte {
	file := make([]byte, largeFileBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(file)
	return file
}

// goSDK returns a client of the service, and not of Resend.
func (s *service) goSDK(token string) *resendsdk.Client {
	client := resendsdk.NewCustomClient(s.server.Client(), token)
	client.BaseURL = must(url.Parse(s.url + "/"))
	return client
}

func sdkEmail(to string) *resendsdk.SendEmailRequest {
	return &resendsdk.SendEmailRequest{
		From:    "Acme <acme@example.org>",
		To:      []string{to},
		Subject: "Hi",
		Html:    "<p>Hi</p>",
	}
}

func wantFile(t *testing.T, mail inbox.Message, content []byte) {
	t.Helper()
	if len(mail.Attachments) != 1 || !bytes.Equal(mail.Attachments[0].Content, content) {
		t.Errorf("%q arrived with %d attachments, not the one that was sent", mail.Subject, len(mail.Attachments))
	}
}

func TestResendSDKForGo(t *testing.T) {
	s := startResendAPI(t, setup{prefix: "/mail"})
	sdk := s.goSDK(appKey)

	request := sdkEmail("ada@example.com")
	request.Bcc = []string{"bo@example.com"}
	request.ReplyTo = "help@example.org"
	request.Html = `<img src="cid:logo">`
	request.Headers = map[string]string{"X-Entity-Ref-ID": "7"}
	request.Attachments = []*resendsdk.Attachment{{Filename: "logo.png", Content: []byte{0, 255}, ContentId: "logo"}}
	request.ScheduledAt = "2099-01-01T09:00:00+08:00"
	once := &resendsdk.SendEmailOptions{IdempotencyKey: "welcome/7"}
	id := must(sdk.Emails.SendWithOptions(t.Context(), request, once)).Id
	repeat := must(sdk.Emails.SendWithOptions(t.Context(), request, once)).Id
	if repeat != id {
		t.Errorf("a repeat has the id %s, want %s", repeat, id)
	}
	got := must(sdk.Emails.Get(id))
	if got.LastEvent != "scheduled" || got.From != request.From || got.Bcc[0] != "bo@example.com" || got.Html != "" {
		t.Errorf("got %+v", got)
	}

	moved := must(sdk.Emails.Update(&resendsdk.UpdateEmailRequest{Id: id, ScheduledAt: "2020-01-01T00:00:00Z"}))
	mail := s.arrived(1)[0]
	wantFile(t, mail, []byte{0, 255})
	if moved.Id != id || mail.Attachments[0].CID != "logo" || len(mail.To) != 2 ||
		mail.Header.Get("Reply-To") != "help@example.org" || mail.Header.Get("X-Entity-Ref-ID") != "7" {
		t.Errorf("moved %+v, and got:\n%s", moved, mail.Raw)
	}
	s.outcome(id)
	if _, err := sdk.Emails.Cancel(id); err == nil || !strings.Contains(err.Error(), "the message is sent") {
		t.Errorf("cancelling sent mail: %v", err)
	}

	templated := &resendsdk.SendEmailRequest{
		To:       []string{"cy@example.com"},
		Template: &resendsdk.EmailTemplate{Id: "welcome", Variables: map[string]any{"name": "Cy"}},
	}
	permissive := &resendsdk.BatchSendEmailOptions{BatchValidation: resendsdk.BatchValidationPermissive}
	oneBad := []*resendsdk.SendEmailRequest{sdkEmail("x"), templated}
	batch := must(sdk.Batch.SendWithOptions(t.Context(), oneBad, permissive))
	if len(batch.Data) != 1 || len(batch.Errors) != 1 || !strings.HasPrefix(batch.Errors[0].Message, "to:") {
		t.Errorf("a batch gave %+v", batch)
	}
	subject := s.arrived(2)[1].Subject
	if subject != "Hello, Cy" {
		t.Errorf("the template's subject is %q", subject)
	}

	templated.Template.Id = "code"
	must(sdk.Emails.Send(templated))
	_, err := sdk.Emails.Send(templated)
	if limit, ok := errors.AsType[*resendsdk.RateLimitError](err); !ok || limit.RetryAfter != "600" {
		t.Errorf("beyond per_recipient: %v", err)
	}
	if _, err := sdk.Domains.List(); err == nil || !strings.Contains(err.Error(), "lacks this route") {
		t.Errorf("listing domains: %v", err)
	}
}

// The SDK writes a list of byte values, which is longest if every byte has three digits.
func TestResendSDKForGoSendsALargeFile(t *testing.T) {
	s := startResendAPI(t, setup{options: withPatience()})
	file := randomFile()
	for i := range file {
		file[i] |= 128
	}
	request := sdkEmail("ada@example.com")
	request.Attachments = []*resendsdk.Attachment{{Filename: "large.bin", Content: file}}
	must(s.goSDK(appKey).Emails.Send(request))
	wantFile(t, s.arrived(1)[0], file)
}

// withPatience is for bodies of 40 MB under the race detector, on a busy machine.
func withPatience() []Option {
	return withLimits(func(l *limits) { l.transfer, l.work = 10*l.transfer, 10*l.work })
}

func TestResendSDKForNode(t *testing.T) {
	project := newNodeProject(t, "testdata/resend_sdk", "resend")
	s := startResendAPI(t, setup{prefix: "/mail", options: withPatience()})
	file := randomFile()
	if err := os.WriteFile(filepath.Join(project.dir, "large.bin"), file, 0o600); err != nil {
		t.Fatal(err)
	}
	project.env = []string{"RESEND_BASE_URL=" + s.url, "RESEND_API_KEY=" + appKey}
	project.mustRun("application.mjs")

	bySubject := map[string]inbox.Message{}
	for _, mail := range s.arrived(6) {
		bySubject[mail.Subject] = mail
	}
	for _, shape := range []string{"base64", "list", "Buffer"} {
		wantFile(t, bySubject[shape], file)
	}
	html := bySubject["Hello, Ada"].HTML
	if !strings.Contains(html, "Hello, Ada</h1>") {
		t.Errorf("the template gave %q", html)
	}
	stored := s.stored()
	if len(stored) != 7 {
		t.Errorf("%d were queued, want the 6 that arrived and one that was cancelled", len(stored))
	}
}
