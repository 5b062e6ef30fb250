package browser

import (
	"bytes"
	"fmt"
	"image"
	"image/png"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/mailpool/mailpool/internal/inbox"
)

const invitation = "---\nsubject: Join us, ${name}\n---\nYour code is ${code}.\n"

// startMarkdown starts a service with a Markdown model, and an editor's token that may edit only that model.
func startMarkdown(t *testing.T) *service {
	t.Parallel()
	var logo bytes.Buffer
	must(0, png.Encode(&logo, image.NewGray(image.Rect(0, 0, 120, 40))))
	const editor = `{name: ann, token: ` + editorToken + `, editor: true, models: [invite], test_to: "*@example.com"}`
	return start(t, setup{
		store:  "sqlite:mail.db",
		tokens: tokens + ", " + editor,
		more:   "\n  - {name: invite, server: main, from: shop@example.com, subject: Unused, template: invite.md}",
		files: map[string]string{
			"invite.md":           invitation,
			"params/invite.json":  `{"name": "Ada", "code": "1234", "link": "https://example.com/sample"}`,
			"messages.properties": "bye=Goodbye",
			"desktop/logo.png":    logo.String(),
			"desktop/logo.svg":    "<svg/>",
			"desktop/photo.png":   logo.String() + strings.Repeat(" ", 500_000),
		},
	})
}

func (s *service) editInvitation(language string, width int64) browser {
	b := s.browse(language, width)
	b.replace("#token", editorToken+kb.Enter)
	b.see(".preview h2", "Join us, Ada")
	return b
}

// invite sends the mail as the application would, and returns it as it arrived.
func (s *service) invite(locale string) inbox.Message {
	s.t.Helper()
	const message = `{
		"model": "invite", "to": "bo@example.com", "locale": %q,
		"params": {"name": "Bo", "code": "77", "link": "https://example.com/bo"}
	}`
	s.outcome(s.send(fmt.Sprintf(message, locale)))
	mails := s.inbox.Messages()
	return mails[len(mails)-1]
}

func wantHTML(t *testing.T, mail inbox.Message, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(mail.HTML, part) {
			t.Errorf("the mail lacks %q: %s", part, mail.HTML)
		}
	}
}

// control presses a key with Ctrl held down.
func (b browser) control(key string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(key, chromedp.KeyModifiers(kb.ModifierCtrl)))
}

func (b browser) selectText(text string) {
	b.t.Helper()
	const script = `((area, text) => {
		const at = area.value.indexOf(text);
		if (at < 0) return false;
		area.focus();
		area.setSelectionRange(at, at + text.length);
		return true;
	})($("#source"), %q)`
	b.until(fmt.Sprintf(script, text))
}

func (b browser) toEnd() {
	b.t.Helper()
	b.until(`($("#source").focus(), $("#source").setSelectionRange(1e6, 1e6), true)`)
}

func (b browser) sourceEnds(text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`$("#source").value.endsWith(%q)`, text))
}

// upload answers the file dialog that a button opens.
func (b browser) upload(button, path string) {
	b.t.Helper()
	b.click(button)
	b.until(`$("#upload")`)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#upload"), []string{path}))
}

func TestALinkAButtonAndATranslationFromTypingToADeliveredMail(t *testing.T) {
	s := startMarkdown(t)
	b := s.editInvitation("en", 1280)
	b.until(`!$("[value='model:invite:subject']")`)

	b.toEnd()
	b.press("See our shop")
	b.selectText("our shop")
	b.control("k")
	b.replace("#link-address", "www.example.com/tea"+kb.Enter)
	b.sourceEnds("See [our shop](https://www.example.com/tea)")
	b.click(".tools [value=button]")
	b.replace("#link-words", "Join")
	b.replace("#link-address", "${link}"+kb.Enter)
	b.sourceEnds(")\n\n[Join](${link})\n\n")
	b.upload(".tools [value=image]", filepath.Join(s.dir, "desktop/logo.png"))
	b.until(`mail.querySelector("img")?.naturalWidth === 120 && mail.querySelector("a[href$=sample]")`)

	b.click("[data-key=translate]")
	b.replace("#language", "de"+kb.Enter)
	b.see(".about code", "invite_de.md")
	b.replace("#source", "Dein Code: ${code}")
	b.see(".untranslated", "Subject")
	b.replace("#source", "---\rsubject: Komm, ${name}\r---\rDein Code: ${code}")
	b.see(".preview h2", "Komm, Ada")
	// Until the preview has caught up with the typing, a half-typed param may yet disable Publish.
	b.until(`mail?.body?.innerText.includes("Dein Code: 1234")`)
	b.until(`!$(".untranslated")`)
	b.publish("Links")
	b.see(".status", "version 1")

	mail := s.invite("en")
	wantHTML(t, mail, `href="https://www.example.com/tea"`, `href="https://example.com/bo"`, ">Join</a></td>")
	if len(mail.Attachments) != 1 {
		t.Errorf("the mail has %d images", len(mail.Attachments))
	}
	german := s.invite("de")
	if german.Subject != "Komm, Bo" || !strings.Contains(german.Text, "Dein Code: 77") {
		t.Errorf("the translation is %q, with %q", german.Subject, german.Text)
	}
}

func TestALogoFromAPhoneToADeliveredMail(t *testing.T) {
	s := startMarkdown(t)
	b := s.editInvitation("zh-CN", 390)
	b.refusals.Store(true)
	b.click(`a[href^="#/brand"]`)
	b.see(".branding", "名称")
	b.replace("#brand-name", "示例 Tea")
	b.replace("#brand-color", "green")
	b.see(".status", "green 不是颜色")
	b.replace("#brand-color", "#1a7f5a")
	b.replace("#source", "Tea Street [1](https://example.com)")
	b.until(`mail?.body?.innerText.includes("Tea Street") && mail.body.innerText.includes("示例 Tea")`)
	for file, refusal := range map[string]string{"logo.svg": "logo.svg 不是 PNG", "photo.png": "photo.png 太大"} {
		b.upload("[data-key=chooseLogo]", filepath.Join(s.dir, "desktop", file))
		b.see(".progress", refusal)
	}
	b.upload("[data-key=chooseLogo]", filepath.Join(s.dir, "desktop/logo.png"))
	b.until(`mail.querySelector("img")?.naturalWidth === 120`)
	b.do(chromedp.Reload())
	b.until(`$(".logo img")?.naturalWidth === 120 && document.documentElement.scrollWidth <= innerWidth`)
	b.publish("品牌")
	b.see(".status", "版本 1")
	b.until(`$(".logo img")?.naturalWidth === 120`)

	mail := s.invite("en")
	if len(mail.Attachments) != 1 {
		t.Fatalf("the mail has %d images", len(mail.Attachments))
	}
	wantHTML(t, mail, `src="cid:`+mail.Attachments[0].CID, `alt="示例 Tea"`, "Tea Street")
}

func TestTheToolbarKeepsTheBrowsersUndo(t *testing.T) {
	b := startMarkdown(t).editInvitation("en", 1280)
	b.toEnd()
	b.press("T")
	b.until(`mail.body.innerText.endsWith("T")`)
	b.press("ea time")
	b.until(`mail.body.innerText.includes("Tea time")`)
	b.control("z")
	b.until(`!$("#source").value.includes("Te")`)

	b.replace("#source", "Tea time ")
	b.selectText("time ")
	b.control("b")
	b.sourceEnds("Tea **time** ")
	b.control("z")
	b.sourceEnds("Tea time ")
	b.click(".tools [value=heading]")
	b.sourceEnds("# Tea time ")
	b.click(".tools [value=list]")
	b.sourceEnds("- Tea time ")
	b.until(`($("#insert-param").value = "${code}", $("#insert-param").dispatchEvent(new Event("change")))`)
	b.click(".tools [value=table]")
	b.press("Drink")
	b.until(`mail.querySelector("li")?.innerText === "Tea time 1234"`)
	b.until(`mail.querySelector("th")?.innerText === "Drink"`)
}

func TestBoldKeepsAHeadingAndAList(t *testing.T) {
	b := startMarkdown(t).editInvitation("en", 1280)
	b.replace("#source", "# Teas\r- Green\r- Black")
	b.selectText("# Teas\n- Green\n- Black")
	b.control("b")
	b.sourceEnds("# **Teas**\n- **Green**\n- **Black**")
}

func TestThePagePointsOutMistakes(t *testing.T) {
	s := startMarkdown(t)
	b := s.editInvitation("zh-CN", 1280)

	t.Log("plain words, in the page's language")
	b.toEnd()
	b.press("${coupon today")
	b.see(".status", "invite.md 第 5 行")
	b.see(".status", "${coupon 后面缺少 }")
	b.until(`!$(".status samp")`)

	t.Log("a lost param must be confirmed")
	b.replace("#source", "Your code is {code}, (${name}).")
	b.until(`mail?.body?.innerText.includes("(Ada).")`)
	b.see(".status .warn", "{code}")
	b.click("[data-key=publish]")
	b.see("dialog .confirm", "不再看到 code")
	b.until(`!$("dialog form").checkValidity()`)
	b.click("dialog [value=no]")

	t.Log("an empty sample value is a value")
	b.replace("[name=name]", kb.Backspace)
	b.until(`mail.body.innerText.includes("()")`)

	t.Log("a hosted image is loaded on request")
	b.replace("#source", "![]("+s.url+"/assets/logo.svg)")
	b.until(`mail.querySelector("img:not([src])")`)
	b.click(".load-images")
	b.until(`mail.querySelector("img")?.naturalWidth > 0`)

	t.Log("a refused test says so")
	b.click("[data-key=test]")
	b.replace("#test-to", gone+kb.Enter)
	b.see(".progress.bad", "no such user")
}

func TestANewMessageFileHasNoKeysOfItsOwn(t *testing.T) {
	s := startMarkdown(t)
	s.writeFile("invite.md", invitation+`${msg("bye")}`)
	b := s.editInvitation("en", 1280)
	b.click(`[value="messages.properties"]`)
	b.click("[data-key=translate]")
	b.replace("#language", "de"+kb.Enter)
	b.sourceEnds("\n#bye=Goodbye")
	b.see(".untranslated", "Body, bye")
}

func TestAFileThatChangesBehindThePublishDialogIsNotLost(t *testing.T) {
	s := startMarkdown(t)
	b := s.editInvitation("en", 1280)
	b.refusals.Store(true)
	b.toEnd()
	b.press("Mine")
	b.click("[data-key=publish]")
	b.until(`$("#note")`)
	s.writeFile("invite.md", invitation+"The programmer's")
	b.until(`$(".about ins")?.textContent === "The programmer's"`)
	b.replace("#note", kb.Enter)
	b.until(`$(".progress.bad")`)
	wantHTML(t, s.invite("en"), "The programmer")
}
