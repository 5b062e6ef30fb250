package upgrade

import (
	"strings"
	"testing"

	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestCommandsThatOnlyReadNeverMigrate(t *testing.T) {
	t.Parallel()
	onEachFormatAndStore(t, releases, func(t *testing.T, old release, kind storeKind) {
		oldBinary := old.mailpool(t)
		f := openServiceFixture(t, old, kind)

		// These can do without the store.
		f.run(harness.Binary(t), "check")
		f.run(harness.Binary(t), "render", "order")
		f.run(harness.Binary(t), "send", "order", "--to", "ada@example.com", "--dry-run")

		for _, args := range [][]string{{"queue", "list"}, {"queue", "export"}, {"suppress", "list"}} {
			command := f.start(harness.Binary(t), args...)
			status := command.Wait()
			if status == 0 || !strings.Contains(command.log(), "format") {
				t.Errorf("%q exited with %d, and said %q; want an error about the format", args, status, command.log())
			}
		}

		// A release refuses a store of a later format than its own.
		f.serve(oldBinary).wantOutcome("sent", f.IDs["sent"], f.IDs["deferred"])
	})
}
