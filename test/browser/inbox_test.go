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

// downloaded waits for a file that a browser is saving.
func downloaded(path string) string {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		if file, _ := os.ReadFile(path); len(file) > 0 || time.Now().After(deadline) { // there is none at first
			return string(file)
		}
	}
}

func TestInboxOnAPhoneAfterARestart(t *testing.T) {
	t.Parallel()
	folder, downloads := t.TempDir(), t.TempDir()
	earlier := start(t, setup{folder: folder})
	const pixel = "R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
	const page = `<style>p { background: url('cid:logo') }</style><table width=600><tr><td width=600 nowrap ` +
		`style="background-image: url(cid:logo)"><p>Wide</p><img src="cid:lgoo"></table>`
	earlier.outcome(
		earlier.send(
			fmt.Sprintf(
				`{"model": "alert", "subject": "Invoice", "to": "ada@example.com", "cc": "bob@example.com", `+
					`"bcc": "eve@example.com", "content": %q,
		"attachments": [{"filename": "logo.gif", "cid": "logo", "content": %q}, {"filename": "spare.gif",
			"cid": "spare", "content": %[2]q},
		{"filename": "bill.pdf", "content": "JVBERg=="}]}`,
				page,
				pixel,
			),
		),
	)
	s := start(t, setup{folder: folder, inbox: true})
	for i := range 120 {
		must(
			s.mailer.Send(
				t.Context(),
				mailpool.Message{Model: "alert", To: []string{fmt.Sprint("user", i, "@example.com")}, Content: "Hi"},
			),
		)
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
	b.until(
		`/To\s+ada@example.com\s+Cc\s+bob@example.com\s+Bcc\s+eve@example.com/.test($(".preview .facts")?.innerText)`,
	)
	b.see(".preview .facts", "cid:spare")
	b.see(".toolbar", "No attached image has the cid lgoo")
	b.until(
		`["p", "td"].every((tag) => ` +
			`mail.defaultView.getComputedStyle(mail.querySelector(tag)).backgroundImage.includes("data:image/gif"))`,
	)
	b.until(
		`mail.querySelector("table").offsetWidth >= 600 && ` +
			`mail.querySelector("table").getBoundingClientRect().right <= $("iframe").clientWidth + 1`,
	)

	b.click("[data-key=file][value='2']")
	if got := downloaded(filepath.Join(downloads, "bill.pdf")); got != "%PDF" {
		t.Errorf("the attachment is %q", got)
	}
	b.until(`!$(".progress").childElementCount`)
	b.click("[data-key=eml]")
	if got := downloaded(
		filepath.Join(downloads, "1.eml"),
	); !strings.Contains(got, "Subject: Invoice") ||
		got != downloaded(filepath.Join(folder, "000001.eml")) {
		t.Errorf("the .eml is %q", got)
	}
}
