package delivery_test

import (
	"context"
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestIdleConnectionClosedByTheServer(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		r, in := openOne(t, inbox.Options{}, s, model{})
		farewells := slices.Repeat([]string{"", "451 4.4.2 idle too long", "421 4.4.2 closing"}, 5)
		for i, farewell := range farewells {
			r.sentFirstTry(r.send(user(i)))
			in.Disconnect(farewell)
			if s.Window > 1 {
				// A window of mail is written at once. If that crossed with the server's close,
				// the mail would be in doubt.
				r.until("the close to be seen", func() bool { return must(r.Stats(r.ctx)).Servers[0].Connections == 0 })
			}
		}
		wantDelivered(t, in, users(len(farewells))...)
	})
}

func TestIdleTimeoutClosesAConnection(t *testing.T) {
	t.Parallel()
	r, in := openOne(t, inbox.Options{}, server{IdleTimeout: 10 * time.Millisecond}, model{})
	r.sentFirstTry(r.send(user(0)))
	r.until("the connection to close", func() bool { return in.Counters().Open == 0 })
}

func Test421AtEveryFourthMAIL(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		fourthMail := func(s step) bool { return s.Verb == "MAIL" && s.Mails == 4 }
		hook := when(fourthMail, action{Reply: "421 4.7.0 enough for one session", Then: inbox.HangUp})
		r, in := openOne(t, inbox.Options{Hook: hook}, s, model{})
		r.sentFirstTry(r.sendMany(50)...)
		wantDelivered(t, in, users(50)...)
	})
}

func TestOneRefusalInARunTouchesNoNeighbour(t *testing.T) {
	afterUser2 := func(verbs ...string) func(step) bool {
		return func(s step) bool { return slices.Contains(verbs, s.Verb) && slices.Contains(s.To, user(2)) }
	}
	noUser2 := when(rcpt(user(2)), action{Reply: "550 5.1.1 no such user"})
	deferAndStayOpen := action{Reply: "451 4.3.0 not now", KeepOpen: true}
	for name, hook := range map[string]func(step) action{
		"550 to its only recipient":         noUser2,
		"451 to DATA, which stays open":     when(afterUser2("DATA", "BDAT"), deferAndStayOpen),
		"554 after the dot":                 when(afterUser2(inbox.Dot), action{Reply: "554 5.7.1 spam"}),
		"451 after the dot, and stays open": when(afterUser2(inbox.Dot), deferAndStayOpen),
		"354 with no recipient": func(s step) action {
			if s.Verb == "DATA" {
				return action{Accept: true}
			}
			return noUser2(s)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inEveryWay(t, func(t *testing.T, s server) {
				hook, release := gated(hook)
				oneTry := model{Workers: 1, Retry: mailpool.RetryConfig{Attempts: 1}}
				r, in := openOne(t, inbox.Options{Hook: hook}, s, oneTry)
				ids := r.sendMany(5)
				release()
				r.await(ids[2], mailpool.StateFailed)
				r.sentFirstTry(slices.Delete(ids, 2, 3)...)
				wantDelivered(t, in, slices.Delete(users(5), 2, 3)...)
			})
		})
	}
}

func TestPartialKeepsEachReply(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		hook := when(rcpt(user(1)), action{Reply: "550 5.1.1 no such user"})
		r, in := openOne(t, inbox.Options{Hook: hook}, s, model{})
		got := r.await(r.send(users(3)...), mailpool.StatePartial).Recipients
		if got[0].Code != 250 || got[1].Code != 550 || got[1].Reply != "5.1.1 no such user" ||
			got[2].State != mailpool.StateSent {
			t.Errorf("recipients = %+v", got)
		}
		wantDelivered(t, in, user(0), user(2))
	})
}

func TestBadRepliesToRSETAndQUIT(t *testing.T) {
	for _, reply := range []string{"502 5.5.1 not implemented", "\x00\x00\x00\x1a\x00\x00\x00"} {
		t.Run(reply[:3], func(t *testing.T) {
			inEveryWay(t, func(t *testing.T, s server) {
				refuseUser1 := when(rcpt(user(1)), action{Reply: "550 no"})
				hook := func(s step) action {
					if s.Verb == "RSET" || s.Verb == "QUIT" {
						return action{Reply: reply}
					}
					return refuseUser1(s)
				}
				r, in := openOne(t, inbox.Options{Hook: hook}, s, model{Workers: 1})
				ids := r.sendMany(3)
				r.await(ids[1], mailpool.StateFailed)
				r.sentFirstTry(ids[0], ids[2])
				err := r.Close(r.ctx)
				if err != nil || in.Counters().Dials < 2 {
					t.Errorf("Close = %v, after %d dials", err, in.Counters().Dials)
				}
				wantDelivered(t, in, user(0), user(2))
			})
		})
	}
}

func TestSilenceEndsAtATimeout(t *testing.T) {
	t.Parallel()
	large := mailpool.Message{
		Model:       "mail",
		To:          users(1),
		Content:     "Hi",
		Attachments: []mailpool.Attachment{{Filename: "a", Content: make([]byte, 12<<20)}},
	}
	for _, verb := range []string{inbox.Connect, "STARTTLS", "MAIL", inbox.Content, inbox.Dot} {
		t.Run(verb, func(t *testing.T) {
			for _, timeout := range []time.Duration{200 * time.Millisecond, time.Hour} {
				var opts inbox.Options
				s := server{Timeout: timeout}
				silence := action{Until: make(chan struct{})}
				if verb == "STARTTLS" { // the server agrees to TLS, and then never shakes hands
					opts.Security = inbox.StartTLS
					s.Security = "starttls"
					silence = action{Reply: "220 go on", Then: inbox.Stall}
				}
				reached := make(chan bool, 1000)
				opts.Hook = when(func(s step) bool {
					if s.Verb == verb {
						reached <- true
					}
					return s.Verb == verb
				}, silence)
				r, _ := openOne(t, opts, s, model{Retry: mailpool.RetryConfig{Backoff: time.Hour}})
				msg := large
				if verb != inbox.Content {
					msg.Attachments = nil
				}
				id := must(r.Send(r.ctx, msg))
				<-reached
				if timeout < time.Hour {
					r.until("the time-out", func() bool {
						return strings.Contains(must(r.Status(r.ctx, id)).Error, "timed out")
					})
				}
				ctx, cancel := context.WithCancel(r.ctx)
				cancel()
				_, unsent := errors.AsType[*mailpool.UnsentError](r.Close(ctx))
				if !unsent || !must(r.Status(r.ctx, id)).State.Final() {
					t.Errorf("after Close, the mail is %s", must(r.Status(r.ctx, id)).State)
				}
			}
		})
	}
}

func TestLostFinalReply(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		for policy, want := range map[string]struct {
			state  mailpool.State
			copies int
		}{
			"retry": {mailpool.StateSent, 2},
			"stop":  {mailpool.StateUnknown, 1},
		} {
			hook := when(firstTimes(1, at(inbox.Dot)), action{Accept: true, Then: inbox.HangUp})
			r, in := openOne(t, inbox.Options{Hook: hook}, s, model{InDoubt: policy})
			status := r.await(r.send(user(0)), want.state)
			if !status.MaybeDuplicate || in.Count() != want.copies {
				t.Errorf("%s: %d copies, and %+v", policy, in.Count(), status)
			}
			for _, mail := range in.Messages() {
				if mail.Header.Get("Message-Id") != status.MessageID {
					t.Errorf("%s: a copy has the Message-ID %s", policy, mail.Header.Get("Message-Id"))
				}
			}
		}
	})
}

func TestPlainerServers(t *testing.T) {
	t.Parallel()
	bareEHLO := func(s step) bool { return s.Verb == "EHLO" && !strings.ContainsAny(s.Arg, ".[") }
	refuseBareEHLO := when(bareEHLO, action{Reply: "421 4.7.0 try again later", Then: inbox.HangUp})
	for name, opts := range map[string]inbox.Options{
		"no PIPELINING":          {Extensions: []string{inbox.Size, inbox.Chunking}},
		"no CHUNKING":            {Extensions: []string{inbox.Pipelining}},
		"HELO only":              {HELOOnly: true},
		"refuses EHLO localhost": {Hook: refuseBareEHLO},
		"hangs up on NOOP":       {Hook: when(at("NOOP"), action{Then: inbox.HangUp})},
	} {
		r, in := openOne(t, opts, server{Window: 4}, model{Workers: 1})
		for _, to := range users(12) {
			r.sentFirstTry(r.send(to))
		}
		wantDelivered(t, in, users(12)...)
		if in.Counters().Dials != 1 {
			t.Errorf("%s: %d dials", name, in.Counters().Dials)
		}
	}
}

// It counts goroutines and descriptors, and so does not run in parallel.
func TestAHundredHangUpsLeakNothing(t *testing.T) {
	gcPercent := debug.SetGCPercent(-1) // a finalizer would close a leaked socket
	defer debug.SetGCPercent(gcPercent)
	descriptors := func() int {
		open, _ := os.ReadDir("/dev/fd")
		return len(open)
	}
	secondMail := func(s step) bool { return s.Verb == "MAIL" && s.Mails == 2 }
	hook := when(secondMail, action{Reply: "421 closing", Then: inbox.HangUp})
	r, in := openOne(t, inbox.Options{Hook: hook}, server{IdleTimeout: 50 * time.Millisecond}, model{Workers: 1})
	goroutines, files := runtime.NumGoroutine(), descriptors()
	r.sentFirstTry(r.sendMany(101)...)
	if in.Counters().Dials < 100 {
		t.Fatalf("only %d dials", in.Counters().Dials)
	}
	r.until("all to be freed", func() bool { return runtime.NumGoroutine() <= goroutines && descriptors() <= files })
}

func TestHungServerDelaysOnlyItsOwnModels(t *testing.T) {
	t.Parallel()
	hung := listen(t, inbox.Options{Hook: when(at(inbox.Dot), action{Then: inbox.Stall})})
	healthy := listen(t, inbox.Options{})
	servers := []server{pointAt(hung, server{Name: "hung"}), pointAt(healthy, server{})}
	models := []model{{Name: "stuck", Servers: []string{"hung"}}, {Name: "free", Servers: []string{"main"}}}
	r := open(t, servers, models)
	r.sendMany(2000)
	r.sentFirstTry(r.sendAs("free", user(0)))
}

func TestRoundTripsAMessage(t *testing.T) {
	t.Parallel()
	const messages = 60
	daily := []mailpool.Rate{{Count: 1000, Per: 24 * time.Hour}}
	for name, tc := range map[string]struct {
		server
		most float64
	}{
		"pipelined":              {server{}, 1.2},
		"under a cap and a rate": {server{Connections: 2, Rate: daily, RecipientRate: daily}, 1.2},
		"window":                 {server{Window: 16}, 0.4},
	} {
		hook, release := gated(nil)
		r, in := openOne(t, inbox.Options{RoundTrip: 20 * time.Millisecond, Hook: hook}, tc.server, model{Workers: 3})
		ids := r.sendMany(messages)
		release()
		r.sentFirstTry(ids...)
		got := float64(in.Counters().RoundTrips-2*in.Counters().Dials) / messages
		if got > tc.most {
			t.Errorf("%s: %.2f round trips a message", name, got)
		}
	}
}
