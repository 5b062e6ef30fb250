package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

// reports checks a report's line, address and outcome.
func (p *project) reports(want ...string) {
	p.Helper()
	var got []string
	for _, line := range strings.Split(strings.TrimSpace(p.read("report.csv")), "\n")[1:] {
		got = append(got, strings.Join(strings.Split(strings.ReplaceAll(line, "@example.com", ""), ",")[:3], " "))
	}
	if fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		p.Errorf("the report is %q, want %q", got, want)
	}
}

func TestReportCoversEveryRunAndChangedMailStopsTheNext(t *testing.T) {
	p := newProject(t, inbox.Options{Hook: refuse("gone", "550 5.1.1 no such user")})
	p.configure("", "sandbox: {allow: ['*@example.com']}\n")
	const send = "send hello --batch rows.csv --report report.csv"
	p.write("rows.csv", "to,name\na@example.com,A\n=b,B\ngone@example.com,G\nc@example.org,C\n")
	p.run(exitUsage, "send hello --batch rows.csv --report rows.csv").logs("the batch itself")
	p.run(exitUsage, "send hello --batch rows.csv --report mailpool.yaml").logs("would be overwritten")
	p.run(exitFailure, send).prints("4 rows", "1 sent, 1 failed, 1 suppressed, 1 bad")
	p.reports("2 a sent", "3 '=b bad", "4 gone failed", "5 c@example.org suppressed")
	id := regexp.MustCompile(`sent,\w{26}`).FindString(p.read("report.csv"))

	p.write("rows.csv", "to,name\nb@example.com,B\na@example.com,A\ngone@example.com,G\n")
	p.write("hello.txt", "Next month, {{.name}}.")
	p.run(exitOK, send+" --dry-run").logs("a real run skips")
	p.run(exitUsage, send).logs("has changed since", "--changed skip", "--restart")
	p.run(exitFailure, send+" --changed skip").prints("1 skipped")
	p.reports("2 b sent", "3 a sent", "4 gone failed")
	if !strings.Contains(p.read("report.csv"), id) {
		t.Errorf("the report lacks the first run's id, %s", id)
	}
	p.run(exitFailure, send).prints("2 skipped")
	p.received("a b")

	p.write("rows.csv", "to,name\nc@example.org,C\n")
	p.run(exitOK, send).prints("1 suppressed")
}

func TestAChangedAttachmentStopsTheNextRun(t *testing.T) {
	p := newProject(t, inbox.Options{})
	const send = "send closed --batch rows.csv --attach report.txt"
	p.write("rows.csv", "to\na@example.com\nbad\n")
	p.write("report.txt", "May")
	p.run(exitFailure, send)
	p.write("report.txt", "June")
	p.run(exitUsage, send).logs("has changed since")
}

func TestABatchAndABulkRetryNeverBothSendARow(t *testing.T) {
	var mended atomic.Bool
	p := newProject(t, inbox.Options{Hook: func(step inbox.Step) inbox.Action {
		if mended.Load() {
			return inbox.Action{}
		}
		return refuse("no", "550 5.1.1 no such user")(step)
	}})
	p.configure("", "store: sqlite:mail.db\n")
	const send = "send closed --batch rows.jsonl --report report.csv"
	p.write("rows.jsonl", `{"to": "a@example.com, no1@example.com", "tags": ["first"]}
		{"to": "no2@example.com", "tags": ["second"], "key": "k"}
		{"to": "no3@example.com"}`)
	p.run(exitFailure, send)
	mended.Store(true)
	p.run(exitOK, "queue retry --tag first")
	p.run(exitOK, "send --drain")
	p.run(exitOK, "queue retry --tag second") // and is still queued
	p.run(exitOK, send).prints("3 rows", "2 sent, 1 skipped")
	p.reports("1 a sent", "1 no1 sent", "2 no2 sent", "3 no3 sent")
	p.run(exitOK, "queue retry --tag rows.jsonl").prints("retried 0")
	if p.inbox.Count() != 4 {
		t.Errorf("%d mails arrived", p.inbox.Count())
	}
}

// stalling holds every RCPT after the first n, until release is closed.
func stalling(n int) (_ inbox.Options, release chan struct{}) {
	release = make(chan struct{})
	return inbox.Options{Hook: func(step inbox.Step) inbox.Action {
		if step.Verb == "RCPT" {
			n--
			if n < 0 {
				return inbox.Action{Until: release}
			}
		}
		return inbox.Action{}
	}}, release
}

func keyedRows(n int) string {
	rows := "to,name,key\n"
	for i := range n {
		rows += fmt.Sprintf("user%d@example.com,U,k%[1]d\n", i)
	}
	return rows
}

// awaitStored returns once the store has that many messages in a state.
func (p *project) awaitStored(filter string, n int) {
	for strings.Count(p.run(exitOK, "queue list --limit 0 "+filter).stdout.String(), "\n") < n {
		if p.Context().Err() != nil {
			p.FailNow()
		}
	}
}

func TestCtrlCWithdrawsKeyedRowsSoThatTheyAreRenderedAnew(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"sqlite", "postgres"} {
		t.Run(kind, func(t *testing.T) {
			opts, release := stalling(10)
			p, store := newProject(t, opts), "sqlite:mail.db"
			if kind == "postgres" {
				store = pgtest.URL(t)
			}
			p.configure("pipelining: false", fmt.Sprintf("store: %q\n", store))
			p.write("rows.csv", keyedRows(100))
			p.write("hello.txt", "Typo")
			run := p.start("send hello --batch rows.csv --name spring --report report.csv")
			p.awaitStored("--tag spring", 100)
			p.awaitStored("--state sent", 10)
			_ = run.cmd.Process.Signal(os.Interrupt) // the exit status is checked instead
			run.exits(exitFailure).prints("100 rows", "10 sent, 90 withdrawn")
			n := strings.Count(p.read("report.csv"), ",withdrawn,")
			if n != 90 {
				t.Errorf("the report has %d withdrawn", n)
			}

			close(release)
			p.write("hello.txt", "Mended")
			p.run(exitOK, "send hello --batch rows.csv").prints("100 rows", "90 sent, 10 skipped")
			for i, mail := range p.inbox.Messages() {
				if strings.Contains(mail.Text, "Typo") != (i < 10) {
					t.Fatalf("mail %d says %q", i, mail.Text)
				}
			}
		})
	}
}

func TestCountsAddUpAfterAKill(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.configure("", "store: sqlite:mail.db\n")
	p.write("rows.csv", keyedRows(3))
	p.run(exitOK, "pause hello").logs("there was no store")
	run := p.start("send hello --batch rows.csv")
	p.awaitStored("", 3)
	_ = run.cmd.Process.Kill()
	run.exits(-1)
	p.run(exitOK, "resume hello")
	p.write("rows.csv", keyedRows(4))
	out := p.run(exitOK, "send hello --batch rows.csv --report report.csv").prints("4 rows").stdout.String()
	sum := 0
	for _, count := range regexp.MustCompile(`(\d+) (sent|skipped)`).FindAllStringSubmatch(out, -1) {
		sum += int(count[1][0] - '0')
	}
	p.reports("2 user0 sent", "3 user1 sent", "4 user2 sent", "5 user3 sent")
	if sum != 4 || p.inbox.Count() != 4 {
		t.Errorf("%d mails, and it says %s", p.inbox.Count(), out)
	}
}

func TestCtrlCWithdrawsScheduledRows(t *testing.T) {
	testenv.SkipIfShort(t)
	opts, release := stalling(0)
	p := newProject(t, opts)
	p.configure("", "store: sqlite:mail.db\n")
	p.write("rows.jsonl",
		`{"to": "a@example.com", "key": "a", "send_at": "2099-01-01T00:00:00Z"}`+"\n"+`{"to": "b@example.com"}`)
	run := p.start("send closed --batch rows.jsonl --report report.csv")
	p.awaitStored("", 2)
	_ = run.cmd.Process.Signal(os.Interrupt) // the exit status is checked instead
	run.exits(exitFailure).prints("2 withdrawn")
	p.reports("1 a withdrawn", "2 b withdrawn")
	close(release)
	p.run(exitOK, "send closed --batch rows.jsonl --report report.csv").prints("1 sent, 1 scheduled")
	p.reports("1 a queued", "2 b sent")
}
