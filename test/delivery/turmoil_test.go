package delivery_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

// randomizeConfig gives a config other limits, pools, priorities and ways to send.
func randomizeConfig(random *rand.Rand, cfg *mailpool.Config) {
	for i := range cfg.Servers {
		s := &cfg.Servers[i]
		s.Window, s.Pipelining = 1+7*random.IntN(2), new(true)
		if s.Window == 1 {
			s.Pipelining = new(random.IntN(2) == 0)
		}
		s.Connections = random.IntN(4)
		s.MaxRecipients = random.IntN(4)
		s.MessagesPerConnection = 5 * random.IntN(3)
		s.Rate = []mailpool.Rate{{Count: 5 + random.IntN(50), Per: 10 * time.Millisecond}}
		s.RecipientRate = []mailpool.Rate{{Count: 2 + random.IntN(50), Per: 5 * time.Millisecond}}
	}
	for i := range cfg.Models {
		m := &cfg.Models[i]
		m.Workers, m.Priority = 1+random.IntN(5), random.IntN(2)
		m.Rate = []mailpool.Rate{{Count: 3 + random.IntN(50), Per: 5 * time.Millisecond}}
		m.Servers = [][]string{{"a"}, {"a", "b"}, {"b", "a"}}[random.IntN(3)]
	}
}

// Three models share two faulty servers, while the config changes and mail is cancelled.
func TestRandomFaultsAmidReloadsAndCancels(t *testing.T) {
	t.Parallel()
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			runReloadsAndCancels(t, seed)
		})
	}
}

func runReloadsAndCancels(t *testing.T, seed uint64) {
	c := &chaos{seed: seed, oneIn: 40, lasting: true, copies: map[string]int{}, outcomes: map[string]mailpool.Status{}}
	var servers []server
	var inboxes []*inbox.Inbox
	for _, name := range []string{"a", "b"} {
		in := must(inbox.Start(inbox.Options{Keep: -1, Hook: c.hook(t)}))
		defer in.Close()
		servers = append(servers, pointAt(in, server{Name: name, Timeout: 200 * time.Millisecond}))
		inboxes = append(inboxes, in)
	}
	a := []string{"a"}
	models := []model{{Name: "m0", Servers: a}, {Name: "m1", Servers: a}, {Name: "m2", Servers: a, InDoubt: "stop"}}
	r := open(t, servers, models, mailpool.OnResult(func(status mailpool.Status) { c.record(t, status) }))
	ended := func() int {
		c.mu.Lock()
		defer c.mu.Unlock()
		return len(c.outcomes)
	}

	random := rand.New(rand.NewPCG(seed, 3))
	var ids, cancelled []string
	for n := range 300 {
		if n%30 == 0 {
			cfg := r.Config()
			randomizeConfig(random, &cfg)
			check(r.Reconfigure(r.ctx, cfg))
		}
		msg := mailpool.Message{
			Model:   fmt.Sprint("m", random.IntN(3)),
			Subject: "mail " + strconv.Itoa(n),
			Content: "Hi",
		}
		for i := range 1 + random.IntN(4) {
			msg.To = append(msg.To, fmt.Sprintf("%d.%d@example.com", n, i))
		}
		ids = append(ids, must(r.Send(r.ctx, msg)))
		if random.IntN(8) == 0 {
			id := ids[max(0, n-random.IntN(30))]
			err := r.Cancel(r.ctx, id)
			if err == nil {
				cancelled = append(cancelled, id)
			} else if !errors.Is(err, mailpool.ErrTooLate) {
				t.Fatal(err)
			}
		}
		r.until("progress", func() bool { return n-ended() < 60 })
	}
	check(r.Close(r.ctx))
	for _, in := range inboxes {
		in.Close()
	}

	if len(c.outcomes) != len(ids) {
		t.Fatalf("%d of %d messages ended", len(c.outcomes), len(ids))
	}
	for _, id := range cancelled {
		status := c.outcomes[id]
		mayHaveArrived := status.State == mailpool.StateUnknown && status.MaybeDuplicate
		if status.Reason != "cancelled" || status.State != mailpool.StateCancelled && !mayHaveArrived {
			t.Errorf("after Cancel: %+v", status)
		}
	}
	c.check(t, c.statuses(), false)
}
