package harness

import (
	"bytes"
	"fmt"
	"os"
	"syscall"
)

// processAttributes gives a process a group of its own, as a shell does: the kernel drops SIGTSTP
// in an orphaned group, which the tests' own may be. The process dies with the tests, even if they panic.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

// isSuspended reports whether a signal has stopped the process.
func isSuspended(pid int) bool {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)) // a process that has ended has no such file
	return bytes.Contains(status, []byte("State:\tT"))
}
