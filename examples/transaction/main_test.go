package main

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/mailpooltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(pgtest.Main{M: m}) }

// The config's own store and server are never reached, so none of its variables need be set.
func TestBook(t *testing.T) {
	database := pgtest.URL(t)
	m, in := mailpooltest.Open(t, "mailpool.yaml", mailpool.WithStore(database))
	db, err := pgx.Connect(t.Context(), database)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close(t.Context())
	if _, err := db.Exec(t.Context(), createTable); err != nil {
		t.Fatal(err)
	}
	if _, err := book(t.Context(), db, m, "ada@example.com", "12A"); err != nil {
		t.Fatal(err)
	}
	got := in.Wait(1)[0]
	if got.Subject != "Seat 12A is yours" {
		t.Errorf("the subject is %q", got.Subject)
	}
}

func TestOnlyABookedSeatGetsATicket(t *testing.T) {
	in, err := inbox.Start(inbox.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer in.Close()
	t.Setenv("DATABASE_URL", pgtest.URL(t))
	t.Setenv("SMTP_HOST", "127.0.0.1")
	t.Setenv("SMTP_PORT", strconv.Itoa(in.Port()))
	t.Setenv("SMTP_SECURITY", "none")
	t.Setenv("SMTP_USER", "")
	t.Setenv("SMTP_PASSWORD", "")

	if err := run("ada@example.com", "12A"); err != nil {
		t.Fatal(err)
	}
	if err := run("bob@example.com", "12A"); err == nil || !strings.Contains(err.Error(), "booking_pkey") {
		t.Errorf("booking a seat that is taken: %v", err)
	}
	if err := run("bob@example.com", "12B"); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, mail := range in.Messages() {
		got = append(got, mail.To[0]+": "+mail.Subject)
	}
	want := []string{"ada@example.com: Seat 12A is yours", "bob@example.com: Seat 12B is yours"}
	if !slices.Equal(got, want) {
		t.Errorf("arrived: %q, want %q", got, want)
	}
}
