package config

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// An edit to a resolved config must come to what the same edit to its file does.
func TestDefaultsAreDerivedAnewAfterAnEdit(t *testing.T) {
	type edit func(*Config, *Server, *Model)
	for name, tt := range map[string]struct {
		server, model string
		edit          edit
	}{
		"the envelope sender follows from": {
			"host: h",
			"",
			func(_ *Config, _ *Server, m *Model) { m.From = "B <b@example.com>" },
		},
		"a chosen envelope sender stays": {
			"host: h",
			"envelope_from: a@example.com",
			func(_ *Config, _ *Server, m *Model) { m.From = "b@example.com" },
		},
		"an edited envelope sender stays": {
			"host: h",
			"",
			func(_ *Config, _ *Server, m *Model) { m.From, m.EnvelopeFrom = "b@example.com", "c@example.com" },
		},
		"security follows the port": {"host: h", "", func(_ *Config, s *Server, _ *Model) { s.Port = 465 }},
		"chosen security stays": {
			"host: h, security: STARTTLS",
			"",
			func(_ *Config, s *Server, _ *Model) { s.Port = 465 },
		},
		"a provider's port follows security": {
			"provider: gmail",
			"",
			func(_ *Config, s *Server, _ *Model) { s.Security = "tls" },
		},
		"one preset replaces another": {
			"provider: microsoft365",
			"",
			func(_ *Config, s *Server, _ *Model) { s.Provider = "qq" },
		},
		"a preset replaces the defaults": {
			"host: h",
			"",
			func(_ *Config, s *Server, _ *Model) { s.Provider = "ses" },
		},
		"a preset's limits go with it": {
			"provider: microsoft365",
			"",
			func(_ *Config, s *Server, _ *Model) { s.Provider, s.Host = "", "h" },
		},
		"a lifted cap stays lifted": {
			"provider: gmail, max_recipients: none, rate: none",
			"",
			func(_ *Config, s *Server, _ *Model) { s.Provider = "aliyun" },
		},
		"auth follows oauth2": {
			"host: h, username: u, oauth2: {token_url: 'https://example.com', client_id: a, client_secret: b}",
			"",
			func(_ *Config, s *Server, _ *Model) { s.OAuth2, s.Password = nil, "p" },
		},
		"the engine and type follow the template": {
			"host: h",
			"template: a.ftlh",
			func(_ *Config, _ *Server, m *Model) { m.Template = "a.txt" },
		},
		"queue_bytes follows queue": {
			"host: h",
			"",
			func(_ *Config, _ *Server, m *Model) { m.Queue = new(0) },
		},
		"queue_bytes follows the store": {
			"host: h",
			"",
			func(c *Config, _ *Server, _ *Model) { c.Store = "sqlite:a.db" },
		},
		"max_backoff follows backoff": {
			"host: h",
			"",
			func(_ *Config, _ *Server, m *Model) { m.Retry.Backoff = time.Hour },
		},
		"a model follows the only server": {
			"host: h",
			"",
			func(_ *Config, s *Server, _ *Model) { s.Name = "renamed" },
		},
		"a copy of a model has its own sender": {"host: h", "", func(c *Config, _ *Server, m *Model) {
			c.Models = append(c.Models, *m)
			c.Models[1].Name, c.Models[1].From = "copy", "b@example.com"
		}},
	} {
		t.Run(name, func(t *testing.T) {
			written := mustParse(t, "c.yaml", yamlWith(tt.server, tt.model, ""))
			inForce := resolved(t, written)
			tt.edit(&written, &written.Servers[0], &written.Models[0])
			tt.edit(&inForce, &inForce.Servers[0], &inForce.Models[0])
			if diff := cmp.Diff(resolved(t, written), resolved(t, inForce), exportedOnly); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestADefaultEditedInPlaceStays(t *testing.T) {
	c := resolved(t, mustParse(t, "c.yaml", yamlWith("provider: microsoft365", "", "")))
	c.Servers[0].Rate[0].Count, *c.Models[0].Queue = 7, 8
	c = resolved(t, c)
	if c.Servers[0].Rate[0].Count != 7 || *c.Models[0].Queue != 8 {
		t.Errorf("rate %v and queue %d, want 7/m and 8", c.Servers[0].Rate, *c.Models[0].Queue)
	}
}

func TestAModelKeepsItsServerWhenAnotherJoins(t *testing.T) {
	c := resolved(t, mustParse(t, "c.yaml", yamlWith("host: h", "", "")))
	c.Servers = append([]Server{{Name: "new", Host: "h"}}, c.Servers...)
	if diff := cmp.Diff([]string{"main"}, resolved(t, c).Models[0].Servers); diff != "" {
		t.Error(diff)
	}
}
