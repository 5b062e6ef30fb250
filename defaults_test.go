package mailpool_test

import (
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestDefaultsHoldThroughReloadAndReconfigure(t *testing.T) {
	const models = "\n  - {name: note, content: Hello}\ndefaults: {from: shop@example.com, subject: "
	s := openSite(t, inbox.Options{}, models+"First}")
	wantSubject := func(want string) {
		t.Helper()
		if got := s.deliver(mailpool.Message{Model: "note", To: to("ada@example.com")}).Subject; got != want {
			t.Errorf("the subject is %q, want %q", got, want)
		}
	}
	wantSubject("First")

	s.writeConfig(models + "Second}")
	if err := s.Reload(s.ctx); err != nil {
		t.Fatal(err)
	}
	wantSubject("Second")

	cfg := s.Config()
	cfg.Defaults.Subject = "Third"
	if err := s.Reconfigure(s.ctx, cfg); err != nil {
		t.Fatal(err)
	}
	wantSubject("Third")
}
