package crash

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestPromisesOutliveAKill(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		in := startInbox(t, inbox.Options{Hook: func(step inbox.Step) inbox.Action {
			if step.Verb == "RCPT" && step.Arg == "busy@example.com" {
				return inbox.Action{Reply: "450 4.2.1 mailbox busy"}
			}
			return inbox.Action{}
		}})
		const code = "code, per_recipient: 1/24h, retry: {backoff: 1h, max_backoff: 1h}"
		config := writeConfig(t, store, in, code, "news, rate: 1/24h")
		keyed := harness.Message{Model: "code", To: "ada@example.com", Key: "login-7"}

		s := harness.Serve(t, config)
		first := s.Send(keyed)
		s.AwaitSent(first, s.Send(harness.Message{Model: "news", To: address(1)}))
		deferred := s.Send(harness.Message{Model: "code", To: "busy@example.com"})
		var before mailpool.Status
		harness.Eventually(t, "the first attempt", func() bool {
			before = s.Status(deferred)
			return before.Attempts == 1
		})
		due := time.Now().Add(2 * time.Second)
		scheduled := s.Send(harness.Message{Model: "code", To: address(2), SendAt: due})
		s.Kill()

		s = harness.Serve(t, config)
		overRate := s.Send(harness.Message{Model: "news", To: address(3)})
		again := s.Send(keyed)
		if again != first {
			t.Errorf("the key gave %s, then %s", first, again)
		}
		a := must(s.Post(harness.Message{Model: "code", To: "ADA@example.com"}))
		if a.HTTPStatus != http.StatusTooManyRequests {
			t.Errorf("per_recipient was forgotten: %+v", a)
		}
		if status := s.Outcome(scheduled); status.State != mailpool.StateSent || status.FinishedAt.Before(due) {
			t.Errorf("the mail scheduled for %v is %+v", due, status)
		}
		if after := s.Status(deferred); after.Attempts != 1 || !after.DueAt.Equal(before.DueAt) {
			t.Errorf("the deferred mail was %+v, and is %+v", before, after)
		}
		if status := s.Status(overRate + "?wait=500ms"); status.State != mailpool.StateQueued {
			t.Errorf("the day's rate was forgotten: %+v", status)
		}
	})
}

func TestMailWaitsForAModelThatLeftTheConfig(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		s := harness.Serve(t, writeConfig(t, store, startClosedInbox(t), "old"))
		id := s.Send(harness.Message{Model: "old", To: "ada@example.com"})
		s.Kill()

		in := startInbox(t, inbox.Options{})
		s = harness.Serve(t, writeConfig(t, store, in, "new"))
		s.AwaitSent(s.Send(harness.Message{Model: "new", To: "ada@example.com"}))
		status := s.Status(id)
		if status.State != mailpool.StateQueued || !strings.Contains(status.Error, "not in the config") {
			t.Errorf("without its model, the mail is %+v", status)
		}
		harness.Eventually(t, "the log to report it", func() bool {
			return strings.Contains(s.Stderr(), "model=old messages=1")
		})
		s.Kill()
		harness.Serve(t, writeConfig(t, store, in, "old")).AwaitSent(id)
	})
}

func TestSecondProcessOnAFileQueuesAndThenTakesOver(t *testing.T) {
	t.Parallel()
	store := harness.NewSQLite(t)
	firstInbox := startInbox(t, inbox.Options{})
	secondInbox := startInbox(t, inbox.Options{})
	first := harness.Serve(t, writeConfig(t, store, firstInbox, "news"))
	second := harness.Serve(t, writeConfig(t, store, secondInbox, "news"))
	for n := range 10 {
		second.AwaitSent(second.Send(harness.Message{Model: "news", To: address(n)}))
	}
	sent, dials := firstInbox.Count(), secondInbox.Counters().Dials
	if sent != 10 || dials != 0 {
		t.Errorf("the first sent %d of 10, and the second made %d connections", sent, dials)
	}

	left := first.Send(harness.Message{Model: "news", To: "ada@example.com", SendAt: time.Now().Add(2 * time.Second)})
	first.Kill()
	second.AwaitSent(left, second.Send(harness.Message{Model: "news", To: "ada@example.com"}))
	if secondInbox.Count() == 0 {
		t.Error("the second sent nothing")
	}
}

// A limit on the size of files stands for a full disk: the system refuses the write.
func TestFullDiskRefusesNewMailAndKeepsTheOld(t *testing.T) {
	t.Parallel()
	store := harness.NewSQLite(t)
	limited := []string{testenv.Program(t, "sh"), "-c", `ulimit -f 2000 && exec "$@"`, "sh", harness.Binary(t)}
	s := harness.ServeBy(t, writeConfig(t, store, startClosedInbox(t), "news"), limited...)
	content := strings.Repeat("Hello. ", 3000)
	var accepted []string
	for {
		a := must(s.Post(harness.Message{Model: "news", To: address(len(accepted)), Content: content}))
		if a.ID == "" {
			saysFull := a.HTTPStatus == http.StatusServiceUnavailable && strings.Contains(a.Detail, "disk is full")
			if !saysFull || len(accepted) == 0 {
				t.Fatalf("after %d messages: %+v", len(accepted), a)
			}
			break
		}
		accepted = append(accepted, a.ID)
		if len(accepted) == 1000 {
			t.Fatal("the limit had no effect")
		}
	}
	if status := s.Status(accepted[0]); status.State != mailpool.StateQueued {
		t.Errorf("with the disk full, the first is %+v", status)
	}
	harness.Eventually(t, "the metrics and the status to tell of it", func() bool {
		must(s.Post(harness.Message{Model: "news", To: address(0), Content: strings.Repeat("Hello. ", 300_000)}))
		return strings.Contains(s.Request("GET", "/metrics", "", http.StatusOK), "\nmailpool_store_up 0") &&
			s.Status(accepted[len(accepted)-1]).Reason == queue.ReasonStoreFailing
	})
	s.Kill()
	if log := s.Stderr(); !strings.Contains(log, "the disk is full") {
		t.Errorf("the log does not give the cause:\n%s", log)
	}

	in := startInbox(t, inbox.Options{})
	s = harness.Serve(t, writeConfig(t, store, in, "news, workers: 1"))
	s.AwaitSent(append(accepted, s.Send(harness.Message{Model: "news", To: "last@example.com"}))...)
	if in.Count() != len(accepted)+1 {
		t.Errorf("%d were accepted, and %d arrived", len(accepted)+1, in.Count())
	}
}
