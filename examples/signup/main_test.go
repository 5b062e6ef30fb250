package main

import (
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/mailpooltest"
)

func TestSignUpSendsAWelcome(t *testing.T) {
	m, inbox := mailpooltest.Open(t, "mailpool.yaml", mailpool.WithFS(templates))
	if err := signUp(t.Context(), m, "ada@example.com"); err != nil {
		t.Fatal(err)
	}
	got := inbox.Wait(1)[0]
	if !strings.HasPrefix(got.Subject, "Your trial runs until ") ||
		!strings.Contains(got.Text, "Sign in as ada@example.com") {
		t.Errorf("arrived as %q:\n%s", got.Subject, got.Text)
	}
}
