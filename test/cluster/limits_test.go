package cluster

import (
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

func TestNodesTakeTurnsWithOneConnection(t *testing.T) {
	t.Parallel()
	greeted := make(chan string, 1000)
	noteGreetings := func(step inbox.Step) inbox.Action {
		if step.Verb == "EHLO" {
			greeted <- step.Arg
		}
		return inbox.Action{}
	}
	c := newCluster(t, pgtest.URL(t), inbox.Options{RoundTrip: 20 * time.Millisecond, Hook: noteGreetings})
	c.serverKeys = "connections: 1"
	nodes := c.start("a", "b", "c")
	c.sendEach(20, nodes...)
	// The queue never runs dry, so whoever has the connection always has use for it.
	served := map[string]bool{}
	deadline := time.Now().Add(timeout)
	for len(served) < len(nodes) {
		select {
		case name := <-greeted:
			served[name] = true
		default:
			c.awaitArrivals(len(c.accepted) - 50)
			c.sendEach(1, nodes...)
		}
		if time.Now().After(deadline) {
			t.Fatalf("only %v had a turn", served)
		}
	}
	c.wantEachSentOnce()
	c.wantPeak(1)
}

func TestRatesHoldOverAllNodes(t *testing.T) {
	t.Parallel()
	const limit = 10
	for name, keys := range map[string]struct{ server, model string }{
		"server":     {server: "rate: 10/s"},
		"recipients": {server: "recipient_rate: 10/s"},
		"model":      {model: "rate: 10/s"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := newCluster(t, pgtest.URL(t), inbox.Options{})
			c.serverKeys, c.modelKeys = keys.server, keys.model
			nodes := c.start("a", "b", "c")
			began := time.Now()
			c.sendEach(limit, nodes...)
			c.wantEachSentOnce()
			// A busy machine can delay one arrival into the next one's second, but can make none early.
			for i, m := range c.inbox.Messages() {
				if after := m.At.Sub(began); after < time.Duration(i/limit)*time.Second {
					t.Errorf("message %d arrived after only %v", i+1, after)
				}
			}
		})
	}
}

func TestFloodControlHoldsOverAllNodes(t *testing.T) {
	t.Parallel()
	c := newCluster(t, pgtest.URL(t), inbox.Options{})
	c.modelKeys = "per_recipient: 4/h"
	var senders sync.WaitGroup
	for _, n := range c.start("a", "b", "c") {
		senders.Go(func() {
			for range 4 {
				err := n.send("ada@example.com")
				if err != nil && !strings.Contains(err.Error(), mailpool.ErrRateLimited.Error()) {
					t.Error(err)
				}
			}
		})
	}
	senders.Wait()
	if len(c.accepted) != 4 {
		t.Errorf("%d messages were accepted, want 4", len(c.accepted))
	}
	c.wantEachSentOnce()
}
