package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/inbox"
)

func (b browser) open(page string) {
	b.t.Helper()
	b.until(fmt.Sprintf("location.hash = %q", "#/"+page))
}

func TestBulkRetryOfExpiredMail(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	s.reconfigure(func(cfg *mailpool.Config) { cfg.Models[0].Expire = time.Second })
	s.down.Store(true)
	s.outcome(s.send(welcome("ada@example.com")))
	s.reconfigure(func(cfg *mailpool.Config) { cfg.Models[0].Expire = time.Hour })

	b := s.browse("en", 1280)
	b.see(".keeps", "every unsubscribe and suppression")
	b.open("messages?view=undelivered")
	b.click("[data-key=retryAll]")
	b.see(".progress", "must be chosen by its state")
	b.open("messages?view=undelivered&state=expired")
	b.until(rows(1))
	b.click("[data-key=retryAll]")
	b.see("dialog", "Retry 1 message?")
	b.click("dialog [value=yes]")
	b.see(".progress", "Queued 1 message again")
	b.until(rows(0))
	b.until(`!$(".progress").childElementCount`) // the notice disappears by itself
}

func TestBulkRetryAsksAboutMailThatMayHaveArrived(t *testing.T) {
	t.Parallel()
	var replyLost atomic.Bool
	server := must(inbox.Start(inbox.Options{Hook: func(step inbox.Step) inbox.Action {
		if step.Verb != inbox.Dot {
			return inbox.Action{}
		}
		if replyLost.CompareAndSwap(false, true) {
			return inbox.Action{Then: inbox.HangUp}
		}
		return inbox.Action{Reply: "554 5.6.0 no thanks"}
	}}))
	t.Cleanup(func() { server.Close() })
	s := start(t, setup{})
	s.reconfigure(func(cfg *mailpool.Config) {
		cfg.Servers[0].Port = server.Port()
		cfg.Models[0].Retry.Backoff = time.Millisecond
	})
	s.outcome(s.send(welcome("doubtful@example.com")))
	s.outcome(s.send(welcome("certain@example.com")))

	b := s.browse("en", 1280)
	b.click("[data-key=welcome] [data-key=pause]")
	b.see(".verdict", "was paused")
	b.open("messages?view=undelivered")
	b.click("[data-key=retryAll]")
	b.see("dialog", "Also send 1 message that may have arrived")
	b.click("dialog [value=yes]")
	b.see(".progress", "Queued 1 message again. Skipped 1 message that may have arrived.")
	b.click("[data-key=retryAll]")
	b.click("#include-in-doubt")
	b.click("dialog [value=yes]")
	b.until(rows(0))
}

func TestBulkCancelSaysWhatItMissedAndShowsItsResult(t *testing.T) {
	t.Parallel()
	claimTwoAreSending := func(next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if !strings.HasSuffix(r.URL.Path, "/cancel") {
				next.ServeHTTP(w, r)
				return
			}
			// No real server can be made to hold a mail at just this moment, and leave the rest queued.
			answer := httptest.NewRecorder()
			next.ServeHTTP(answer, r)
			fmt.Fprint(w, strings.Replace(answer.Body.String(), "}", `, "sending": 2}`, 1))
		}
	}
	s := start(t, setup{wrap: claimTwoAreSending})
	s.send(welcome("ada@example.com", later))
	b := s.browse("en", 1280)
	b.open("messages?view=waiting")
	b.until(rows(1))
	// The list is made to look as if the pointer rested on it.
	b.until(`$(".messages").querySelector = () => true`)
	b.click("[data-key=cancelAll]")
	b.until(`$("dialog")`)
	b.until(`(() => {
		$("dialog [value=yes]").click();
		$(".messages a").dispatchEvent(new MouseEvent("click", {detail: 2, bubbles: true, cancelable: true}));
		return true;
	})()`)
	b.see(".progress", "Cancelled 1 message. Not cancelled: 2 messages being sent")
	b.until(rows(0) + ` && !location.hash.includes("id=")`)
}

func TestExportAndStopDuringABulkRetry(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	downloads := t.TempDir()
	for range 3 { // one more than the queue of narrow holds, so that the retry has to wait
		s.outcome(s.send(`{"model": "narrow", "to": "` + gone + `"}`))
	}
	must(0, s.mailer.Pause(t.Context(), "narrow"))
	b := s.browse("en", 1280).savingTo(downloads)
	b.open("messages?view=undelivered")
	b.until(rows(3))
	b.click("[data-key=retryAll]")
	b.click("dialog [value=yes]")
	b.see(".progress", "wait for room")
	b.click("[data-key=download]")
	file := downloaded(filepath.Join(downloads, "messages.csv"))
	if !strings.Contains(file, gone) {
		t.Errorf("exported %q", file)
	}
	b.see(".progress", "wait for room")
	b.click(".progress button")
	b.see(".progress", "Stopped with 1 to go")
}

func TestSearchForgivesSpacesAndCapitals(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	s.outcome(s.send(welcome("ada@example.com")))
	s.outcome(s.send(welcome("bob@example.com", `"tags": ["order-7"]`)))
	b := s.browse("en", 1280)
	for text, found := range map[string]string{"ada @ example.com": "ada@example.com", "Order-7": "bob@example.com"} {
		b.replace("#search", text+kb.Enter)
		b.until(rows(1) + " && " + shows(".messages", found))
	}
}

func TestRetryToASuppressedAddress(t *testing.T) {
	t.Parallel()
	s, _ := withFeedback(t)
	s.outcome(s.send(welcome(gone)))
	b := s.browse("en", 1280)
	b.refusals.Store(true)
	b.open("messages")
	b.see(".messages li:first-child .mark", "Suppressed")
	b.see(".messages li:nth-child(2) .badge.warn", "Complained")
	b.click(".messages li:last-child a")
	b.click("[data-key=retry]")
	b.see(".panel [role=alert]", "Nothing was sent, because of a suppression")

	b.open("suppressions")
	b.click("[data-key=add]")
	b.replace("#detail", "asked by phone")
	b.replace("#address", "not an address"+kb.Enter)
	b.until(`$("dialog [role=alert]").checkVisibility() && $("#detail").value === "asked by phone"`)
	b.click("dialog [value=no]")
	b.click(`[data-key^="gone@"] [data-key=lift]`)
	b.click("dialog [value=yes]")
	b.see(".progress", "Lifted")

	s.accepting.Store(true)
	b.open("messages?state=failed")
	b.click(".messages a")
	b.click("[data-key=retry]")
	b.click("dialog [value=yes]")
	b.click(".panel .notice a")
	b.see(".panel header .badge", "Sent")
}

func TestRetryNamesOnlyThoseWhoLackTheMail(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	s.outcome(s.send(welcome("ada@example.com, " + gone)))
	b := s.browse("en", 1280)
	b.click(".failures a")
	b.click("[data-key=retry]")
	b.until(shows("dialog", gone) + ` && !$("dialog").innerText.includes("ada@")`)
}

func TestAnErasedPersonsSuppressionCanBeLifted(t *testing.T) {
	t.Parallel()
	s, _ := withFeedback(t)
	b := s.browse("en", 1280)
	b.open("messages?to=" + url.QueryEscape(gone))
	b.until(rows(1))
	b.click("[data-key=erase]")
	b.click("dialog [value=yes]")
	b.see(".progress", "Erased")
	b.open("suppressions?q=" + url.QueryEscape(gone))
	b.click("[data-key=lift]")
	b.click("dialog [value=yes]")
	b.see(".index", "Nobody here is suppressed")
}

func TestAWebhookThatIsGone(t *testing.T) {
	t.Parallel()
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusGone)
	}))
	t.Cleanup(hook.Close)
	s := start(t, setup{})
	s.reconfigure(func(cfg *mailpool.Config) {
		cfg.Models[0].List = "letter"
		cfg.Unsubscribe = &mailpool.UnsubscribeConfig{URL: s.url, Secret: "secret"}
		cfg.Webhooks = []mailpool.WebhookConfig{
			{Name: "shop", URL: hook.URL, Secret: "whsec_c2VjcmV0", Events: []string{"message.failed"}},
		}
	})
	s.outcome(s.send(welcome(gone)))
	b := s.browse("en", 1280)
	b.see(".verdict", "none is posted until")
	s.outcome(s.send(welcome("ada@example.com")))
	b.until(shows(".verdict h1", "Mail is flowing") + " && " + shows(`[data-key="Webhook shop"]`, "events waiting: 1"))
}

func TestTheUnsubscribePageTellsTheTruth(t *testing.T) {
	t.Parallel()
	s, _ := withFeedback(t)
	linkOf := func(i int) string { return strings.Trim(s.inbox.Messages()[i].Header.Get("List-Unsubscribe"), "<>") }

	complainer := visit(t, linkOf(1), "en", 390)
	complainer.click("button")
	complainer.see("h1", "You are unsubscribed")
	complainer.until(`!$("button").checkVisibility()`) // a second tap cannot land on Undo
	complainer.click("summary")
	complainer.click("button")
	complainer.see("h1", "You will still get no mail")

	s.outcome(s.send(welcome("cy@example.com", `"from_name": "Tea Club"`)))
	reader := visit(t, linkOf(2), "en", 390)
	reader.until(shows("header", "Tea Club") + ` && !document.body.innerText.includes("letter")`)
}

func TestTheListMarksMailThatBounced(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	for _, reply := range []string{"552 5.2.2 mailbox full", "550 5.1.1 no such user"} {
		sent := s.outcome(s.send(welcome("ada@example.com")))
		notice := "From: MAILER-DAEMON@example.com\nIn-Reply-To: " + sent.MessageID + "\n\nada@example.com\n" + reply
		must((*engine.Engine)(s.mailer).ReceiveReport(t.Context(), []byte(notice)))
	}
	b := s.browse("en", 1280)
	b.open("messages")
	b.until(`$(".messages li:first-child .badge.bad")?.innerText === "Bounced"`)
	b.see(".messages li:last-child .badge.warn", "Bounced or delayed")
}
