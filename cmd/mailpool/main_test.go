package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
)

var (
	sourceDir, _ = os.Getwd()
	binaryDir    string
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(pgtest.Main{M: m}, goleak.Cleanup(func(code int) {
		os.RemoveAll(binaryDir)
		os.Exit(code)
	}))
}

var buildBinary = sync.OnceValues(func() (_ string, err error) {
	binaryDir, err = os.MkdirTemp("", "mailpool-test-")
	if err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-buildvcs=false", "-ldflags", "-s -X main.version=v1.2.3", "-o", binaryDir,
		".")
	build.Dir = sourceDir
	out, err := build.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, out)
	}
	return exec.LookPath(filepath.Join(binaryDir, "mailpool"))
})

// binary returns the path of the real program, built once.
func binary(t *testing.T) string {
	t.Helper()
	path, err := buildBinary()
	if err != nil {
		t.Fatal(err)
	}
	return path
}

// project is a user's folder, and the SMTP server that its config names.
type project struct {
	*testing.T
	dir   string
	inbox *inbox.Inbox
}

const projectConfig = `
servers:
  - {name: main, host: 127.0.0.1, port: %d, security: none, %s}
models:
  - {name: hello, from: shop@example.com, subject: "Hi {{.name}}", template: hello.txt, workers: 4}
  - {name: closed, from: shop@example.com, subject: Closed, content: "<p>Goodbye</p>"}
`

func newProject(t *testing.T, opts inbox.Options) *project {
	t.Helper()
	t.Parallel()
	in, err := inbox.Start(opts)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close() })
	p := &project{t, t.TempDir(), in}
	p.configure("", "")
	p.write("hello.txt", "Hello, {{.name}}.")
	return p
}

// configure rewrites the config, with more keys for its server and its top level.
func (p *project) configure(server, top string) {
	p.write("mailpool.yaml", fmt.Sprintf(projectConfig, p.inbox.Port(), server)+top)
}

func (p *project) write(name, text string) {
	p.Helper()
	if err := os.WriteFile(filepath.Join(p.dir, name), []byte(text), 0o600); err != nil {
		p.Fatal(err)
	}
}

func (p *project) glob(pattern string) []string {
	names, _ := filepath.Glob(filepath.Join(p.dir, pattern))
	return names
}

// process is one run of the program.
type process struct {
	t              *testing.T
	cmd            *exec.Cmd
	stdout, stderr bytes.Buffer
}

// start runs the program in the background, with arguments that are separated by spaces.
func (p *project) start(args string) *process {
	p.Helper()
	r := &process{t: p.T, cmd: exec.CommandContext(p.Context(), binary(p.T), strings.Fields(args)...)}
	r.cmd.Dir, r.cmd.Stdout, r.cmd.Stderr = p.dir, &r.stdout, &r.stderr
	if err := r.cmd.Start(); err != nil {
		p.Fatal(err)
	}
	return r
}

func (p *project) run(wantExit int, args string) *process {
	p.Helper()
	return p.start(args).exits(wantExit)
}

func (r *process) exits(want int) *process {
	r.t.Helper()
	_ = r.cmd.Wait() // the exit status is checked instead
	got := r.cmd.ProcessState.ExitCode()
	if got != want {
		r.t.Fatalf("%v exited with %d, want %d\nstdout: %s\nstderr: %s", r.cmd.Args[1:], got, want, &r.stdout,
			&r.stderr)
	}
	return r
}

func (r *process) prints(want ...string) *process {
	r.t.Helper()
	return r.holds("stdout", r.stdout.String(), want)
}

func (r *process) logs(want ...string) *process {
	r.t.Helper()
	return r.holds("stderr", r.stderr.String(), want)
}

func (r *process) holds(stream, got string, want []string) *process {
	r.t.Helper()
	for _, text := range want {
		if !strings.Contains(got, text) {
			r.t.Errorf("%v: %s lacks %q:\n%s", r.cmd.Args[1:], stream, text, got)
		}
	}
	return r
}

// refuse answers RCPT for each address that starts with prefix.
func refuse(prefix, reply string) func(inbox.Step) inbox.Action {
	return func(step inbox.Step) inbox.Action {
		if step.Verb == "RCPT" && strings.HasPrefix(step.Arg, prefix) {
			return inbox.Action{Reply: reply}
		}
		return inbox.Action{}
	}
}
