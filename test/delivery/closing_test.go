package delivery_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/queue"
)

// The tests here are about 421, which should mean that the server is closing
// the connection, and is used to mean much else.

func TestServerThatReadsOnAfter421GetsNothingTwice(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		for _, policy := range []string{"retry", "stop"} {
			for _, verb := range []string{"RCPT", inbox.Dot} {
				third := func(s step) bool {
					return s.Verb == verb && (s.Arg == user(3) || slices.Contains(s.To, user(3)))
				}
				hook, release := gated(when(firstTimes(6, third), action{Reply: "421 4.7.0 not this one, not now"}))
				r, in := openOne(t, inbox.Options{Hook: hook}, s, model{Workers: 1, InDoubt: policy})
				ids := r.sendMany(40)
				release()
				r.await(ids[3], mailpool.StateSent)
				r.sentFirstTry(slices.Delete(ids, 3, 4)...)
				wantDelivered(t, in, users(40)...)
			}
		}
	})
}

// wantUnpaused ends the test if the first server is paused.
func (r *rig) wantUnpaused() {
	r.tb.Helper()
	if stats := must(r.Stats(r.ctx)).Servers[0]; stats.Health != mailpool.HealthOK {
		r.tb.Fatalf("the server is %+v", stats)
	}
}

func Test421AboutOneRecipientDelaysNobodyElse(t *testing.T) {
	for _, reply := range []string{
		"421 4.7.0 TLS required for RCPT domain",
		"421 4.7.0 <user0@example.com> try again later",
		"421 4.7.0 <user0@example.com> rate limited",
		"421 nein",
	} {
		for _, then := range []inbox.Ending{0, inbox.HangUp} {
			t.Run(fmt.Sprint(reply, then), func(t *testing.T) {
				inEveryWay(t, func(t *testing.T, s server) {
					hook := when(rcpt(user(0)), action{Reply: reply, Then: then})
					retry := mailpool.RetryConfig{Attempts: 30, Backoff: time.Millisecond, MaxBackoff: time.Millisecond}
					r, in := openOne(t, inbox.Options{Hook: hook}, s, model{Retry: retry})
					stuck := r.send(user(0))
					var others []string
					for n := 1; !must(r.Status(r.ctx, stuck)).State.Final(); n++ {
						others = append(others, user(n))
						r.sentFirstTry(r.send(user(n)))
						r.wantUnpaused()
					}
					status := r.await(stuck, mailpool.StateFailed)
					if status.Reason != queue.ReasonAttempts || status.Attempts != 30 {
						t.Errorf("status = %+v", status)
					}
					wantDelivered(t, in, others...)
				})
			})
		}
	}
}

func Test421ThatReadsLikeAThrottlePausesOnceForOneMail(t *testing.T) {
	hook := when(rcpt(user(0)), action{Reply: "421 4.7.28 rate limited", Then: inbox.HangUp})
	retry := mailpool.RetryConfig{Backoff: time.Millisecond, MaxBackoff: time.Millisecond}
	r, _ := openOne(t, inbox.Options{Hook: hook}, server{}, model{Retry: retry})
	stuck := r.send(user(0))
	for n := 1; len(must(r.Status(r.ctx, stuck)).History) < 15; n++ {
		repeated := len(must(r.Status(r.ctx, stuck)).History) > 1
		r.sentFirstTry(r.send(user(n)))
		if repeated {
			r.wantUnpaused()
		}
	}
}

func Test421AboutOneRecipientSparesTheRestOfItsMessage(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		for _, then := range []inbox.Ending{0, inbox.HangUp} {
			hook := when(rcpt(user(1)), action{Reply: "421 4.7.0 TLS required for RCPT domain", Then: then})
			r, in := openOne(t, inbox.Options{Hook: hook}, s, model{Retry: retryInAnHour})
			id := r.send(users(3)...)
			must(in.Wait(r.ctx, 1))
			wantDelivered(t, in, user(0), user(2))
			r.awaitReason(id, queue.ReasonDeferred, "TLS required")
			r.wantUnpaused()
		}
	})
}

func TestAConnectionsLimitInAnyWordsCostsARedial(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		full := when(func(s step) bool { return s.Verb == "MAIL" && s.Mails > 3 }, action{Reply: "550 genug für heute"})
		retry := mailpool.RetryConfig{Attempts: 1, Backoff: time.Hour}
		r, in := openOne(t, inbox.Options{Hook: full}, s, model{Retry: retry})
		for _, id := range r.sendMany(60) {
			r.sentFirstTry(id)
		}
		wantDelivered(t, in, users(60)...)
	})
}

func TestAConnectionsLimitAtRCPTStallsNothing(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		overLimit := func(s step) bool { return s.Verb == "RCPT" && s.Mails > 10 }
		full := when(overLimit, action{Reply: "550 genug für heute"})
		r, in := openOne(t, inbox.Options{Hook: full}, s, model{Workers: 1})
		for _, id := range r.sendMany(44) {
			must(r.Wait(t.Context(), id))
		}
		if got := len(in.Messages()); got < 40 { // the first refusal on each connection stands
			t.Errorf("%d of 44 mails arrived", got)
		}
	})
}

func Test421ThatEndsAConnectionPausesNothing(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		for _, verb := range []string{"MAIL", "RCPT"} {
			overLimit := func(s step) bool { return s.Verb == verb && s.Mails > 3 }
			full := when(overLimit, action{Reply: "421 too many messages in this connection", Then: inbox.HangUp})
			retry := mailpool.RetryConfig{Attempts: 1, Backoff: time.Hour}
			r, in := openOne(t, inbox.Options{Hook: full}, s, model{Retry: retry})
			for _, id := range r.sendMany(60) {
				r.sentFirstTry(id)
				r.wantUnpaused()
			}
			wantDelivered(t, in, users(60)...)
		}
	})
}
