// Package testenv finds the outside programs that some tests need.
package testenv

import (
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
// a name on PATH or a glob.
func Program(tb testing.TB, candidates ...string) string {
	tb.Helper()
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
