// Package crash kills the real binary in the middle of its work, and counts
// what arrives. Its benchmarks measure what a durable store costs, and how the
// binary's cost grows with its work.
package crash

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// check is must for a call that returns only an error.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func startInbox(tb testing.TB, opts inbox.Options) *inbox.Inbox {
	in := must(inbox.Start(opts))
	tb.Cleanup(func() { in.Close() })
	return in
}

// startClosedInbox turns every connection away, so that mail stays in the store.
func startClosedInbox(tb testing.TB) *inbox.Inbox {
	return startInbox(tb, inbox.Options{Hook: func(inbox.Step) inbox.Action {
		return inbox.Action{Reply: "421 closed for now", Then: inbox.HangUp}
	}})
}

// writeConfig makes a config with one server. Each model is given by its name
// and any further keys, such as "news, workers: 2".
func writeConfig(tb testing.TB, store string, server *inbox.Inbox, models ...string) (path string) {
	text := fmt.Sprintf(`store: %q
servers:
  - {name: main, host: 127.0.0.1, port: %d, security: none}
models:
`, store, server.Port())
	for _, model := range models {
		text += "  - {name: " + model + ", from: shop@example.com, subject: News, content: <p>Hello</p>}\n"
	}
	path = filepath.Join(tb.TempDir(), "mailpool.yaml")
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func address(n int) string { return fmt.Sprintf("user%d@example.com", n) }
