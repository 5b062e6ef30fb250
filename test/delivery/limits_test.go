package delivery_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func wantWithin(t *testing.T, what string, times []time.Time, rate mailpool.Rate) {
	t.Helper()
	slices.SortFunc(times, time.Time.Compare)
	if len(times) <= rate.Count {
		t.Fatalf("%d %s cannot show a rate of %v", len(times), what, rate)
	}
	for i := rate.Count; i < len(times); i++ {
		if span := times[i].Sub(times[i-rate.Count]); span < rate.Per {
			t.Fatalf("%d %s within %v, over %v", rate.Count+1, what, span, rate)
		}
	}
}

func TestServerLimitsHoldOverAllItsModels(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		s.Connections, s.MaxRecipients, s.MessagesPerConnection = 3, 4, 5
		s.Rate = []mailpool.Rate{{Count: 8, Per: 50 * time.Millisecond}, {Count: 30, Per: 300 * time.Millisecond}}
		s.RecipientRate = []mailpool.Rate{{Count: 25, Per: 100 * time.Millisecond}}
		in := listen(t, inbox.Options{RoundTrip: time.Millisecond})
		r := open(t, []server{pointAt(in, s)}, []model{{Name: "m0"}, {Name: "m1"}, {Name: "m2", Priority: 1}})
		var ids, all []string
		for i := range 45 {
			var to []string
			for range 1 + i%7 {
				to = append(to, user(len(all)+len(to)))
			}
			ids, all = append(ids, r.sendAs(fmt.Sprint("m", i%3), to...)), append(all, to...)
		}
		r.sentFirstTry(ids...)
		wantDelivered(t, in, all...)

		var messages, recipients []time.Time
		byConnection := map[int]int{}
		for _, mail := range in.Messages() {
			messages, recipients = append(
				messages,
				mail.At,
			), append(
				recipients,
				slices.Repeat([]time.Time{mail.At}, len(mail.To))...)
			byConnection[mail.Conn]++
			if len(mail.To) > 4 || byConnection[mail.Conn] > 5 {
				t.Fatalf("mail %d of its connection has %d recipients", byConnection[mail.Conn], len(mail.To))
			}
		}
		wantWithin(t, "messages", messages, s.Rate[0])
		wantWithin(t, "messages", messages, s.Rate[1])
		wantWithin(t, "recipients", recipients, s.RecipientRate[0])
		if peak := in.Counters().Peak; peak > 3 {
			t.Errorf("%d connections at once", peak)
		}
	})
}

func TestServerThatTakesFewerRecipientsThanItWasSaidTo(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		hook := when(
			func(s step) bool { return s.Verb == "RCPT" && len(s.To) == 10 },
			action{Reply: "452 4.5.3 too many recipients"},
		)
		r, in := simple(t, inbox.Options{Hook: hook}, s, model{Retry: mailpool.RetryConfig{Attempts: 1}})
		r.sentFirstTry(r.send(users(35)...))
		wantDelivered(t, in, users(35)...)
	})
}

func TestWorkersBoundAModelsConnections(t *testing.T) {
	t.Parallel()
	r, in := simple(t, inbox.Options{RoundTrip: 5 * time.Millisecond}, server{}, model{Workers: 3})
	r.sentFirstTry(r.sendMany(200)...)
	if in.Counters().Peak != 3 {
		t.Errorf("three workers had %d connections", in.Counters().Peak)
	}
}

func TestModelRateHoldsBackNoOtherModel(t *testing.T) {
	t.Parallel()
	in := listen(t, inbox.Options{})
	r := open(t, []server{pointAt(in, server{Connections: 1})},
		[]model{{Name: "news", Priority: 5, Rate: []mailpool.Rate{{Count: 3, Per: time.Hour}}}, {Name: "code"}})
	r.sentFirstTry(r.sendMany(10)[:3]...)
	r.sentFirstTry(r.sendAs("code", "ada@example.com"))
	wantDelivered(t, in, append(users(3), "ada@example.com")...)
}

func TestPerRecipient(t *testing.T) {
	t.Parallel()
	r, _ := simple(t, inbox.Options{}, server{}, model{PerRecipient: mailpool.Rate{Count: 2, Per: time.Hour}})
	r.sentFirstTry(r.send("ada@example.com"), r.send("ada@example.com"), r.send("bob@example.com"))
	if _, err := r.SendContent(r.ctx, "mail", "Ada <ADA@example.com>", "Hi"); !errors.Is(err, mailpool.ErrRateLimited) {
		t.Errorf("a third mail: %v", err)
	}
}

// busyServer has bulk mail queued on three connections that are all at work.
func busyServer(tb testing.TB, s server, bulk int) (*rig, *inbox.Inbox) {
	s.Connections = 3
	in := listen(tb, inbox.Options{RoundTrip: 20 * time.Millisecond})
	r := open(tb, []server{pointAt(in, s)}, []model{{Name: "news"}, {Name: "code", Priority: 10}})
	r.sendMany(bulk)
	must(in.Wait(r.ctx, 12))
	return r, in
}

func TestPriorityGoesAheadOfABacklog(t *testing.T) {
	t.Parallel()
	for name, s := range map[string]server{
		"connections": {},
		"rate":        {Rate: []mailpool.Rate{{Count: 6, Per: 200 * time.Millisecond}}},
	} {
		r, in := busyServer(t, s, 2000)
		for range 3 {
			id := r.sendAs("code", "ada@example.com")
			before := in.Count()
			r.sentFirstTry(id)
			// Five round trips on three connections carry fifteen.
			if passed := slices.IndexFunc(
				in.Messages()[before:],
				func(m inbox.Message) bool { return m.Subject == "code" },
			); passed > 15 {
				t.Errorf("short of %s: %d bulk mails went first", name, passed)
			}
		}
	}
}

func BenchmarkPriorityBehind50000(b *testing.B) {
	r, _ := busyServer(b, server{}, 50_000)
	var worst time.Duration
	for b.Loop() {
		start := time.Now()
		r.sentFirstTry(r.sendAs("code", "ada@example.com"))
		worst = max(worst, time.Since(start))
		b.StopTimer()
		time.Sleep(time.Duration(100+time.Now().Nanosecond()%20) * time.Millisecond) // the bulk takes all three again
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(20*time.Millisecond), "round-trips")
	b.ReportMetric(float64(worst)/float64(20*time.Millisecond), "worst-round-trips")
}

func TestEqualsTakeTurns(t *testing.T) {
	t.Parallel()
	hook, release := gated(nil)
	in := listen(t, inbox.Options{RoundTrip: time.Millisecond, Hook: hook})
	r := open(
		t,
		[]server{pointAt(in, server{Connections: 1})},
		[]model{{Name: "many", Workers: 8}, {Name: "few", Workers: 1}},
	)
	for _, name := range []string{"many", "few"} {
		for _, to := range users(200) {
			r.sendAs(name, to)
		}
	}
	release()
	counts := map[string]int{}
	for _, mail := range must(in.Wait(r.ctx, 200))[:200] {
		counts[mail.Subject]++
	}
	if counts["few"] < 60 || counts["many"] < 60 {
		t.Errorf("the first 200 were shared as %v", counts)
	}
}

func TestReloadUnderLoadLosesNothing(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		inboxes := []*inbox.Inbox{
			listen(t, inbox.Options{RoundTrip: time.Millisecond}),
			listen(t, inbox.Options{RoundTrip: time.Millisecond}),
		}
		r := open(t, []server{pointAt(inboxes[0], s)}, []model{{}})
		const total = 400
		var sender sync.WaitGroup
		sender.Go(func() { r.sendMany(total) })
		arrived := func() int { return inboxes[0].Count() + inboxes[1].Count() }
		for round := 1; arrived() < total; round++ {
			cfg := r.Config()
			cfg.Servers[0].Name, cfg.Servers[0].Port, cfg.Servers[0].Connections = fmt.Sprint(
				"s",
				round/4,
			), inboxes[round%2].Port(), round%3
			cfg.Models[0].Servers, cfg.Models[0].Workers = nil, 1+round%5
			must(0, r.Reconfigure(r.ctx, cfg))
			target := min(total, arrived()+10)
			r.until("progress", func() bool { return arrived() >= target })
		}
		sender.Wait()
		must(0, r.Close(r.ctx))
		seen := map[string]bool{}
		for _, mail := range append(inboxes[0].Messages(), inboxes[1].Messages()...) {
			seen[mail.To[0]] = true
		}
		if len(seen) != total || arrived() != total {
			t.Errorf("%d mails reached %d of %d", arrived(), len(seen), total)
		}
	})
}

func TestThousandRecipientsWithLongRefusals(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		refusal := strings.Repeat(
			"550-5.1.1 please check the address for slips of the hand\r\n",
			3,
		) + "550 5.1.1 no such user"
		r, in := simple(
			t,
			inbox.Options{
				Hook: when(func(s step) bool { return s.Verb == "RCPT" && s.Arg != user(999) }, action{Reply: refusal}),
			},
			s,
			model{},
		)
		r.await(r.send(users(1000)...), mailpool.StatePartial)
		wantDelivered(t, in, user(999))
	})
}
