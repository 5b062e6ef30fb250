package upgrade

import (
	"bytes"
	"os"
	"strings"

	"github.com/mailpool/mailpool/test/internal/harness"
)

// batchFiles are what a batch's fixture has beside its store.
var batchFiles = []string{"rows.csv", "rows.csv.journal"}

// The rows of the batch, in the file's order, by what has become of them when it is killed.
var (
	sentRows     = []string{"first@example.com", "second@example.com", "third@example.com"}
	refusedRows  = []string{"refuse.row@example.com"}
	deferredRows = []string{"defer.row@example.com"}
	// The first of these is on the wire, and holds up the model's one worker.
	stuckRows = []string{"stall.row@example.com", "next@example.com", "later@example.com", "last@example.com"}
)

func batchFile(groups ...[]string) string {
	text := "to\n"
	for _, addresses := range groups {
		text += strings.Join(addresses, "\n") + "\n"
	}
	return text
}

// playBatch has the release send a batch on a store that no service has used, and kills it part way.
func (f *fixture) playBatch() {
	f.configure(config{models: []string{bulkModel}})
	f.write("rows.csv", batchFile(sentRows, refusedRows, deferredRows, stuckRows))
	batch := f.start(f.old.mailpool(f.tb), "send", "bulk", "--batch", "rows.csv")

	harness.Eventually(f.tb, "the journal to note each row", func() bool {
		journal, _ := os.ReadFile(f.path("rows.csv.journal")) // there is none at first
		count := func(word string) int { return bytes.Count(journal, []byte("\n"+word+" ")) }
		switch {
		case count("sent") < len(sentRows) || !f.hasStalled(stuckRows[0]):
			return false
		case f.kind == memory:
			return true
		}
		return count("queued") >= len(deferredRows)+len(stuckRows) && count("ended") >= len(sentRows)+len(refusedRows)
	})
	batch.Kill()
	f.wantOneMailEach(sentRows...)
}
