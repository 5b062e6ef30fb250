//go:build unix

package cluster

import (
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

func TestTheOthersGoOnWhenANodeIsStoppedAskingForALease(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := newCluster(t, pgtest.URL(t), inbox.Options{})
	c.serverKeys = "connections: 2"
	// The test holds the leases' lock, so the victim is stopped just as it is given it.
	db, err := pgx.Connect(ctx, c.store)
	c.must(err)
	_, err = db.Exec(ctx, "SELECT pg_advisory_lock(hashtextextended('mailpool lease main', 0))")
	c.must(err)
	victim := c.start("victim")[0]
	c.sendEach(2, victim)
	const anyoneWaitsForTheLock = `
		SELECT EXISTS (
			SELECT FROM pg_locks JOIN pg_database d ON d.oid = database
			WHERE locktype = 'advisory' AND NOT granted AND datname = current_database()
		) FROM pg_sleep(0.05)`
	for asking := false; !asking; {
		c.must(db.QueryRow(ctx, anyoneWaitsForTheLock).Scan(&asking))
	}
	c.must(victim.cmd.Process.Signal(syscall.SIGSTOP))
	stopped := time.Now()
	c.must(db.Close(ctx))

	c.sendEach(10, c.start("b", "c")...)
	c.wantEachSentOnce()
	t.Logf("all mail was sent %v after the stop", time.Since(stopped))

	c.must(victim.cmd.Process.Signal(syscall.SIGCONT))
	c.sendEach(5, victim)
	for _, o := range c.outcomes() {
		if o.State != mailpool.StateSent || o.copies != 1 {
			t.Errorf("once the node woke, a message ended as %+v", o)
		}
	}
}
