package upgrade

import (
	"io"
	"os/exec"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/test/internal/harness"
)

// A process is a program that runs in a site's folder.
type process struct {
	*harness.Process
	tb    testing.TB
	dir   string
	stdin io.WriteCloser
}

func (s *site) start(program string, args ...string) *process {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	stdin := must(cmd.StdinPipe())
	started := harness.StartCommand(s.tb, cmd)
	return &process{Process: started, tb: s.tb, dir: s.dir, stdin: stdin}
}

// run runs a command that must succeed, and returns its standard output.
func (s *site) run(program string, args ...string) string {
	s.tb.Helper()
	p := s.start(program, args...)
	p.AwaitSuccess()
	return p.Stdout()
}

// log returns the standard error so far. The site's folder is left out, since it has the test's name and a random
// number in it, either of which could pass for the words that a test looks for.
func (p *process) log() string { return strings.ReplaceAll(p.Stderr(), p.dir, "SITE") }
