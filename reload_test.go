package mailpool_test

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func (s *site) wantRendered(model, subject, body string) {
	s.tb.Helper()
	got, err := s.Render(s.tb.Context(), mailpool.Message{Model: model, Params: map[string]any{"name": "Ada"}})
	if err != nil || got.Subject != subject || got.Body != body {
		s.tb.Fatalf("%s renders as %+v, %v; want %q, %q", model, got, err, subject, body)
	}
}

func TestSavedEditsAreInUseWithinTwoSeconds(t *testing.T) {
	s := newSite(t, inbox.Options{}, shopModels)
	synctest.Test(t, func(t *testing.T) {
		s.tb = t
		s.open()
		edited := strings.NewReplacer("Welcome,", "Hi,", "is closed", "is gone", "Sorry", "Sad").Replace(shopModels)
		s.writeConfig(edited)
		s.write("welcome.html", "<p>Hullo, {{.name}}</p>") // the same size, and maybe the same time stamp
		time.Sleep(2 * time.Second)
		s.wantRendered("welcome", "Hi, Ada", "<p>Hullo, Ada</p>")
		s.wantRendered("closed", "Your account is gone", "<p>Sad to see you go.</p>")

		s.writeConfig(edited + "  - name: [")
		s.write("welcome.html", "<p>{{.na")
		time.Sleep(time.Minute)
		s.wantRendered("welcome", "Hi, Ada", "<p>Hullo, Ada</p>")
		if log := s.log.String(); strings.Count(log, "level=ERROR") != 2 {
			t.Errorf("want one error for each broken file; the log reads:\n%s", log)
		}

		s.writeConfig(shopModels)
		s.write("welcome.html", "<p>Corrected</p>")
		time.Sleep(2 * time.Second)
		s.wantRendered("welcome", "Welcome, Ada", "<p>Corrected</p>")
	})
}

func TestFailedReloadKeepsTheOldConfig(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels)
	for _, bad := range []string{"    workers: many\n", "    template: missing.html\n", "store: sqlite:mail.db\n"} {
		s.writeConfig(shopModels + bad)
		if s.Reload(s.ctx) == nil {
			t.Errorf("reloaded with %q", bad)
		}
	}
	s.deliver(mailpool.Message{Model: "alert", To: to("ops@example.com"), Content: "Hi"})
}

func TestRemovedModelStillSendsWhatItAccepted(t *testing.T) {
	server, _, release := heldAt(inbox.Connect)
	s := openSite(t, server, shopModels)
	id := s.queued(s.SendContent(s.ctx, "alert", "ops@example.com", "Hi"))
	cfg := s.Config()
	cfg.Models[2].Name = "alarm"
	if err := s.Reconfigure(s.ctx, cfg); err != nil {
		t.Fatal(err)
	}
	if _, err := s.SendContent(s.ctx, "alert", "ops@example.com", "Hi"); !errors.Is(err, mailpool.ErrUnknownModel) {
		t.Errorf("a send to the removed model: %v", err)
	}
	if stats, err := s.Stats(s.ctx); err != nil || len(stats.Models) != 4 || !stats.Models[3].Orphaned {
		t.Errorf("Stats = %+v, %v", stats, err)
	}
	release()
	s.waitFor(id, mailpool.StateSent)
	s.deliver(mailpool.Message{Model: "alarm", To: to("ops@example.com"), Content: "Hi"})
}

func TestRedirectNeedsNoCredentialsAndSurvivesReload(t *testing.T) {
	s := newSite(t, inbox.Options{}, shopModels)
	s.write("mailpool.yaml", `store: sqlite:mail.db
servers:
  - {name: main, host: smtp.example.com, username: shop, password: "${MAILPOOL_TEST_UNSET}"}
models:`+shopModels)
	if _, err := mailpool.Open(s.configPath()); err == nil || !strings.Contains(err.Error(), "MAILPOOL_TEST_UNSET") {
		t.Errorf("Open without the password: %v", err)
	}
	s.open(mailpool.WithRedirect(s.inbox.Addr()))
	if err := errors.Join(s.Reload(s.ctx), s.Reconfigure(s.ctx, s.Config())); err != nil {
		t.Fatal(err)
	}
	s.deliver(mailpool.Message{Model: "closed", To: to("ada@example.com")})
}
