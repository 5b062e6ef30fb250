package harness

import (
	"path/filepath"
	"testing"

	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

// DurableStores has, for each kind of durable store, a function that returns the address of a new, empty one.
var DurableStores = map[string]func(testing.TB) string{"sqlite": NewSQLite, "postgres": pgtest.URL}

// NewSQLite returns the address of a SQLite store that does not exist yet.
func NewSQLite(tb testing.TB) string {
	return "sqlite:" + filepath.Join(tb.TempDir(), "mail.db")
}

// OnEachStore runs a test on a new store of each durable kind, in parallel with other tests.
func OnEachStore(t *testing.T, test func(t *testing.T, store string)) {
	t.Parallel()
	for kind, newStore := range DurableStores {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, newStore(t))
		})
	}
}
