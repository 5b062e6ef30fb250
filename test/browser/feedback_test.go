package browser

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
)

// withFeedback starts a service that has a mailing list, a webhook that fails, a dead address and a complaint.
// It also returns the unsubscribe link of the mail to Ada.
func withFeedback(t *testing.T) (s *service, link string) {
	hook := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(hook.Close)
	s = start(t, setup{prefix: "/mail"})
	cfg := s.mailer.Config()
	cfg.Models[0].List = "letter"
	cfg.Unsubscribe = &mailpool.UnsubscribeConfig{URL: s.url, Secret: "secret"}
	cfg.Webhooks = []mailpool.WebhookConfig{{Name: "shop", URL: hook.URL, Secret: "whsec_c2VjcmV0"}}
	must(0, s.mailer.Reconfigure(t.Context(), cfg))
	s.outcome(s.send(welcome(gone)))
	s.outcome(s.send(welcome("ada@example.com")))
	reported := s.outcome(s.send(welcome("bob@example.com")))
	complaint := `Subject: complaint about message from here
Content-Type: message/rfc822

Message-ID: ` + reported.MessageID
	must((*engine.Engine)(s.mailer).ReceiveReport(t.Context(), []byte(complaint)))
	return s, strings.Trim(s.inbox.Messages()[0].Header.Get("List-Unsubscribe"), "<>")
}

func TestWhatComesBack(t *testing.T) {
	t.Parallel()
	s, link := withFeedback(t)
	reader := visit(t, link, "en", 390)
	reader.click("button")
	reader.see("h1", "You are unsubscribed")
	reader.click("summary")
	reader.click("button")
	reader.see("h1", "subscribed again")
	reader.click("button")
	reader.see("summary", "Was that a mistake?")

	b := s.browse("en", 1280)
	b.see(".verdict", "The webhook shop is failing")
	b.see(".rates [data-key=welcome]", "33.33% (1)")
	b.click(`nav a[href="#/suppressions"]`)
	b.see(".suppressions", refusal)
	b.see(".suppressions", "The list letter")
	b.click(`[data-key^="gone@"] [data-key=lift]`)
	b.click("dialog [value=yes]")
	b.see(".progress", "Lifted")
	b.click("[data-key=add]")
	b.replace("#address", "Cy+x@example.com"+kb.Enter)
	b.see(".suppressions", "cy+x@example.com")
	b.replace("#part", "BOB"+kb.Enter)
	b.until(`document.querySelectorAll(".suppressions li").length === 1`)
	b.click(".suppressions a")
	b.see(".timeline", "Reported as spam by bob@example.com")
}
