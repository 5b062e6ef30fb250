package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/mailpool/mailpool/internal/inbox"
)

func people(n int) string {
	var csv strings.Builder
	csv.WriteString("To,Name\n")
	for i := range n {
		fmt.Fprintf(&csv, "user%d@example.com,User %d\n", i, i)
	}
	return csv.String()
}

// reached fails unless so many people had mail, with at most so many repeats in all.
func (p *project) reached(people, repeats int) {
	p.Helper()
	seen, total := map[string]bool{}, 0
	for _, m := range p.inbox.Messages() {
		for _, to := range m.To {
			seen[to], total = true, total+1
		}
	}
	if len(seen) != people || total-len(seen) > repeats {
		p.Errorf("%d mails reached %d people, want %d people and at most %d repeats", total, len(seen), people, repeats)
	}
}

func TestBatchGoesOnPastBadRowsAndResumesOnceCorrected(t *testing.T) {
	p := newProject(t, inbox.Options{})
	p.write("rows.csv", people(2)+"carol,Carol\ndan@example.com,Dan\n")
	p.run(exitFailure, "send hello --batch rows.csv --dry-run").prints("3 good", "1 bad").logs("rows.csv:4:")
	p.run(exitFailure, "send hello --batch rows.csv --inbox out").prints("3 sent")
	p.run(exitFailure, "send hello --batch rows.csv").prints("3 sent, 1 bad").logs("rows.csv:4:", "again")

	p.write("rows.csv", people(2)+"carol@example.com,Carol\ndan@example.com,Dan\n")
	p.run(exitOK, "send hello --batch rows.csv").prints("1 sent, 3 skipped")
	p.reached(4, 0)
	left := p.glob("rows.csv.journal*")
	if len(left) != 1 {
		t.Errorf("a finished batch left %v, want only its journal", left)
	}
}

func TestBatchPrintsOneStatusALine(t *testing.T) {
	p := newProject(t, inbox.Options{Hook: refuse("gone", "550 5.1.1 No such user")})
	p.write("rows.jsonl", `{"model": "hello", "to": "ada@example.com", "params": {"name": "Ada"}}

{"model": "closed", "to": ["gone@example.com"]}
{"to": "bob@example.com"}
`)
	r := p.run(exitFailure, "send --batch rows.jsonl --json").
		logs("rows.jsonl:3: gone@example.com: failed", "rows.jsonl:4:", "1 sent, 1 failed, 1 bad")
	got := map[int]string{}
	for line := range strings.Lines(r.stdout.String()) {
		var status struct {
			Line  int
			State string
		}
		if err := json.Unmarshal([]byte(line), &status); err != nil {
			t.Fatalf("%q: %v", line, err)
		}
		got[status.Line] = status.State
	}
	want := map[int]string{1: "sent", 3: "failed"}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// holdAfter stops the server at the end of each mail after the nth, until release is closed.
func holdAfter(n int, release <-chan struct{}) func(inbox.Step) inbox.Action {
	return func(step inbox.Step) inbox.Action {
		if step.Verb == inbox.Dot {
			n--
			if n < 0 {
				return inbox.Action{Until: release}
			}
		}
		return inbox.Action{}
	}
}

func (p *project) awaitMails(n int) {
	p.Helper()
	if _, err := p.inbox.Wait(p.Context(), n); err != nil {
		p.Fatal(err)
	}
}

func TestStoppedBatchResumes(t *testing.T) {
	const rows, workers = 600, 4
	for _, store := range []string{"memory", "sqlite:queue.db"} {
		for _, stop := range []struct {
			signal        os.Signal
			exit, repeats int
		}{
			{os.Interrupt, exitFailure, 0},
			{syscall.SIGHUP, exitFailure, 0},
			// Each worker may have one mail on the wire, and one not yet noted.
			{os.Kill, -1, 2 * workers},
		} {
			t.Run(store+" "+stop.signal.String(), func(t *testing.T) {
				if runtime.GOOS == "windows" {
					t.Skip("Windows has no signals")
				}
				// Under nohup the signal is ignored, and a child would inherit that.
				if signal.Ignored(stop.signal) && stop.signal == syscall.SIGHUP {
					signal.Notify(make(chan os.Signal, 1), stop.signal)
				}
				release := make(chan struct{})
				p := newProject(t, inbox.Options{Hook: holdAfter(100, release)})
				p.configure("", "store: "+store)
				p.write("rows.csv", people(rows)+"carol,Carol\n")
				first := p.start("send hello --batch rows.csv")
				p.awaitMails(100)
				p.run(exitUsage, "send hello --batch rows.csv").logs("another run")
				if err := first.cmd.Process.Signal(stop.signal); err != nil {
					t.Fatal(err)
				}
				close(release)
				first.exits(stop.exit)

				p.write("rows.csv", strings.Replace(people(rows), "\n", "\ncarol@example.com,Carol\n", 1))
				p.run(exitOK, "send hello --batch rows.csv").prints("skipped")
				p.reached(rows+1, stop.repeats)
			})
		}
	}
}

func TestRowOnTheWireAtAKillIsInDoubt(t *testing.T) {
	for inDoubt, want := range map[string]struct {
		exit, repeats int
		state         string
	}{"retry": {exitOK, 1, "sent"}, "stop": {exitFailure, 0, "unknown"}} {
		t.Run(inDoubt, func(t *testing.T) {
			stalled := false
			p := newProject(t, inbox.Options{Hook: func(step inbox.Step) inbox.Action {
				if step.Verb != inbox.Dot || step.To[0] != "user2@example.com" || stalled {
					return inbox.Action{}
				}
				stalled = true
				return inbox.Action{Accept: true, Then: inbox.Stall}
			}, Extensions: []string{}})
			usual := fmt.Sprintf(projectConfig, p.inbox.Port(), "")
			p.write("mailpool.yaml", strings.Replace(usual, "workers: 4", "workers: 1, in_doubt: "+inDoubt, 1))
			p.write("rows.csv", people(5))
			first := p.start("send hello --batch rows.csv")
			p.awaitMails(3)
			p.awaitJournal("rows.csv", "sent", 2)
			_ = first.cmd.Process.Kill() // the exit status is checked instead
			first.exits(-1)

			var marked []string
			for line := range strings.Lines(p.run(want.exit, "send hello --batch rows.csv --json").stdout.String()) {
				if strings.Contains(line, `"maybe_duplicate":true`) {
					marked = append(marked, line)
				}
			}
			if len(marked) != 1 || !strings.Contains(marked[0], "user2@") || !strings.Contains(marked[0], want.state) {
				t.Errorf("marked %q, want only user2, as %s", marked, want.state)
			}
			if inDoubt == "stop" {
				p.run(exitOK, "send hello --batch rows.csv").
					prints("4 skipped (already sent), 1 skipped (outcome unknown)")
			}
			p.reached(5, want.repeats)
		})
	}
}

func TestRowDeferredBeforeAKillIsNotInDoubt(t *testing.T) {
	var accepting atomic.Bool
	p := newProject(t, inbox.Options{Hook: func(step inbox.Step) inbox.Action {
		if step.Verb == "RCPT" && !accepting.Load() {
			return inbox.Action{Reply: "450 4.2.0 Greylisted"}
		}
		return inbox.Action{}
	}})
	p.write("mailpool.yaml",
		strings.Replace(fmt.Sprintf(projectConfig, p.inbox.Port(), ""), "workers: 4", "in_doubt: stop", 1))
	p.write("rows.csv", people(1))
	first := p.start("send hello --batch rows.csv")
	p.awaitJournal("rows.csv", "ended", 1)
	_ = first.cmd.Process.Kill() // the exit status is checked instead
	first.exits(-1)
	accepting.Store(true)
	p.run(exitOK, "send hello --batch rows.csv").prints("1 sent")
}
