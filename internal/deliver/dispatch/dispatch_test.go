package dispatch

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/deliver/transport/transporttest"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

func TestWorkersShareTheQueue(t *testing.T) {
	withRig(t, func(r *rig) {
		start := time.Now()
		for i := range 100 {
			r.add("news", fmt.Sprint(i))
		}
		r.must(r.Flush(r.Context()))
		offers := r.main.Offers()
		took := offers[len(offers)-1].At.Sub(start)
		if len(offers) != 100 || r.main.Peak() != 4 || took > 30*transporttest.Latency {
			r.Errorf("%d offers on %d connections took %v", len(offers), r.main.Peak(), took)
		}
	})
}

func TestOnlyRecipientsStillOwedAreTriedAgain(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.Answer(script{"grey": {greylisted, greylisted}, "gone": {noSuchUser}}.answer)
		id := r.add("news", "ada grey gone")
		time.Sleep(time.Second)
		r.waits(id, queue.ReasonDeferred, "450 greylisted")
		status := r.ends(id, queue.Partial, queue.ReasonRefused)
		r.offered(r.main, "ada grey gone grey grey")
		took := status.FinishedAt.Sub(status.QueuedAt)
		if took < 3*time.Minute || took > 4*time.Minute || !strings.Contains(status.Error, "gone: 550") {
			r.Errorf("it took %v, want pauses of one and two minutes: %+v", took, status)
		}
	})
}

func TestMailThatKeepsMeetingAUsedUpConnectionIsNotPutOff(t *testing.T) {
	withRig(t, func(r *rig) {
		usedUp := transport.Verdict{Code: 421, Text: "too many messages in this connection", UsedUp: true}
		r.main.Answer(script{"ada": slices.Repeat([]transport.Verdict{usedUp}, 2*immediateRetries)}.answer)
		status := r.ends(r.add("news", "ada"), queue.Sent, "")
		if status.FinishedAt.Sub(status.QueuedAt) >= time.Minute {
			r.Errorf("it was put off: %+v", status)
		}
	})
}

func TestAttemptsRunOut(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.Answer(func(string) transport.Verdict { return greylisted })
		r.ends(r.add("news", "grey"), queue.Failed, queue.ReasonAttempts)
		r.offered(r.main, "grey grey grey")
	})
}

func TestOutageSpendsNoAttemptAndEndsInExpiry(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.FailDials(transport.Down)
		id := r.add("news", "ada")
		time.Sleep(time.Minute)
		r.waits(id, queue.ReasonServerDown, "server main")
		status := r.ends(id, queue.Expired, queue.ReasonExpired)
		if status.Attempts != 0 || !strings.Contains(status.Error, "server main") {
			r.Errorf("got %+v", status)
		}
	})
}

func TestLostReplyIsMarkedOrNotRepeated(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.Answer(script{"ada": {replyLost}, "bob": {replyLost}}.answer)
		repeated := r.ends(r.add("news", "ada"), queue.Sent, "")
		r.editNews(func(m *config.Model) { m.InDoubt = config.InDoubtStop })
		stopped := r.ends(r.add("news", "bob"), queue.Unknown, queue.ReasonInDoubt)
		r.offered(r.main, "ada ada bob")
		if !repeated.MaybeDuplicate || stopped.Server != "main" {
			r.Errorf("got %+v and %+v", repeated, stopped)
		}
	})
}

func TestMailThatOneServerCannotCarryGoesToTheNext(t *testing.T) {
	withRig(t, func(r *rig) {
		r.editNews(func(m *config.Model) { m.Servers = []string{"main", "backup"} })
		r.main.Answer(script{"large": {tooLarge}, "huge": {tooLarge}}.answer)
		r.backup.Answer(script{"huge": {tooLarge}}.answer)
		r.ends(r.add("news", "large"), queue.Sent, "")
		r.ends(r.add("news", "huge"), queue.Failed, queue.ReasonUnsupported)
		r.ends(r.add("news", "small"), queue.Sent, "")
		r.offered(r.main, "large huge small")
		r.offered(r.backup, "large huge")
	})
}

func TestRefusedAccountFailsFewAndIsProbedWithOtherMail(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.Answer(func(to string) transport.Verdict {
			if to == "login" {
				return transporttest.Accepted
			}
			return suspicious
		})
		var last string
		for i := range 200 {
			last = r.add("news", fmt.Sprint(i))
		}
		time.Sleep(10 * time.Second)
		r.waits(last, queue.ReasonAccountRefused, "554 nope")
		code := r.ends(r.add("codes", "login"), queue.Sent, "")
		if code.FinishedAt.Sub(code.QueuedAt) > time.Second {
			r.Errorf("another model's mail waited: %+v", code)
		}
		offers := r.main.Offers()
		seen := map[string]bool{}
		for _, offer := range offers {
			seen[offer.To] = true
		}
		if len(seen) != len(offers) || len(offers) < 20 || len(offers) > 50 {
			r.Errorf("%d offers of %d mails", len(offers), len(seen))
		}

		r.main.Answer(nil)
		r.must(r.Flush(r.Context()))
		got := r.Counts("news").Outcomes
		if got[queue.Failed] != 7 || got[queue.Sent] != 193 {
			r.Errorf("the outcomes are %v", got)
		}
	})
}

func TestBadAddressesFailAloneAndPauseNothing(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.Answer(func(string) transport.Verdict { return noSuchUser })
		start := time.Now()
		for i := range 200 {
			r.add("news", fmt.Sprint(i))
		}
		r.must(r.Flush(r.Context()))
		got := r.Counts("news").Outcomes
		if got[queue.Failed] != 200 || time.Since(start) > time.Second {
			r.Errorf("after %v, the outcomes are %v", time.Since(start), got)
		}
	})
}

func TestScheduledMailWaitsAndCanBeCancelled(t *testing.T) {
	withRig(t, func(r *rig) {
		due := time.Now().Add(time.Minute)
		later := func(e *store.Entry) { e.SendAt, e.DueAt = due, due }
		kept, withdrawn := r.add("news", "ada", later), r.add("news", "bob", later)
		r.waits(kept, queue.ReasonScheduled, "scheduled for")
		r.must(r.Cancel(r.Context(), withdrawn))
		r.ends(withdrawn, queue.Cancelled, queue.ReasonCancelled)
		status := r.ends(kept, queue.Sent, "")
		if status.FinishedAt.Before(due) {
			r.Errorf("it went early: %+v", status)
		}
		if err := r.Cancel(r.Context(), kept); !errors.Is(err, ErrTooLate) {
			r.Errorf("cancelling sent mail: %v", err)
		}
		r.offered(r.main, "ada")
	})
}

func TestMailThatAWorkerHoldsCanBeCancelled(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.FailDials(transport.Down)
		id := r.add("news", "bob")
		time.Sleep(time.Second / 2)
		r.must(r.Cancel(r.Context(), id))
		r.main.FailDials(transport.OK)
		r.ends(r.add("news", "ada"), queue.Sent, "")
		r.offered(r.main, "ada")
	})
}

func TestModelThatAReloadRemovesStillSendsWhatItHas(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.Answer(script{"grey": {greylisted}}.answer)
		id := r.add("codes", "grey")
		r.plan.Models = r.plan.Models[:1]
		r.must(r.Configure(r.Context(), r.plan))
		r.ends(id, queue.Sent, "")
	})
}

func TestCloseSendsWhatItCanAndFailsTheRest(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.Answer(script{"grey": {greylisted}}.answer)
		sent, left := r.add("news", "ada"), r.add("news", "grey")
		unsent := r.close()
		if unsent != 1 {
			r.Errorf("%d were unsent", unsent)
		}
		r.ends(sent, queue.Sent, "")
		status := r.ends(left, queue.Failed, queue.ReasonClosed)
		if !strings.Contains(status.Error, "greylisted") {
			r.Errorf("got %+v", status)
		}
	})
}

func TestPanicInATransportLeavesItsMailInDoubt(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.Answer(func(to string) transport.Verdict {
			if to == "poison" {
				panic("a fault")
			}
			return transporttest.Accepted
		})
		r.ends(r.add("news", "poison"), queue.Unknown, queue.ReasonInDoubt)
		r.ends(r.add("news", "ada"), queue.Sent, "")
	})
}
