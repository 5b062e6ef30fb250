//go:build !linux

package harness

import (
	"bytes"
	"os/exec"
	"strconv"
	"syscall"
)

// processAttributes leaves a process in the tests' group, so that Ctrl-C ends it too.
func processAttributes() *syscall.SysProcAttr { return nil }

// isSuspended reports whether a signal has stopped the process.
func isSuspended(pid int) bool {
	// ps fails, and prints nothing, if the process has ended.
	state, _ := exec.Command("ps", "-o", "state=", "-p", strconv.Itoa(pid)).Output()
	return bytes.HasPrefix(bytes.TrimSpace(state), []byte("T"))
}
