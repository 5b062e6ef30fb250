//go:build unix

package harness

import (
	"errors"
	"os"
	"strconv"
	"syscall"
)

// Suspend sends SIGSTOP or SIGTSTP, and returns once the process has stopped or ended.
// It must wait, since a process may put SIGTSTP off, and would then miss an early SIGCONT.
func (p *Process) Suspend(signal syscall.Signal) {
	p.tb.Helper()
	p.signal(signal)
	Eventually(p.tb, "the suspension of "+p.String(), func() bool {
		return p.Exited() || isSuspended(p.cmd.Process.Pid)
	})
}

// Resume lets a suspended process go on.
func (p *Process) Resume() {
	p.tb.Helper()
	p.signal(syscall.SIGCONT)
}

func (p *Process) signal(signal syscall.Signal) {
	p.tb.Helper()
	err := p.cmd.Process.Signal(signal)
	if !errors.Is(err, os.ErrProcessDone) {
		Check(p.tb, err)
	}
}

// Reload has the service read its config again, and returns once the new one is in force.
func (s *Service) Reload() {
	s.tb.Helper()
	Run(s.tb, "reload", strconv.Itoa(s.cmd.Process.Pid))
}
