//go:build unix

package sharing

import (
	"flag"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool/test/internal/harness"
)

// The seed fixes each actor's choices, but not how the actors interleave. Repeat a failing one with -count.
var seed = flag.Uint64("seed", 1, "the seed of TestRandomProcessesHarmNoMail")

// playTime is how long the actors go on. It has room for one suspension that outlasts a lease.
const playTime = 35 * time.Second

// TestRandomProcessesHarmNoMail runs services and commands with different configs on one store, and
// kills, suspends and reloads them at random. It then holds the statuses and events against what arrived.
func TestRandomProcessesHarmNoMail(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, store string) {
		t.Logf("-seed %d", *seed)
		s := newSite(t, store)
		// A service has run here before, so events are on whichever process ends the first mail.
		s.killAServiceAtTheLastDot(t)
		s.play(t)

		// A last service, with every model and no sandbox, delivers what the others left.
		last := s.shop
		last.models = []string{"order", "news", "alert", "trial"}
		harness.Serve(t, last.write(t))
		s.audit(t, startOperator(t, s.operator.write(t)))
	})
}

// site is one store, the configs of those who use it, and a record of what they asked for.
type site struct {
	// shop is production's config. Several services have it.
	shop config
	// alerts is another team's service, with its own model, no webhook and a short retention.
	alerts config
	// test is the commands' config. Its server and its webhook have the names of production's,
	// and other addresses. No service has its model "trial".
	test config
	// operator is a config without webhooks, for steering and for reading statuses.
	operator config

	ledger ledger
	// commandsDone is set once the last command has ended. Services go on until then.
	commandsDone atomic.Bool
	deadline     time.Time
}

func newSite(t *testing.T, store string) *site {
	production := startSMTPServer(t)
	test := startSMTPServer(t)
	// The servers are slow, so that a kill or a suspension often finds mail on the wire.
	production.delayEachMessage(100 * time.Millisecond)
	test.delayEachMessage(100 * time.Millisecond)
	return &site{
		shop:   config{store: store, server: production, models: []string{"order", "news"}, webhook: startWebhook(t)},
		alerts: config{store: store, server: production, models: []string{"alert"}, retention: shortRetention},
		test: config{
			store: store, server: test, models: []string{"order", "news", "alert", "trial"},
			webhook: startWebhook(t), sandbox: redirectToTester, retention: shortRetention,
		},
		operator: config{store: store, server: production, models: []string{"order", "news"}},
	}
}

// killAServiceAtTheLastDot leaves one mail in doubt, which the random kills may fail to do.
func (s *site) killAServiceAtTheLastDot(t *testing.T) {
	service := harness.Serve(t, s.shop.write(t))
	s.shop.server.holdAfter(0)
	to := s.ledger.newRecipient(s.shop)
	service.Send(harness.Message{Model: "order", To: to})
	s.ledger.noteAccepted(to)
	s.shop.server.awaitHeld(1)
	service.Kill()
	s.shop.server.release()
}

// play runs all the actors at once, each as a subtest, and returns when all have ended.
func (s *site) play(t *testing.T) {
	s.deadline = time.Now().Add(playTime)
	var services, commands sync.WaitGroup
	var actors uint64
	start := func(group *sync.WaitGroup, name string, role func(*actor)) {
		actors++
		random := rand.New(rand.NewPCG(*seed, actors))
		group.Go(func() {
			t.Run(name, func(t *testing.T) { role(&actor{site: s, t: t, random: random}) })
		})
	}

	// On SQLite the service that starts first delivers, so that is the one to suspend for long.
	var firstIsUp atomic.Bool
	start(&services, "shop-1", func(a *actor) {
		service := a.startService(s.shop)
		firstIsUp.Store(true)
		a.post(service)
		a.outlastLease(service.Process)
		a.runService(service)
	})
	harness.Poll(firstIsUp.Load) // if it does not start, its own subtest fails
	start(&services, "shop-2", func(a *actor) { a.runService(a.startService(s.shop)) })
	start(&services, "shop-3", func(a *actor) { a.runService(a.startService(s.shop)) })
	start(&services, "alerts", func(a *actor) { a.runService(a.startService(s.alerts)) })
	start(&services, "operator", (*actor).runOperator)
	start(&services, "historian", (*actor).watchHistory)
	start(&commands, "commands", (*actor).runCommands)
	start(&commands, "suspended-batch", (*actor).runSuspendedBatch)

	commands.Wait()
	s.commandsDone.Store(true)
	services.Wait()
}
