package batch

import (
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/inbox"
	_ "github.com/mailpool/mailpool/queue/sqlite"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// campaign is one file, edited and sent again and again.
type campaign struct {
	*testing.T
	path, store string
	inbox       *inbox.Inbox
	refusing    atomic.Bool // mail for full@example.com
	seen        int
	retention   time.Duration // of the next run's config
}

func eachStore(t *testing.T, test func(*campaign)) {
	for _, store := range []string{"memory", "sqlite:queue.db"} {
		t.Run(store, func(t *testing.T) {
			t.Parallel()
			test(newCampaign(t, store))
		})
	}
}

func newCampaign(t *testing.T, store string) *campaign {
	c := &campaign{T: t, path: filepath.Join(t.TempDir(), "rows.csv"), store: store}
	c.refusing.Store(true)
	var err error
	c.inbox, err = inbox.Start(inbox.Options{Hook: func(step inbox.Step) inbox.Action {
		if step.Verb == "RCPT" && step.Arg == "full@example.com" && c.refusing.Load() {
			return inbox.Action{Reply: "550 5.2.2 Full"}
		}
		return inbox.Action{}
	}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.inbox.Close() })
	return c
}

// try sends a file in which @ stands for @example.com.
func (c *campaign) try(b *Batch, text string) (Summary, error) {
	c.Helper()
	save(c, c.path, strings.ReplaceAll(text, "@", "@example.com"))
	b.Source, b.Journal = Source{Path: c.path, Common: mailpool.Message{Model: "m"}}, c.path+".journal"
	b.Durable, b.Timeout = c.store != "memory", time.Minute
	b.OnBadRow, b.OnOutcome = func(int, string, error) {}, func(int, mailpool.Status) {}
	if err := b.Open(); err != nil {
		return Summary{}, err
	}
	opts := engine.Options{Role: dispatch.Command}
	b.Hook(&opts)
	return b.Run(c.Context(), c.startEngine(opts))
}

func (c *campaign) startEngine(opts engine.Options) *engine.Engine {
	c.Helper()
	opts.Logger = slog.New(slog.DiscardHandler)
	e, err := engine.New(mailpool.Config{
		Dir: filepath.Dir(c.path), Store: c.store, Retention: c.retention,
		Servers: []mailpool.ServerConfig{{Name: "s", Host: "127.0.0.1", Port: c.inbox.Port(), Security: "none"}},
		Models:  []mailpool.ModelConfig{{Name: "m", From: "shop@example.com", Subject: "News", Content: "Hello"}},
	}, opts)
	if err != nil {
		c.Fatal(err)
	}
	return e
}

// send checks who gets mail from this run, by their local parts in order.
func (c *campaign) send(b *Batch, text, want string) Summary {
	c.Helper()
	summary, err := c.try(b, text)
	var got []string
	for _, m := range c.inbox.Messages()[c.seen:] {
		got = append(got, m.To...)
		c.seen++
	}
	slices.Sort(got)
	recipients := strings.ReplaceAll(strings.Join(got, " "), "@example.com", "")
	if recipients != want || err != nil {
		c.Fatalf("%q reached %q, want %q; error: %v", text, recipients, want, err)
	}
	return summary
}

func (c *campaign) hasJournal() bool {
	_, err := os.Stat(c.path + ".journal")
	return err == nil
}

func TestResumeFollowsRowsThatMove(t *testing.T) {
	eachStore(t, func(c *campaign) {
		c.send(&Batch{}, "to,n\na@,1\nbad,2\nc@,3\nd@,4\nworse,5\n", "a c d")
		s := c.send(&Batch{}, "Title\nn;TO\n6;e@\n3;C@\n2;b@\n1;Ada <a@>\n", "b e")
		if !s.Complete() || s.Skipped != 2 || !c.hasJournal() {
			c.Errorf("%+v; journal kept: %v", s, c.hasJournal())
		}
	})
}

func TestIdenticalRowsAreEachSentOnce(t *testing.T) {
	eachStore(t, func(c *campaign) {
		c.send(&Batch{}, "to\na@\na@\nbad\n", "a a")
		c.send(&Batch{}, "to\na@\na@\na@\nbad\n", "a")
		c.send(&Batch{}, "to\na@\na@\na@\nbad\n", "")
		c.send(&Batch{Restart: true}, "to\na@\na@\na@\n", "a a a")
	})
}

func TestPartialRowGoesOnlyToThoseItMissed(t *testing.T) {
	eachStore(t, func(c *campaign) {
		const rows = "to,cc\na@;full@,b@\n"
		s := c.send(&Batch{}, rows, "a b")
		if s.Outcomes[mailpool.StatePartial] != 1 || s.Complete() {
			c.Errorf("%+v", s)
		}
		c.send(&Batch{}, rows, "")
		c.refusing.Store(false)
		c.send(&Batch{}, rows, "full")
	})
}

func TestRowsWithOneKeyAreSentOnce(t *testing.T) {
	eachStore(t, func(c *campaign) {
		s := c.send(&Batch{}, "to,key\na@,k\na@,k\nb@,k\n", "a")
		if s.Skipped != 1 || s.Bad != 1 {
			c.Errorf("%+v", s)
		}
	})
}

func TestChangedRowNeedsADecision(t *testing.T) {
	for changed, want := range map[Changed]string{SkipChanged: "b", SendChanged: "a b"} {
		c := newCampaign(t, "memory")
		c.send(&Batch{}, "to,n\nbad,1\na@,2\n", "a")
		const edited = "to,n\nb@,1\na@,two\n"
		if _, err := c.try(&Batch{}, edited); err == nil || !strings.Contains(err.Error(), "rows.csv:3:") {
			t.Errorf("got %v, want a refusal that names line 3", err)
		}
		c.send(&Batch{Changed: changed}, edited, want)
	}
}

func TestEmptyExportKeepsTheJournal(t *testing.T) {
	c := newCampaign(t, "memory")
	c.send(&Batch{}, "to\na@\nbad\n", "a")
	c.send(&Batch{}, "to\n", "")
	c.send(&Batch{}, "to\na@\nb@\n", "b")
}

func TestScheduledRowIsStoredOnce(t *testing.T) {
	c := newCampaign(t, "sqlite:queue.db")
	c.path = strings.TrimSuffix(c.path, "csv") + "jsonl"
	row := `{"to": "a@", "send_at": "` + time.Now().Add(time.Hour).Format(time.RFC3339) + "\"}\n"
	first, second := c.send(&Batch{}, row+"bad", ""), c.send(&Batch{}, row, "")
	if first.Scheduled != 1 || second.Scheduled != 0 || second.Skipped != 1 {
		t.Errorf("first %+v, second %+v", first, second)
	}
}

// The digests are written out, so that a change to them cannot go unnoticed.
const deliveryToA = "8b064d2d618d5a63 8168cd80dfd534a"

const journalOfA = journalName + "1\nsent " + deliveryToA + "\n"

func TestJournalOfVersion1WithATornLine(t *testing.T) {
	c := newCampaign(t, "memory")
	save(t, c.path+".journal", journalOfA+"sent 12")
	c.send(&Batch{}, "to,n\na@,1\nb@,2\nbad,3\n", "b")
	c.send(&Batch{}, "to,n\na@,1\nb@,2\n", "")
}

func TestQueuedRowThatTheStoreDoesNotKnow(t *testing.T) {
	// A recent one went with a deleted store. An old one has been sent, and forgotten.
	for age, want := range map[time.Duration]string{time.Hour: "a", 100 * time.Hour: ""} {
		c := newCampaign(t, "sqlite:queue.db")
		path := save(t, c.path+".journal", journalHeader+"queued 33t9756n5gtfcthr85v0zar2kg "+deliveryToA+"\n")
		if err := os.Chtimes(path, time.Time{}, time.Now().Add(-age)); err != nil {
			t.Fatal(err)
		}
		c.send(&Batch{}, "to,n\na@,1\nbad,2\n", want)
		c.send(&Batch{}, "to,n\na@,1\n", "")
	}
}

func TestUnreadableJournalStopsTheRunAndIsKept(t *testing.T) {
	for _, bad := range []struct {
		text, want string
		restart    bool
	}{
		{"mailpool batch journal, version 4\n", "this version", false},
		{journalOfA + "sent xyz\n", "journal:3:", false},
		{"somebody's notes", "not a journal", false},
		{"somebody's notes\n", "not a journal", true},
	} {
		c := newCampaign(t, "memory")
		path := save(t, c.path+".journal", bad.text)
		_, err := c.try(&Batch{Restart: bad.restart}, "to\na@\n")
		left, _ := os.ReadFile(path)
		if err == nil || !strings.Contains(err.Error(), bad.want) || string(left) != bad.text || c.inbox.Count() > 0 {
			t.Errorf("%q: error %v, %d sent, and the file holds %q", bad.text, err, c.inbox.Count(), left)
		}
	}
}
