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

// wantWithinRate checks that no stretch of the times holds more of them than the rate allows.
func wantWithinRate(t *testing.T, what string, times []time.Time, rate mailpool.Rate) {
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
			ids = append(ids, r.sendAs(fmt.Sprint("m", i%3), to...))
			all = append(all, to...)
		}
		r.sentFirstTry(ids...)
		wantDelivered(t, in, all...)

		var messages, recipients []time.Time
		byConnection := map[int]int{}
		for _, mail := range in.Messages() {
			messages = append(messages, mail.At)
			for range mail.To {
				recipients = append(recipients, mail.At)
			}
			byConnection[mail.Conn]++
			if len(mail.To) > 4 || byConnection[mail.Conn] > 5 {
				t.Fatalf("mail %d of its connection has %d recipients", byConnection[mail.Conn], len(mail.To))
			}
		}
		wantWithinRate(t, "messages", messages, s.Rate[0])
		wantWithinRate(t, "messages", messages, s.Rate[1])
		wantWithinRate(t, "recipients", recipients, s.RecipientRate[0])
		if peak := in.Counters().Peak; peak > 3 {
			t.Errorf("%d connections at once", peak)
		}
	})
}

func TestServerThatTakesFewerRecipientsThanItWasSaidTo(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		eleventhRecipient := func(s step) bool { return s.Verb == "RCPT" && len(s.To) == 10 }
		hook := when(eleventhRecipient, action{Reply: "452 4.5.3 too many recipients"})
		r, in := openOne(t, inbox.Options{Hook: hook}, s, model{Retry: mailpool.RetryConfig{Attempts: 1}})
		r.sentFirstTry(r.send(users(35)...))
		wantDelivered(t, in, users(35)...)
	})
}

func TestWorkersBoundAModelsConnections(t *testing.T) {
	t.Parallel()
	r, in := openOne(t, inbox.Options{RoundTrip: 5 * time.Millisecond}, server{}, model{Workers: 3})
	r.sentFirstTry(r.sendMany(200)...)
	if in.Counters().Peak != 3 {
		t.Errorf("three workers had %d connections", in.Counters().Peak)
	}
}

func TestModelRateHoldsBackNoOtherModel(t *testing.T) {
	t.Parallel()
	in := listen(t, inbox.Options{})
	news := model{Name: "news", Priority: 5, Rate: []mailpool.Rate{{Count: 3, Per: time.Hour}}}
	r := open(t, []server{pointAt(in, server{Connections: 1})}, []model{news, {Name: "code"}})
	r.sentFirstTry(r.sendMany(10)[:3]...)
	r.sentFirstTry(r.sendAs("code", "ada@example.com"))
	wantDelivered(t, in, append(users(3), "ada@example.com")...)
}

func TestPerRecipient(t *testing.T) {
	t.Parallel()
	r, _ := openOne(t, inbox.Options{}, server{}, model{PerRecipient: mailpool.Rate{Count: 2, Per: time.Hour}})
	r.sentFirstTry(r.send("ada@example.com"), r.send("ada@example.com"), r.send("bob@example.com"))
	_, err := r.SendContent(r.ctx, "mail", "Ada <ADA@example.com>", "Hi")
	if !errors.Is(err, mailpool.ErrRateLimited) {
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
			isCode := func(m inbox.Message) bool { return m.Subject == "code" }
			passed := slices.IndexFunc(in.Messages()[before:], isCode)
			// In five round trips, three connections carry fifteen bulk mails.
			if passed > 15 {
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
		// Let the bulk mail take all three connections again.
		time.Sleep(time.Duration(100+time.Now().Nanosecond()%20) * time.Millisecond)
		b.StartTimer()
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(20*time.Millisecond), "round-trips")
	b.ReportMetric(float64(worst)/float64(20*time.Millisecond), "worst-round-trips")
}

func TestEqualsTakeTurns(t *testing.T) {
	t.Parallel()
	hook, release := gated(nil)
	in := listen(t, inbox.Options{RoundTrip: time.Millisecond, Hook: hook})
	models := []model{{Name: "many", Workers: 8}, {Name: "few", Workers: 1}}
	r := open(t, []server{pointAt(in, server{Connections: 1})}, models)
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
			cfg.Servers[0].Name = fmt.Sprint("s", round/4)
			cfg.Servers[0].Port = inboxes[round%2].Port()
			cfg.Servers[0].Connections = round % 3
			cfg.Models[0].Servers = nil
			cfg.Models[0].Workers = 1 + round%5
			check(r.Reconfigure(r.ctx, cfg))
			target := min(total, arrived()+10)
			r.until("progress", func() bool { return arrived() >= target })
		}
		sender.Wait()
		check(r.Close(r.ctx))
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
		const advice = "550-5.1.1 please check the address for slips of the hand\r\n"
		refusal := strings.Repeat(advice, 3) + "550 5.1.1 no such user"
		allButTheLast := func(s step) bool { return s.Verb == "RCPT" && s.Arg != user(999) }
		r, in := openOne(t, inbox.Options{Hook: when(allButTheLast, action{Reply: refusal})}, s, model{})
		r.await(r.send(users(1000)...), mailpool.StatePartial)
		wantDelivered(t, in, user(999))
	})
}
