package browser

import (
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

// headline waits until the Overview shows a title and, at the same moment, a concern below it.
func (b browser) headline(title, concern string) {
	b.t.Helper()
	b.until(shows(".verdict h1", title) + " && " + shows(".verdict", concern))
}

// listen starts a further SMTP server, and returns its port.
func listen(t *testing.T, reply func(inbox.Step) string) int {
	hook := func(step inbox.Step) inbox.Action { return inbox.Action{Reply: reply(step)} }
	server := must(inbox.Start(inbox.Options{Hook: hook}))
	t.Cleanup(func() { server.Close() })
	return server.Port()
}

func (s *service) reconfigure(change func(*mailpool.Config)) {
	cfg := s.mailer.Config()
	change(&cfg)
	must(0, s.mailer.Reconfigure(s.t.Context(), cfg))
}

func TestHeadlineThroughBadAddresses(t *testing.T) {
	t.Parallel()
	port := listen(t, func(step inbox.Step) string {
		switch {
		case step.Verb != "RCPT" || step.Arg == "ada@example.com":
			return ""
		case step.Arg == "full@example.com":
			return "452 4.2.2 mailbox full"
		}
		return "550 5.1.1 no such user"
	})
	s := start(t, setup{})
	s.reconfigure(func(cfg *mailpool.Config) { cfg.Servers[0].Port = port })
	b := s.browse("en", 1280)

	s.outcome(s.send(welcome("typo@example.com")))
	b.headline("All quiet", "welcome failed to deliver 1")
	s.send(welcome("full@example.com"))
	b.headline("All quiet", "mailbox full")

	s.outcome(s.send(welcome("second@example.com")))
	s.outcome(s.send(welcome("third@example.com")))
	b.headline("Mail is not getting through", "welcome failed to deliver 3")
	s.outcome(s.send(welcome("ada@example.com")))
	b.see(".verdict h1", "Mail is flowing")
}

func TestHeadlineThroughAFullQueueAndItsRecovery(t *testing.T) {
	t.Parallel()
	s := start(t, setup{})
	b := s.browse("en", 1280)
	b.click("[data-key=narrow] [data-key=pause]")
	b.see(".verdict h1", "Some mail is paused")
	for range 2 {
		s.send(`{"model": "narrow", "to": "ada@example.com"}`)
	}
	_, err := s.mailer.SendFixed(t.Context(), "narrow", "ada@example.com")
	if !errors.Is(err, mailpool.ErrQueueFull) {
		t.Fatalf("the third send got %v", err)
	}
	b.headline("Some sends are being refused", "The queue of narrow is full")
	b.click(".verdict [data-key=resume]")
	b.headline("Mail is flowing", "narrow refused 1 of the sends in the last 15 minutes")
}

func TestHeadlineThroughAFailOverAndAReturnOnTwoNodes(t *testing.T) {
	t.Parallel()
	for _, refusedAt := range []string{"MAIL", inbox.Dot} {
		t.Run(refusedAt, func(t *testing.T) { failOverAndReturn(t, refusedAt) })
	}
}

func failOverAndReturn(t *testing.T, refusedAt string) {
	t.Parallel()
	var suspended atomic.Bool
	suspended.Store(true)
	port := listen(t, func(step inbox.Step) string {
		if step.Verb == refusedAt && suspended.Load() {
			return "554 5.7.1 Account suspended"
		}
		return ""
	})
	database := pgtest.Start(t).URL(t)
	nodes := []*service{start(t, setup{store: database}), start(t, setup{store: database})}
	var tabs []browser
	for _, node := range nodes {
		node.reconfigure(func(cfg *mailpool.Config) {
			cfg.Servers[0].Port = port
			cfg.Servers[1].Port = nodes[0].inbox.Port()
			cfg.Models[0].Servers = []string{"main", "other"}
		})
		tabs = append(tabs, node.browse("en", 1280))
	}
	// Either node may deliver any mail. With this many, both meet the refusal.
	for i := range 24 {
		node := nodes[i%2]
		node.outcome(node.send(welcome(fmt.Sprintf("reader%d@example.com", i))))
	}
	for _, tab := range tabs {
		tab.headline("Mail is flowing", "welcome is sending through other")
	}

	suspended.Store(false)
	tabs[0].click(".verdict [data-key=wake]")
	tabs[0].see(".progress", "with the next mail")
	// A server that refused MAIL can be tried without a mail. One that refused the final dot needs a mail:
	// one node sends it, and the other learns from the store that the server is back.
	for refusedAt != "MAIL" {
		status := nodes[0].outcome(nodes[0].send(welcome("ada@example.com")))
		if status.Server == "main" {
			break
		}
		t.Log("the node that took this mail had not yet read the wake")
	}
	for _, tab := range tabs {
		tab.see(".models [data-key=welcome] .route b", "main")
		tab.headline("Mail is flowing", "Nothing is stuck")
	}
}

func TestHeadlineNamesAFailingStore(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "mail.db")
	s := start(t, setup{store: "sqlite:" + path})
	s.outcome(s.send(welcome("ada@example.com")))
	b := s.browse("en", 1280)
	b.see(".verdict h1", "Mail is flowing")

	// A lock that is never given up fails each write, and lets reads through, as a full disk does.
	other := must(sql.Open("sqlite", path))
	defer other.Close()
	holder := must(other.Conn(t.Context()))
	defer holder.Close()
	must(holder.ExecContext(t.Context(), "BEGIN IMMEDIATE"))
	_, err := s.mailer.SendFixed(t.Context(), "narrow", "ada@example.com")
	if err == nil {
		t.Fatal("a locked store took a mail")
	}
	b.headline("Mail is not getting through", "another process keeps the file locked")

	must(holder.ExecContext(t.Context(), "ROLLBACK"))
	s.outcome(s.send(welcome("ada@example.com")))
	b.headline("Mail is flowing", "Nothing is stuck")
}
