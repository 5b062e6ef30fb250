package httpapi

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/mailpool/mailpool/internal/testenv"
)

// nodeModules is where .ci/install leaves the npm packages that these tests need.
const nodeModules = "/usr/local/libexec/mailpool-test/clients/node_modules"

// nodeProject is a temporary folder with some scripts, which can import those packages.
type nodeProject struct {
	t         *testing.T
	node, dir string
	env       []string
}

func newNodeProject(t *testing.T, scripts string, packages ...string) *nodeProject {
	t.Helper()
	p := &nodeProject{t: t, node: testenv.Program(t, "node"), dir: t.TempDir()}
	for _, name := range packages {
		if _, err := os.Stat(filepath.Join(nodeModules, name)); err != nil {
			testenv.Missing(t, "npm's "+name+", as .ci/install leaves it")
		}
	}
	err := errors.Join(
		os.CopyFS(p.dir, os.DirFS(scripts)),
		os.Symlink(nodeModules, filepath.Join(p.dir, "node_modules")),
	)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// mustRun runs node, and returns what it prints.
func (p *nodeProject) mustRun(args ...string) string {
	p.t.Helper()
	command := exec.CommandContext(p.t.Context(), p.node, args...)
	command.Dir = p.dir
	command.Env = append(os.Environ(), p.env...)
	output, err := command.CombinedOutput()
	if err != nil {
		p.t.Fatalf("node %q: %v\n%.4000s", args, err, output)
	}
	return string(output)
}
