package applications_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/queue/postgres"
	"github.com/mailpool/mailpool/test/internal/harness"
)

var tomorrow = time.Now().Add(24 * time.Hour).Truncate(time.Second)

func reminder(key string, at time.Time) mailpool.Message {
	return mailpool.Message{Model: "reminder", To: []string{ada}, Key: key, Replace: true, SendAt: at}
}

// states returns those of the messages with a key, newest first.
func (s *site) states(m *mailpool.Mailer, key string) (states []string) {
	for _, status := range must(m.List(s.Context(), mailpool.Query{Key: key, Limit: 100})).Messages {
		states = append(states, string(status.State)+" "+string(status.Reason))
	}
	return states
}

func TestAReminderMovesAndMovesBack(t *testing.T) {
	onEachStore(t, func(s *site) {
		ended := make(chan mailpool.Status, 10)
		m := s.open(mailpool.OnResult(func(status mailpool.Status) { ended <- status }))
		// A key with an address in it is looked up in another way.
		for _, key := range []string{"visit:7", "visit:" + ada} {
			first := must(m.Send(s.Context(), reminder(key, tomorrow)))
			s.equal("a repeat", must(m.Send(s.Context(), reminder(key, tomorrow))), first)
			second := must(m.Send(s.Context(), reminder(key, tomorrow.Add(time.Hour))))
			result := <-ended
			s.equal(
				"the first's result",
				[]any{result.ID, result.Reason, result.ReplacedBy},
				[]any{first, "replaced", second},
			)
			must(m.Send(s.Context(), reminder(key, tomorrow)))
			s.equal(
				"the states",
				s.states(m, key),
				[]string{"queued scheduled", "cancelled replaced", "cancelled replaced"},
			)

			s.equal(
				"how many a cancel by key takes",
				must(m.CancelAll(s.Context(), mailpool.Filter{Key: key})).Count,
				1,
			)
			must(m.Send(s.Context(), reminder(key, tomorrow)))
			s.equal("the state of the same request after that", s.states(m, key)[0], "queued scheduled")
			s.equal("the state of one that is due", s.deliver(m, reminder(key, time.Time{})).State, "sent")
			for range 4 {
				<-ended
			}
		}
		s.equal("how many arrived", s.inbox.Count(), 2)
	})
}

func TestAReplacementDoesNotUndoAnErasure(t *testing.T) {
	onEachStore(t, func(s *site) {
		m := s.open()
		for _, key := range []string{"visit:7", "visit:" + ada} {
			for _, at := range []time.Time{tomorrow, tomorrow.Add(time.Hour)} {
				must(m.Send(s.Context(), reminder(key, at.Add(time.Minute))))
				id := must(m.Send(s.Context(), reminder(key, at)))
				s.equal("how many were erased", must(m.Erase(s.Context(), ada)), 2)
				s.equal("a repeat", must(m.Send(s.Context(), reminder(key, at))), id)
			}
		}
	})
}

func TestAReplacedFailureCannotBeRetried(t *testing.T) {
	onEachStore(t, func(s *site) {
		m := s.open()
		msg := reminder("k", time.Time{})
		msg.To = []string{dead}
		failed := s.deliver(m, msg)
		must(m.Send(s.Context(), reminder("k", tomorrow)))
		_, err := m.Retry(s.Context(), failed.ID)
		s.equal("whether a retry is refused", errors.Is(err, mailpool.ErrNotRetryable), true)
		s.equal("a bulk retry", must(m.RetryAll(s.Context(), mailpool.Filter{Key: "k"})), mailpool.BulkResult{})

		_, err = m.Send(s.Context(), reminder("", tomorrow))
		s.equal("without a key", err, "invalid message: replace needs a key, which says what to replace")
	})
}

func TestOfManyRivalsOnManyNodesOneIsQueued(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		s := newSite(t, store)
		nodes := []*mailpool.Mailer{s.open(), s.open(), s.open(mailpool.EnqueueOnly())}
		var rivals sync.WaitGroup
		for i := range 30 {
			rivals.Go(func() {
				for round := range 3 {
					m, at := nodes[i%3], tomorrow.Add(time.Duration(3*i+round)*time.Minute)
					_, err := m.Send(t.Context(), reminder(fmt.Sprint("k", round%2), at))
					s.equal("the error", err, nil)
				}
			})
		}
		rivals.Wait()
		for key, sent := range map[string]int{"k0": 60, "k1": 30} {
			states := strings.Join(s.states(nodes[0], key), ",")
			s.equal("how many are queued", strings.Count(states, "queued"), 1)
			s.equal("how many were replaced", strings.Count(states, "cancelled replaced"), sent-1)
		}
	})
}

func TestAReplacementWithinATransaction(t *testing.T) {
	t.Parallel()
	ctx, store := t.Context(), pgtest.URL(t)
	s := newSite(t, store)
	m := s.open()
	conn := must(pgx.Connect(ctx, store))
	defer conn.Close(ctx)
	first := must(m.Send(ctx, reminder("k", tomorrow)))

	tx := must(conn.Begin(ctx))
	must(postgres.SendTx(ctx, m, tx, reminder("k", time.Time{})))
	harness.Check(t, tx.Rollback(ctx))
	s.equal("the states after a rollback", s.states(m, "k"), []string{"queued scheduled"})

	tx = must(conn.Begin(ctx))
	must(postgres.SendTx(ctx, m, tx, reminder("k", time.Now())))
	last := must(postgres.SendTx(ctx, m, tx, reminder("k", time.Time{})))
	harness.Check(t, tx.Commit(ctx))
	s.equal("the first's state at once", must(m.Status(ctx, first)).State, "cancelled")
	s.equal("the last's state", must(m.Wait(ctx, last)).State, "sent")
	harness.Check(t, m.Flush(ctx))
	s.equal("how many arrived", s.inbox.Count(), 1)
}

func TestTheCommandsReplaceAndCancelByKey(t *testing.T) {
	t.Parallel()
	s := newSite(t, harness.NewSQLite(t))
	for _, at := range []string{"2099-01-01T09:00Z", "2099-01-02T09:00Z"} {
		s.run("send", "reminder", "--to", ada, "--key", "k", "--replace", "--send-at", at, "--enqueue")
	}
	s.equal("the cancel", s.run("queue", "cancel", "--key", "k"), "cancelled 1 message")
	s.equal("the states", s.states(s.open(), "k"), []string{"cancelled cancelled", "cancelled replaced"})
}

func TestAQueuedMessageMovesAndKeepsItsID(t *testing.T) {
	onEachStore(t, func(s *site) {
		m := s.open()
		move := (*engine.Engine)(m).Reschedule
		msg := reminder("k", tomorrow)
		msg.ExpiresAt = tomorrow.Add(2 * time.Hour)
		id := must(m.Send(s.Context(), msg))
		harness.Check(s, move(s.Context(), id, tomorrow.Add(time.Hour)))
		s.equal("its time", must(m.Status(s.Context(), id)).SendAt.Sub(tomorrow), time.Hour)
		s.equal(
			"a move past its expiry",
			errors.Is(move(s.Context(), id, msg.ExpiresAt), mailpool.ErrInvalidMessage),
			true,
		)

		harness.Check(s, move(s.Context(), id, time.Now()))
		s.equal("its state", must(m.Wait(s.Context(), id)).State, "sent")
		s.equal("a move after that", errors.Is(move(s.Context(), id, tomorrow), mailpool.ErrTooLate), true)
	})
}

func TestAMoveNeedsRoomAmongTheScheduled(t *testing.T) {
	onEachStore(t, func(s *site) {
		m := s.open()
		cfg := m.Config()
		cfg.Models[1].Scheduled = new(1)
		harness.Check(s, m.Reconfigure(s.Context(), cfg))
		harness.Check(s, m.Pause(s.Context(), "reminder"))
		must(m.Send(s.Context(), reminder("scheduled", tomorrow)))
		due := must(m.Send(s.Context(), reminder("due", time.Time{})))
		err := (*engine.Engine)(m).Reschedule(s.Context(), due, tomorrow)
		s.equal("whether it is refused", errors.Is(err, mailpool.ErrQueueFull), true)
	})
}

func TestABatchWhoseRowReplacesAnotherSucceeds(t *testing.T) {
	t.Parallel()
	s := newSite(t, "memory")
	// The first row waits for its time, so that the second finds it queued.
	soon := time.Now().Add(time.Minute).Format(time.RFC3339)
	s.write("rows.jsonl", `{"to": "ada@example.com", "key": "k", "send_at": "`+soon+`"}
		{"to": "ada@example.com", "key": "k"}`)
	run := harness.Run(
		t,
		"send",
		"reminder",
		"--batch",
		s.path("rows.jsonl"),
		"--replace",
		"-c",
		s.path("mailpool.yaml"),
	)
	s.equal("whether it says so", strings.Contains(run.Stdout()+run.Stderr(), "1 sent, 1 replaced"), true)
}
