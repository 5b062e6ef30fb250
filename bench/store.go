package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

var errMissing = errors.New("a case needs")

// newStore returns the address of an empty store of that kind. If one was
// PostgreSQL, [pgtest.Stop] must be called in the end.
func newStore(kind, dir string) (string, error) {
	switch kind {
	case "", "memory":
		return "memory", nil
	case storeSQLite:
		dir, err := os.MkdirTemp(dir, kind)
		return "sqlite:" + filepath.Join(dir, "queue.db"), err
	case storePostgres:
		return newDatabase()
	}
	return "", fmt.Errorf("no store is named %q; there are memory, sqlite and postgres", kind)
}

// newDatabase uses the tests' private PostgreSQL, with commits that reach the disk.
func newDatabase() (url string, err error) {
	if err := os.Setenv("PGTEST_FSYNC", "1"); err != nil {
		return "", err
	}
	outcome := make(chan error)
	go func() {
		url = pgtest.URL(fakeTB{outcome: outcome})
		outcome <- nil
	}()
	err = <-outcome
	return url, err
}

// fakeTB is as much of a testing.TB as pgtest needs. It reports a skip or a failure on outcome.
type fakeTB struct {
	testing.TB
	outcome chan<- error
}

func (s fakeTB) Helper()                           {}
func (s fakeTB) Skipf(string, ...any)              { s.end(fmt.Errorf("%w: PostgreSQL", errMissing)) }
func (s fakeTB) Fatal(args ...any)                 { s.end(errors.New(fmt.Sprint(args...))) }
func (s fakeTB) Fatalf(format string, args ...any) { s.end(fmt.Errorf(format, args...)) }

func (s fakeTB) end(err error) {
	s.outcome <- err
	runtime.Goexit()
}
