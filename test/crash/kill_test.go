package crash

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/test/internal/harness"
)

const (
	kills   = 20
	callers = 4
	// A connection that dies may have delivered two messages whose outcomes
	// were not yet stored. A third may have been marked, but not begun.
	repeatsPerConnection = 2
	doubtsPerConnection  = 3
)

func TestKilledUnderLoad(t *testing.T) {
	for name, newStore := range harness.DurableStores {
		t.Run(name+"/retry", func(t *testing.T) {
			t.Parallel()
			killRepeatedly(t, newStore(t), "retry", kills, 1).wantRepeatsAtMost(t, repeatsPerConnection)
		})
		t.Run(name+"/window", func(t *testing.T) {
			t.Parallel()
			const window = 4
			killRepeatedly(t, newStore(t), "retry", kills/4, window).wantRepeatsAtMost(t, window*repeatsPerConnection)
		})
		t.Run(name+"/stop", func(t *testing.T) {
			t.Parallel()
			r := killRepeatedly(t, newStore(t), "stop", kills/2, 1)
			if len(r.repeatedFrom) > 0 {
				t.Errorf("messages were sent again, from these connections: %v", r.repeatedFrom)
			}
		})
	}
}

// killReport counts the doubts and the duplicates that the kills caused.
type killReport struct {
	marked       int         // messages that are marked as possible duplicates
	unknown      int         // messages that ended in the state unknown
	repeatedFrom map[int]int // by connection: how many of its messages came again later
}

func (r killReport) wantRepeatsAtMost(t *testing.T, most int) {
	duplicates := 0
	for conn, n := range r.repeatedFrom {
		duplicates += n
		if n > most {
			t.Errorf("%d messages of connection %d were sent again", n, conn)
		}
	}
	if r.unknown > 0 {
		t.Errorf("%d messages were given up as unknown", r.unknown)
	}
	t.Logf("%d duplicates", duplicates)
}

// killRepeatedly kills a service that is taking and sending mail, lets a last
// one finish, and checks what must hold whatever in_doubt says.
func killRepeatedly(t *testing.T, store, inDoubt string, kills, window int) killReport {
	in := startInbox(t, inbox.Options{RoundTrip: 2 * time.Millisecond})
	config := writeConfig(t, store, in, "news, queue: 300, in_doubt: "+inDoubt)
	editConfig(config, "security:", fmt.Sprintf("window: %d, security:", window))
	random := rand.New(rand.NewPCG(1, 2))
	load := &load{t: t, ids: map[string]string{}}
	for range kills {
		s := harness.Serve(t, config)
		stop := load.start(s)
		enough := in.Count() + 10 + random.IntN(40)
		harness.Eventually(t, "mail to flow", func() bool { return in.Count() >= enough })
		s.Kill()
		stop()
	}

	s := harness.Serve(t, config)
	for _, to := range load.unanswered {
		harness.Eventually(t, "room in the queue", func() bool { return to == "" || load.try(s, to) })
	}
	statuses := map[string]mailpool.Status{}
	for to, id := range load.ids {
		statuses[to] = s.Outcome(id)
	}
	r := compareWithArrivals(t, statuses, in.Messages())
	dials := in.Counters().Dials
	t.Logf("%d acknowledged, %d marked, %d unknown, %d connections", len(statuses), r.marked, r.unknown, dials)
	if r.marked == 0 {
		t.Error("no kill caught a message in flight")
	}
	if most := window * doubtsPerConnection * dials; r.marked > most {
		t.Errorf("%d messages are marked as possible duplicates, want at most %d", r.marked, most)
	}
	return r
}

// compareWithArrivals compares what the store says, by recipient, with what arrived.
func compareWithArrivals(t *testing.T, statuses map[string]mailpool.Status, arrived []inbox.Message) killReport {
	r := killReport{repeatedFrom: map[int]int{}}
	latest := map[string]inbox.Message{}
	for _, m := range arrived {
		to := m.To[0]
		if id := m.Header.Get("Message-ID"); id != statuses[to].MessageID || m.HTML != contentFor(to) {
			t.Errorf("%s received %s with %q, and the status is %+v", to, id, m.HTML, statuses[to])
		}
		if earlier, again := latest[to]; again {
			r.repeatedFrom[earlier.Conn]++
			if !statuses[to].MaybeDuplicate {
				t.Errorf("a duplicate is not marked: %+v", statuses[to])
			}
		}
		latest[to] = m
	}
	for to, status := range statuses {
		if status.MaybeDuplicate {
			r.marked++
		}
		_, received := latest[to]
		if status.State == mailpool.StateUnknown && status.MaybeDuplicate {
			r.unknown++
		} else if !received || status.State != mailpool.StateSent {
			t.Errorf("lost (received: %v): %+v", received, status)
		}
	}
	return r
}

func contentFor(to string) string { return "<p>For " + to + "</p>\n" }

// load is an application that sends one mail to each of many people. A request
// that a kill left unanswered is repeated, with its key, to the next service.
type load struct {
	t          *testing.T
	people     atomic.Int64
	unanswered [callers]string // each caller's recipient, if it has one

	mu  sync.Mutex
	ids map[string]string // by recipient: the id that was acknowledged
}

func (l *load) start(s *harness.Service) (stop func()) {
	ctx, cancel := context.WithCancel(l.t.Context())
	var running sync.WaitGroup
	for i := range callers {
		running.Go(func() {
			to := &l.unanswered[i]
			for ctx.Err() == nil {
				if *to == "" {
					*to = address(int(l.people.Add(1)))
				}
				if l.try(s, *to) {
					*to = ""
				} else {
					time.Sleep(5 * time.Millisecond)
				}
			}
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

func (l *load) try(s *harness.Service, to string) (acknowledged bool) {
	a, err := s.Post(harness.Message{Model: "news", To: to, Key: to, Content: contentFor(to)})
	if err != nil || a.HTTPStatus == http.StatusTooManyRequests {
		return false
	}
	if a.ID == "" {
		l.t.Errorf("sending to %s: %+v", to, a)
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ids[to] = a.ID
	return true
}
