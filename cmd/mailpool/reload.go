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

// A signal has no answer. So "reload" listens on a socket that is named after
// the service's process, and the service looks for one after each reload. Any
// local user could be listening, so it tells only whether all went well.
const reloaded = "reloaded"

func reloadSocket(pid int) string {
	return filepath.Join(os.TempDir(), fmt.Sprintf("mailpool-reload-%d", pid))
}

func (a *app) reloadCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "reload PID",
		Short: "Have a running service reload its config, and fail if it cannot",
		Args:  cobra.ExactArgs(1),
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
	_ = os.Remove(reloadSocket(pid)) // one that a killed run left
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
	if answer, _ := io.ReadAll(conn); string(answer) != reloaded {
		return errors.New("the reload failed, and the old config goes on; the service's log says why")
	}
	return nil
}

func answerReload(failed error) {
	conn, err := net.DialTimeout("unix", reloadSocket(os.Getpid()), time.Second)
	if err != nil {
		return // it was a bare signal
	}
	defer conn.Close()
	if failed == nil {
		_, _ = io.WriteString(conn, reloaded) // silence is failure
	}
}
