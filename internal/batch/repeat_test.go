package batch

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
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

// The run that wrote each journal had a retention of a minute, and the present config has three days.
func TestPrunedRowIsNeverRepeatedUnmarked(t *testing.T) {
	for kind, wantMail := range map[string]string{queued: "", adding: "a", failed: "a"} {
		c := newCampaign(t, "sqlite:queue.db")
		save(t, c.path+".journal", fmt.Sprintf("%srun %d %d\n%s 33t9756n5gtfcthr85v0zar2kg %s\n",
			journalHeader, time.Now().Add(-time.Hour).UnixNano(), time.Minute, kind, deliveryToA))
		s := c.send(&Batch{}, "to,n\na@,1\n", wantMail)
		if kind != queued {
			if s.Duplicates != 1 {
				t.Errorf("%s: %+v, want a marked copy", kind, s)
			}
			continue
		}
		if s.Rows != 1 || s.Outcomes[mailpool.StateUnknown] != 1 || s.Skipped != 0 || s.Complete() {
			t.Errorf("%+v, want one unknown row", s)
		}
		s = c.send(&Batch{}, "to,n\na@,1\n", "")
		if s.SkippedUnknown != 1 || s.Skipped != 0 {
			t.Errorf("%+v, want it skipped as unknown", s)
		}
	}
}
