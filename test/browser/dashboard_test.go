package browser

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/httpapi"
)

func TestDashboard(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("a mail made the browser request %s", r.URL)
	}))
	defer elsewhere.Close()
	samples := map[string]json.RawMessage{"welcome": []byte(`{"name": "Ada", "extra": {"order": 1234567890123456789}}`)}
	s := start(t, setup{
		prefix:  "/ops/mail",
		tokens:  tokens,
		inbox:   true,
		options: []httpapi.Option{httpapi.WithSampleParams(samples)},
	})
	// The browser starts before any mail is sent, since the Overview says "Mail is flowing" for only a minute.
	b := s.browse("en-GB", 1280)

	const subject = `<script>alert('subject')</script><img src=x>`
	failed := s.outcome(s.send(welcome(gone, `"subject": "`+subject+`"`)))
	waiting := s.send(welcome("later@example.com", later))
	s.outcome(s.send(welcome("ada@example.com")))

	t.Log("signing in")
	b.replace("#token", "guess"+kb.Enter)
	b.see(".notice", "not in the config")
	b.replace("#token", senderToken+kb.Enter)
	b.see(".notice", "not an admin's")
	b.replace("#token", adminToken+kb.Enter)

	t.Log("the overview")
	b.see("h1", "Mail is flowing")
	b.see(".servers", "Healthy")
	b.see(".failures", refusal)
	b.until(`document.querySelectorAll(".chart .band[data-key=welcome]").length === 2`)
	b.until(`($(".chart").focus(), true)`)
	b.press(kb.ArrowLeft)
	b.see(".reading", "welcome")

	t.Log("finding a failed mail by its recipient, and retrying it")
	b.press("/")
	b.until(`document.activeElement.id === "search"`)
	b.replace("#search", gone+kb.Enter)
	b.until(`document.querySelectorAll(".messages li").length === 1`)
	b.see(".messages", subject)
	b.click(".messages a")
	b.see(".panel h2", subject)
	b.see(".timeline", "550 "+refusal)
	b.until(`!$("main script, main img")`)
	s.accepting.Store(true)
	b.click("[data-key=retry]")
	b.click("dialog [value=yes]")
	b.click(".panel .notice a")
	b.see(".panel", "This is a retry")
	b.see(".panel header .badge", "Sent")
	mail := s.inbox.Messages()[1]
	if mail.Subject != failed.Subject || mail.To[0] != gone {
		t.Errorf("the retry delivered %q to %v", mail.Subject, mail.To)
	}
	b.click(".panel .notice a")
	b.see(".panel", "has been retried")
	b.until(`!$("[data-key=retry]")`)

	t.Log("finding a waiting mail by its id, and cancelling it")
	state := func() mailpool.State { return must(s.mailer.Status(t.Context(), waiting)).State }
	b.replace("#search", waiting+kb.Enter)
	b.see(".recipients", "later@example.com")
	b.click("[data-key=cancel]")
	b.click("dialog [value=no]")
	b.until(`!$("dialog")`)
	if state() != mailpool.StateQueued {
		t.Errorf("going back left the mail %s", state())
	}
	b.press(kb.Enter) // the focus is back on the button
	b.see("dialog", "Cancel this message?")
	b.press(kb.Tab, kb.Enter)
	b.see(".panel header .badge", "Cancelled")
	if state() != mailpool.StateCancelled {
		t.Errorf("cancelling left the mail %s", state())
	}

	t.Log("finding a mail by the Message-ID that a bounce quotes")
	b.replace("#search", failed.MessageID+kb.Enter)
	b.see(".panel .facts", failed.ID)

	t.Log("previewing a template, and edits to it")
	b.click(`nav a[href="#/templates"]`)
	b.see(".preview h2", "Hello, Ada")
	b.until(`mail?.body?.innerText.includes("order=1234567890123456789")`)
	b.until(`mail.defaultView.getComputedStyle(mail.querySelector("h1")).color === "rgb(0, 128, 128)"`)
	s.writeFile("welcome.ftlh", "<h1>Edited for ${name}</h1>")
	b.until(`mail.body.innerText === "Edited for Ada"`)
	s.writeFile("welcome.ftlh", "<h1><#if unfinished</h1>")
	b.see(".warnings", "welcome.ftlh is not in use")
	s.writeFile("welcome.ftlh", "<h1>Corrected for ${name}</h1>")
	b.until(`mail.body.innerText === "Corrected for Ada" && !$(".warnings p")`)
	b.see(".status", "Read-only")
	b.until(`$("#source").readOnly && !$("[data-key=publish]")`)
	b.replace("[name=name]", kb.Backspace)
	b.click("[data-key=omit]")
	b.see(".status", "no value for name")
	b.replace("[name=name]", "Bo")
	b.click(`[value="welcome_zh.ftlh"]`)
	b.until(`mail.body.innerText === "你好，Bo"`)
	b.click(".switch [value=text]")
	b.see(".plain", "你好，Bo")

	t.Log("reading a mail that has scripts and remote content in the inbox")
	const hostile = `<meta http-equiv="refresh" content="0;url=%[1]s"><link rel="stylesheet" href="%[1]s">
		<p>Harmless</p>
		<script>parent.document.title = "taken"</script><img src="%[1]s" onerror="parent.document.title = 'taken'">
		<iframe src="%[1]s"></iframe><img id="logo" src="cid:logo">`
	const alert = `{
		"model": "alert", "to": "ada@example.com", "content": %q,
		"attachments": [
			{"filename": "logo.gif", "cid": "logo", "content": %q},
			{"filename": "账单.pdf", "content": "JVBERg=="}
		]
	}`
	content := fmt.Sprintf(hostile, elsewhere.URL)
	s.outcome(s.send(fmt.Sprintf(alert, content, pixel)))
	b.click(`nav a[href="#/inbox"]`)
	b.see(".arrivals", subject)
	b.see(".preview header", "账单.pdf")
	b.see(".toolbar", "Remote images are not loaded")
	b.until(`mail.body.innerText.includes("Harmless") && mail.getElementById("logo").naturalWidth === 1`)
	b.until(`document.title === "Inbox · mailpool" &&
		$("iframe").sandbox.length > 0 && !$("iframe").sandbox.contains("allow-scripts")`)

	t.Log("signing out")
	b.click("#sign-out")
	b.see("h1", "Sign in")
	b.until(`sessionStorage.length === 0`)
}

func TestDashboardInChineseOnAPhone(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	const fits = `document.documentElement.scrollWidth <= innerWidth`
	s.outcome(s.send(welcome(gone)))
	s.outcome(s.send(welcome("an-address-that-is-far-too-long-for-the-screen-of-a-phone@example.com")))
	for range 2 {
		s.send(`{"model": "narrow", "to": "ada@example.com", ` + later + "}")
	}
	b := s.browse("zh-CN", 360)

	b.see(".verdict", "narrow 的队列已满")
	b.until(fits + ` && document.documentElement.lang === "zh-CN" && !$("#sign-out, [href='#/inbox']")`)
	b.click(".failures a")
	b.see(".panel", "重试")
	b.see(".panel .notice", "服务器永久拒收")
	b.until(fits + ` && !$(".index").checkVisibility()`)
	b.click(`nav a[href="#/messages"]`)
	b.see(".messages", "已发送")
	b.until(fits)
	b.click(`nav a[href="#/templates"]`)
	b.see(".samples", "自动编造")
	b.until(fits + ` && $("[name=name]").value === "name"`)
}

func TestOverviewDuringAnOutage(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	b := s.browse("en", 1280)
	b.see(".servers", "Not tried yet")
	s.outcome(s.send(welcome("ada@example.com, " + gone)))
	cfg := s.mailer.Config()
	cfg.Models[1].Expire = time.Second
	if err := s.mailer.Reconfigure(t.Context(), cfg); err != nil {
		t.Fatal(err)
	}
	s.down.Store(true)
	s.send(welcome("stuck@example.com"))
	s.outcome(s.send(`{"model": "code", "to": "late@example.com"}`))

	b.see(".verdict", "welcome cannot send, because server main cannot be reached")
	b.see(".failures li:first-child", "Expired")
	b.see(".failures li:last-child", "Partly sent")
	b.click(".models [data-key=code] .alarming a")
	b.see(".messages", "late@example.com")
}
