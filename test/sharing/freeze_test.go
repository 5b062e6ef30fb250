//go:build unix

package sharing

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func isSQLite(store string) bool { return strings.HasPrefix(store, "sqlite:") }

// freezeSignal returns a signal that freezes one process and lets the others go on.
// On SQLite, SIGSTOP could land inside a write, and so block them all.
func freezeSignal(store string) syscall.Signal {
	if isSQLite(store) {
		return syscall.SIGTSTP
	}
	return syscall.SIGSTOP
}

// leaseTime returns how long a frozen process keeps what it holds.
func leaseTime(store string) time.Duration {
	if isSQLite(store) {
		return 10 * time.Second
	}
	return 25 * time.Second
}

// frozenDelivery is a service that froze in the middle of the model "news". On each of its
// connections the server has accepted a message, and the 250 waits to be read.
type frozenDelivery struct {
	t        *testing.T
	path     string // of the config, which all the processes share
	server   *smtpServer
	operator *program
	frozen   *harness.Service
	ids      []string // of all the mail
	// unheard has the messages whose 250 the frozen service has yet to read.
	unheard []inbox.Message
	// connections is how many the service had opened. The server numbers them from 1.
	connections int
}

func freezeWhileDelivering(t *testing.T, store string) *frozenDelivery {
	t.Helper()
	const workers = 3
	f := &frozenDelivery{t: t, server: startSMTPServer(t)}
	f.path = config{store: store, server: f.server, models: []string{fmt.Sprint("news, workers: ", workers)}}.write(t)
	f.operator = startOperator(t, f.path)
	f.ids = f.operator.enqueue("news", customers(40)...)

	// Some mail passes first, so that the workers are in full flow and have further messages ready.
	f.server.holdAfter(2 * workers)
	f.frozen = harness.Serve(t, f.path)
	held := f.server.awaitHeld(workers)
	f.server.awaitQuiet()
	f.frozen.Suspend(freezeSignal(store))
	f.connections = f.server.Counters().Dials

	f.server.release()
	for _, to := range held {
		harness.Eventually(t, "the server to accept a held message", func() bool {
			return len(f.server.copies()[to]) > 0
		})
		f.unheard = append(f.unheard, f.server.copies()[to][0])
	}
	return f
}

// takeOverUnderPause pauses the model, and starts a second service. It returns
// once the frozen service's lease has lapsed, and its mail is queued again.
func (f *frozenDelivery) takeOverUnderPause() *harness.Service {
	f.t.Helper()
	harness.Check(f.t, f.operator.Pause(f.t.Context(), "news"))
	second := harness.Serve(f.t, f.path)
	harness.Eventually(f.t, "the frozen service to lose its mail", func() bool {
		return len(f.operator.list(mailpool.StateSending)) == 0
	})
	return second
}

// awaitLateReplies waits until each reply that the thawed service heard late is in its message's history.
func (f *frozenDelivery) awaitLateReplies() {
	f.t.Helper()
	missing := slices.Clone(f.unheard)
	recordedAll := harness.Poll(func() bool {
		statuses := f.statuses()
		missing = slices.DeleteFunc(missing, func(m inbox.Message) bool { return hasReplyTo(statuses[m.To[0]], m) })
		return len(missing) == 0
	})
	if !recordedAll {
		f.t.Errorf("%d of %d late 250s were never recorded", len(missing), len(f.unheard))
	}
}

// hasReplyTo reports whether a history has the 250 for this very copy. The server's reply gives each copy's number.
func hasReplyTo(status mailpool.Status, arrived inbox.Message) bool {
	reply := regexp.MustCompile(fmt.Sprintf(`queued as %d\b`, arrived.Seq))
	return slices.ContainsFunc(status.History, func(attempt mailpool.Attempt) bool {
		return attempt.Code == 250 && reply.MatchString(attempt.Reply)
	})
}

// statuses returns the status of every message, by its recipient.
func (f *frozenDelivery) statuses() map[string]mailpool.Status {
	f.t.Helper()
	return byRecipient(f.operator.list(""))
}

func TestAThawedServiceSendsNoCancelledMail(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		f := freezeWhileDelivering(t, store)
		second := f.takeOverUnderPause()
		_, err := f.operator.CancelAll(t.Context(), mailpool.Filter{Model: "news"})
		harness.Check(t, err)
		offeredBeforeThaw := len(f.server.offeredRecipients())

		f.frozen.Resume()
		f.awaitLateReplies()
		// Once the thawed service has delivered new mail and stopped, it has done all that it will do.
		second.Stop()
		harness.Check(t, f.operator.Resume(t.Context(), "news"))
		f.frozen.AwaitSent(f.operator.enqueue("news", tester)...)
		f.frozen.Stop()

		begunAfterThaw := f.server.offeredRecipients()[offeredBeforeThaw:]
		if !slices.Equal(begunAfterThaw, []string{tester}) {
			t.Errorf("after the thaw, mail was begun for %v, want only the new mail for %s", begunAfterThaw, tester)
		}
		statuses := f.statuses()
		for to := range f.server.copies() {
			if statuses[to].State == mailpool.StateCancelled {
				t.Errorf("the mail to %s arrived, and is reported as cancelled", to)
			}
		}
		for _, m := range f.unheard {
			status := statuses[m.To[0]]
			inDoubt := status.State == mailpool.StateUnknown && status.Reason == queue.ReasonCancelled
			if !inDoubt || status.Recipients[0].State != mailpool.StateSent {
				t.Errorf("mail that was on the wire is %s (%s) and its recipient %s, want unknown (cancelled) and sent",
					status.State, status.Reason, status.Recipients[0].State)
			}
		}
	})
}

func TestALate250EndsMailThatStillWaits(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		f := freezeWhileDelivering(t, store)
		second := f.takeOverUnderPause()

		f.frozen.Resume()
		f.awaitLateReplies()
		statuses := f.statuses()
		harness.Check(t, f.operator.Resume(t.Context(), "news"))
		second.AwaitSent(f.ids...)

		copies := f.server.copies()
		for _, m := range f.unheard {
			to := m.To[0]
			if statuses[to].State != mailpool.StateSent {
				t.Errorf("after its late 250, the mail to %s was %s", to, statuses[to].State)
			}
			if len(copies[to]) != 1 {
				t.Errorf("%s got %d copies, though the first was known to have arrived", to, len(copies[to]))
			}
		}
	})
}

func TestAFreezeRepeatsAtMostTwoMessagesAConnection(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		f := freezeWhileDelivering(t, store)
		second := harness.Serve(t, f.path)
		second.AwaitSent(f.ids...)

		f.frozen.Resume()
		f.awaitLateReplies()
		f.server.awaitQuiet()
		f.frozen.Stop()

		statuses := f.statuses()
		repeatsByConnection := map[int]int{}
		for to, copies := range f.server.copies() {
			if statuses[to].State != mailpool.StateSent {
				t.Errorf("the thaw turned the mail to %s from sent to %s", to, statuses[to].State)
			}
			if len(copies) == 1 {
				continue
			}
			if !statuses[to].MaybeDuplicate {
				t.Errorf("%s got %d copies, and the mail is not marked maybe_duplicate", to, len(copies))
			}
			for _, m := range copies {
				repeatsByConnection[m.Conn]++
			}
		}
		for connection := 1; connection <= f.connections; connection++ {
			repeats := repeatsByConnection[connection]
			if repeats > 2 {
				t.Errorf("%d messages of the frozen service's connection %d were sent twice", repeats, connection)
			}
		}
	})
}
