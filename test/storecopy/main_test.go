// Package storecopy checks "mailpool store copy" on real databases, in every direction.
// A service on the copy of a killed service's store is checked in test/upgrade.
package storecopy

import (
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/storetest"
	_ "github.com/mailpool/mailpool/queue/postgres"
	_ "github.com/mailpool/mailpool/queue/sqlite"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// inEachDirection runs a test with two addresses at which there is no store yet.
func inEachDirection(t *testing.T, test func(t *testing.T, from, to string)) {
	t.Parallel()
	for fromKind, newSource := range harness.DurableStores {
		for toKind, newTarget := range harness.DurableStores {
			t.Run(fromKind+" to "+toKind, func(t *testing.T) {
				t.Parallel()
				test(t, newSource(t), newTarget(t))
			})
		}
	}
}

// copyStore copies within the test's own process.
func copyStore(tb testing.TB, from, to string) {
	tb.Helper()
	harness.Check(tb, copyWatched(tb, from, to, func(store.CopyProgress) {}))
}

func copyWatched(tb testing.TB, from, to string, watch func(store.CopyProgress)) error {
	_, err := store.Copy(tb.Context(), from, to, storetest.Quiet.Logger, watch)
	return err
}

// withStore has a store open while use runs.
func withStore(tb testing.TB, address string, use func(store.Store)) {
	tb.Helper()
	s, err := store.Open(tb.Context(), address, storetest.Quiet)
	harness.Check(tb, err)
	defer s.Close()
	use(s)
}

func createEmpty(tb testing.TB, address string) { withStore(tb, address, func(store.Store) {}) }

func isSQLite(address string) bool { return strings.HasPrefix(address, "sqlite:") }

func pathOf(address string) string { return strings.TrimPrefix(address, "sqlite:") }

func openDatabase(address string) *sql.DB {
	if isSQLite(address) {
		return must(sql.Open("sqlite", pathOf(address)))
	}
	return must(sql.Open("pgx", address+"&search_path=mailpool"))
}

func execute(tb testing.TB, address, script string) {
	tb.Helper()
	db := openDatabase(address)
	defer db.Close()
	_, err := db.Exec(script)
	harness.Check(tb, err)
}

// query returns each row as a line of text, in sorted order.
func query(tb testing.TB, address, query string) (lines []string) {
	tb.Helper()
	db := openDatabase(address)
	defer db.Close()
	rows, err := db.Query(query)
	harness.Check(tb, err)
	defer rows.Close()
	values := make([]any, len(must(rows.Columns())))
	into := make([]any, len(values))
	for i := range values {
		into[i] = &values[i]
	}
	for rows.Next() {
		check(rows.Scan(into...))
		lines = append(lines, strings.TrimSpace(fmt.Sprintln(values...)))
	}
	check(rows.Err())
	slices.Sort(lines)
	return lines
}

// dump returns every row of the tables that are copied.
func dump(tb testing.TB, address string) map[string][]string {
	tb.Helper()
	tables := map[string][]string{}
	for _, table := range store.Tables {
		tables[table.Name] = query(tb, address, "SELECT * FROM "+table.Name)
	}
	return tables
}

func wantError(tb testing.TB, err error, words string) {
	tb.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		tb.Errorf("got %v, want an error with %q", err, words)
	}
}
