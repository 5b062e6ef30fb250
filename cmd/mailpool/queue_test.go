package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/inbox"
)

func (p *project) read(name string) string {
	p.Helper()
	text, err := os.ReadFile(filepath.Join(p.dir, name))
	if err != nil {
		p.Fatal(err)
	}
	return string(text)
}

func TestOperatorStopsAWrongMailing(t *testing.T) {
	eachDurableStore(t, func(p *project, store string) {
		p.write("rows.csv", "to\na@example.com\nb@example.com\nc@example.com\n")
		p.run(exitOK, "send closed --batch rows.csv --enqueue")
		p.run(exitOK, "send closed --to d@example.com --tag order-7 --key k --enqueue")

		p.write("hello.txt", "{{broken")
		p.configure(`username: shop, password: "${UNSET_PASSWORD}"`, store)
		p.run(exitOK, "pause closed").prints("paused closed")
		p.run(exitUsage, "pause closd").logs("unknown model")
		p.configure("", store)
		p.run(exitOK, "send closed --drain").logs("4 still in the store")

		p.run(exitOK, "queue list --tag order-7 --since 1h").prints("closed  queued  paused  d@example.com  Closed")
		p.run(exitOK, "queue list -q EXAMPLE --limit 2 --json").prints(`"tags":["rows.csv"]`).logs("there is more")
		for _, args := range []string{
			"", "--tag=", "--tag a --tag b", "--state sent", "--state wrong", "--since today", "--model closd",
			"closed",
		} {
			p.run(exitUsage, "queue cancel "+args)
		}
		p.run(exitOK, "queue cancel --tag rows.csv --dry-run").prints("would cancel 3 messages")
		p.run(exitOK, "queue cancel --tag rows.csv").prints("cancelled 3 messages")
		p.run(exitOK, "resume closed")
		p.run(exitOK, "send closed --drain")
		p.received("d")

		p.run(exitOK, "erase D@example.com").prints("erased 1 message")
		p.run(exitOK, "queue export -o all.csv")
		all := p.read("all.csv")
		if strings.Count(all, "\n") != 5 || strings.Contains(all, "d@example.com") {
			p.Errorf("exported\n%s", all)
		}
		for _, file := range p.glob("mail.db*") {
			if strings.Contains(p.read(filepath.Base(file)), "d@example.com") {
				p.Errorf("%s still has the address", file)
			}
		}
	})
}

func TestQueueRetryWaitsForRoom(t *testing.T) {
	p := newProject(t, inbox.Options{Hook: refuse("", "550 5.1.1 no such user")})
	p.configure("", "  - {name: narrow, from: shop@example.com, content: Hi, queue: 2}\nstore: sqlite:mail.db\n")
	p.write("rows.csv", "to\n"+strings.Repeat("a@example.com\n", 5))
	p.run(exitFailure, "send narrow --batch rows.csv").prints("5 failed")
	p.run(exitFailure, "queue retry --model narrow --timeout 1ms").prints("retried 2 messages").logs("3 remain")
	p.run(exitOK, "queue cancel --state queued")
	defer p.serve("").stop()
	// It takes the two whose retries were cancelled too, and not its own retries, though they fail at once.
	p.run(exitOK, "queue retry --model narrow").prints("retried 5 messages")
}

func TestSteeringNeedsADurableStore(t *testing.T) {
	newProject(t, inbox.Options{}).run(exitUsage, "pause hello").logs("durable store")
}

func TestSendTakesHeadersATimeAndAFile(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("body.txt", "\uFEFFa <b>\r\n订单\r\n")
	const headers = "--header X-Team:shop --header X-Link=https://example.com"
	p.run(exitOK, "send closed --to a@example.com --content-file body.txt "+headers)
	got := p.inbox.Messages()[0]
	if strings.Join(strings.Fields(got.Text), " ") != "a <b> 订单" || got.Header.Get("X-Team") != "shop" ||
		got.Header.Get("X-Link") != "https://example.com" {
		t.Errorf("got\n%s", got.Raw)
	}
	p.write("gbk.html", "<p>\n\xb6\xa9\xb5\xa5")
	p.run(exitUsage, "send closed --to a@example.com --content-file gbk.html").logs("gbk.html:2: the text is not UTF-8")
	p.run(exitUsage, "send closed --to a@example.com --content-file -").logs("is empty")
	p.run(exitUsage, "send closed --to a@example.com --send-at 2099-01-01").logs("would be lost")
	p.configure("", "store: sqlite:mail.db\n")
	p.run(exitOK, "send closed --to a@example.com --send-at 2099-01-01T09:00+08:00 --json").
		prints(`"send_at":"2099-01-01T09:00:00+08:00"`)
	p.received("a")
}
