package main

import (
	"slices"
	"testing"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
)

// readAhead is how many rows a batch queues in a durable store before it waits for outcomes.
const readAhead = 500

func TestFinishedBatchNeedsAgain(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("rows.csv", people(2))
	p.run(exitOK, "send hello --batch rows.csv --inbox out").prints("2 sent")
	p.run(exitOK, "send hello --batch rows.csv --inbox out").prints("2 sent")
	p.run(exitOK, "send hello --batch rows.csv")
	p.run(exitUsage, "send hello --batch rows.csv").logs("rows.csv:2:", "--changed skip", "--again")
	p.reached(2, 0)
	p.run(exitOK, "send hello --batch rows.csv --again").prints("2 sent")
}

func TestCancelStopsARunningBatch(t *testing.T) {
	eachDurableStore(t, func(p *project, _ string) {
		p.write("rows.csv", people(readAhead+100))
		p.run(exitOK, "pause hello")
		batch := p.start("send hello --batch rows.csv")
		p.awaitJournal("rows.csv", "queued", readAhead)
		p.run(exitOK, "queue cancel --tag rows.csv")
		p.run(exitOK, "resume hello")
		batch.exits(exitFailure).logs("an operator has cancelled")
		p.run(exitOK, "send --drain")
		p.reached(0, 0)
		p.run(exitOK, "send hello --batch rows.csv").prints("600 sent")
	})
}

func TestCancelOfScheduledRowsStopsARunningBatch(t *testing.T) {
	eachDurableStore(t, func(p *project, _ string) {
		p.write("rows.jsonl", `{"to": "a@example.com", "tags": ["later"], "send_at": "2099-01-01T00:00:00Z"}
			{"to": "b@example.com"}`)
		p.run(exitOK, "pause closed")
		batch := p.start("send closed --batch rows.jsonl")
		p.awaitStored("", 2)
		p.run(exitOK, "queue cancel --tag later")
		batch.exits(exitFailure).prints("1 cancelled, 1 withdrawn")
		p.run(exitOK, "resume closed")
		p.run(exitOK, "send closed --batch rows.jsonl").prints("1 sent, 1 scheduled")
	})
}

func TestBatchSkipsThoseErasedSinceItBegan(t *testing.T) {
	for name, killed := range map[string]bool{"running": false, "killed": true} {
		t.Run(name, func(t *testing.T) {
			eachDurableStore(t, func(p *project, _ string) {
				p.write("rows.csv", people(readAhead+100))
				p.run(exitOK, "pause hello")
				p.run(exitOK, "erase user1@example.com") // a batch that begins later is new mail
				batch := p.start("send hello --batch rows.csv")
				p.awaitJournal("rows.csv", "queued", readAhead)
				if killed {
					_ = batch.cmd.Process.Kill() // the exit status is checked instead
					batch.exits(-1)
				}
				p.run(exitOK, "erase user2@example.com")
				p.run(exitOK, "erase USER599@example.com") // the store has not heard of this row
				p.run(exitOK, "resume hello")
				if killed {
					batch = p.start("send hello --batch rows.csv")
				}
				batch.exits(exitOK).prints("600 rows", "598 sent, 2 skipped (erased)")
				p.reached(598, 0)
				for _, m := range p.inbox.Messages() {
					if slices.Contains([]string{"user2@example.com", "user599@example.com"}, m.To[0]) {
						p.Errorf("%s was mailed", m.To[0])
					}
				}
			})
		})
	}
}

func TestBatchThatLeavesItsRowsInTheStoreExitsWith3(t *testing.T) {
	testenv.SkipIfShort(t)
	p := newProject(t, inbox.Options{})
	p.configure("", "store: sqlite:mail.db\n")
	p.write("rows.csv", people(2))
	p.run(exitOK, "pause hello")
	p.run(exitFailure, "send hello --batch rows.csv --timeout 300ms").prints("2 withdrawn")

	killed := p.start("send hello --batch rows.csv")
	p.awaitStored("", 2)
	_ = killed.cmd.Process.Kill() // the exit status is checked instead
	killed.exits(-1)
	p.run(exitWaiting, "send hello --batch rows.csv --timeout 300ms").prints("2 still queued").logs("send --drain")
	p.write("rows.csv", people(2)+"bad,Bad\n")
	p.run(exitFailure, "send hello --batch rows.csv --timeout 300ms").prints("1 bad", "2 still queued")
}
