package harness

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Process is a program that a test has started. It is killed when the test ends.
type Process struct {
	tb             testing.TB
	cmd            *exec.Cmd
	stdout, stderr output
	exited         chan struct{} // closed once the process has ended, and all its output is read
}

// Run runs mailpool to its end, and ends the test unless the exit status is 0.
func Run(tb testing.TB, args ...string) *Process {
	tb.Helper()
	p := Start(tb, args...)
	p.AwaitSuccess()
	return p
}

// Start starts mailpool, and does not wait for it.
func Start(tb testing.TB, args ...string) *Process {
	tb.Helper()
	return StartCommand(tb, exec.Command(Binary(tb), args...))
}

// StartCommand starts a command that the caller has made. If that has a Stdout, it is left in place.
func StartCommand(tb testing.TB, cmd *exec.Cmd) *Process {
	tb.Helper()
	p := &Process{tb: tb, cmd: cmd, exited: make(chan struct{})}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	cmd.Stderr = &p.stderr
	cmd.SysProcAttr = processAttributes()
	Check(tb, cmd.Start())
	go func() {
		_ = cmd.Wait() // Wait reports the exit status
		close(p.exited)
	}()
	tb.Cleanup(p.cleanUp)
	return p
}

func (p *Process) cleanUp() {
	p.Kill()
	log := p.Stderr()
	// A binary that was built with the race detector reports a race only in its log, if it is killed.
	if strings.Contains(log, "WARNING: DATA RACE") {
		p.tb.Errorf("%s had a data race:\n%s", p, log)
		return
	}
	if p.tb.Failed() && log != "" {
		const maxLogBytes = 3000
		p.tb.Logf("the end of the log of %s:\n%s", p, log[max(0, len(log)-maxLogBytes):])
	}
}

// String returns the command line, without the program's path.
func (p *Process) String() string { return "`" + strings.Join(p.cmd.Args[1:], " ") + "`" }

// PID returns the process's id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// CPUTime returns the processor time that the process used. It may be called only once the process has exited.
func (p *Process) CPUTime() time.Duration {
	return p.cmd.ProcessState.UserTime() + p.cmd.ProcessState.SystemTime()
}

// PeakMB returns the most resident memory that the process has had.
// It is 0 once the process has ended, and where there is no /proc.
func (p *Process) PeakMB() float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes * 1024 / 1e6
}

// Stdout returns what the process has printed so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr returns what the process has logged so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait waits for the process to end. It returns the exit status, or -1 if a signal ended it.
func (p *Process) Wait() int {
	p.tb.Helper()
	Eventually(p.tb, "the end of "+p.String(), p.Exited)
	return p.cmd.ProcessState.ExitCode()
}

// AwaitSuccess waits for the process to end, and ends the test unless the exit status is 0.
func (p *Process) AwaitSuccess() {
	p.tb.Helper()
	status := p.Wait()
	if status != 0 {
		p.tb.Fatalf("%s exited with %d", p, status)
	}
}

// Stop asks the process to stop in good order, and waits until it has.
// Windows has no signal for that, so there it kills the process.
func (p *Process) Stop() {
	p.tb.Helper()
	err := p.cmd.Process.Signal(syscall.SIGTERM)
	if err != nil {
		p.Kill()
	}
	p.Wait()
}

// Kill ends the process at once, as a crash would. To kill one that has ended is harmless.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended by itself
	<-p.exited
}

// output collects what a process writes, and may be read meanwhile.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
