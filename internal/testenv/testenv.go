// Package testenv finds the outside programs that some tests need, and keeps slow tests out of -short.
package testenv

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Missing skips the test for lack of something. In CI, where everything is
// installed, it fails the test instead.
func Missing(tb testing.TB, what string) {
	tb.Helper()
	if os.Getenv("MAILPOOL_TEST_ALL") != "" {
		tb.Fatalf("needs %s, and MAILPOOL_TEST_ALL forbids skipping", what)
	}
	tb.Skipf("needs %s", what)
}

// Program returns the path of the first candidate that is installed. Each is
// a name on PATH or a glob. Under -short it skips the test.
func Program(tb testing.TB, candidates ...string) string {
	tb.Helper()
	if testing.Testing() && testing.Short() {
		tb.Skipf("-short leaves out the tests that run %s", candidates[0])
	}
	for _, candidate := range candidates {
		matches, _ := filepath.Glob(candidate)
		for _, name := range append(matches, candidate) {
			path, err := exec.LookPath(name)
			if err == nil {
				return path
			}
		}
	}
	Missing(tb, candidates[0])
	return ""
}

// SkipIfShort is for a test that must wait seconds for one of the product's timers.
func SkipIfShort(tb testing.TB) {
	tb.Helper()
	if testing.Short() {
		tb.Skip("-short leaves out the tests that wait for a timer")
	}
}

// ExitIfShort is for the TestMain of a package whose tests are all slow. Under -short it runs none of them.
func ExitIfShort() {
	flag.Parse()
	if testing.Short() {
		fmt.Println("-short leaves out this package, whose tests start processes or wait for time-outs")
		os.Exit(0)
	}
}
