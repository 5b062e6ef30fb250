package browser

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	_ "github.com/mailpool/mailpool/queue/sqlite"
)

const (
	editorToken  = "editor-0123456789abcdef"
	editorTokens = tokens + `, {name: ann, token: ` + editorToken +
		`, editor: true, models: [welcome, code], test_to: "*@example.com"}`
)

func (s *service) edit(language string, width int64) browser {
	b := s.browse(language, width)
	b.replace("#token", editorToken+kb.Enter)
	b.see(".preview h2", "Hello, name")
	return b
}

// wantSent sends a welcome, as the application would, and checks its subject and a part of its HTML.
func (s *service) wantSent(subject, html string) {
	s.t.Helper()
	s.outcome(s.send(welcome("ada@example.com")))
	mails := s.inbox.Messages()
	mail := mails[len(mails)-1]
	if mail.Subject != subject || !strings.Contains(mail.HTML, html) {
		s.t.Errorf("the mail is %q, with %q", mail.Subject, mail.HTML)
	}
}

func (b browser) publish(note string) {
	b.t.Helper()
	b.click("[data-key=publish]")
	// These tests replace whole texts, and so may drop a param. If the dialog asks about that, this confirms it.
	b.until(`$("#note") && ($("#confirm-loss")?.click(), true)`)
	b.replace("#note", note+kb.Enter)
}

func TestEditFromTypingToADeliveredMailAndBack(t *testing.T) {
	t.Parallel()
	s := start(t, setup{store: "sqlite:mail.db", tokens: editorTokens})
	b := s.edit("en", 1280)
	b.until(`document.querySelectorAll(".bar nav a").length === 1 && !$("#search") && $("#model").length === 2`)

	t.Log("an error is marked, and the last good preview stays")
	b.replace("#source", "<p>Dear ${name}</p>")
	b.until(`mail.body.innerText === "Dear name"`)
	b.press(kb.Enter + "${nam3}")
	b.see(".status", "There is no value for nam3")
	b.see(".status", "welcome.ftlh, line 2")
	b.until(`$(".lines .bad") === $(".lines").children[1] &&
		mail.body.innerText.includes("Dear name") &&
		$("[data-key=publish]").disabled`)

	t.Log("the draft and the sample values survive a reload")
	b.replace("#source", `<style>@media (prefers-color-scheme: dark) { p { color: pink } }</style><p>Dear ${name}</p>`)
	b.replace("[name=name]", "Bo")
	b.do(chromedp.Reload())
	b.until(`mail?.body?.innerText === "Dear Bo"`)
	b.click(".switch [value=dark]")
	b.click(".switch [value=phone]")
	b.until(`mail.defaultView.getComputedStyle(mail.querySelector("p")).color === "rgb(255, 192, 203)" &&
		$("iframe").clientWidth === 375`)

	t.Log("a subject, a new translation and a test")
	b.click("[data-key=translate]")
	b.replace("#language", "DE-at"+kb.Enter)
	b.see(".about code", "welcome_de_AT.ftlh")
	b.replace("#source", "Servus ${name}")
	b.until(`mail.body.innerText === "Servus Bo" && $("#locale").value === "de-AT"`)
	b.click(`[value="welcome.ftlh"]`)
	b.click(`[value="model:welcome:subject"]`)
	b.replace("#source", "Hi ${name}")
	b.see(".preview h2", "Hi Bo")
	b.click("[data-key=test]")
	b.replace("#test-to", "ann@example.com"+kb.Enter)
	mail := must(s.inbox.Wait(t.Context(), 1))[0]
	if mail.Subject != "[Test] Hi Bo" || !strings.Contains(mail.HTML, "Dear Bo") {
		t.Errorf("the test is %q, with %q", mail.Subject, mail.HTML)
	}
	b.see(".progress", "was sent")
	s.wantSent("Hello, Ada", "Hello, Ada")

	t.Log("publishing, and taking it back")
	b.publish("Warmer")
	b.see(".status", "version 1")
	s.wantSent("Hi Ada", "Dear Ada")
	b.click(`a[href^="#/history"]`)
	b.see(".versions", "Warmer")
	b.click(".versions summary")
	b.see(".versions ins", "Hi ${name}")
	b.click("[data-key=undo]")
	b.see("dialog", "welcome_de_AT.ftlh")
	b.click("dialog [value=yes]")
	b.see(".versions", "Undid version 1")
	s.wantSent("Hello, Ada", "Hello, Ada")
	b.click("[data-key=revert][value='1']")
	b.see("dialog .facts", "ann · Undid version 1")
}

func TestADraftOnAPhoneSurvivesOthersAndALostConnection(t *testing.T) {
	t.Parallel()
	var away atomic.Bool
	failWhileAway := func(next http.Handler) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if away.Load() {
				w.WriteHeader(http.StatusBadGateway)
				return
			}
			next.ServeHTTP(w, r)
		}
	}
	s := start(t, setup{store: "sqlite:mail.db", tokens: editorTokens, wrap: failWhileAway})
	b := s.edit("zh-CN", 390)
	b.refusals.Store(true)

	t.Log("a word that an input method has not finished outlasts the page's refreshing")
	b.replace("#source", "<p>")
	unfinished := input.ImeSetCompositionParams{Text: "ni", SelectionStart: 2, SelectionEnd: 2}
	must(chromedp.Call(b.ctx, input.ImeSetComposition, unfinished))
	away.Store(true)
	b.until(`$(".trouble").checkVisibility()`)
	must(chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: "你好"}))
	away.Store(false)
	b.until(`mail.body.innerText === "你好" && document.documentElement.scrollWidth <= innerWidth`)

	t.Log("an error is in view from the foot of the page")
	b.press("${")
	b.see(".status", "第 1 行")
	b.until(`(scrollTo(0, 9999), scrollY > 0 && $(".status").getBoundingClientRect().top >= 0)`)
	b.press("name}")

	t.Log("someone else publishes first")
	other := s.edit("en", 1280)
	other.replace("#source", "Theirs")
	other.publish("")
	b.see(".about ins", "Theirs")
	b.until(`$("#source").value === "<p>你好${name}" && $("[data-key=publish]").disabled && (scrollTo(0, 0), true)`)
	b.click("[data-key=keep]")
	b.publish("问候")
	b.see(".status", "版本 2")
	s.wantSent("Hello, Ada", "你好Ada")

	t.Log("the file changes under the edit")
	s.writeFile("welcome.ftlh", "From the file")
	other.see(".about ins", "From the file")
	other.click("[data-key=useFile]")
	other.publish("")
	other.see(".status", "version 3")
	s.wantSent("Hello, Ada", "From the file")
}
