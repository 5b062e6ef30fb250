package delivery_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

// onMemoryAndSQLite runs a test with one model, on a store of each kind.
func onMemoryAndSQLite(t *testing.T, opts func() inbox.Options, m model, test func(*testing.T, *rig, *inbox.Inbox)) {
	for kind, store := range map[string]string{"memory": "memory", "sqlite": newStore(t)} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			in := listen(t, opts())
			test(t, openOn(t, store, []server{pointAt(in, server{})}, []model{m}), in)
		})
	}
}

func healthyServer() inbox.Options { return inbox.Options{} }

func TestExpiredMailCanBeRetriedUnlessItsOwnTimeHasPassed(t *testing.T) {
	onMemoryAndSQLite(t, healthyServer, model{Expire: time.Millisecond}, func(t *testing.T, r *rig, in *inbox.Inbox) {
		check(r.Pause(r.ctx, r.model))
		ids := r.sendMany(2)
		code := must(r.Send(r.ctx, mailpool.Message{
			Model: r.model, To: []string{user(2)}, Content: "123456", ExpiresAt: time.Now().Add(time.Second),
		}))
		for _, id := range append(ids, code) {
			r.await(id, mailpool.StateExpired)
		}
		cfg := r.Config()
		cfg.Models[0].Expire = time.Hour
		check(r.Reconfigure(r.ctx, cfg))
		check(r.Resume(r.ctx, r.model))
		queuedAt := must(r.Status(r.ctx, code)).QueuedAt
		r.until("the code's own time to pass", func() bool { return time.Since(queuedAt) > time.Second })

		r.await(must(r.Retry(r.ctx, ids[0])), mailpool.StateSent)
		if got := must(r.RetryAll(r.ctx, mailpool.Filter{Model: r.model})); got.Count != 0 {
			t.Errorf("a retry that does not name the state did %+v", got)
		}
		got := must(r.RetryAll(r.ctx, mailpool.Filter{State: mailpool.StateExpired}))
		if got != (mailpool.BulkResult{Count: 1, Skipped: 1}) {
			t.Errorf("got %+v", got)
		}
		check(r.Flush(r.ctx))
		wantDelivered(t, in, users(2)...)
	})
}

func TestABulkRetryPassesOverMailThatMayHaveArrived(t *testing.T) {
	// The first mail loses its reply, and is then refused. So are the two after it.
	troubled := func() inbox.Options {
		firstDot, refusals := firstTimes(1, at(inbox.Dot)), firstTimes(4, at("RCPT"))
		firstRecipient := firstTimes(1, at("RCPT"))
		return inbox.Options{Hook: func(s step) action {
			first := firstRecipient(s)
			switch {
			case firstDot(s):
				return action{Then: inbox.HangUp}
			case refusals(s) && !first:
				return action{Reply: "550 5.2.2 Full"}
			}
			return action{}
		}}
	}
	quick := model{Retry: mailpool.RetryConfig{Backoff: time.Millisecond}}
	onMemoryAndSQLite(t, troubled, quick, func(t *testing.T, r *rig, _ *inbox.Inbox) {
		for i, to := range users(3) {
			if status := r.await(r.send(to), mailpool.StateFailed); status.MaybeDuplicate != (i == 0) {
				t.Fatalf("mail %d ended as %+v", i, status)
			}
		}
		for _, step := range []struct {
			filter mailpool.Filter
			want   mailpool.BulkResult
		}{
			{mailpool.Filter{Model: r.model, DryRun: true}, mailpool.BulkResult{Count: 2, InDoubt: 1}},
			{mailpool.Filter{State: mailpool.StateFailed}, mailpool.BulkResult{Count: 2, InDoubt: 1}},
			{mailpool.Filter{Model: r.model, IncludeInDoubt: true}, mailpool.BulkResult{Count: 1}},
		} {
			if got := must(r.RetryAll(r.ctx, step.filter)); got != step.want {
				t.Errorf("%+v gave %+v, want %+v", step.filter, got, step.want)
			}
		}
	})
}

func TestScheduledMailHasItsOwnBound(t *testing.T) {
	for kind, tc := range map[string]struct {
		store string
		queue int
	}{
		"memory": {"memory", 5}, // here scheduled mail takes room in the queue too
		"sqlite": {newStore(t), 2},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			in := listen(t, healthyServer())
			limited := model{Queue: &tc.queue, Scheduled: new(4)}
			r := openOn(t, tc.store, []server{pointAt(in, server{})}, []model{limited})
			reminder := mailpool.Message{
				Model:   r.model,
				To:      users(1),
				Content: "Hi",
				SendAt:  time.Now().Add(24 * time.Hour),
			}
			var ids []string
			for range 4 {
				ids = append(ids, must(r.Send(r.ctx, reminder)))
			}
			if _, err := r.Send(r.ctx, reminder); !errors.Is(err, mailpool.ErrQueueFull) {
				t.Errorf("one over the bound: %v", err)
			}
			check(r.Cancel(r.ctx, ids[0]))
			must(r.Send(r.ctx, reminder))
			r.sentFirstTry(r.send(user(1)))
			r.abort()
		})
	}
}

func TestAProgramWithSuppressionsMustChooseItsStore(t *testing.T) {
	t.Parallel()
	in := listen(t, inbox.Options{})
	cfg := mailpool.Config{
		Servers: []server{pointAt(in, server{})},
		Models:  []model{{Name: "news", From: "shop@example.com", Suppress: true}},
	}
	if _, err := mailpool.New(cfg); err == nil || !strings.HasPrefix(err.Error(), "store: ") {
		t.Errorf("got %v", err)
	}
	for _, option := range []mailpool.Option{
		mailpool.DryRun(), mailpool.WithRedirect(in.Addr()), mailpool.WithStore("memory"),
	} {
		check(must(mailpool.New(cfg, option)).Close(t.Context()))
	}
}

func TestAProgramThatAddsSuppressionsMustChooseItsStore(t *testing.T) {
	t.Parallel()
	m := must(mailpool.New(mailpool.Config{
		Servers: []server{pointAt(listen(t, inbox.Options{}), server{})},
		Models:  []model{{Name: "news", From: "shop@example.com"}},
	}))
	defer m.Close(t.Context())
	check(m.Reconfigure(t.Context(), m.Config()))
	cfg := m.Config()
	cfg.Models[0].Suppress = true
	_, newErr := mailpool.New(cfg)
	for _, err := range []error{newErr, m.Reconfigure(t.Context(), cfg)} {
		if err == nil || !strings.HasPrefix(err.Error(), "store: ") {
			t.Errorf("got %v", err)
		}
	}
	cfg.Store = "memory"
	check(m.Reconfigure(t.Context(), cfg))
	check(m.Reconfigure(t.Context(), m.Config()))
}

func TestABulkCancelCountsTheMailThatItMisses(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	defer close(release)
	r, _ := openOne(t, inbox.Options{Hook: when(at(inbox.Dot), action{Until: release})}, server{}, model{Workers: 1})
	r.send(user(0))
	r.until("the send", func() bool { return r.stats().Sending == 1 })
	later := mailpool.Message{Model: r.model, To: users(1), Content: "Hi", SendAt: time.Now().Add(time.Hour)}
	must(r.Send(r.ctx, later))
	got := must(r.CancelAll(r.ctx, mailpool.Filter{Model: r.model}))
	if got != (mailpool.BulkResult{Count: 1, Sending: 1}) {
		t.Errorf("got %+v", got)
	}
}
