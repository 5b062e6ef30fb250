// Package harness lets tests drive the real mailpool binary. It builds the
// binary once, runs its commands, and talks to a service over HTTP.
//
// A package that uses it must call [Main] from its TestMain.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

// binary is where the program is built. Main sets it before any test runs.
var binary string

// Main runs a package's tests, fails if they leak a goroutine, removes the
// binary and the shared PostgreSQL, and exits.
func Main(m *testing.M) {
	testenv.ExitIfShort()
	dir, err := os.MkdirTemp("", "mailpool-harness")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	binary = filepath.Join(dir, "mailpool.exe") // a name that every system will run
	goleak.VerifyTestMain(pgtest.Main{M: m}, goleak.Cleanup(func(code int) {
		os.RemoveAll(dir)
		os.Exit(code)
	}))
}

var build = sync.OnceValues(func() ([]byte, error) {
	const command = "github.com/mailpool/mailpool/cmd/mailpool"
	return exec.Command("go", "build", "-o", binary, command).CombinedOutput()
})

// Binary returns the path of the mailpool program. The first call builds it.
func Binary(tb testing.TB) string {
	tb.Helper()
	if binary == "" {
		tb.Fatal("TestMain must call harness.Main")
	}
	output, err := build()
	if err != nil {
		tb.Fatalf("building mailpool: %v\n%s", err, output)
	}
	return binary
}

// Check ends the test if err is not nil.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
