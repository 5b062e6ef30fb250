package feedback_test

import (
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/queue"
)

func TestAPatternIsAddedObeyedAndLifted(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		s := start(t, store, "")
		answer := s.do(200, admin, "POST /v1/suppressions", `{"address": "*@*.corp.example"}`)
		if !strings.Contains(answer, `"still_mailed_by":["code"]`) {
			t.Error(answer)
		}
		s.reaches("ada@a.b.corp.example", "code")
		s.do(404, admin, "DELETE /v1/suppressions/ada@a.b.corp.example", "")
		s.do(200, admin, "DELETE /v1/suppressions/*@*.corp.example", "")
		s.reaches("ada@a.b.corp.example", everyModel)
	})
}

func TestAnArchiveAloneGetsNoMail(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		s := start(t, store, "")
		s.reconfigure(func(c *mailpool.Config) { c.Models[0].Bcc = []string{"archive@example.com"} })
		s.do(200, admin, "POST /v1/suppressions", `{"address": "`+ada+`"}`)
		status := s.mail("order", ada)
		if status.State != mailpool.StateCancelled || status.Reason != queue.ReasonSuppressed || s.inbox.Count() > 0 {
			t.Errorf("%d mails left, and the status is %+v", s.inbox.Count(), status)
		}
		s.mail("order", ada, bob)
		if to := s.lastMail().To; !slices.Equal(to, []string{bob, "archive@example.com"}) {
			t.Errorf("it went to %v", to)
		}
	})
}

func TestErasureReachesKeysAndTags(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		s := start(t, store, "")
		message := mailpool.Message{
			Model: "order", To: []string{ada}, MessageID: "<hello." + ada + ">",
			Key: "welcome:Ada@example.com", Tags: []string{"welcome", "user:" + ada},
		}
		first := s.deliver(message)
		s.do(200, admin, "POST /v1/erase", `{"address": "`+ada+`"}`)
		again := s.deliver(message)
		if again.ID != first.ID || s.inbox.Count() != 1 || !slices.Equal(again.Tags, []string{"welcome"}) {
			t.Errorf("after %d mails: %+v", s.inbox.Count(), again)
		}
		for _, request := range []string{"GET /v1/messages", "GET /v1/events"} {
			if answer := s.do(200, admin, request, ""); strings.Contains(strings.ToLower(answer), ada) {
				t.Error(answer)
			}
		}
		for _, q := range []mailpool.Query{{Key: message.Key}, {Tag: message.Tags[1]}} {
			if found := must(s.List(t.Context(), q)).Messages; len(found) > 0 {
				t.Errorf("%+v still finds it", q)
			}
		}
	})
}

func TestASendThatRacesWithTheErasureOfItsKeyMailsNobody(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		s := start(t, store, "")
		for round := range 10 {
			to := fmt.Sprintf("user%d@example.com", round)
			message := mailpool.Message{Model: "order", To: []string{to}, Key: "welcome:" + to}
			first := s.deliver(message)
			var erased atomic.Bool
			var senders, warm sync.WaitGroup
			for range 4 {
				warm.Add(1)
				senders.Go(func() {
					started := sync.OnceFunc(warm.Done)
					for !erased.Load() {
						id, err := s.Send(t.Context(), message)
						started()
						if id != first.ID {
							t.Errorf("a repeat of %s got %q, %v", first.ID, id, err)
							return
						}
					}
				})
			}
			warm.Wait()
			s.do(200, admin, "POST /v1/erase", `{"address": "`+to+`"}`)
			erased.Store(true)
			senders.Wait()

			message.Subject = "Another"
			if _, err := s.Send(t.Context(), message); !errors.Is(err, mailpool.ErrKeyConflict) {
				t.Errorf("another request with the erased key got %v", err)
			}
		}
	})
}

func TestAQuotedAddressIsMaskedInTheLogAndPruned(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		file := must(os.Create(filepath.Join(t.TempDir(), "log")))
		t.Cleanup(func() { file.Close() })
		log := slog.New(slog.NewTextHandler(file, &slog.HandlerOptions{Level: slog.LevelDebug}))
		s := start(t, store, "retention: 2s\n", mailpool.WithLogger(log))
		s.mail("code", "odd@example.com") // the reply quotes an address
		logged := func() string { return string(must(os.ReadFile(file.Name()))) }
		s.until("the log", func() bool { return strings.Contains(logged(), "User unknown") })
		if strings.Contains(logged(), "@example.com") {
			t.Error(logged())
		}
		s.until("the newest event to be pruned", func() bool { return len(s.eventsOf("")) == 0 })
	})
}
