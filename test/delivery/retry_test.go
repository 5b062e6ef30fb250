package delivery_test

import (
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/queue"
)

func onEveryStore(t *testing.T, test func(t *testing.T, store string)) {
	t.Parallel()
	t.Run("memory", func(t *testing.T) { test(t, "memory") })
	t.Run("sqlite", func(t *testing.T) { test(t, newStore(t)) })
}

// retryAtOnce calls Retry from several goroutines, and returns the ids that they got.
func (r *rig) retryAtOnce(id string) []string {
	ids := make([]string, 8)
	var callers sync.WaitGroup
	for i := range ids {
		callers.Go(func() { ids[i] = must(r.Retry(r.ctx, id)) })
	}
	callers.Wait()
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

func TestRetryingManyTimesSendsOneCopy(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		in := listen(t, inbox.Options{Hook: when(firstTimes(1, at("RCPT")), action{Reply: "550 5.1.1 no such user"})})
		r := openOn(t, store, []server{pointAt(in, server{})}, []model{{}})
		first := r.await(r.send(user(0)), mailpool.StateFailed).ID
		retries := r.retryAtOnce(first)
		second := r.await(retries[0], mailpool.StateSent)
		again := r.retryAtOnce(first)
		if len(retries) != 1 || !slices.Equal(again, retries) {
			t.Errorf("the retries are %v, and then %v", retries, again)
		}
		if second.RetryOf != first || must(r.Status(r.ctx, first)).RetriedAs != second.ID {
			t.Errorf("%+v is not linked with %+v", second, must(r.Status(r.ctx, first)))
		}
		check(r.Flush(r.ctx))
		wantDelivered(t, in, user(0))
	})
}

func TestRetryFollowsTheChain(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		var replies atomic.Pointer[map[string]string] // by recipient
		in := listen(t, inbox.Options{Hook: func(s step) action { return action{Reply: (*replies.Load())[s.Arg]} }})
		r := openOn(t, store, []server{pointAt(in, server{})}, []model{{Retry: retryInAnHour}})
		const refused, deferred = "550 5.1.1 no such user", "450 4.2.0 greylisted"

		replies.Store(&map[string]string{user(1): refused, user(2): refused})
		first := r.await(r.send(users(3)...), mailpool.StatePartial).ID
		replies.Store(&map[string]string{user(2): refused})
		second := r.await(must(r.Retry(r.ctx, first)), mailpool.StatePartial).ID
		replies.Store(&map[string]string{user(2): deferred})
		third := must(r.Retry(r.ctx, first))
		waiting := r.awaitReason(third, queue.ReasonDeferred, deferred)
		if waiting.RetryOf != second || must(r.Retry(r.ctx, second)) != third {
			t.Errorf("the third is %+v", must(r.Status(r.ctx, third)))
		}
		check(r.Cancel(r.ctx, third))
		replies.Store(&map[string]string{})
		fourth := r.await(must(r.Retry(r.ctx, first)), mailpool.StateSent)
		if fourth.RetryOf != second {
			t.Errorf("the fourth is %+v", fourth)
		}
		wantDelivered(t, in, users(3)...)
	})
}

func TestMailWhoseRetryIsCancelledCanBeRetriedInBulk(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		in := listen(t, inbox.Options{Hook: when(at("RCPT"), action{Reply: "550 5.1.1 no such user"})})
		r := openOn(t, store, []server{pointAt(in, server{})}, []model{{}})
		failed := r.await(r.send(user(0)), mailpool.StateFailed)
		check(r.Pause(r.ctx, failed.Model))
		all := mailpool.Filter{Model: failed.Model}
		for round := range 2 {
			retried := must(r.RetryAll(r.ctx, all)).Count
			cancelled := must(r.CancelAll(r.ctx, all)).Count
			if retried != 1 || cancelled != 1 {
				t.Fatalf("round %d retried %d and cancelled %d", round, retried, cancelled)
			}
		}
	})
}

func TestRetryIsAdmittedLikeAnyMail(t *testing.T) {
	onEveryStore(t, func(t *testing.T, store string) {
		in := listen(t, inbox.Options{Hook: when(at("RCPT"), action{Reply: "550 5.1.1 no such user"})})
		r := openOn(t, store, []server{pointAt(in, server{})}, []model{{}})
		failed := r.await(r.send(user(0)), mailpool.StateFailed).ID
		r.change(func(_ *server, m *model) { m.Queue = new(1) })
		check(r.Pause(r.ctx, r.model))
		defer r.abort()
		r.send(user(0))
		_, err := r.Retry(r.ctx, failed)
		if !errors.Is(err, mailpool.ErrQueueFull) || must(r.Status(r.ctx, failed)).RetriedAs != "" {
			t.Errorf("Retry into a full queue: %v", err)
		}
	})
}

func TestEnqueueOnlyLeavesDeliveryToAnother(t *testing.T) {
	t.Parallel()
	in, store := listen(t, inbox.Options{Auth: account("PLAIN")}), newStore(t)
	withoutPassword := loggingIn(t, in, "none")
	withoutPassword.Password, withoutPassword.PasswordFile = "", "/run/secrets/missing"
	producer := openOn(t, store, []server{withoutPassword}, []model{{}}, mailpool.EnqueueOnly())
	ids := producer.sendMany(20)
	producer.awaitReason(ids[0], queue.ReasonBacklog, "a process that delivers")
	if in.Counters().Dials > 0 {
		t.Error("it dialled")
	}
	openOn(t, store, []server{loggingIn(t, in, "none")}, []model{{}})
	producer.sentFirstTry(append(ids, producer.send(user(20)))...)
	wantDelivered(t, in, users(21)...)

	cfg := producer.Config()
	cfg.Store = "memory"
	if _, err := mailpool.New(cfg, mailpool.EnqueueOnly()); err == nil {
		t.Error("it would queue to memory, from which nobody sends")
	}
}
