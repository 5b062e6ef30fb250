package upgrade

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// A release is a commit whose stores and journals users may have.
type release struct {
	// format is the version of its SQLite schema, its PostgreSQL schema and its batch journal.
	format int
	commit string
}

var (
	format1 = release{1, "f2265a4c320fc6e46a0234679703f7730aff819e"}
	format2 = release{2, "c619b06e9a816beed3f2c2c4bfa31785762db2c7"}

	releases = []release{format1, format2}
	// sinceFormat2 are those with pauses, edits, events, suppressions and the like.
	sinceFormat2 = releases[1:]
)

func (r release) name() string { return fmt.Sprint("format", r.format) }

// mailpool returns the release's binary.
func (r release) mailpool(tb testing.TB) (path string) {
	tb.Helper()
	return r.build(tb, "mailpool", "./cmd/mailpool")
}

// enqueuer returns the program in testdata/enqueuer, built with the release's library.
func (r release) enqueuer(tb testing.TB) (path string) {
	tb.Helper()
	return r.build(tb, "enqueuer", must(filepath.Abs("testdata/enqueuer/main.go")))
}

func (r release) build(tb testing.TB, name, target string) (path string) {
	tb.Helper()
	testenv.Program(tb, "tar")
	err := runTool(".", testenv.Program(tb, "git"), "cat-file", "-e", r.commit)
	if err != nil {
		testenv.Missing(tb, "the git history back to "+r.commit)
	}
	return buildOnce(tb, name+"-"+r.name(), func(output string) error {
		source, err := r.unpack()
		if err != nil {
			return err
		}
		return runTool(source, "go", "build", "-buildvcs=false", "-o", output, target)
	})
}

// unpack returns a folder with the release's source. The folder is kept between runs, because Go's build cache
// knows a package by its folder, and would compile the whole release anew in a temporary one.
func (r release) unpack() (source string, _ error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "mailpool-releases")
	source = filepath.Join(cache, r.commit)
	if exists(source) {
		return source, nil
	}

	check(os.MkdirAll(cache, 0o700))
	scratch := must(os.MkdirTemp(cache, "unpacking"))
	defer os.RemoveAll(scratch)
	err = runTool("../..", "git", "archive", "--prefix=source/", "-o", filepath.Join(scratch, "source.tar"), r.commit)
	if err != nil {
		return "", err
	}
	err = runTool(scratch, "tar", "-xf", "source.tar")
	if err != nil {
		return "", err
	}
	err = os.Rename(filepath.Join(scratch, "source"), source)
	if exists(source) { // another test may have put it there first
		return source, nil
	}
	return "", err
}

// builds holds a func() error for each binary's name, which builds it at the first call.
var builds sync.Map

func buildOnce(tb testing.TB, name string, build func(output string) error) (path string) {
	tb.Helper()
	// The harness removes this folder when the tests end. Every system will run a file with that extension.
	path = filepath.Join(filepath.Dir(harness.Binary(tb)), name+".exe")
	once, _ := builds.LoadOrStore(name, sync.OnceValue(func() error { return build(path) }))
	err := once.(func() error)()
	if err != nil {
		tb.Fatalf("building %s: %v", name, err)
	}
	return path
}

func runTool(dir, program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		return fmt.Errorf("%s: %w\n%s", program, err, output)
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
