package upgrade

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

type storeKind string

const (
	memory   storeKind = "memory"
	sqlite   storeKind = "sqlite"
	postgres storeKind = "postgres"
)

var durableStores = []storeKind{sqlite, postgres}

// forever is fifty years: an expire or retention that keeps the fixtures' mail as the date moves on.
const forever = "438000h"

// A site is one user's installation: a folder with a config, a store, and two SMTP servers.
type site struct {
	tb   testing.TB
	dir  string
	kind storeKind
	// store is the config's value of that key.
	store string
	// main and spare are the servers of those names. Both start out accepting all mail.
	main, spare *inbox.Inbox
	// stalled has a key for each address at which the faulty server has stalled.
	stalled sync.Map
}

func newSite(tb testing.TB, kind storeKind) *site {
	tb.Helper()
	s := &site{tb: tb, dir: tb.TempDir(), kind: kind}
	switch kind {
	case memory:
		s.store = "memory"
	case sqlite:
		s.store = "sqlite:mail.db"
	case postgres:
		s.store = pgtest.URL(tb)
	}
	s.main = startInbox(tb, inbox.Options{})
	s.spare = startInbox(tb, inbox.Options{})
	return s
}

func startInbox(tb testing.TB, opts inbox.Options) *inbox.Inbox {
	in := must(inbox.Start(opts))
	tb.Cleanup(func() { in.Close() })
	return in
}

// useFaultyServer replaces main with a server that treats each recipient as the start of its address says.
func (s *site) useFaultyServer() {
	s.main = startInbox(s.tb, inbox.Options{Hook: func(step inbox.Step) inbox.Action {
		switch {
		case step.Verb == "RCPT" && strings.HasPrefix(step.Arg, "refuse."):
			return inbox.Action{Reply: "550 5.7.1 not today"}
		case step.Verb == "RCPT" && strings.HasPrefix(step.Arg, "defer."):
			return inbox.Action{Reply: "450 4.2.0 later"}
		case step.Verb == inbox.Dot && strings.HasPrefix(step.To[0], "hangup."):
			return inbox.Action{Then: inbox.HangUp}
		case step.Verb == inbox.Dot && strings.HasPrefix(step.To[0], "stall."):
			s.stalled.Store(step.To[0], true)
			return inbox.Action{Then: inbox.Stall}
		}
		return inbox.Action{}
	}})
}

// hasStalled reports whether the faulty server has read the mail to an address, and is withholding its reply.
func (s *site) hasStalled(address string) bool {
	_, found := s.stalled.Load(address)
	return found
}

func (s *site) path(name string) string { return filepath.Join(s.dir, name) }

func (s *site) write(name, text string) { check(os.WriteFile(s.path(name), []byte(text), 0o600)) }

type config struct {
	// retention is forever by default.
	retention string
	// Each model is its name and any further keys, such as "news, workers: 2". Unless those say otherwise, it has
	// the server main, a fixed body, and mail that never expires.
	models []string
	// more is further top-level keys.
	more string
}

// configure writes the config that the next process will read.
func (s *site) configure(c config) { s.write("mailpool.yaml", s.configText(c)) }

func (s *site) configText(c config) string {
	if c.retention == "" {
		c.retention = forever
	}
	text := fmt.Sprintf(`store: %q
retention: %s
%s
servers:
  - {name: main, host: 127.0.0.1, port: %d, security: none, helo: mail.example.com}
  - {name: spare, host: 127.0.0.1, port: %d, security: none, helo: mail.example.com}
models:
`, s.store, c.retention, c.more, s.main.Port(), s.spare.Port())
	for _, model := range c.models {
		if !strings.Contains(model, "server:") {
			model += ", server: main"
		}
		if !strings.Contains(model, "template:") {
			model += ", content: <p>Hello</p>"
		}
		if !strings.Contains(model, "expire:") {
			model += ", expire: " + forever
		}
		text += "  - {name: " + model + ", from: shop@example.com, subject: News}\n"
	}
	return text
}

// received returns the mails that the server main has got, by recipient.
func (s *site) received() map[string][]inbox.Message {
	mails := map[string][]inbox.Message{}
	for _, mail := range s.main.Messages() {
		for _, to := range mail.To {
			mails[to] = append(mails[to], mail)
		}
	}
	return mails
}

// wantOneMailEach checks that the server main has got one mail for each of the addresses, and none for any other.
func (s *site) wantOneMailEach(addresses ...string) {
	s.tb.Helper()
	want := map[string]int{}
	for _, address := range addresses {
		want[address] = 1
	}
	got := map[string]int{}
	for address, mails := range s.received() {
		got[address] = len(mails)
	}
	diff := cmp.Diff(want, got)
	if diff != "" {
		s.tb.Errorf("mails by recipient (-want +got):\n%s", diff)
	}
}
