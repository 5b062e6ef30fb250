package upgrade

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestKilledBatchGoesOnFromItsJournal(t *testing.T) {
	t.Parallel()
	for _, old := range releases {
		for _, kind := range []storeKind{memory, sqlite, postgres} {
			inParallel(t, old.name()+"/"+string(kind), func(t *testing.T) {
				f := openFixture(t, old, batchScene, kind)
				for _, name := range batchFiles {
					saved := filepath.Join(fixtureFolder(old, batchScene, kind), name)
					f.write(name, string(must(os.ReadFile(saved))))
				}
				f.configure(config{models: []string{bulkModel}})

				f.run(harness.Binary(t), "send", "bulk", "--batch", "rows.csv")
				f.wantOneMailEach(slices.Concat(refusedRows, deferredRows, stuckRows)...)
			})
		}
	}
}
