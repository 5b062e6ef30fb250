package mailpool_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	_ "github.com/mailpool/mailpool/queue/sqlite"
)

func TestReconfigureDerivesDefaultsAnew(t *testing.T) {
	s := newSite(t, inbox.Options{}, shopModels)
	s.open(mailpool.WithRedirect(s.inbox.Addr()))
	cfg := s.Config()
	cfg.Models[1].From = "News <news@example.com>"
	if err := s.Reconfigure(s.ctx, cfg); err != nil {
		t.Fatal(err)
	}
	s.deliver(mailpool.Message{Model: "closed", To: to("ada@example.com")})
	if sent, shown := s.inbox.Messages()[0].From, s.Config().Models[1].EnvelopeFrom; sent != "news@example.com" ||
		shown != sent {
		t.Errorf("the envelope sender is %s, and Config shows %s", sent, shown)
	}
}

func TestNoTemplateReadsTheConfigItsSecretsOrTheStore(t *testing.T) {
	for _, rehearsal := range []bool{false, true} {
		s := newSite(t, inbox.Options{}, "")
		s.write("password.txt", "hunter2")
		s.write("show.ftl", "<#include name parse=false>")
		s.write("mailpool.yaml", `store: sqlite:mail.db
servers: [{name: main, host: 127.0.0.1, username: shop, password_file: password.txt}]
models: [{name: show, from: shop@example.com, subject: Hi, template: show.ftl}]`)
		s.open()
		if rehearsal { // beside the real one, whose store it must not read either
			s.open(mailpool.WithRedirect(s.inbox.Addr()))
		}
		inCode := mailpool.Config{
			Dir:     s.dir,
			Store:   s.Config().Store,
			Servers: []mailpool.ServerConfig{{Name: "main", Host: "127.0.0.1"}},
			Models: []mailpool.ModelConfig{
				{Name: "show", From: "shop@example.com", Subject: "Hi", Template: "show.ftl"},
			},
		}
		for _, change := range []func() error{
			func() error { return nil },
			func() error { return s.Reload(s.ctx) },
			func() error { return s.Reconfigure(s.ctx, inCode) },
		} {
			if err := change(); err != nil {
				t.Fatal(err)
			}
			for _, name := range []string{"/mailpool.yaml", "password.txt", "mail.db", "mail.db-wal", "mail.db-shm"} {
				_, err := s.Render(s.ctx, mailpool.Message{Model: "show", Params: map[string]any{"name": name}})
				if !errors.Is(err, mailpool.ErrTemplate) || !strings.Contains(err.Error(), "no template may read") {
					t.Errorf("%s, rehearsal %t: %v", name, rehearsal, err)
				}
			}
		}
	}
}
