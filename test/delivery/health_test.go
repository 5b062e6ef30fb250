package delivery_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

// unless is a hook that acts at a verb until fixed is set.
func unless(fixed *atomic.Bool, verb string, act action) func(step) action {
	return when(func(s step) bool { return s.Verb == verb && !fixed.Load() }, act)
}

func TestOutageBacksOffAsAWholeAndSpendsNoAttempt(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{inbox.Connect, "MAIL"} {
		var fixed atomic.Bool
		hook := unless(&fixed, verb, action{Then: inbox.HangUp})
		r, in := openOne(t, inbox.Options{Hook: hook}, server{}, model{Retry: mailpool.RetryConfig{Attempts: 1}})
		ids := r.sendMany(1000)
		r.until("a long pause", func() bool {
			return time.Until(must(r.Stats(r.ctx)).Servers[0].RetryAt) > 200*time.Millisecond
		})
		if dials := in.Counters().Dials; dials > 25 {
			t.Errorf("hanging up at %s: %d dials", verb, dials)
		}
		fixed.Store(true)
		r.sentFirstTry(ids...)
		wantDelivered(t, in, users(1000)...)
	}
}

func TestThrottleAboveARateSlowsDown(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		var accepted []time.Time
		var refusals atomic.Int32
		throttle := func(s step) action {
			if s.Verb != "MAIL" {
				return action{}
			}
			if n := len(accepted); n >= 5 && time.Since(accepted[n-5]) < 100*time.Millisecond {
				refusals.Add(1)
				return action{Reply: "454 Throttling failure: Maximum sending rate exceeded."}
			}
			accepted = append(accepted, time.Now())
			return action{}
		}
		retry := mailpool.RetryConfig{Attempts: 1, Backoff: 50 * time.Millisecond}
		r, in := openOne(t, inbox.Options{Hook: throttle}, s, model{Retry: retry})
		r.sentFirstTry(r.sendMany(30)...)
		wantDelivered(t, in, users(30)...)
		if refusals.Load() > 150 {
			t.Errorf("it ran into the throttle %d times", refusals.Load())
		}
	})
}

func TestConnectionCapIsLearned(t *testing.T) {
	t.Parallel()
	for verb, reply := range map[string]string{
		inbox.Connect: "421 4.7.0 try again later",
		"MAIL":        "432 4.3.2 Concurrent connections limit exceeded",
		inbox.Dot:     "432 4.3.2 STOREDRV.ClientSubmit; sender thread limit exceeded",
	} {
		overCap := func(s step) bool { return s.Verb == verb && s.Conn > 3 }
		opts := inbox.Options{
			RoundTrip: 2 * time.Millisecond,
			Hook:      when(overCap, action{Reply: reply, Then: inbox.HangUp}),
		}
		retry := mailpool.RetryConfig{Attempts: 1, Backoff: time.Minute}
		r, in := openOne(t, opts, server{}, model{Workers: 8, Retry: retry})
		ids := r.sendMany(300)
		r.until("a cap of three", func() bool { return must(r.Stats(r.ctx)).Servers[0].MaxConnections == 3 })
		r.sentFirstTry(ids...)
		wantDelivered(t, in, users(300)...)
		if in.Counters().Dials > 30 {
			t.Errorf("%s: %d dials", reply, in.Counters().Dials)
		}
	}
}

// withBackup starts a mailer that tries a main server, which has the hook, and then a healthy backup.
func withBackup(t *testing.T, hook func(step) action) (r *rig, main, backup *inbox.Inbox) {
	main = listen(t, inbox.Options{Hook: hook, Auth: account("PLAIN")})
	backup = listen(t, inbox.Options{})
	servers := []server{loggingIn(t, main, "none"), pointAt(backup, server{Name: "backup"})}
	models := []model{{Servers: []string{"main", "backup"}, Retry: mailpool.RetryConfig{Attempts: 1}}}
	return open(t, servers, models), main, backup
}

func TestFailOverAndComeBack(t *testing.T) {
	t.Parallel()
	for reply, verb := range map[string]string{
		"421 4.3.2 service not available":                                 inbox.Connect,
		"535 5.7.8 bad credentials":                                       "AUTH",
		"550 Connection frequency limited":                                inbox.Dot,
		"550 MI:STC 163 smtp4":                                            "MAIL",
		"550 RP:QRC 163 smtp4":                                            "RCPT",
		"554 HL:IFQ 163 smtp4":                                            inbox.Connect,
		"550 5.4.5 Daily user sending limit exceeded":                     "DATA",
		"554 5.2.0 STOREDRV.Submission.Exception:SubmissionQuotaExceeded": inbox.Dot,
	} {
		t.Run(reply, func(t *testing.T) {
			t.Parallel()
			var fixed atomic.Bool
			r, main, backup := withBackup(t, unless(&fixed, verb, action{Reply: reply}))
			r.sentFirstTry(r.sendMany(20)...)
			wantDelivered(t, backup, users(20)...)
			fixed.Store(true)
			r.until("mail to go by the first server", func() bool {
				return r.await(r.send(user(0)), mailpool.StateSent).Server == "main"
			})
			before := main.Count()
			r.sentFirstTry(r.sendMany(20)...)
			if main.Count() != before+20 {
				t.Errorf("only %d of 20 went by the first server", main.Count()-before)
			}
		})
	}
}

func TestThrottleSentAs5xxPausesALoneServer(t *testing.T) {
	t.Parallel()
	var fixed atomic.Bool
	hook := unless(&fixed, inbox.Dot, action{Reply: "550 Connection frequency limited"})
	r, _ := openOne(t, inbox.Options{Hook: hook}, server{}, model{})
	id := r.send(user(0))
	problem := r.awaitHealth(mailpool.HealthThrottled).Problem
	if !strings.Contains(problem, "frequency limited") {
		t.Errorf("problem = %q", problem)
	}
	fixed.Store(true)
	r.sentFirstTry(id)
}

func TestRefusedRecipientIsNoReasonToFailOver(t *testing.T) {
	t.Parallel()
	for _, reply := range []string{"550 5.1.1 no such user", "450 4.2.1 mailbox busy", "452 4.2.2 over quota"} {
		r, _, backup := withBackup(t, when(rcpt(user(3)), action{Reply: reply}))
		ids := r.sendMany(30)
		r.await(ids[3], mailpool.StateFailed)
		check(r.Flush(r.ctx))
		if backup.Counters().Dials > 0 {
			t.Errorf("%s: the backup was dialled", reply)
		}
	}
}

func TestFailOverFromAServerThatFallsSilent(t *testing.T) {
	t.Parallel()
	for _, verb := range []string{inbox.Connect, "EHLO", "MAIL", inbox.Dot} {
		t.Run(verb, func(t *testing.T) {
			t.Parallel()
			main := listen(t, inbox.Options{Hook: when(at(verb), action{Then: inbox.Stall})})
			backup := listen(t, inbox.Options{})
			servers := []server{
				pointAt(main, server{Timeout: 100 * time.Millisecond}),
				pointAt(backup, server{Name: "backup"}),
			}
			r := open(t, servers, []model{{Servers: []string{"main", "backup"}}})
			for _, id := range r.sendMany(20) {
				r.await(id, mailpool.StateSent)
			}
			wantDelivered(t, backup, users(20)...)
		})
	}
}
