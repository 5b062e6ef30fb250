package cluster

import (
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/queue"
)

func TestPoolerInTransactionModeIsRefusedByName(t *testing.T) {
	t.Parallel()
	c := newCluster(t, pgtest.ThroughPgBouncer(t, pgtest.URL(t), "transaction"), inbox.Options{})
	_, err := mailpool.Open(c.writeConfig("a", model))
	if err == nil || !strings.Contains(err.Error(), "PgBouncer with pool_mode = transaction") {
		t.Errorf("got %v", err)
	}
}

// A pooler keeps a dead node's PostgreSQL backend running, so the others cannot wait for that backend to end.
func TestKilledNodeIsKnownAtOnceThroughAPoolerInSessionMode(t *testing.T) {
	t.Parallel()
	direct := pgtest.URL(t)
	stalled := make(chan struct{})
	stallFirstConnection := func(step inbox.Step) inbox.Action {
		if step.Verb != inbox.Dot || step.Conn > 1 {
			return inbox.Action{}
		}
		close(stalled)
		return inbox.Action{Then: inbox.Stall}
	}
	c := newCluster(t, pgtest.ThroughPgBouncer(t, direct, "session"), inbox.Options{Hook: stallFirstConnection})
	victim := c.start("victim")[0]
	c.sendEach(1, victim)
	<-stalled
	c.start("heir")
	victim.kill()
	// The test keeps renewing the victim's heartbeat, so that the heir cannot learn of the death from its silence.
	const renewHeartbeats = `
		UPDATE mailpool.member SET seen_at = now() - interval '3 seconds'
		WHERE seen_at < now() - interval '9 seconds';
		SELECT pg_sleep(0.1)`
	db, err := pgx.Connect(t.Context(), direct)
	c.must(err)
	defer db.Close(t.Context())
	deadline := time.Now().Add(timeout)
	for c.inbox.Count() == 0 && time.Now().Before(deadline) {
		_, err := db.Exec(t.Context(), renewHeartbeats)
		c.must(err)
	}
	o := c.outcomes()[0]
	if o.State != mailpool.StateSent || !o.MaybeDuplicate || o.copies != 1 {
		t.Errorf("ended as %+v", o)
	}
}

func TestUndecodableRowFailsAloneAndIsAnnounced(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := newCluster(t, pgtest.URL(t), inbox.Options{})
	config := c.writeConfig("a", model)
	quiet := mailpool.WithLogger(slog.New(slog.DiscardHandler))
	producer, err := mailpool.Open(config, quiet, mailpool.EnqueueOnly())
	c.must(err)
	defer producer.Close(ctx)
	damaged, err := producer.SendFixed(ctx, model, "ada@example.com")
	c.must(err)
	whole, err := producer.SendFixed(ctx, model, "bob@example.com")
	c.must(err)
	db, err := pgx.Connect(ctx, c.store)
	c.must(err)
	defer db.Close(ctx)
	_, err = db.Exec(ctx, `UPDATE mailpool.message SET status = '{"state": 7}' WHERE id = $1`, damaged)
	c.must(err)
	if listed, err := producer.List(ctx, mailpool.Query{}); len(listed.Messages) != 2 {
		t.Errorf("listed %+v, %v", listed, err)
	}

	results := make(chan mailpool.Status, 2)
	m, err := mailpool.Open(config, quiet, mailpool.OnResult(func(s mailpool.Status) { results <- s }))
	c.must(err)
	defer m.Close(ctx)
	for range 2 {
		s := <-results
		failedAsDamaged := s.State == mailpool.StateFailed && s.Reason == queue.ReasonDamaged
		if s.ID == whole && s.State != mailpool.StateSent || s.ID == damaged && !failedAsDamaged {
			t.Errorf("announced %+v", s)
		}
	}
}
