package delivery_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/queue"
)

func (r *rig) stats() mailpool.ModelStats { return must(r.Stats(r.ctx)).Models[0] }

func TestAfterAPauseOnlyWhatIsOnTheWireGoesOut(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		reached, release := make(chan struct{}), make(chan struct{})
		first := firstTimes(1, at(inbox.Dot))
		hook, begin := gated(func(s step) action {
			if !first(s) {
				return action{}
			}
			close(reached)
			return action{Until: release}
		})
		r, in := simple(t, inbox.Options{Hook: hook}, s, model{Workers: 1})
		ids := r.sendMany(50)
		begin()
		<-reached
		must(0, r.Pause(r.ctx, r.model))
		close(release)
		r.until("the wire to clear", func() bool { return r.stats().Sending == 0 })
		r.awaitReason(ids[49], queue.ReasonPaused, "paused")
		if n := in.Count(); n > max(2, s.Window) || !r.stats().Paused {
			t.Errorf("%d mails went out; %+v", n, r.stats())
		}
		must(0, r.Resume(r.ctx, r.model))
		r.sentFirstTry(ids...)
		wantDelivered(t, in, users(50)...)
	})
}

func TestPauseHoldsForEveryProcessAndAfterARestart(t *testing.T) {
	t.Parallel()
	in, store := listen(t, inbox.Options{}), newStore(t)
	start := func(opts ...mailpool.Option) *rig {
		return openOn(t, store, []server{pointAt(in, server{})}, []model{{}, {Name: "code"}}, opts...)
	}
	service, operator := start(), start(mailpool.EnqueueOnly())
	must(0, operator.Pause(operator.ctx, "mail"))
	service.until("the pause", func() bool { return service.stats().Paused })
	held := service.send(user(0))
	service.abort()

	service = start()
	must(0, service.Reconfigure(service.ctx, service.Config()))
	service.sentFirstTry(service.sendAs("code", user(1)))
	operator.awaitReason(held, queue.ReasonPaused, "paused")
	wantDelivered(t, in, user(1))
	must(0, operator.Resume(operator.ctx, "mail"))
	service.sentFirstTry(held)
	if err := operator.Pause(operator.ctx, "mial"); !errors.Is(err, mailpool.ErrUnknownModel) {
		t.Errorf("a misspelt model: %v", err)
	}
}

func TestCloseDoesNotWaitForPausedMail(t *testing.T) {
	t.Parallel()
	r, _ := simple(t, inbox.Options{}, server{}, model{})
	must(0, r.Pause(r.ctx, r.model))
	r.sendMany(3)
	if unsent, _ := errors.AsType[*mailpool.UnsentError](
		r.Close(r.ctx),
	); unsent == nil || unsent.Count != 3 ||
		r.ctx.Err() != nil {
		t.Errorf("unsent: %v; the wait: %v", unsent, r.ctx.Err())
	}
}

func TestWakeEndsAServersBackOffInAnotherProcess(t *testing.T) {
	t.Parallel()
	var throttling atomic.Bool
	throttling.Store(true)
	in, store := listen(t, inbox.Options{Hook: when(func(s step) bool { return s.Verb == "MAIL" && throttling.Load() },
		action{Reply: "421 4.7.0 Too many messages to secret@example.com, try again later"})}), newStore(t)
	start := func(opts ...mailpool.Option) *rig {
		return openOn(
			t,
			store,
			[]server{pointAt(in, server{})},
			[]model{{Retry: mailpool.RetryConfig{Backoff: time.Second, MaxBackoff: time.Second}}},
			opts...)
	}
	service, operator := start(), start(mailpool.EnqueueOnly())
	first := service.send(user(0))
	var retryAt time.Time
	service.until("a long back-off", func() bool {
		retryAt = must(service.Stats(service.ctx)).Servers[0].RetryAt
		return time.Until(retryAt) > 3*time.Second
	})
	id := service.send(user(1))
	if status := operator.awaitReason(
		id,
		queue.ReasonServerThrottled,
		"Too many",
	); strings.Contains(
		status.Error,
		"secret",
	) {
		t.Errorf("another mail's status says %q", status.Error)
	}
	throttling.Store(false)
	must(0, operator.Wake(operator.ctx, "main"))
	service.until(
		"the back-off to change",
		func() bool { return !must(service.Stats(service.ctx)).Servers[0].RetryAt.Equal(retryAt) },
	)
	if time.Now().After(retryAt) {
		t.Error("the back-off ran its course")
	}
	service.sentFirstTry(id)
	if reply := service.await(first, mailpool.StateSent).History[0].Reply; strings.Contains(reply, "secret") {
		t.Errorf("a mail's history says %q", reply)
	}
	if err := operator.Wake(operator.ctx, "mian"); !errors.Is(err, mailpool.ErrUnknownServer) {
		t.Errorf("a misspelt server: %v", err)
	}
}

func (r *rig) enclose(sandbox mailpool.SandboxConfig) {
	cfg := r.Config()
	cfg.Sandbox = &sandbox
	must(0, r.Reconfigure(r.ctx, cfg))
}

func states(status mailpool.Status) (states []mailpool.State) {
	for _, r := range status.Recipients {
		states = append(states, r.State)
	}
	return states
}

var mixed = mailpool.Message{
	Model:   "mail",
	Content: "Hi",
	To:      []string{"ada@example.com"},
	Cc:      []string{"Dev@Corp.example", "bob@corp.example.com"},
	Bcc:     []string{"eve@notcorp.example"},
}

func TestSandboxSuppressesAtDelivery(t *testing.T) {
	t.Parallel()
	r, in := simple(
		t,
		inbox.Options{Hook: when(rcpt("gone@corp.example"), action{Reply: "550 5.1.1 no"})},
		server{},
		model{Bcc: []string{"archive@example.com"}},
	)
	must(0, r.Pause(r.ctx, r.model))
	some, none, failing := must(r.Send(r.ctx, mixed)), r.send(user(0)), r.send(user(0), "gone@corp.example")
	r.enclose(mailpool.SandboxConfig{Allow: []string{"*@corp.example"}})
	must(0, r.Resume(r.ctx, r.model))

	const out = mailpool.StateSuppressed
	if got := states(
		r.await(some, mailpool.StateSent),
	); !slices.Equal(
		got,
		[]mailpool.State{out, mailpool.StateSent, out, out, out},
	) {
		t.Errorf("the recipients are %v", got)
	}
	if status := r.await(none, mailpool.StateCancelled); status.Reason != queue.ReasonSuppressed {
		t.Errorf("with nobody left: %+v", status)
	}
	r.await(failing, mailpool.StateFailed)
	if retry := r.await(must(r.Retry(r.ctx, failing)), mailpool.StateFailed); len(retry.Recipients) != 1 {
		t.Errorf("the retry is to %+v", retry.Recipients)
	}
	if got := in.Messages(); len(got) != 1 || !slices.Equal(got[0].To, []string{"Dev@Corp.example"}) {
		t.Errorf("%d mails, the first to %v", len(got), got[0].To)
	}
}

func TestSandboxRedirectsOnce(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		r, in := simple(
			t,
			inbox.Options{Hook: when(firstTimes(1, rcpt("qa@example.org")), action{Reply: "450 4.2.0 later"})},
			s,
			model{},
		)
		r.enclose(mailpool.SandboxConfig{Allow: []string{"*@corp.example"}, RedirectTo: "QA <qa@example.org>"})
		status := r.await(must(r.Send(r.ctx, mixed)), mailpool.StateSent)
		got := in.Messages()
		if len(got) != 2 || !slices.Equal(got[0].To, []string{"Dev@Corp.example"}) ||
			!slices.Equal(got[1].To, []string{"qa@example.org"}) {
			t.Errorf("got %+v", got)
		}
		for i, to := range status.Recipients {
			if strings.Contains(to.Reply, "redirected it to qa@example.org") != (i != 1) {
				t.Errorf("%+v", to)
			}
		}
	})
}

func TestSandboxHoldsForAModelThatHasLeftTheConfig(t *testing.T) {
	t.Parallel()
	r := open(t, []server{pointAt(listen(t, inbox.Options{}), server{})}, []model{{}, {Name: "old"}})
	must(0, r.Pause(r.ctx, "old"))
	id, cfg := r.sendAs("old", user(0)), r.Config()
	cfg.Models, cfg.Sandbox = cfg.Models[:1], &mailpool.SandboxConfig{}
	must(0, r.Reconfigure(r.ctx, cfg))
	must(0, r.Resume(r.ctx, "old"))
	r.await(id, mailpool.StateCancelled)
}

func TestEraseWaitsForMailOnTheWire(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	r, _ := simple(
		t,
		inbox.Options{Hook: when(at("RCPT"), action{Until: release, Reply: "450 4.2.0 " + user(0) + " is busy"})},
		server{},
		model{Retry: mailpool.RetryConfig{Backoff: time.Hour, MaxBackoff: time.Hour}},
	)
	id := r.send(user(0))
	r.until("the send", func() bool { return r.stats().Sending == 1 })
	brief, cancel := context.WithTimeout(r.ctx, 20*time.Millisecond)
	defer cancel()
	if n, err := r.Erase(brief, user(0)); n != 0 || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("erased %d, %v", n, err)
	}
	close(release)
	if n, status := must(
		r.Erase(r.ctx, user(0)),
	), r.await(
		id,
		mailpool.StateCancelled,
	); n != 1 || !status.Erased ||
		status.History[0].Reply != "" {
		t.Errorf("erased %d: %+v", n, status)
	}
}
