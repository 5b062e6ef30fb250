package crash

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
)

var buildReleased = sync.OnceValues(func() ([]byte, error) {
	script := `mkdir "$1.src" && git archive "$(cat test/RELEASED)" | tar -x -C "$1.src" && cd "$1.src" && go build -o "$1" ./cmd/mailpool`
	cmd := exec.Command("sh", "-c", script, "sh", binary+".released")
	cmd.Dir = "../.."
	return cmd.CombinedOutput()
})

// released returns the binary of the released commit, which writes format 1 of everything.
func released(t *testing.T) (path string) {
	t.Helper()
	testenv.Program(t, "sh")
	commit := strings.TrimSpace(string(must(os.ReadFile("../RELEASED"))))
	if exec.Command(testenv.Program(t, "git"), "cat-file", "-e", commit).Run() != nil {
		testenv.Missing(t, "the git history back to "+commit)
	}
	if output, err := buildReleased(); err != nil {
		t.Fatalf("building the release: %v\n%s", err, output)
	}
	return binary + ".released"
}

func (s *service) do(method, path string) {
	s.tb.Helper()
	request := must(http.NewRequest(method, s.url+"/v1/messages/"+path, nil))
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	must(0, err)
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		s.tb.Fatalf("%s %s: %s", method, path, response.Status)
	}
}

// wantCopies checks how many mails each address got, and that each was its own.
func wantCopies(t *testing.T, in *inbox.Inbox, want map[string]int) {
	t.Helper()
	got := map[string]int{}
	for _, mail := range in.Messages() {
		for _, to := range mail.To {
			if got[to]++; !strings.Contains(mail.HTML, to) && !strings.Contains(mail.HTML, "Hello") {
				t.Errorf("%s got %q", to, mail.HTML)
			}
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("copies (-want +got):\n%s", diff)
	}
}

func TestReleasedStoreOpensWithMailInEveryState(t *testing.T) {
	onEachStore(t, func(t *testing.T, store string) {
		// Each address says what the server does with it.
		in := startInbox(t, inbox.Options{Hook: func(step inbox.Step) inbox.Action {
			switch step.Verb {
			case "RCPT":
				return inbox.Action{Reply: map[string]string{"failed": "550 5.1.1 no", "missed": "550 5.1.1 no", "queued": "450 4.2.0 later"}[step.Arg[:6]]}
			case inbox.Dot:
				return inbox.Action{Then: map[string]inbox.Ending{"unknow": inbox.HangUp, "sendin": inbox.Stall}[step.To[0][:6]]}
			}
			return inbox.Action{}
		}})
		models := []string{"news, retry: {backoff: 1s, max_backoff: 1s, attempts: 1000}", "once, in_doubt: stop", "brief, expire: 1ms"}
		old := serveBy(t, writeConfig(t, store, in, models...), released(t))
		ids := map[mailpool.State]string{}
		for _, c := range []struct {
			state mailpool.State
			message
		}{
			{mailpool.StateSent, message{Model: "news"}},
			{mailpool.StateFailed, message{Model: "news"}},
			{mailpool.StatePartial, message{Model: "news", To: ", missed@example.com"}},
			{mailpool.StateExpired, message{Model: "brief"}},
			{mailpool.StateCancelled, message{Model: "news", SendAt: time.Now().Add(time.Hour)}},
			{mailpool.StateUnknown, message{Model: "once"}},
			{mailpool.StateQueued, message{Model: "news"}},
			{mailpool.StateSending, message{Model: "news"}},
		} {
			c.To, c.Key = string(c.state)+"@example.com"+c.To, string(c.state)
			if c.Content = "For " + c.To; c.state == mailpool.StateExpired {
				c.To = "queued.too@example.com"
			}
			if ids[c.state] = old.send(c.message); c.state == mailpool.StateCancelled {
				old.do(http.MethodDelete, ids[c.state])
			}
			eventually(t, "mail that is "+string(c.state), func() bool {
				status := old.status(ids[c.state])
				return status.State == c.state && (c.state != mailpool.StateQueued || status.Attempts > 0)
			})
		}
		before := map[mailpool.State]mailpool.Status{}
		for state, id := range ids {
			before[state] = old.status(id)
		}
		old.kill()

		well := startInbox(t, inbox.Options{})
		s := serve(t, writeConfig(t, store, well, models...))
		for state, want := range before {
			got := s.outcome(want.ID)
			if want.Reason = got.Reason; state.Final() && (!cmp.Equal(want, got) || (got.Reason == "") != (state == mailpool.StateSent)) {
				t.Errorf("%s has the reason %q (-before +after):\n%s", state, got.Reason, cmp.Diff(want, got))
			} else if !state.Final() && (got.State != mailpool.StateSent || got.MessageID != want.MessageID || state == mailpool.StateSending && !got.MaybeDuplicate) {
				t.Errorf("what was %s ended as %+v", state, got)
			}
		}
		if id := s.send(message{Model: "news", To: "sent@example.com", Key: "sent", Content: "For sent@example.com"}); id != ids[mailpool.StateSent] {
			t.Errorf("a stored key gave the new id %s", id)
		}
		for _, state := range []mailpool.State{mailpool.StateFailed, mailpool.StatePartial, mailpool.StateUnknown, mailpool.StateFailed} {
			s.do(http.MethodPost, ids[state]+"/retry")
			s.awaitSent(s.status(ids[state]).RetriedAs)
		}
		wantCopies(t, well, map[string]int{
			"queued@example.com": 1, "sending@example.com": 1, "failed@example.com": 1, "missed@example.com": 1, "unknown@example.com": 1,
		})
	})
}

func TestReleasedJournalResumes(t *testing.T) {
	resume := func(t *testing.T, store string) {
		const rows, first = 60, 20
		var upgraded atomic.Bool
		in := startInbox(t, inbox.Options{Hook: func(step inbox.Step) inbox.Action {
			var n int
			if _, err := fmt.Sscanf(step.Arg, "user%d@", &n); step.Verb != "RCPT" || err != nil || n < first || upgraded.Load() {
				return inbox.Action{}
			}
			return inbox.Action{Reply: []string{"450 4.2.0 later", "550 5.1.1 no"}[n%2]}
		}})
		config, want, list := writeConfig(t, store, in, "news, retry: {backoff: 1s}"), map[string]int{}, "to\n"
		for n := range rows {
			want[address(n)], list = 1, list+address(n)+"\n"
		}
		path := filepath.Join(t.TempDir(), "rows.csv")
		must(0, os.WriteFile(path, []byte(list), 0o600))
		args := []string{"send", "news", "-c", config, "--batch", path}

		old := exec.CommandContext(t.Context(), released(t), args...)
		must(0, old.Start())
		eventually(t, "every row to be noted", func() bool {
			journal, _ := os.ReadFile(path + ".journal") // there is none at first
			return bytes.Count(journal, []byte("\nsent ")) == first && (store == "memory" || bytes.Count(journal, []byte("\nqueued "))+first >= rows &&
				bytes.Count(journal, []byte("\nended ")) == first+(rows-first)/2)
		})
		must(0, old.Process.Kill())
		_ = old.Wait() // it was killed
		upgraded.Store(true)
		if output, err := exec.CommandContext(t.Context(), built(t), args...).CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		wantCopies(t, in, want)
	}
	onEachStore(t, resume)
	t.Run("memory", func(t *testing.T) { resume(t, "memory") })
}

func TestReleasedNodeWorksBesideANewOne(t *testing.T) {
	onEachStore(t, func(t *testing.T, store string) {
		oldWay, newWay := startInbox(t, inbox.Options{}), startInbox(t, inbox.Options{})
		old := serveBy(t, writeConfig(t, store, oldWay, "news, workers: 1", "old"), released(t))
		config := writeConfig(t, store, newWay, "news, workers: 1")
		s := serve(t, config)
		sent := 0
		exchange := func(from, to *service, model string) {
			var ids []string
			for range 20 {
				ids, sent = append(ids, from.send(message{Model: model, To: address(sent)})), sent+1
			}
			to.awaitSent(ids...)
		}
		exchange(old, s, "news")
		exchange(s, old, "news")
		exchange(old, s, "old")
		// A command's mail reaches the released node, though its own server is away.
		away := writeConfig(t, store, startClosedInbox(t), "old")
		if output, err := exec.CommandContext(t.Context(), binary, "send", "old", "-c", away, "--to", address(sent)).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
		sent++
		if output, _ := exec.CommandContext(t.Context(), binary, "pause", "old", "-c", away).CombinedOutput(); !strings.Contains(string(output), "obeys no pause") {
			t.Errorf("pause printed %s", output)
		}
		if log := old.kill(); strings.Contains(log, "level=ERROR") {
			t.Errorf("the released node logged:\n%s", log)
		}
		exchange(s, s, "news")
		if log := s.kill(); strings.Count(log, "obeys no pause, sandbox or suppression") != 1 {
			t.Errorf("the new node logged:\n%s", log)
		}

		reached := map[string]bool{}
		for _, mail := range append(oldWay.Messages(), newWay.Messages()...) {
			reached[mail.To[0]] = true
		}
		if len(reached) != sent || oldWay.Count()+newWay.Count() != sent {
			t.Errorf("of %d mails, %d and %d were sent, to %d people", sent, oldWay.Count(), newWay.Count(), len(reached))
		}
	})
}
