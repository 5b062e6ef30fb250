package delivery_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/queue"
)

func TestWaitingMailSaysWhy(t *testing.T) {
	t.Parallel()
	never := action{Until: make(chan struct{})}
	hourly := []mailpool.Rate{{Count: 2, Per: time.Hour}}
	for words, tc := range map[string]struct {
		reason mailpool.Reason
		verb   string
		action action
		server server
		model  model
	}{
		"the model's rate of 2/h":   {reason: queue.ReasonRate, model: model{Rate: hourly}},
		"server main's rate of 2/h": {reason: queue.ReasonRate, server: server{Rate: hourly}},
		"recipient_rate of 2/h":     {reason: queue.ReasonRate, server: server{RecipientRate: hourly}},
		"which allows 2 at once": {
			reason: queue.ReasonConnectionCap,
			verb:   inbox.Dot,
			action: never,
			server: server{Connections: 2},
		},
		"busy with earlier mail": {reason: queue.ReasonBacklog, verb: inbox.Dot, action: never},
		"421 4.3.2 down for maintenance": {
			reason: queue.ReasonServerDown,
			verb:   inbox.Connect,
			action: action{Reply: "421 4.3.2 down for maintenance"},
		},
		"454 Throttling failure": {
			reason: queue.ReasonServerThrottled,
			verb:   "MAIL",
			action: action{Reply: "454 Throttling failure"},
		},
		"the server wants a login": {
			reason: queue.ReasonLoginRefused,
			verb:   "MAIL",
			action: action{Reply: "530 5.7.0 log in first"},
		},
		"does not offer STARTTLS": {reason: queue.ReasonMisconfigured, server: server{Security: "starttls"}},
		"450 4.2.0 greylisted": {
			reason: queue.ReasonDeferred,
			verb:   "RCPT",
			action: action{Reply: "450 4.2.0 greylisted"},
			model:  model{Retry: retryInAnHour},
		},
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			for _, store := range []string{"memory", newStore(t)} {
				servers := []server{pointAt(listen(t, inbox.Options{Hook: when(at(tc.verb), tc.action)}), tc.server)}
				r := openOn(t, store, servers, []model{tc.model})
				last := r.sendMany(20)[19]
				r.awaitReason(last, tc.reason, words)
				// A process that only queues gives the same reason.
				if store != "memory" && tc.reason != queue.ReasonBacklog {
					producer := openOn(t, store, servers, []model{tc.model}, mailpool.EnqueueOnly())
					producer.awaitReason(last, tc.reason, words)
				}
			}
		})
	}
}

func TestEndedMailSaysWhy(t *testing.T) {
	t.Parallel()
	in := listen(t, inbox.Options{Hook: when(at(inbox.Connect), action{Reply: "421 4.3.2 down for maintenance"})})
	r := open(t, []server{pointAt(in, server{})}, []model{{}, {Name: "code", Expire: 100 * time.Millisecond}})
	sendAt := time.Date(2100, 1, 2, 3, 0, 0, 0, time.UTC)
	later := must(r.Send(r.ctx, mailpool.Message{Model: "mail", To: users(1), Content: "Hi", SendAt: sendAt}))
	r.awaitReason(later, queue.ReasonScheduled, "2100-01-02T03:00:00Z")
	check(r.Cancel(r.ctx, later))
	r.awaitReason(later, queue.ReasonCancelled, "cancelled")

	left := r.send(user(0))
	r.awaitHealth(mailpool.HealthDown)
	r.awaitReason(r.sendAs("code", user(0)), queue.ReasonExpired, "down for maintenance")
	r.abort()
	r.awaitReason(left, queue.ReasonClosed, "down for maintenance")
}

func TestRaisedRateFreesMailAfterARestart(t *testing.T) {
	t.Parallel()
	in, store := listen(t, inbox.Options{}), newStore(t)
	start := func() *rig {
		limited := server{Rate: []mailpool.Rate{{Count: 2, Per: time.Hour}}}
		return openOn(t, store, []server{pointAt(in, limited)}, []model{{}})
	}
	r := start()
	r.sentFirstTry(r.sendMany(2)...)
	check(r.Close(r.ctx))

	r = start()
	third := r.send(user(2))
	r.awaitReason(third, queue.ReasonRate, "server main's rate of 2/h, until ")
	r.change(func(s *server, _ *model) { s.Rate[0].Count = 3 })
	r.sentFirstTry(third)
	r.awaitReason(r.send(user(3)), queue.ReasonRate, "3/h")
	wantDelivered(t, in, users(3)...)
}

func TestMailThatIsHandedBackIsNotCharged(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		s.Connections, s.Rate = 1, []mailpool.Rate{{Count: 100, Per: 24 * time.Hour}}
		in := listen(t, inbox.Options{RoundTrip: time.Millisecond})
		r := openOn(t, newStore(t), []server{pointAt(in, s)}, []model{{Name: "news"}, {Name: "code", Priority: 1}})
		r.sendMany(120)
		for n := 4; n < 80; n += 4 {
			must(in.Wait(r.ctx, n))
			r.sendAs("code", "ada@example.com")
		}
		must(in.Wait(r.ctx, 100))
		r.awaitReason(r.sendAs("code", "ada@example.com"), queue.ReasonRate, "100/")
		check(r.Close(r.ctx))
		if in.Count() != 100 {
			t.Errorf("%d were sent", in.Count())
		}
	})
}

func TestMailBeingSentNamesItsServer(t *testing.T) {
	t.Parallel()
	r, _ := openOne(t, inbox.Options{Hook: when(at(inbox.Dot), action{Then: inbox.Stall})}, server{}, model{})
	id := r.send(user(0))
	r.until("it to start", func() bool { return must(r.Status(r.ctx, id)).State == mailpool.StateSending })
	if status := must(r.Status(r.ctx, id)); status.Server != "main" {
		t.Errorf("status = %+v", status)
	}
}

func TestHealthIsWhatWasLastSeen(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	r, _ := openOne(t, inbox.Options{Hook: unless(&up, inbox.Connect, action{Then: inbox.HangUp})}, server{}, model{})
	if !r.awaitHealth(mailpool.HealthOK).Untried {
		t.Error("a server that was never dialled passes for healthy")
	}
	id := r.send(user(0))
	r.awaitHealth(mailpool.HealthDown)
	check(r.Cancel(r.ctx, id))
	up.Store(true) // while no mail needs it
	if r.awaitHealth(mailpool.HealthOK).Untried {
		t.Error("a server that has answered is still untried")
	}
}

func TestSilentServerIsUnwellUntilItAcceptsAMail(t *testing.T) {
	t.Parallel()
	var answers atomic.Bool
	hook := unless(&answers, inbox.Dot, action{Then: inbox.Stall})
	r, in := openOne(t, inbox.Options{Hook: hook}, server{Timeout: 50 * time.Millisecond}, model{Workers: 1})
	id := r.send(user(0))
	r.awaitHealth(mailpool.HealthDown)
	greeted := in.Counters().Dials
	r.until("two more greetings", func() bool {
		if health := must(r.Stats(r.ctx)).Servers[0].Health; health != mailpool.HealthDown {
			t.Fatalf("the server is %s", health)
		}
		return in.Counters().Dials > greeted+2
	})
	answers.Store(true)
	r.await(id, mailpool.StateSent)
	r.awaitHealth(mailpool.HealthOK)
}
