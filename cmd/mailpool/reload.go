package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// reloaded is the service's answer after a reload that succeeded.
const reloaded = "reloaded"

// reloadSocket returns the path at which "reload" waits for the answer of the service with this process id.
//
// A signal cannot be answered, so the service connects to this socket after each reload. Any local user could be
// listening there, so the service says only whether the reload succeeded.
func reloadSocket(pid int) string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("mailpool-reload-%d", pid))
}

func (a *app) reloadCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reload PID",
		Short: "Make a running service reload its config",
		Long: `Make a running service reload its config.

PID is the process id of a "mailpool serve" that runs as the same user. Unlike a
bare SIGHUP, this command waits for the result. If the reload fails, it exits
with status 1, and the service goes on with its old config.`,
		Example: `  mailpool reload "$PID"`,
		Args:    cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			pid, err := strconv.Atoi(args[0])
			if err != nil || pid <= 0 {
				return fmt.Errorf("%q is not a process id", args[0])
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), 30*time.Second)
			defer cancel()
			if err := askToReload(ctx, pid); err != nil {
				return failure{err}
			}
			fmt.Fprintln(a.stdout, reloaded)
			return nil
		},
	}
}

func askToReload(ctx context.Context, pid int) error {
	_ = os.Remove(reloadSocket(pid)) // a run that was killed may have left its socket behind
	listener, err := net.Listen("unix", reloadSocket(pid))
	if err != nil {
		return err
	}
	defer listener.Close()
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	process, err := os.FindProcess(pid)
	if err == nil {
		err = process.Signal(syscall.SIGHUP)
	}
	if err != nil {
		return fmt.Errorf("process %d: %w", pid, err)
	}
	conn, err := listener.Accept()
	if err != nil {
		return fmt.Errorf(`process %d gave no answer: `+
			`it must be a "mailpool serve" of this user, with the same temporary folder`, pid)
	}
	defer conn.Close()
	answer, _ := io.ReadAll(conn)
	if string(answer) != reloaded {
		return errors.New("the reload failed, and the old config goes on; the service's log says why")
	}
	return nil
}

// answerReload tells a waiting "reload" command, if there is one, whether the reload succeeded.
func answerReload(failed error) {
	conn, err := net.DialTimeout("unix", reloadSocket(os.Getpid()), time.Second)
	if err != nil {
		return // nobody is waiting: the signal did not come from "reload"
	}
	defer conn.Close()
	if failed == nil {
		_, _ = io.WriteString(conn, reloaded) // the command takes no answer for a failure
	}
}
