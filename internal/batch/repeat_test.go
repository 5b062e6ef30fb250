package batch

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/deliver/dispatch"
	"github.com/mailpool/mailpool/internal/engine"
)

func (c *campaign) refusesRepeat(text string) {
	c.Helper()
	_, err := c.try(&Batch{}, text)
	if err == nil || !strings.Contains(err.Error(), "--again") || c.inbox.Count() != c.seen {
		c.Fatalf("%q: got %v and %d new mails, want a refusal", text, err, c.inbox.Count()-c.seen)
	}
}

func TestFinishedBatchIsNotRepeatedUnasked(t *testing.T) {
	eachStore(t, func(c *campaign) {
		c.send(&Batch{}, "to,n\na@,1\n", "a")
		c.refusesRepeat("to,n\nb@,1\na@,1\n")
		c.send(&Batch{Again: true}, "to,n\n", "") // a failed export forgets nothing
		c.refusesRepeat("to,n\na@,1\n")
		c.send(&Batch{Changed: SkipChanged}, "to,n\nb@,1\na@,1\n", "b")

		// Other rows under the same name are a new batch, and the first is still remembered.
		c.send(&Batch{}, "to,n\na@,2\n", "a")
		c.refusesRepeat("to,n\nb@,1\n")
		c.send(&Batch{Changed: SkipChanged}, "to,n\nb@,1\nc@,1\n", "c")

		c.send(&Batch{Again: true}, "to,n\nb@,1\nbad,1\n", "b")
		c.send(&Batch{Again: true}, "to,n\nb@,1\nd@,1\n", "d")
		c.send(&Batch{Again: true}, "to,n\nb@,1\nd@,1\n", "b d")
	})
}

func TestFinishedBatchMayBeRepeatedAfterTwelveHours(t *testing.T) {
	c := newCampaign(t, "memory")
	finished := func(ago time.Duration) {
		at := time.Now().Add(-ago).Unix()
		save(t, c.path+".journal", fmt.Sprintf("%sat %d\nsent %s\ncomplete\n", journalHeader, at, deliveryToA))
	}
	finished(repeatWindow - time.Minute)
	c.refusesRepeat("to,n\na@,1\n")
	finished(repeatWindow + time.Minute)
	c.send(&Batch{Changed: SkipChanged}, "to,n\na@,1\n", "")
	c.send(&Batch{}, "to,n\na@,1\n", "a")
	c.refusesRepeat("to,n\na@,1\n")
}

// A row's message passes its retention after each way in which a run can leave it open.
func TestPrunedRowIsNeverRepeatedUnmarked(t *testing.T) {
	const row = "to,n\nfull@,1\n"
	start := func(t *testing.T) *campaign {
		t.Parallel()
		c := newCampaign(t, "sqlite:queue.db")
		c.retention = 500 * time.Millisecond
		return c
	}
	wantMarkedCopy := func(c *campaign) {
		s := c.send(&Batch{}, row, "full")
		if s.Duplicates != 1 {
			c.Errorf("%+v, want a marked copy", s)
		}
	}

	t.Run("failed", func(t *testing.T) {
		c := start(t)
		c.send(&Batch{}, row, "")
		c.serveUntilPruned()
		wantMarkedCopy(c)
	})
	t.Run("killed while adding", func(t *testing.T) {
		c := start(t)
		c.send(&Batch{}, row, "")
		c.cutJournalAfter(adding)
		c.serveUntilPruned()
		wantMarkedCopy(c)
	})
	t.Run("killed while queued", func(t *testing.T) {
		c := start(t)
		c.send(&Batch{}, row, "")
		c.cutJournalAfter(queued)
		c.serveUntilPruned()
		s := c.send(&Batch{}, row, "")
		if s.Rows != 1 || s.Outcomes[mailpool.StateUnknown] != 1 || s.Skipped != 0 || s.Complete() {
			t.Errorf("%+v, want one unknown row", s)
		}
		s = c.send(&Batch{}, row, "")
		if s.SkippedUnknown != 1 || s.Skipped != 0 {
			t.Errorf("%+v, want it skipped as unknown", s)
		}
	})
}

// cutJournalAfter leaves the journal as a kill would have, just after its first line of that kind.
func (c *campaign) cutJournalAfter(kind string) {
	c.Helper()
	journal, err := os.ReadFile(c.path + ".journal")
	if err != nil {
		c.Fatal(err)
	}
	kept := ""
	for line := range strings.Lines(string(journal)) {
		kept += line
		if strings.HasPrefix(line, kind+" ") {
			save(c, c.path+".journal", kept)
			return
		}
	}
	c.Fatalf("the journal has no %s line:\n%s", kind, journal)
}

// serveUntilPruned runs a service until the store is empty. Later runs have the default retention, and a
// server that takes every mail.
func (c *campaign) serveUntilPruned() {
	c.Helper()
	service := c.startEngine(engine.Options{Role: dispatch.Service})
	defer service.Close(c.Context())
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(20 * time.Millisecond) {
		left, _, err := service.List(c.Context(), engine.Query{}, 1)
		if err != nil || time.Now().After(deadline) {
			c.Fatalf("the store still has %+v: %v", left, err)
		}
		if len(left) == 0 {
			break
		}
	}
	c.retention = 0
	c.refusing.Store(false)
}
