//go:build unix

package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/mailpool/mailpool/internal/engine"
)

// suspendBetweenWrites makes Ctrl-Z wait for any open write to the store, until
// ctx ends. A process that stopped inside one would block all the others on SQLite.
func suspendBetweenWrites(ctx context.Context, e *engine.Engine) {
	suspend := make(chan os.Signal, 1)
	signal.Notify(suspend, syscall.SIGTSTP)
	go func() {
		defer signal.Stop(suspend)
		for {
			select {
			case <-suspend:
				e.BetweenWrites(stopUntilContinued)
			case <-ctx.Done():
				return
			}
		}
	}()
}

// stopUntilContinued waits for SIGCONT, since a process does not stop the moment that it signals itself.
func stopUntilContinued() {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, syscall.SIGCONT)
	defer signal.Stop(continued)
	if syscall.Kill(os.Getpid(), syscall.SIGSTOP) == nil {
		<-continued
	}
}
