package feedback_test

import (
	"log/slog"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/mailpooltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	ada = "ada@example.com"
	bob = "bob@example.com"
)

// A sender is a mailer that has sent the mail which reports are about.
type sender struct {
	t      *testing.T
	mailer *mailpool.Mailer
}

func newSender(t *testing.T) sender {
	cfg := mailpool.Config{
		Servers: []mailpool.ServerConfig{{Name: "main", Host: "smtp.example.com"}},
		Models:  []mailpool.ModelConfig{{Name: "order", From: "shop@example.com", Subject: "Order", Content: "Sent"}},
	}
	mailer, _ := mailpooltest.New(t, cfg, mailpool.WithLogger(slog.New(slog.DiscardHandler)))
	return sender{t: t, mailer: mailer}
}

func (s sender) send(message mailpool.Message) mailpool.Status {
	s.t.Helper()
	message.Model = "order"
	id, err := s.mailer.Send(s.t.Context(), message)
	if err != nil {
		s.t.Fatal(err)
	}
	status, err := s.mailer.Wait(s.t.Context(), id)
	if err != nil {
		s.t.Fatal(err)
	}
	return status
}

// believed returns how many reports in a message count.
func (s sender) believed(message string) int {
	s.t.Helper()
	raw := []byte(strings.ReplaceAll(message, "\n", "\r\n"))
	count, err := (*engine.Engine)(s.mailer).ReceiveReport(s.t.Context(), raw)
	if err != nil {
		s.t.Fatal(err)
	}
	return count
}

// report returns a multipart/report about the mail that has a Message-ID.
func report(messageID, partType, fields string) string {
	return `From: MAILER-DAEMON@example.com
Content-Type: multipart/report; boundary=b

--b
Content-Type: ` + partType + `

` + fields + `

--b
Content-Type: text/rfc822-headers

Message-ID: ` + messageID + `
--b--
`
}

// hardBounce returns a report of RFC 3464, which says that an address does not exist.
func hardBounce(messageID, addr string) string {
	return report(messageID, "message/delivery-status", `Reporting-MTA: dns; example.com

Final-Recipient: rfc822; `+addr+`
Action: failed
Status: 5.1.1
Diagnostic-Code: smtp; 550 no such user`)
}

// complaint returns a report of RFC 5965.
func complaint(messageID, fields string) string {
	return report(messageID, "message/feedback-report", fields)
}

func TestAReportWithoutProofIsNotBelieved(t *testing.T) {
	s := newSender(t)
	sent := s.send(mailpool.Message{To: []string{ada, bob}})
	const notSpam = "Feedback-Type: not-spam\nOriginal-Rcpt-To: " + ada
	automaticReply := "From: " + ada + "\nIn-Reply-To: " + sent.MessageID + "\nSubject: Automatic reply: Order\n\n" +
		ada + ": this address no longer exists"
	for what, message := range map[string]string{
		"our id at another domain":            hardBounce("<"+sent.ID+"@example.org>", ada),
		"an address that was not mailed":      hardBounce(sent.MessageID, "eve@example.com"),
		"an automatic reply":                  automaticReply,
		"a report that the mail is not spam":  complaint(sent.MessageID, notSpam),
		"a complaint by an unnamed recipient": complaint(sent.MessageID, "Feedback-Type: abuse"),
		"bytes that are no message":           "\x00\xff",
	} {
		if s.believed(message) != 0 {
			t.Errorf("%s was believed", what)
		}
	}

	// These show that the reports above fail only for their lack of proof.
	for _, message := range []string{
		hardBounce(sent.MessageID, ada),
		complaint(sent.MessageID, "Feedback-Type: abuse\nOriginal-Rcpt-To: "+bob),
	} {
		if s.believed(message) != 1 {
			t.Errorf("this was not believed:\n%s", message)
		}
	}
}

func TestABounceCountsForAnyMessageID(t *testing.T) {
	s := newSender(t)
	for _, messageID := range []string{
		"7f3a@example.com",
		"<7f3b>",
		"7f3c",
		"<7f3d@example.com> (added by a printer)",
		"<job 7@example.com>",
		"\n <7f3e@example.com>",
	} {
		raw := "From: shop@example.com\nTo: " + ada + "\nMessage-ID: " + messageID + "\n\nHello"
		s.send(mailpool.Message{Raw: []byte(strings.ReplaceAll(raw, "\n", "\r\n"))})
		if s.believed(hardBounce("<another>", ada)) != 0 {
			t.Errorf("beside %q, a bounce of another mail was believed", messageID)
		}
		if s.believed(hardBounce(messageID, ada)) != 1 {
			t.Errorf("the bounce of %q was not believed", messageID)
		}
	}
}
