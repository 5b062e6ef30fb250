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

// stats returns the figures of the first model.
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
		r, in := openOne(t, inbox.Options{Hook: hook}, s, model{Workers: 1})
		ids := r.sendMany(50)
		begin()
		<-reached
		check(r.Pause(r.ctx, r.model))
		close(release)
		r.until("the wire to clear", func() bool { return r.stats().Sending == 0 })
		r.awaitReason(ids[49], queue.ReasonPaused, "paused")
		if n := in.Count(); n > max(2, s.Window) || !r.stats().Paused {
			t.Errorf("%d mails went out; %+v", n, r.stats())
		}
		check(r.Resume(r.ctx, r.model))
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
	check(operator.Pause(operator.ctx, "mail"))
	service.until("the pause", func() bool { return service.stats().Paused })
	held := service.send(user(0))
	service.abort()

	service = start()
	check(service.Reconfigure(service.ctx, service.Config()))
	service.sentFirstTry(service.sendAs("code", user(1)))
	operator.awaitReason(held, queue.ReasonPaused, "paused")
	wantDelivered(t, in, user(1))
	check(operator.Resume(operator.ctx, "mail"))
	service.sentFirstTry(held)
	if err := operator.Pause(operator.ctx, "mial"); !errors.Is(err, mailpool.ErrUnknownModel) {
		t.Errorf("a misspelt model: %v", err)
	}
}

func TestCloseDoesNotWaitForPausedMail(t *testing.T) {
	t.Parallel()
	r, _ := openOne(t, inbox.Options{}, server{}, model{})
	check(r.Pause(r.ctx, r.model))
	r.sendMany(3)
	unsent, _ := errors.AsType[*mailpool.UnsentError](r.Close(r.ctx))
	if unsent == nil || unsent.Count != 3 || r.ctx.Err() != nil {
		t.Errorf("unsent: %v; the wait: %v", unsent, r.ctx.Err())
	}
}

func TestWakeEndsAServersBackOffInAnotherProcess(t *testing.T) {
	t.Parallel()
	var throttling atomic.Bool
	throttling.Store(true)
	throttled := func(s step) bool { return s.Verb == "MAIL" && throttling.Load() }
	hook := when(throttled, action{Reply: "421 4.7.0 Too many messages to secret@example.com, try again later"})
	in, store := listen(t, inbox.Options{Hook: hook}), newStore(t)
	start := func(opts ...mailpool.Option) *rig {
		retry := mailpool.RetryConfig{Backoff: time.Second, MaxBackoff: time.Second}
		return openOn(t, store, []server{pointAt(in, server{})}, []model{{Retry: retry}}, opts...)
	}
	service, operator := start(), start(mailpool.EnqueueOnly())
	first := service.send(user(0))
	var retryAt time.Time
	service.until("a long back-off", func() bool {
		retryAt = must(service.Stats(service.ctx)).Servers[0].RetryAt
		return time.Until(retryAt) > 3*time.Second
	})
	id := service.send(user(1))
	status := operator.awaitReason(id, queue.ReasonServerThrottled, "Too many")
	if strings.Contains(status.Error, "secret") {
		t.Errorf("another mail's status says %q", status.Error)
	}
	throttling.Store(false)
	check(operator.Wake(operator.ctx, "main"))
	service.until("the back-off to change", func() bool {
		return !must(service.Stats(service.ctx)).Servers[0].RetryAt.Equal(retryAt)
	})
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

func (r *rig) setSandbox(sandbox mailpool.SandboxConfig) {
	cfg := r.Config()
	cfg.Sandbox = &sandbox
	check(r.Reconfigure(r.ctx, cfg))
}

func recipientStates(status mailpool.Status) (states []mailpool.State) {
	for _, r := range status.Recipients {
		states = append(states, r.State)
	}
	return states
}

var toManyDomains = mailpool.Message{
	Model:   "mail",
	Content: "Hi",
	To:      []string{"ada@example.com"},
	Cc:      []string{"Dev@Corp.example", "bob@corp.example.com"},
	Bcc:     []string{"eve@notcorp.example"},
}

func TestSandboxSuppressesAtDelivery(t *testing.T) {
	t.Parallel()
	hook := when(rcpt("gone@corp.example"), action{Reply: "550 5.1.1 no"})
	r, in := openOne(t, inbox.Options{Hook: hook}, server{}, model{Bcc: []string{"archive@example.com"}})
	check(r.Pause(r.ctx, r.model))
	some := must(r.Send(r.ctx, toManyDomains))
	none := r.send(user(0))
	failing := r.send(user(0), "gone@corp.example")
	r.setSandbox(mailpool.SandboxConfig{Allow: []string{"*@corp.example"}})
	check(r.Resume(r.ctx, r.model))

	const out = mailpool.StateSuppressed
	recipients := recipientStates(r.await(some, mailpool.StateSent))
	if !slices.Equal(recipients, []mailpool.State{out, mailpool.StateSent, out, out, out}) {
		t.Errorf("the recipients are %v", recipients)
	}
	if status := r.await(none, mailpool.StateCancelled); status.Reason != queue.ReasonSuppressed {
		t.Errorf("with nobody left: %+v", status)
	}
	r.await(failing, mailpool.StateFailed)
	retry := r.await(must(r.Retry(r.ctx, failing)), mailpool.StateFailed)
	if len(retry.Recipients) != 1 {
		t.Errorf("the retry is to %+v", retry.Recipients)
	}
	if got := in.Messages(); len(got) != 1 || !slices.Equal(got[0].To, []string{"Dev@Corp.example"}) {
		t.Errorf("%d mails, the first to %v", len(got), got[0].To)
	}
}

func TestSandboxRedirectsOnce(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		hook := when(firstTimes(1, rcpt("qa@example.org")), action{Reply: "450 4.2.0 later"})
		r, in := openOne(t, inbox.Options{Hook: hook}, s, model{})
		r.setSandbox(mailpool.SandboxConfig{Allow: []string{"*@corp.example"}, RedirectTo: "QA <qa@example.org>"})
		status := r.await(must(r.Send(r.ctx, toManyDomains)), mailpool.StateSent)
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

func TestNoHeaderSendsMailPastASandbox(t *testing.T) {
	t.Parallel()
	const list = `{"to": ["customer@example.com"]}`
	messages := []mailpool.Message{
		{Content: "Hi", Headers: map[string]string{"x-smtpapi": list}},
		{Raw: []byte("Subject: Hi\r\nX-SMTPAPI: " + list + "\r\n\r\nHi\r\n")},
	}
	sandbox := &mailpool.SandboxConfig{Allow: []string{"*@corp.example"}}
	for name, c := range map[string]struct {
		whenQueued, whenDelivered *mailpool.SandboxConfig
		wantHeader                string
	}{
		"no sandbox":     {wantHeader: list},
		"when queued":    {whenQueued: sandbox},
		"when delivered": {whenDelivered: sandbox},
	} {
		t.Run(name, func(t *testing.T) {
			r, in := openOne(t, inbox.Options{}, server{}, model{})
			check(r.Pause(r.ctx, r.model))
			cfg := r.Config()
			cfg.Sandbox = c.whenQueued
			check(r.Reconfigure(r.ctx, cfg))
			var ids []string
			for _, message := range messages {
				message.Model = r.model
				message.To = []string{"dev@corp.example"}
				ids = append(ids, must(r.Send(r.ctx, message)))
			}
			cfg.Sandbox = c.whenDelivered
			check(r.Reconfigure(r.ctx, cfg))
			check(r.Resume(r.ctx, r.model))
			for _, id := range ids {
				r.await(id, mailpool.StateSent)
			}

			for _, got := range in.Messages() {
				if got.Header.Get("X-SMTPAPI") != c.wantHeader || !strings.Contains(string(got.Raw), "Hi") {
					t.Errorf("got %s", got.Raw)
				}
			}
		})
	}
}

func TestSandboxHoldsForAModelThatHasLeftTheConfig(t *testing.T) {
	t.Parallel()
	r := open(t, []server{pointAt(listen(t, inbox.Options{}), server{})}, []model{{}, {Name: "old"}})
	check(r.Pause(r.ctx, "old"))
	id := r.sendAs("old", user(0))
	cfg := r.Config()
	cfg.Models = cfg.Models[:1]
	cfg.Sandbox = &mailpool.SandboxConfig{}
	check(r.Reconfigure(r.ctx, cfg))
	check(r.Resume(r.ctx, "old"))
	r.await(id, mailpool.StateCancelled)
}

func TestEraseWaitsForMailOnTheWire(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	hook := when(at("RCPT"), action{Until: release, Reply: "450 4.2.0 " + user(0) + " is busy"})
	r, _ := openOne(t, inbox.Options{Hook: hook}, server{}, model{Retry: retryInAnHour})
	id := r.send(user(0))
	r.until("the send", func() bool { return r.stats().Sending == 1 })
	brief, cancel := context.WithTimeout(r.ctx, 20*time.Millisecond)
	defer cancel()
	if n, err := r.Erase(brief, user(0)); n != 0 || !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("erased %d, %v", n, err)
	}
	close(release)
	n := must(r.Erase(r.ctx, user(0)))
	status := r.await(id, mailpool.StateCancelled)
	if n != 1 || !status.Erased || status.History[0].Reply != "" {
		t.Errorf("erased %d: %+v", n, status)
	}
}
