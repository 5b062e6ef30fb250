package postgres

import (
	"database/sql"
	"errors"
	"slices"
	"testing"

	"github.com/jackc/pgx/v5"
	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

// transaction is either kind, as these tests use it.
type transaction struct {
	send             func(mailpool.Message) (string, error)
	commit, rollback func() error
}

func orderMailer(store string, port int) *mailpool.Mailer {
	return must(mailpool.New(mailpool.Config{
		Store:   store,
		Servers: []mailpool.ServerConfig{{Name: "main", Host: "127.0.0.1", Port: port, Security: "none"}},
		Models:  []mailpool.ModelConfig{{Name: "order", From: "shop@example.com", Subject: "Order", Content: "Thanks"}},
	}, mailpool.WithLogger(quiet)))
}

func TestMailGoesOutIfAndOnlyIfTheTransactionCommits(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), pgtest.URL(t)
	in := must(inbox.Start(inbox.Options{}))
	defer in.Close()
	m := orderMailer(address, in.Port())
	defer m.Close(ctx)
	conn := must(pgx.Connect(ctx, address))
	db := must(sql.Open("pgx", address))
	defer conn.Close(ctx)
	defer db.Close()

	beginPgx := func(level pgx.TxIsoLevel) func() transaction {
		return func() transaction {
			tx := must(conn.BeginTx(ctx, pgx.TxOptions{IsoLevel: level}))
			return transaction{func(msg mailpool.Message) (string, error) { return SendTx(ctx, m, tx, msg) },
				func() error { return tx.Commit(ctx) }, func() error { return tx.Rollback(ctx) }}
		}
	}
	var want []string
	for kind, begin := range map[string]func() transaction{
		"pgx": beginPgx(pgx.ReadCommitted), "serializable": beginPgx(pgx.Serializable),
		"sql": func() transaction {
			tx := must(db.BeginTx(ctx, nil))
			send := func(msg mailpool.Message) (string, error) { return SendTx(ctx, m, tx, msg) }
			return transaction{send, tx.Commit, tx.Rollback}
		},
	} {
		order := func(to string) mailpool.Message {
			return mailpool.Message{
				Model:       "order",
				To:          []string{to},
				Key:         kind,
				Attachments: []mailpool.Attachment{{Filename: "a.pdf", Content: []byte(kind)}},
			}
		}
		tx := begin()
		undone := must(tx.send(order("undone@example.com")))
		must(0, tx.rollback())

		tx = begin()
		id := must(tx.send(order(kind + "@example.com")))
		if _, err := tx.send(order("other@example.com")); !errors.Is(err, mailpool.ErrKeyConflict) {
			t.Errorf("%s: a key in use: %v", kind, err)
		}
		// An open transaction holds up no other mail, and its own waits.
		must(m.Wait(ctx, must(m.SendFixed(ctx, "order", "meanwhile@example.com"))))
		for _, unknown := range []string{undone, id} {
			if _, err := m.Status(ctx, unknown); !errors.Is(err, mailpool.ErrNotFound) {
				t.Errorf("%s: Status of mail that is not committed: %v", kind, err)
			}
		}
		must(0, tx.commit())
		must(m.Wait(ctx, id))
		want = append(want, "meanwhile@example.com", kind+"@example.com")
	}

	must(0, m.Flush(ctx))
	var got []string
	for _, mail := range in.Messages() {
		got = append(got, mail.To...)
	}
	if !slices.Equal(got, want) {
		t.Errorf("mail went to %v, want %v", got, want)
	}
	if _, err := SendTx(ctx, m, db, mailpool.Message{Model: "order", To: []string{"ada@example.com"}}); err == nil {
		t.Error("a *sql.DB passed for a transaction")
	}
}

// An application's user was granted its rights under an older format, and has none on the tables that came later.
func TestSendTxNeedsNoRightsOnTheNewerTables(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), pgtest.URL(t)
	in := must(inbox.Start(inbox.Options{}))
	defer in.Close()
	m := orderMailer(address, in.Port())
	defer m.Close(ctx)
	order := mailpool.Message{Model: "order", To: []string{"ada@example.com"}, Key: "order-1"}
	first := must(m.Send(ctx, order))
	must(m.Wait(ctx, first))

	tx := begin(t, address, pgx.ReadCommitted)
	must(tx.Exec(ctx, `CREATE ROLE shop;
		GRANT USAGE ON SCHEMA mailpool TO shop;
		GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA mailpool TO shop;
		GRANT USAGE ON ALL SEQUENCES IN SCHEMA mailpool TO shop;
		REVOKE ALL ON mailpool.progress, mailpool.migrated_model, mailpool.subscription FROM shop;
		SET LOCAL ROLE shop`))
	repeat := must(SendTx(ctx, m, tx, order))
	if repeat != first {
		t.Errorf("the repeat has the id %s, and the first %s", repeat, first)
	}
	order.Key = "order-2"
	second := must(SendTx(ctx, m, tx, order))
	if second == first {
		t.Error("a new key gave the earlier id")
	}
	order.Replace, order.Subject = true, "Changed"
	must(SendTx(ctx, m, tx, order))
	must(0, tx.Rollback(ctx)) // which also drops the role
}
