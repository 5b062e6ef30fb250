package cluster

import (
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

func TestTheOthersSendAKilledNodesMail(t *testing.T) {
	t.Parallel()
	const connections = 3
	for _, inDoubt := range []string{"retry", "stop"} {
		t.Run(inDoubt, func(t *testing.T) {
			t.Parallel()
			// The victim dies holding every connection, each with a message that awaits the reply to its final dot.
			stalled, killed := make(chan struct{}, connections), make(chan struct{})
			c := newCluster(t, pgtest.URL(t), inbox.Options{Hook: func(step inbox.Step) inbox.Action {
				if step.Verb != inbox.Dot || step.Conn > connections {
					return inbox.Action{}
				}
				stalled <- struct{}{}
				return inbox.Action{Until: killed}
			}})
			c.serverKeys, c.modelKeys = "connections: 3", "in_doubt: "+inDoubt
			victim := c.start("victim")[0]
			c.sendEach(40, victim)
			for range connections {
				<-stalled
			}
			c.sendEach(5, c.start("b", "c")...)
			victim.kill()
			death := time.Now()
			close(killed)

			doubtful, repeated := 0, 0
			for _, o := range c.outcomes() {
				switch {
				case !o.MaybeDuplicate && o.State == mailpool.StateSent && o.copies == 1:
					continue
				case o.MaybeDuplicate && inDoubt == "retry" && o.State == mailpool.StateSent && o.copies > 0:
					repeated += o.copies - 1
				case o.MaybeDuplicate && inDoubt == "stop" && o.State == mailpool.StateUnknown && o.copies <= 1:
				default:
					t.Errorf("ended as %+v", o)
				}
				doubtful++
			}
			t.Logf("all mail was final %v after the kill", time.Since(death))
			if doubtful < connections || doubtful > 3*connections || inDoubt == "retry" && repeated != connections {
				t.Errorf("%d messages were in doubt and %d repeated, on %d connections",
					doubtful, repeated, connections)
			}
			c.wantPeak(connections)
		})
	}
}

func TestANodeThatClosesLeavesNothingInDoubt(t *testing.T) {
	t.Parallel()
	c := newCluster(t, pgtest.URL(t), inbox.Options{RoundTrip: 50 * time.Millisecond})
	c.serverKeys = "connections: 2"
	nodes := c.start("leaving", "staying")
	c.sendEach(40, nodes[0])
	c.must(nodes[0].input.Close())
	c.must(nodes[0].cmd.Wait())
	c.wantEachSentOnce()
}

func TestTheDatabaseRestartsUnderLoad(t *testing.T) {
	t.Parallel()
	database := pgtest.Start(t)
	c := newCluster(t, database.URL(t), inbox.Options{RoundTrip: 50 * time.Millisecond})
	c.serverKeys = "connections: 3"
	nodes := c.start("a", "b", "c")
	c.sendEach(40, nodes...)
	c.awaitArrivals(10)

	database.Down()
	if nodes[0].send("ada@example.com") == nil {
		t.Error("mail was accepted with nowhere to keep it")
	}
	database.Restart(t)
	back := time.Now()
	c.sendEach(5, nodes...)
	c.wantEachSentOnce()
	t.Logf("all mail was sent %v after the restart", time.Since(back))
	c.wantPeak(3)
}
