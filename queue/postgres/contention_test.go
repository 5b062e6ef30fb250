package postgres

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/storetest"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/queue"
)

// floodControlled returns a mailer that allows an address two mails an hour.
func floodControlled(t *testing.T, address string) *mailpool.Mailer {
	in := must(inbox.Start(inbox.Options{}))
	t.Cleanup(func() { in.Close() })
	m := must(mailpool.New(mailpool.Config{
		Store:   address,
		Servers: []mailpool.ServerConfig{{Name: "main", Host: "127.0.0.1", Port: in.Port(), Security: "none"}},
		Models: []mailpool.ModelConfig{{Name: "order", From: "shop@example.com", Subject: "Order", Content: "Thanks",
			PerRecipient: mailpool.Rate{Count: 2, Per: time.Hour}}},
	}, mailpool.WithLogger(quiet)))
	t.Cleanup(func() { m.Close(context.Background()) })
	return m
}

func begin(t *testing.T, address string, level pgx.TxIsoLevel) pgx.Tx {
	conn := must(pgx.Connect(t.Context(), address))
	t.Cleanup(func() { conn.Close(context.Background()) })
	return must(conn.BeginTx(t.Context(), pgx.TxOptions{IsoLevel: level}))
}

func orderFor(to, key string) mailpool.Message {
	return mailpool.Message{Model: "order", To: []string{to}, Key: key}
}

// awaitBlocked returns once another session waits for tx.
func awaitBlocked(t *testing.T, tx pgx.Tx) {
	const query = "SELECT EXISTS (SELECT FROM pg_locks " +
		"WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)))"
	for blocked := false; !blocked; time.Sleep(5 * time.Millisecond) {
		must(0, tx.QueryRow(t.Context(), query).Scan(&blocked))
	}
}

// The server's lock table has room for a few thousand, over all its databases.
func TestALongTransactionDoesNotFillTheLockTable(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	m, tx := floodControlled(t, address), begin(t, address, pgx.ReadCommitted)
	var locks [2]int
	for round := range locks {
		for i := range 20 {
			order := orderFor(fmt.Sprint("user", round, "-", i, "@example.com"), fmt.Sprint(round, "-", i))
			must(SendTx(t.Context(), m, tx, order))
		}
		const countLocks = "SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype <> 'relation'"
		must(0, tx.QueryRow(t.Context(), countLocks).Scan(&locks[round]))
	}
	if locks[1] > locks[0] {
		t.Errorf("the transaction's locks grew from %d to %d", locks[0], locks[1])
	}
}

func TestAKeyInAnOpenTransactionAwaitsItsEnd(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	m := floodControlled(t, address)
	endings := map[string]func(pgx.Tx, context.Context) error{"commit": pgx.Tx.Commit, "rollback": pgx.Tx.Rollback}
	for key, end := range endings {
		tx := begin(t, address, pgx.ReadCommitted)
		msg := orderFor(key+"@example.com", key)
		first := must(SendTx(t.Context(), m, tx, msg))
		second := make(chan string)
		go func() { second <- must(m.Send(t.Context(), msg)) }()
		awaitBlocked(t, tx)
		must(0, end(tx, t.Context()))
		id := <-second
		if (id == first) != (key == "commit") {
			t.Errorf("after a %s, the ids are %s and %s", key, first, id)
		}
	}
}

// The deferred trigger stands in for the lock that NOTIFY takes, which no statement can hold.
func TestACommitThatWaitsForALockSucceeds(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), pgtest.URL(t)
	m, setup := floodControlled(t, address), begin(t, address, pgx.ReadCommitted)
	must(setup.Exec(ctx, `CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql
			AS $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END $$;
		CREATE CONSTRAINT TRIGGER stall AFTER INSERT ON mailpool.message
			INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION stall()`))
	must(0, setup.Commit(ctx))
	holder := begin(t, address, pgx.ReadCommitted)
	sent := make(chan error)
	must(holder.Exec(ctx, "SELECT pg_advisory_xact_lock(1)"))
	go func() {
		_, err := m.Send(ctx, orderFor("ada@example.com", ""))
		sent <- err
	}()
	awaitBlocked(t, holder)
	must(holder.Exec(ctx, "SELECT pg_sleep(0.1); COMMIT")) // past the group's lock_timeout
	if err := <-sent; err != nil {
		t.Error(err)
	}
}

func TestFloodControlLeavesTheTransactionAndTheKeyUsable(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), pgtest.URL(t)
	m, tx := floodControlled(t, address), begin(t, address, pgx.ReadCommitted)
	must(SendTx(ctx, m, tx, orderFor("ada@example.com", "1")))
	second := must(SendTx(ctx, m, tx, orderFor("ada@example.com", "2")))
	if _, err := SendTx(ctx, m, tx, orderFor("ada@example.com", "3")); !errors.Is(err, mailpool.ErrRateLimited) {
		t.Errorf("a third mail: %v", err)
	}
	id, err := SendTx(ctx, m, tx, orderFor("ada@example.com", "2"))
	if id != second {
		t.Errorf("the second again: %q, %v", id, err)
	}
	must(SendTx(ctx, m, tx, orderFor("bob@example.com", "3")))
	must(0, tx.Commit(ctx))
	must(0, m.Flush(ctx))
	all := must(m.List(ctx, mailpool.Query{})).Messages
	if len(all) != 3 {
		t.Errorf("stored %+v", all)
	}
}

// A serialization failure is the one error on which applications run such a transaction again.
func TestARivalOfAStrictTransactionIsASerializationFailure(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), pgtest.URL(t)
	m := floodControlled(t, address)
	for name, rivals := range map[string][2]mailpool.Message{
		"key":     {orderFor("ada@example.com", "1"), orderFor("bob@example.com", "1")},
		"address": {orderFor("eve@example.com", ""), orderFor("eve@example.com", "")},
	} {
		tx := begin(t, address, pgx.RepeatableRead)
		must(tx.Exec(ctx, "SELECT 1")) // takes the snapshot
		must(m.Send(ctx, rivals[0]))
		_, err := SendTx(ctx, m, tx, rivals[1])
		if refusal, ok := errors.AsType[*pgconn.PgError](err); !ok || refusal.Code != "40001" {
			t.Errorf("the same %s: %v", name, err)
		}
	}
}

func TestUpdateMayBeRepeatedWhileTheFirstTryIsCommitting(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), pgtest.URL(t)
	s := must(tryOpen(t, address))
	storetest.Fill(t, s)
	entry := must(s.Entries(ctx, []string{"id-queued"}))[0]
	entry.State = queue.Sending
	slow := begin(t, address, pgx.ReadCommitted)
	must(slow.Exec(ctx, "SET search_path = mailpool"))
	must(0, s.write(ctx, slow, []*update{{Change: must(s.EncodeChanges([]*store.Entry{entry}))[0]}}))
	s.unanswered[entry.ID] = entry.Revision
	stale := make(chan []*store.Entry)
	go func() { stale <- must(s.Update(ctx, entry)) }()
	awaitBlocked(t, slow)
	must(0, slow.Commit(ctx))
	if len(<-stale) > 0 {
		t.Error("the repeat lost to its own first try, which leaves the message sending for ever")
	}
}
