package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/mailpool/mailpool"
)

const (
	supportToken = "support-0123456789abcdef"
	limitedToken = "limited-0123456789abcdef"
	cancelToken  = "cancel-0123456789abcdef"
	writerToken  = "writer-0123456789abcdef"

	supportTokens = tokens + `, {name: desk, token: ` + supportToken + `, support: true}` +
		`, {name: billing, token: ` + limitedToken + `, support: true, models: [invoice]}` +
		`, {name: writer, token: ` + writerToken + `, support: true, editor: true}` +
		`, {name: lead, token: ` + cancelToken + `, support: true, cancel: true}`

	invoiceModel = `
  - {name: invoice, server: main, from: shop@example.com, subject: Your invoice, keep: 30d, suppress: true, queue: 2,
     content: "<h1>Invoice 7</h1><p>Thank you for your order.</p>"}`
)

// startKeeping starts a service whose model "invoice" keeps its mail. wrap may be nil.
func startKeeping(t *testing.T, wrap func(http.Handler) http.HandlerFunc) *service {
	address := "sqlite:" + filepath.Join(t.TempDir(), "mail.db")
	return start(t, setup{store: address, tokens: supportTokens, more: invoiceModel, wrap: wrap})
}

// invoice returns a message that is kept, with an attachment and any further fields.
func invoice(to string, fields ...string) string {
	fields = append(fields, `"attachments": [{"filename": "bill.pdf", "content": "JVBERg=="}]`)
	return fmt.Sprintf(`{"model": "invoice", "to": %q, %s}`, to, strings.Join(fields, ", "))
}

func (s *service) signIn(token, language string, width int64) browser {
	b := s.browse(language, width)
	b.replace("#token", token+kb.Enter)
	b.until(`$("nav")`)
	return b
}

// wantMailTo checks who has had mail, in order, once the queue is empty.
func (s *service) wantMailTo(want ...string) {
	s.t.Helper()
	must(0, s.mailer.Flush(s.t.Context()))
	var got []string
	for _, mail := range s.inbox.Messages() {
		got = append(got, strings.Join(mail.To, ", "))
	}
	if !slices.Equal(got, want) {
		s.t.Errorf("mail went to %q, want %q", got, want)
	}
}

// tabs is a condition that the navigation has just these tabs, whose names are separated by commas.
func tabs(names string) string {
	return fmt.Sprintf(`[...document.querySelectorAll("nav a")].map((tab) => tab.innerText).join() === %q`, names)
}

const showsInvoice = `mail?.body?.innerText.includes("Invoice 7")`

// This test leaves browser.refusals unset, so it also fails if the page asks for anything that support may not have.
func TestSupportFindsReadsAndResendsAMail(t *testing.T) {
	t.Parallel()
	s := startKeeping(t, nil)
	downloads := t.TempDir()
	id := s.outcome(s.send(invoice("ada@example.com"))).ID
	s.outcome(s.send(welcome("bob@example.com")))
	b := s.signIn(supportToken, "en", 1280).savingTo(downloads)
	b.until(tabs("Messages,Suppressed"))

	t.Log("finding and reading it")
	b.replace("#search", "ada@example.com"+kb.Enter)
	b.until(rows(1) + ` && !$(".offers button")`)
	b.click(".messages a")
	b.until(showsInvoice + ` && $("iframe").clientWidth >= 700`)
	b.click("[data-key=file]")
	if got := downloaded(filepath.Join(downloads, "bill.pdf")); got != "%PDF" {
		t.Errorf("the attachment is %q", got)
	}
	b.click("[data-key=eml]")
	if got := downloaded(filepath.Join(downloads, id+".eml")); !strings.Contains(got, "Subject: Your invoice") {
		t.Errorf("the .eml is %q", got)
	}

	t.Log("sending it again, with a double click")
	b.click("[data-key=resend]")
	b.see("dialog", "ada@example.com")
	b.until(`($("dialog [value=yes]").click(), $("dialog [value=yes]").click(), true)`)
	b.see(".panel .notice a", "Queued again for ada@example.com")
	b.click(".panel .notice a")
	b.see(".panel .notice a", "See the original")
	b.see(".panel header .badge", "Sent")
	b.click(".panel .notice a")
	b.see(".panel", id)

	t.Log("sending it to another address")
	b.click("[data-key=resendElsewhere]")
	b.until(`document.activeElement.id === "resend-to"`)
	b.press("new@example.com")
	b.see("dialog", "Only new@example.com gets it")
	b.press(kb.Enter)
	b.see(".panel .notice a", "Queued again for new@example.com")
	s.wantMailTo("ada@example.com", "bob@example.com", "ada@example.com", "new@example.com")

	t.Log("a mail that is not kept")
	b.open("messages?to=bob@example.com")
	b.until(rows(1) + " && " + shows(".messages", "bob@"))
	b.click(".messages a")
	b.see(".not-kept", "for the model welcome")
	b.until(`!$("iframe, [data-key^=resend]")`)

	t.Log("adding and lifting a suppression")
	b.open("suppressions")
	b.click("[data-key=add]")
	b.replace("#address", "cy@example.com"+kb.Enter)
	b.click("[data-key=lift]")
	b.click("dialog [value=yes]")
	b.see(".progress", "Lifted")
}

func TestKeptMailIsReadOnceAndLeavesWhenErased(t *testing.T) {
	t.Parallel()
	var readings atomic.Int32
	s := startKeeping(t, func(next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/mail") && readings.Add(1) == 1 {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			next.ServeHTTP(w, r)
		}
	})
	must(0, s.mailer.Pause(t.Context(), "invoice"))
	id := s.send(invoice("ada@example.com"))
	b := s.signIn(adminToken, "en", 1280)
	b.refusals.Store(true)
	b.open("messages?to=ada@example.com&id=" + id)
	b.see(".kept", "The mail cannot be loaded")
	b.click("[data-key=read]")
	b.until(showsInvoice + ` && !$("[data-key^=resend]")`)
	must(0, s.mailer.Resume(t.Context(), "invoice"))
	b.until(showsInvoice + ` && $("[data-key=resend]")`)

	b.click("[data-key=erase]")
	b.click("dialog [value=yes]")
	b.see(".panel", "has been erased")
	b.until(`!$("iframe, [data-key=file], [data-key^=resend]")`)
	if got := readings.Load(); got != 2 {
		t.Errorf("the mail was asked for %d times, want one failure and one reading", got)
	}
}

func TestARefusedOrUnansweredResendKeepsItsDialog(t *testing.T) {
	t.Parallel()
	var losesAnswer atomic.Bool
	s := startKeeping(t, func(next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if strings.HasSuffix(r.URL.Path, "/resend") && losesAnswer.CompareAndSwap(true, false) {
				next.ServeHTTP(httptest.NewRecorder(), r)
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			next.ServeHTTP(w, r)
		}
	})
	id := s.outcome(s.send(invoice("ada@example.com, " + gone))).ID
	b := s.signIn(supportToken, "en", 1280)
	b.refusals.Store(true)
	b.open("messages?id=" + id)
	b.see(".difference", "Retry goes only to those who were not reached")
	b.click("[data-key=resend]")
	b.see("dialog", "Suppressed, and so not mailed: "+gone)
	b.click("dialog [value=no]")

	b.click("[data-key=resendElsewhere]")
	try := func(address, reason string) {
		t.Helper()
		b.until(clickable("dialog [value=yes]"))
		b.replace("#resend-to", address+kb.Enter)
		b.see("dialog [role=alert]", reason)
	}
	try("  ", "not an e-mail address")
	try(gone, gone+" is suppressed")
	try("new at example.com", "not an e-mail address")
	must(0, s.mailer.Pause(t.Context(), "invoice"))
	waiting := []string{s.send(invoice("a@example.com")), s.send(invoice("b@example.com"))}
	try("new@example.com", "the queue is full")
	for _, id := range waiting {
		must(0, s.mailer.Cancel(t.Context(), id))
	}
	must(0, s.mailer.Resume(t.Context(), "invoice"))
	losesAnswer.Store(true)
	try("new@example.com", "it will not go twice")
	try("other@example.com", "Your earlier try did go out")
	b.replace("#resend-to", "new@example.com"+kb.Enter)
	b.see(".panel .notice a", "Queued again for new@example.com")
	s.wantMailTo("ada@example.com", "new@example.com")
}

func TestWhatALimitedSupportTokenSees(t *testing.T) {
	t.Parallel()
	s := startKeeping(t, nil)
	failed := s.outcome(s.send(invoice(gone))).ID
	suppressed := s.outcome(s.send(invoice(gone))).ID
	waiting := s.send(invoice("ada@example.com", later))
	s.outcome(s.send(welcome("bob@example.com")))
	b := s.signIn(limitedToken, "en", 1280)
	b.until(tabs("Messages,Suppressed"))

	for _, page := range []string{"overview", "templates", "history", "brand", "inbox"} {
		b.open("messages?view=waiting")
		b.until(rows(1) + ` && !$(".offers button")`)
		b.open(page)
		b.until(rows(3) + ` && !$(".messages").innerText.includes("bob@")`)
	}
	b.open("messages?view=undelivered&id=" + failed)
	b.until(`$("[data-key=retry]") && !$("[data-key=dismiss], .offers button")`)
	b.open("messages?id=" + waiting)
	b.until(shows(".timeline", "2099") + ` && !$("[data-key=cancel]")`)

	b.open("messages?id=" + suppressed)
	b.click(".recipients .why")
	b.see(".suppressions", refusal)
	b.until(`!$("[data-key=add], [data-key=lift], #reason")`)
	b.replace("#part", "gone"+kb.Enter)
	b.see(".index", "Type a whole address")
	b.replace("#part", "ada@example.com"+kb.Enter)
	b.see(".index", "ada@example.com is not suppressed")
}

func TestSupportCancelsIfItsTokenMay(t *testing.T) {
	t.Parallel()
	s := startKeeping(t, nil)
	id := s.send(invoice("ada@example.com", later))
	b := s.signIn(cancelToken, "en", 1280)
	b.open("messages?view=waiting&id=" + id)
	b.until(`$("[data-key=cancelAll]") && !$("[data-key=download]")`)
	b.click("[data-key=cancel]")
	b.click("dialog [value=yes]")
	b.see(".panel header .badge", "Cancelled")
	if state := s.outcome(id).State; state != mailpool.StateCancelled {
		t.Errorf("the mail is %s", state)
	}
}

func TestATokenWithSupportAndEditorHasBothParts(t *testing.T) {
	t.Parallel()
	s := startKeeping(t, nil)
	s.outcome(s.send(invoice("ada@example.com")))
	b := s.signIn(writerToken, "en", 1280)
	b.until(tabs("Messages,Suppressed,Templates"))
	b.click(".messages a")
	b.until(showsInvoice)
	b.click(`nav a[href="#/templates"]`)
	b.see(".preview h2", "Hello")
}
