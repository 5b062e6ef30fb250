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
	if _, err := mailpool.Open(
		c.writeConfig("a", model),
	); err == nil ||
		!strings.Contains(err.Error(), "PgBouncer with pool_mode = transaction") {
		t.Errorf("got %v", err)
	}
}

// A pooler keeps a dead node's backend, so that cannot show its death.
func TestKilledNodeIsKnownAtOnceThroughAPoolerInSessionMode(t *testing.T) {
	t.Parallel()
	direct, stalled := pgtest.URL(t), make(chan struct{})
	c := newCluster(
		t,
		pgtest.ThroughPgBouncer(t, direct, "session"),
		inbox.Options{Hook: func(step inbox.Step) inbox.Action {
			if step.Verb != inbox.Dot || step.Conn > 1 {
				return inbox.Action{}
			}
			close(stalled)
			return inbox.Action{Then: inbox.Stall}
		}},
	)
	victim := c.start("victim")[0]
	c.sendEach(1, victim)
	<-stalled
	c.start("heir")
	victim.kill()
	// With its last heartbeat renewed all the time, silence will never give it away.
	db, err := pgx.Connect(t.Context(), direct)
	c.must(err)
	defer db.Close(t.Context())
	for deadline := time.Now().Add(timeout); c.inbox.Count() == 0 && time.Now().Before(deadline); {
		_, err := db.Exec(
			t.Context(),
			"UPDATE mailpool.member SET seen_at = now() - interval '3 seconds' WHERE seen_at < now() - "+
				"interval '9 seconds'; SELECT pg_sleep(0.1)",
		)
		c.must(err)
	}
	if o := c.outcomes()[0]; o.State != mailpool.StateSent || !o.MaybeDuplicate || o.copies != 1 {
		t.Errorf("ended as %+v", o)
	}
}

func TestUndecodableRowFailsAloneAndIsAnnounced(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := newCluster(t, pgtest.URL(t), inbox.Options{})
	config, quiet := c.writeConfig("a", model), mailpool.WithLogger(slog.New(slog.DiscardHandler))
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
		if s := <-results; s.ID == whole && s.State != mailpool.StateSent ||
			s.ID == damaged && (s.State != mailpool.StateFailed || s.Reason != queue.ReasonDamaged) {
			t.Errorf("announced %+v", s)
		}
	}
}
