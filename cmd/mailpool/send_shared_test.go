package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

// eachDurableStore passes the config's line for the store, which is in the project's config already.
func eachDurableStore(t *testing.T, test func(p *project, store string)) {
	t.Parallel()
	for _, name := range []string{"sqlite", "postgres"} {
		t.Run(name, func(t *testing.T) {
			p, store := newProject(t, inbox.Options{}), "store: sqlite:mail.db\n"
			if name == "postgres" {
				store = fmt.Sprintf("store: %q\n", pgtest.URL(t))
			}
			p.configure("", store)
			test(p, store)
		})
	}
}

func (p *project) received(want string) {
	p.Helper()
	var got []string
	for _, m := range p.inbox.Messages() {
		got = append(got, m.To...)
	}
	recipients := strings.ReplaceAll(strings.Join(got, " "), "@example.com", "")
	if recipients != want {
		p.Fatalf("mail went to %q, want %q", recipients, want)
	}
}

func TestEnqueueNeedsNoPasswordAndADrainDelivers(t *testing.T) {
	eachDurableStore(t, func(p *project, store string) {
		p.configure(`username: shop, password: "${UNSET_PASSWORD}"`, store)
		id := strings.TrimSpace(p.run(exitOK, "send closed --to a@example.com --enqueue").stdout.String())
		if id == "" || strings.ContainsAny(id, " \n") {
			p.Errorf("it printed %q, want only an id", id)
		}
		p.write("rows.csv", "to\nb@example.com\n")
		p.run(exitOK, "send closed --batch rows.csv --enqueue").prints("1 queued")
		p.received("")

		p.configure("", store)
		p.run(exitOK, "send hello --to c@example.com --param name=C")
		p.received("c")
		p.run(exitOK, "send --drain")
		n := p.inbox.Count()
		if n != 3 {
			p.Errorf("%d mails arrived, want those that were left too", n)
		}
	})
}

func TestSendLeavesAServicesMailAloneUnlessItDrains(t *testing.T) {
	eachDurableStore(t, func(p *project, _ string) {
		p.serve("").stop()
		p.run(exitOK, "send closed --to customer@example.com --enqueue")
		p.run(exitOK, "send closed --to tester@example.com")
		p.received("tester")
		p.run(exitOK, "send --drain").logs("drained: 1 sent")
		p.received("tester customer")
		p.run(exitOK, "send --drain").logs("nothing was waiting")
	})
}

func TestSendLeavesDeliveryToARunningService(t *testing.T) {
	eachDurableStore(t, func(p *project, store string) {
		service := p.serve("")
		p.write("test.yaml", fmt.Sprintf(projectConfig, 1, "")+store) // nothing listens on its port
		p.run(exitOK, "send -c test.yaml closed --to a@example.com").prints("sent")
		service.stop()
		p.received("a")
	})
}

func TestBatchHandsOverToAServiceAndHoldsUpNoOtherSend(t *testing.T) {
	eachDurableStore(t, func(p *project, store string) {
		p.write("people.csv", people(30))
		p.write("stuck.yaml", fmt.Sprintf(projectConfig, 1, "")+store)
		batch := p.start("send -c stuck.yaml hello --batch people.csv")
		p.awaitJournal("people.csv", "queued", 30)
		p.run(exitOK, "send closed --to p30@example.com")
		p.received("p30")

		service := p.serve("")
		batch.exits(exitOK).prints("30 sent")
		service.stop()
		n := p.inbox.Count()
		if n != 31 {
			p.Errorf("%d mails arrived, want 31", n)
		}
	})
}

// awaitJournal waits until a batch's journal has so many lines of a kind.
func (p *project) awaitJournal(batch, kind string, lines int) {
	for p.Context().Err() == nil {
		text, _ := os.ReadFile(filepath.Join(p.dir, batch+".journal"))
		if strings.Count(string(text), "\n"+kind+" ") >= lines {
			return
		}
		time.Sleep(time.Millisecond) // a file has no event to wait on
	}
}

func TestBatchKilledWhileQueueingSendsEachRowOnce(t *testing.T) {
	eachDurableStore(t, func(p *project, store string) {
		const rows = 400
		p.write("people.csv", people(rows))
		p.write("down.yaml", fmt.Sprintf(projectConfig, 1, "")+store)
		for kill := 1; kill <= 12; kill++ {
			batch := p.start("send -c down.yaml hello --batch people.csv")
			p.awaitJournal("people.csv", "adding", 25*kill)
			_ = batch.cmd.Process.Kill() // the exit status is checked instead
			batch.exits(-1)
		}
		// Only a service may deliver what the other config has queued, and a drain leaves none of it.
		p.run(exitOK, "send --drain")
		p.run(exitOK, "send hello --batch people.csv")
		p.reached(rows, 0)
	})
}

func TestEnqueueAndDrainRefuseWhatCannotWork(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.run(exitUsage, "send closed --to a@example.com --enqueue").logs("needs a durable store")
	p.run(exitUsage, "send --drain").logs("needs a durable store")
	p.configure("", "store: sqlite:mail.db\n")
	p.run(exitUsage, "send --drain --enqueue").logs("does not go with")
	p.run(exitUsage, "send closed --to a@example.com --enqueue --inbox out").logs("does not go with")
	p.run(exitUsage, "send hello --drain --param name=Ada").logs("no recipient")
}

func TestDrainFailsWhenItGetsNowhere(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("mailpool.yaml", fmt.Sprintf(projectConfig, 1, "")+"store: sqlite:mail.db\n")
	p.run(exitOK, "send closed --to a@example.com --enqueue")
	p.run(exitFailure, "send --drain --timeout 500ms").
		logs("server main is down", "1 still in the store", "no progress")
}

func TestBatchGoesOnWithTheLoginsThatItGets(t *testing.T) {
	var logins atomic.Int32
	p := newProject(t, inbox.Options{
		Auth: &inbox.Auth{Mechanisms: []string{"PLAIN"}, Username: "shop", Password: "secret"},
		Hook: func(step inbox.Step) inbox.Action {
			if step.Verb == "AUTH" && logins.Add(1) == 4 {
				return inbox.Action{Reply: "454 4.7.0 Temporary authentication failure"}
			}
			return inbox.Action{Delay: time.Millisecond}
		},
	})
	p.configure("username: shop, password: secret", "")
	p.write("people.csv", people(200))
	p.run(exitOK, "send hello --batch people.csv").prints("200 sent")
	if logins.Load() < 4 {
		t.Errorf("there were only %d logins", logins.Load())
	}
}

func TestADrainNamesTheModelsWhoseSecretsItLacks(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("mailpool.yaml", `
store: sqlite:mail.db
servers:
  - {name: open, host: 127.0.0.1, port: 1, security: none}
  - {name: locked, host: 127.0.0.1, port: 1, security: none, username: shop, password: "${UNSET_PASSWORD}"}
models:
  - {name: news, from: shop@example.com, server: open}
  - {name: codes, from: shop@example.com, server: locked}
`)
	p.run(exitOK, "send --drain -c mailpool.yaml").logs("the model codes is left to another service")
}

func TestADrainGoesOnPastAModelWhoseServerNeedsAPerson(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("mailpool.yaml", fmt.Sprintf(`
store: sqlite:mail.db
servers:
  - {name: plain, host: 127.0.0.1, port: %[1]d, security: none}
  - {name: wants-tls, host: 127.0.0.1, port: %[1]d}
models:
  - {name: news, from: shop@example.com, subject: Hi, content: Hi, server: plain, rate: 10/s}
  - {name: stuck, from: shop@example.com, subject: Hi, content: Hi, server: wants-tls, queue: 1}
`, p.inbox.Port()))
	p.run(exitOK, "send stuck --to ada@example.com --enqueue")
	p.run(exitFailure, "send stuck --to bob@example.com").logs("queue is full", "send --drain")
	rows := "to\n"
	for n := range 15 {
		rows += fmt.Sprintf("user%d@example.com\n", n)
	}
	p.write("rows.csv", rows)
	p.run(exitOK, "send news --batch rows.csv --enqueue")
	p.run(exitFailure, "send --drain").logs("15 sent", "1 still in the store", "server wants-tls")
}
