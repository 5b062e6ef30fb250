package main

import (
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/mailpooltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestWelcome(t *testing.T) {
	mailer, inbox := mailpooltest.New(t, mailConfig(), mailpool.WithFS(templates))
	if err := welcome(t.Context(), mailer, "Ada", "ada@example.com"); err != nil {
		t.Fatal(err)
	}
	got := inbox.Wait(1)[0]
	if got.Subject != "Welcome, Ada" || !strings.Contains(got.Text, "Hello, Ada") {
		t.Errorf("arrived as %q: %s", got.Subject, got.Text)
	}
}
