package relay

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/deliver/transport/transporttest"
	"github.com/mailpool/mailpool/queue"
)

// rig is a relay whose models, news and codes, go to main and then to backup, if it has one.
type rig struct {
	*testing.T
	*Relay
	main, backup *transporttest.Server
	servers      []Server
	models       []config.Model
}

func withRig(t *testing.T, test func(*rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{
			T:      t,
			Relay:  New(nil, slog.New(slog.DiscardHandler)),
			main:   &transporttest.Server{},
			backup: &transporttest.Server{},
		}
		defer r.Close(t.Context())
		r.servers = []Server{
			{config.Server{Name: "main", IdleTimeout: time.Minute}, r.main},
			{config.Server{Name: "backup", IdleTimeout: time.Minute}, r.backup},
		}
		for priority, name := range []string{"news", "codes"} {
			r.models = append(r.models, config.Model{
				Name:     name,
				Servers:  []string{"main"},
				Priority: priority,
				Retry:    config.Retry{Backoff: time.Minute},
			})
		}
		r.reload()
		test(r)
	})
}

func (r *rig) reload() { r.Configure(r.servers, r.models) }

// single is a feed of one delivery.
type single struct{ next *transport.Delivery }

func (s *single) Next() (d *transport.Delivery) {
	d, s.next = s.next, nil
	return d
}
func (*single) Done(*transport.Delivery) {}
func (*single) Overlap()                 {}
func (*single) Revoked() bool            { return false }

// send does as a worker does, for one mail. It returns the server that it went to.
func (r *rig) send(model, to string) (server string, _ transport.Verdict) {
	checkout := r.Route(model).Acquire(r.Context(), Need{Recipients: 1}, 48*time.Hour)
	permit, ok := checkout.Permit(1)
	if !ok {
		r.Error("a new checkout had no permit")
	}
	delivery := &transport.Delivery{ID: to, To: []string{to}}
	err := checkout.Conn().Send(&single{delivery})
	checkout.Complete(permit, delivery)
	checkout.Release(err)
	return checkout.Server(), delivery.Verdicts[0]
}

func (r *rig) sendsWithin(limit time.Duration, model, wantServer string) {
	r.Helper()
	start := time.Now()
	server, v := r.send(model, "ada")
	if server != wantServer || v.Outcome != transport.Accepted || time.Since(start) > limit {
		r.Errorf("%s answered %q after %v, want %s to accept within %v",
			server, v, time.Since(start), wantServer, limit)
	}
}

func (r *rig) mainIs(want transport.Health) {
	r.Helper()
	got := r.Snapshots()[0]
	if got.Health != want {
		r.Errorf("main is %+v, want %s", got, want)
	}
}

func (r *rig) waitsFor(model string, reason queue.Reason, text string) {
	r.Helper()
	got := r.Route(model).Delay()
	if got.Reason != reason || !strings.Contains(got.Text, text) {
		r.Errorf("%s waits for %+v, want %q and %q", model, got, reason, text)
	}
}

const promptly = 5 * transporttest.Latency

func TestNothingIsDialledWithoutMail(t *testing.T) {
	withRig(t, func(r *rig) {
		time.Sleep(time.Hour)
		if len(r.main.Dials()) > 0 || !r.Snapshots()[0].Untried {
			r.Errorf("dialled at %v, and reports %+v", r.main.Dials(), r.Snapshots())
		}
		r.sendsWithin(promptly, "news", "main")
		r.sendsWithin(promptly, "codes", "main")
		if len(r.main.Dials()) != 1 || r.Snapshots()[0].Untried {
			r.Errorf("dialled at %v, and reports %+v", r.main.Dials(), r.Snapshots())
		}
		time.Sleep(2 * time.Minute)
		open := r.Snapshots()[0].Connections
		if open != 0 {
			r.Errorf("%d idle connections are still open", open)
		}
	})
}

func TestEachCauseHasItsOwnBackoff(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.FailDials(transport.Down)
		go func() {
			time.Sleep(time.Minute)
			r.waitsFor("news", queue.ReasonServerDown, "server main: the dial failed")
			r.main.FailDials(transport.LoginRefused)
			time.Sleep(20 * time.Second)
			r.waitsFor("news", queue.ReasonLoginRefused, "server main: the dial failed")
			r.main.FailDials(transport.OK)
		}()
		r.sendsWithin(time.Minute+45*time.Second, "news", "main")
	})
}

func TestReloadTriesAtOnce(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.FailDials(transport.LoginRefused)
		go func() {
			time.Sleep(time.Hour)
			r.main.FailDials(transport.OK)
			r.reload()
		}()
		r.sendsWithin(time.Hour+promptly, "news", "main")
		logins := len(r.main.Dials())
		if logins > 25 {
			r.Errorf("%d logins were tried in an hour", logins)
		}
	})
}

func TestFailsOverAndComesBackWithoutMailToPromptIt(t *testing.T) {
	withRig(t, func(r *rig) {
		r.models[0].Servers = []string{"main", "backup"}
		r.reload()
		r.main.FailDials(transport.Down)
		r.sendsWithin(promptly, "news", "backup")
		time.Sleep(time.Hour)
		r.mainIs(transport.Down)
		r.main.FailDials(transport.OK)
		time.Sleep(longestOutagePause + promptly)
		r.mainIs(transport.OK)
		r.sendsWithin(promptly, "news", "main")
	})
}

func TestServerThatFailedMidMailIsUnwellUntilItAcceptsOne(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.Answer(func(string) transport.Verdict {
			return transport.Verdict{Outcome: transport.InDoubt, Text: "timeout"}
		})
		r.send("news", "ada")
		time.Sleep(time.Minute)
		r.mainIs(transport.Down)
		if len(r.main.Dials()) != 2 {
			r.Errorf("dialled at %v, want one probe", r.main.Dials())
		}
		r.main.Answer(nil)
		r.sendsWithin(promptly, "news", "main")
		r.mainIs(transport.OK)
	})
}

func TestThrottleIsObeyedForAsLongAsAsked(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.Answer(func(string) transport.Verdict {
			return transport.Verdict{Scope: transport.Account, Code: 454, Text: "slow down", Wait: time.Hour}
		})
		r.send("news", "ada")
		r.main.Answer(nil)
		r.waitsFor("codes", queue.ReasonServerThrottled, "454 slow down")
		r.sendsWithin(time.Hour+promptly, "codes", "main")
		offers := r.main.Offers()
		if offers[1].At.Sub(offers[0].At) < time.Hour {
			r.Errorf("the offers were %+v", offers)
		}
	})
}

func TestRunOfRefusalsPausesOneModel(t *testing.T) {
	withRig(t, func(r *rig) {
		r.main.Answer(func(to string) transport.Verdict {
			if to == "ada" {
				return transporttest.Accepted
			}
			return transport.Verdict{
				Outcome: transport.Refused,
				Scope:   transport.Message,
				Code:    554,
				Text:    "no",
				Pattern: "554 no",
			}
		})
		for i := range 3 * suspectStreak { // a run is broken by a success, and one mail makes none
			r.send("news", fmt.Sprint(i))
			if i%(suspectStreak-1) == 0 {
				r.send("news", "ada")
			}
		}
		r.send("news", "ada")
		for range 2 * suspectStreak {
			r.send("news", "the same")
		}
		r.send("news", "ada")
		r.waitsFor("news", "", "")

		for i := 1; i <= suspectStreak; i++ {
			_, v := r.send("news", fmt.Sprint(i))
			if (v.Scope == transport.Account) != (i == suspectStreak) {
				r.Errorf("refusal %d has the scope %d", i, v.Scope)
			}
		}
		r.mainIs(transport.AccountRefused)
		r.sendsWithin(promptly, "codes", "main")
		r.mainIs(transport.OK)
		r.waitsFor("news", queue.ReasonAccountRefused, "554 no")
		r.sendsWithin(2*defaultFirstPause, "news", "main")
		r.waitsFor("news", "", "")
	})
}

func TestCappedConnectionGoesToTheHigherPriority(t *testing.T) {
	withRig(t, func(r *rig) {
		r.servers[0].Config.Connections = 1
		r.reload()
		held := r.Route("news").Acquire(r.Context(), Need{Recipients: 1}, time.Minute)
		var workers sync.WaitGroup
		for _, model := range []string{"news", "news", "codes"} {
			workers.Go(func() { r.send(model, model) })
			synctest.Wait()
		}
		r.waitsFor("codes", queue.ReasonConnectionCap, "allows 1 at once")
		held.Release(nil)
		workers.Wait()
		offers := r.main.Offers()
		if offers[0].To != "codes" || r.main.Peak() != 1 {
			r.Errorf("the offers were %+v, on up to %d connections", offers, r.main.Peak())
		}
	})
}

func TestRateHoldsOverAReloadUntilItIsRaised(t *testing.T) {
	withRig(t, func(r *rig) {
		r.servers[0].Config.Rate = []queue.Rate{{Count: 2, Per: time.Hour}}
		r.reload()
		start := time.Now()
		go func() {
			time.Sleep(time.Minute)
			r.reload()
			r.waitsFor("news", queue.ReasonRate, "server main's rate of 2/h")
			time.Sleep(time.Minute)
			r.servers[0].Config.Rate = []queue.Rate{{Count: 3, Per: time.Hour}}
			r.reload()
		}()
		var minutes []int
		for range 4 {
			r.send("news", "ada")
			minutes = append(minutes, int(time.Since(start).Minutes()))
		}
		want := []int{0, 0, 2, 60}
		if !slices.Equal(minutes, want) {
			r.Errorf("sent after %v minutes, want %v", minutes, want)
		}
	})
}
