package delivery_test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/queue"
)

// countUnsent waits for the messages, and counts those that were not sent.
func (r *rig) countUnsent(ids []string) (failed int) {
	for _, id := range ids {
		if must(r.Wait(r.ctx, id)).State != mailpool.StateSent {
			failed++
		}
	}
	return failed
}

func TestRefusedAccountFailsOver(t *testing.T) {
	for reply, tc := range map[string]struct {
		verb    string
		mayFail int // messages that may fail before the mailer sees that the account is at fault
	}{
		"550 5.7.1 Account suspended":                            {"MAIL", 0},
		"554 Message rejected: Sending paused for this account":  {inbox.Dot, 0},
		"550 5.2.251 Sender throttled":                           {inbox.Dot, 0},
		"550 5.7.1 Daily SMTP relay limit exceeded":              {"RCPT", 0},
		"550 Ihr Konto wurde gesperrt":                           {"MAIL", 7},
		"554 5.7.0 Ref {n}: unpaid invoice, see example.com/{n}": {inbox.Dot, 7},
		"554 5.7.1 <{to}>: Relay access denied":                  {"RCPT", 7},
	} {
		t.Run(reply, func(t *testing.T) {
			inEveryWay(t, func(t *testing.T, s server) {
				n := 0
				main := listen(t, inbox.Options{Hook: func(s step) action {
					n++
					if s.Verb != tc.verb {
						return action{}
					}
					return action{Reply: strings.NewReplacer("{n}", fmt.Sprint(n), "{to}", s.Arg).Replace(reply)}
				}})
				backup := listen(t, inbox.Options{})
				servers := []server{pointAt(main, s), pointAt(backup, server{Name: "backup"})}
				r := open(t, servers, []model{{Servers: []string{"main", "backup"}}})
				failed := r.countUnsent(r.sendMany(200))
				if failed > tc.mayFail || backup.Count() != 200-failed {
					t.Errorf("%d failed, and the backup sent %d", failed, backup.Count())
				}
				problem := r.awaitHealth(mailpool.HealthAccountRefused).Problem
				if !strings.HasPrefix(problem, reply[:9]) {
					t.Errorf("problem = %q", problem)
				}
			})
		})
	}
}

func TestRefusedAccountHoldsMailUntilItIsRestored(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		var restored atomic.Bool
		hook := unless(&restored, "MAIL", action{Reply: "550 Ihr Konto wurde gesperrt"})
		r, _ := openOne(t, inbox.Options{Hook: hook}, s, model{Retry: mailpool.RetryConfig{Attempts: 1}})
		ids := r.sendMany(200)
		r.awaitReason(ids[199], queue.ReasonAccountRefused, "gesperrt")
		restored.Store(true)
		if failed := r.countUnsent(ids); failed > 7 {
			t.Errorf("%d of 200 failed", failed)
		}
		r.awaitHealth(mailpool.HealthOK)
	})
}

func TestRefusedNewsletterStopsNoLoginCode(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		for _, reply := range []string{"554 5.7.1 looks like spam", "554 Sending paused for this account"} {
			isNews := func(s step) bool { return bytes.Contains(s.Raw, []byte("Subject: news")) }
			in := listen(t, inbox.Options{Hook: when(isNews, action{Reply: reply})})
			s.Connections = 2
			retry := mailpool.RetryConfig{Backoff: time.Hour}
			r := open(t, []server{pointAt(in, s)}, []model{{Name: "news", Retry: retry}, {Name: "code", Retry: retry}})
			last := r.sendMany(200)[199]
			r.awaitReason(last, queue.ReasonAccountRefused, reply)
			for _, to := range users(20) {
				r.sentFirstTry(r.sendAs("code", to))
			}
			wantDelivered(t, in, users(20)...)
			r.awaitHealth(mailpool.HealthOK)
			r.awaitReason(last, queue.ReasonAccountRefused, reply)
		}
	})
}

func TestBadMailFailsAlone(t *testing.T) {
	isBad := func(to string) bool { return strings.HasPrefix(to, "bad") }
	badRecipient := func(s step) bool { return s.Verb == "RCPT" && isBad(s.Arg) }
	badContent := func(s step) bool { return s.Verb == inbox.Dot && isBad(s.To[0]) }
	for name, tc := range map[string]struct {
		hook func(step) action
		bad  int // in a row
	}{
		"one that is spam":                      {when(badContent, action{Reply: "554 5.7.1 spam"}), 1},
		"unknown users":                         {when(badRecipient, action{Reply: "550 5.1.1 no such user"}), 100},
		"a bare 550":                            {when(badRecipient, action{Reply: "550 nein"}), 100},
		"unknown users, told after the content": {when(badContent, action{Reply: "550 Mailbox not found"}), 100},
	} {
		t.Run(name, func(t *testing.T) {
			inEveryWay(t, func(t *testing.T, s server) {
				main, backup := listen(t, inbox.Options{Hook: tc.hook}), listen(t, inbox.Options{})
				servers := []server{pointAt(main, s), pointAt(backup, server{Name: "backup"})}
				r := open(t, servers, []model{{Servers: []string{"main", "backup"}}})
				var bad []string
				for _, to := range users(tc.bad) {
					bad = append(bad, r.send("bad"+to))
				}
				r.sentFirstTry(r.sendMany(20)...)
				for _, id := range bad {
					if status := r.await(id, mailpool.StateFailed); status.Reason != queue.ReasonRefused {
						t.Fatalf("status = %+v", status)
					}
				}
				wantDelivered(t, main, users(20)...)
				if backup.Counters().Dials > 0 {
					t.Error("the backup was dialled")
				}
			})
		})
	}
}

func TestGoodMailGetsPastBadMailThatLooksLikeARefusedAccount(t *testing.T) {
	badRecipient := func(s step) bool { return s.Verb == "RCPT" && strings.HasPrefix(s.Arg, "bad") }
	hook := when(badRecipient, action{Reply: "550 Account disabled"})
	r, main := openOne(t, inbox.Options{Hook: hook}, server{}, model{Retry: mailpool.RetryConfig{Backoff: time.Minute}})
	var bad []string
	for _, to := range users(20) {
		bad = append(bad, r.send("bad"+to))
	}
	r.sentFirstTry(r.sendMany(20)...)
	wantDelivered(t, main, users(20)...)
	for _, id := range bad {
		r.await(id, mailpool.StateFailed)
	}
}

func TestRetriesOfOneBadMailPauseNothing(t *testing.T) {
	hook := when(at(inbox.Dot), action{Reply: "554 5.7.1 spam"})
	r, _ := openOne(t, inbox.Options{Hook: hook}, server{}, model{})
	id := r.send(user(0))
	for range 12 {
		r.await(id, mailpool.StateFailed)
		var err error
		id, err = r.Retry(t.Context(), id)
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestRefusalThatSaysTryLaterIsADeferral(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		const reply = "550-Verification failed for now\r\n550 Try again later"
		hook := when(firstTimes(1, rcpt(user(0))), action{Reply: reply})
		r, _ := openOne(t, inbox.Options{Hook: hook}, s, model{})
		status := r.await(r.send(user(0)), mailpool.StateSent)
		if status.Attempts != 2 {
			t.Errorf("status = %+v", status)
		}
	})
}

func TestMailThatWaitsForTheBackupSaysSo(t *testing.T) {
	main := listen(t, inbox.Options{Extensions: []string{inbox.Pipelining}})
	backup := listen(t, inbox.Options{Hook: when(at("MAIL"), action{Reply: "451 4.7.0 slow down"})})
	servers := []server{pointAt(main, server{}), pointAt(backup, server{Name: "backup"})}
	models := []model{{Servers: []string{"main", "backup"}, Retry: mailpool.RetryConfig{Backoff: time.Minute}}}
	r := open(t, servers, models)
	r.awaitReason(r.send("用户@example.com"), queue.ReasonServerThrottled, "server backup")
}

func TestBackupCarriesWhatTheFirstServerCannot(t *testing.T) {
	large := strings.Repeat("large ", 5000)
	refuseLarge := when(func(s step) bool { return len(s.Raw) > 10_000 }, action{Reply: "552 5.3.4 Message too big"})
	for name, tc := range map[string]struct {
		opts        inbox.Options
		to, content string
	}{
		"SMTPUTF8": {inbox.Options{Extensions: []string{inbox.Pipelining, inbox.Chunking}}, "用户@example.com", "Hi"},
		"SIZE":     {inbox.Options{MaxSize: 10_000}, "large@example.com", large},
		"too big":  {inbox.Options{Hook: refuseLarge}, "large@example.com", large},
	} {
		t.Run(name, func(t *testing.T) {
			inEveryWay(t, func(t *testing.T, s server) {
				main, alike, backup := listen(t, tc.opts), listen(t, tc.opts), listen(t, inbox.Options{})
				servers := []server{
					pointAt(main, s),
					pointAt(alike, server{Name: "alike"}),
					pointAt(backup, server{Name: "backup"}),
				}
				oneTry := mailpool.RetryConfig{Attempts: 1}
				models := []model{
					{Servers: []string{"main", "alike", "backup"}, Workers: 1, Retry: oneTry},
					{Name: "stranded", Servers: []string{"main", "alike"}},
				}
				r := open(t, servers, models)
				odd := must(r.SendContent(r.ctx, "mail", tc.to, tc.content))
				r.sentFirstTry(append(r.sendMany(20), odd)...)
				wantDelivered(t, main, users(20)...)
				if backup.Count() != 1 || !slices.Equal(backup.Messages()[0].To, []string{tc.to}) {
					t.Errorf("the backup sent %d", backup.Count())
				}
				status := r.await(must(r.SendContent(r.ctx, "stranded", tc.to, tc.content)), mailpool.StateFailed)
				if status.Reason != queue.ReasonUnsupported || !strings.Contains(status.Error, name) {
					t.Errorf("with no server that can: %+v", status)
				}
			})
		})
	}
}
