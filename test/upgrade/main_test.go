// Package upgrade checks that what users stored with a release opens whole in every later one.
//
// The tests act as a user does, through the mailpool binary and the public Go API. They touch a store's tables only
// while it is in a released format, whose shape can no longer change.
//
// Some open the fixtures in testdata, and run anywhere. The others run an old release, which they build from the git
// history.
package upgrade

import (
	"testing"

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

// inParallel runs a subtest beside its siblings.
func inParallel(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t)
	})
}

func onEachStore(t *testing.T, test func(t *testing.T, kind storeKind)) {
	for _, kind := range durableStores {
		inParallel(t, string(kind), func(t *testing.T) { test(t, kind) })
	}
}

func onEachFormatAndStore(t *testing.T, of []release, test func(t *testing.T, old release, kind storeKind)) {
	for _, old := range of {
		inParallel(t, old.name(), func(t *testing.T) {
			onEachStore(t, func(t *testing.T, kind storeKind) { test(t, old, kind) })
		})
	}
}
