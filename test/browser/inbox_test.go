package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"github.com/mailpool/mailpool"
)

// downloaded waits for a file that a browser is saving, and returns its content.
func downloaded(path string) string {
	deadline := time.Now().Add(time.Minute)
	for {
		file, _ := os.ReadFile(path) // it is missing until the download starts
		if len(file) > 0 || time.Now().After(deadline) {
			return string(file)
		}
		time.Sleep(20 * time.Millisecond)
	}
}

func TestInboxOnAPhoneAfterARestart(t *testing.T) {
	t.Parallel()
	folder, downloads := t.TempDir(), t.TempDir()
	earlier := start(t, setup{folder: folder})
	const page = `<style>p { background: url('cid:logo') }</style>` +
		`<table width=600><tr><td width=600 nowrap style="background-image: url(cid:logo)">` +
		`<p>Wide</p><img src="cid:lgoo"></table>`
	const message = `{
		"model": "alert", "subject": "Invoice", "content": %[1]q,
		"to": "ada@example.com", "cc": "bob@example.com", "bcc": "eve@example.com",
		"attachments": [
			{"filename": "logo.gif", "cid": "logo", "content": %[2]q},
			{"filename": "spare.gif", "cid": "spare", "content": %[2]q},
			{"filename": "bill.pdf", "content": "JVBERg=="}
		]
	}`
	earlier.outcome(earlier.send(fmt.Sprintf(message, page, pixel)))
	s := start(t, setup{folder: folder, inbox: true})
	for i := range 120 {
		to := fmt.Sprintf("user%d@example.com", i)
		must(s.mailer.Send(t.Context(), mailpool.Message{Model: "alert", To: []string{to}, Content: "Hi"}))
	}
	must(0, s.mailer.Flush(t.Context()))

	b := s.browse("en", 390).savingTo(downloads)
	b.click(`nav a[href="#/inbox"]`)
	b.see(".heading", "121 received")
	b.click(".pager a")
	b.see(".arrivals li:last-child", "Invoice")
	b.replace("#inbox-search", "EVE@"+kb.Enter)
	b.until(`document.querySelectorAll(".arrivals li").length === 1`)
	b.click(".arrivals a")
	const recipients = `/To\s+ada@example.com\s+Cc\s+bob@example.com\s+Bcc\s+eve@example.com/`
	b.until(recipients + `.test($(".preview .facts")?.innerText)`)
	b.see(".preview .facts", "cid:spare")
	b.see(".toolbar", "No attached image has the cid lgoo")
	b.until(`["p", "td"].every((tag) =>
		mail.defaultView.getComputedStyle(mail.querySelector(tag)).backgroundImage.includes("data:image/gif"))`)
	b.until(`mail.querySelector("table").offsetWidth >= 600 &&
		mail.querySelector("table").getBoundingClientRect().right <= $("iframe").clientWidth + 1`)

	b.click("[data-key=file][value='2']")
	if got := downloaded(filepath.Join(downloads, "bill.pdf")); got != "%PDF" {
		t.Errorf("the attachment is %q", got)
	}
	b.until(`!$(".progress").childElementCount`)
	b.click("[data-key=eml]")
	got := downloaded(filepath.Join(downloads, "1.eml"))
	stored := downloaded(filepath.Join(folder, "000001.eml"))
	if !strings.Contains(got, "Subject: Invoice") || got != stored {
		t.Errorf("the .eml is %q", got)
	}
}
