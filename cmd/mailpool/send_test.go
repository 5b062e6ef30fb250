package main

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestSendDeliversWhatTheFlagsSay(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("账单.pdf", "%PDF")
	r := p.run(exitOK, "send hello --to ada@example.com --bcc log@example.com --param name=王 --attach 账单.pdf --json")
	var status mailpool.Status
	if err := json.Unmarshal(r.stdout.Bytes(), &status); err != nil || status.State != mailpool.StateSent ||
		r.stderr.Len() > 0 {
		t.Errorf("stdout %s (%v), stderr %s", &r.stdout, err, &r.stderr)
	}
	got := p.inbox.Messages()[0]
	if got.Subject != "Hi 王" || !slices.Equal(got.To, []string{"ada@example.com", "log@example.com"}) ||
		len(got.Attachments) != 1 ||
		got.Attachments[0].Filename != "账单.pdf" || string(got.Attachments[0].Content) != "%PDF" {
		t.Errorf("received for %v:\n%s", got.To, got.Raw)
	}
}

func TestSendRefusesBadInput(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("broken.json", "{\n\"name\": }")
	p.write("people.csv", "email,name\nada@example.com,Ada\n")
	p.write("people.xlsx", "PK")
	const to = " --to ada@example.com"
	for args, want := range map[string]string{
		"hello":                                 "--to ADDRESS",
		"helo" + to:                             "the config has hello, closed",
		"hello" + to:                            "name",
		"closed --to nobody":                    "nobody",
		"hello --param name" + to:               "KEY=VALUE",
		"hello --params broken.json" + to:       "broken.json:2",
		"hello --fixed" + to:                    "no fixed content",
		"closed --content=" + to:                "--content is empty",
		"closed --attach absent.pdf" + to:       "absent.pdf",
		"closed --restart" + to:                 "--restart goes with --batch",
		"closed --timeout 0s" + to:              "--timeout",
		"closed --tto x":                        "mailpool send --help",
		"hello --batch people.csv" + to:         "each row has its own",
		"hello --batch absent.csv":              "absent.csv",
		"hello --batch people.csv":              "--to-column",
		"hello --batch people.xlsx":             "save it as CSV",
		"--batch people.csv":                    "needs a model",
		"hello --batch people.csv --encoding x": "unknown encoding",
	} {
		r := p.run(exitUsage, "send "+args).logs(want)
		if r.stdout.Len() > 0 {
			t.Errorf("send %s printed %q", args, &r.stdout)
		}
	}
	dials, left := p.inbox.Counters().Dials, p.glob("*.journal*")
	if dials > 0 || len(left) > 0 {
		t.Errorf("%d connections were made, and %v left", dials, left)
	}
}

func TestSendShowsRefusals(t *testing.T) {
	p := newProject(t, inbox.Options{Hook: refuse("gone", "550 5.1.1 No such user")})
	p.run(exitFailure, "send closed --to gone@example.com").prints("failed", "No such user")
	p.run(exitFailure, "send closed --to gone@example.com,ada@example.com").
		prints("partial", "gone@example.com: 550", "ada@example.com: 250")
}

func TestSendGivesUpAtItsTimeout(t *testing.T) {
	p := newProject(t, inbox.Options{Hook: refuse("", "451 4.7.1 Greylisted")})
	p.run(exitFailure, "send closed --to ada@example.com --timeout 300ms").logs("no outcome within 300ms")
	p.write("rows.csv", people(3))
	p.run(exitFailure, "send hello --batch rows.csv --timeout 300ms").logs("no progress for 300ms")
}

func TestRefusedLoginEndsASendAtOnce(t *testing.T) {
	p := newProject(t,
		inbox.Options{Auth: &inbox.Auth{Mechanisms: []string{"PLAIN"}, Username: "shop", Password: "right"}})
	p.configure("username: shop, password: wrong", "")
	p.write("rows.csv", people(5000))
	p.run(exitFailure, "send closed --to ada@example.com --timeout 1h").logs("535")
	p.run(exitFailure, "send hello --batch rows.csv --timeout 1h").logs("535")
	n := p.inbox.Counters().Logins
	if n > 8 {
		t.Errorf("%d logins, want at most one for each worker of each run", n)
	}
}

func TestRehearsalsNeedNoCredentialsAndTouchNothing(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.configure(`username: shop, password: "${MAILPOOL_TEST_UNSET}"`, "store: sqlite:queue.db")
	p.write("rows.csv", people(3))
	p.run(exitOK, "send closed --to ada@example.com --dry-run").prints("not sent")
	p.run(exitOK, "send hello --batch rows.csv --dry-run").prints("3 good")
	p.run(exitOK, "send hello --batch rows.csv --inbox out").prints("3 sent")
	p.run(exitUsage, "send hello --batch rows.csv").logs("MAILPOOL_TEST_UNSET")
	if len(p.glob("out/*.eml")) != 3 || len(p.glob("queue.db*")) > 0 || p.inbox.Counters().Dials > 0 {
		t.Errorf("files %v and %v, server %+v", p.glob("*"), p.glob("out/*"), p.inbox.Counters())
	}
}

func TestKeySendsOnceThroughADurableStore(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.configure("", "store: sqlite:queue.db")
	p.run(exitOK, "send closed --to ada@example.com --key k")
	p.run(exitOK, "send closed --to ada@example.com --key k")
	p.run(exitUsage, "send closed --to bob@example.com --key k").logs("key")
	n := p.inbox.Count()
	if n != 1 {
		t.Errorf("%d mails arrived, want 1", n)
	}
}

func TestKeyWarnsThatMemoryForgetsIt(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.run(exitOK, "send closed --to ada@example.com --key k").logs("--key needs a durable store")
}

func TestARepeatOfAnErasedKeySaysSo(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.configure("", "store: sqlite:mail.db")
	const send = "send closed --to ada@example.com --key closed:ada@example.com"
	p.run(exitOK, send)
	p.run(exitOK, "erase ada@example.com")
	p.run(exitOK, send).prints("(erased)")
	p.received("ada")
}
