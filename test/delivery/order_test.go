package delivery_test

import (
	"slices"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestOneWorkerKeepsTheOrderOfSending(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		renewed, paced := s, s
		renewed.MessagesPerConnection = 7
		paced.Rate = []mailpool.Rate{{Count: 12, Per: 20 * time.Millisecond}}
		for name, s := range map[string]server{"one connection": s, "many in turn": renewed, "under a rate": paced} {
			r, in := openOne(t, inbox.Options{}, s, model{Workers: 1})
			r.sentFirstTry(r.sendMany(40)...)
			for i, mail := range in.Messages() {
				if mail.To[0] != user(i) {
					t.Fatalf("%s: mail %d is for %s", name, i, mail.To[0])
				}
			}
		}
	})
}

func TestDeferredMailHoldsUpNothingBehindIt(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		hook := when(rcpt(user(0)), action{Reply: "450 4.2.0 greylisted"})
		r, in := openOne(t, inbox.Options{Hook: hook}, s, model{Workers: 1, Retry: retryInAnHour})
		r.sentFirstTry(r.sendMany(20)[1:]...)
		wantDelivered(t, in, users(20)[1:]...)
	})
}

// Some filters hang up on a message that they dislike, every time.
func TestMailThatBreaksEveryConnectionHoldsUpNothingBehindIt(t *testing.T) {
	inEveryWay(t, func(t *testing.T, s server) {
		for _, verb := range []string{"RCPT", inbox.Dot} {
			for _, reply := range []string{"", "421 4.7.0 not this one"} {
				poisoned := func(s step) bool {
					return s.Verb == verb && (s.Arg == user(3) || slices.Contains(s.To, user(3)))
				}
				hook, release := gated(when(poisoned, action{Reply: reply, Then: inbox.HangUp}))
				r, _ := openOne(t, inbox.Options{Hook: hook}, s, model{Workers: 1})
				ids := r.sendMany(20)
				release()
				for _, id := range slices.Delete(ids, 3, 4) {
					r.await(id, mailpool.StateSent)
				}
			}
		}
	})
}
