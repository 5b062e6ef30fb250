package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/queue"
)

var errInterrupted = errors.New("interrupted")

// watch prints the servers' problems as they arise. It cancels the context that it returns once waiting is of no use,
// as after a refused login.
func (s *sender) watch(parent context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	done := make(chan struct{})
	go func() {
		defer close(done)
		printed := map[string]bool{}
		for {
			waiting := s.waiting(ctx)
			if err := s.checkProgressIsPossible(ctx, waiting); err != nil {
				cancel(err)
				return
			}
			s.printNewProblems(waiting, printed)
			select {
			case <-parent.Done():
				cancel(errInterrupted)
				return
			case <-ctx.Done():
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	}()
	return ctx, func() {
		cancel(nil)
		<-done
	}
}

// waiting counts, by model, the mail that this command waits for.
func (s *sender) waiting(ctx context.Context) map[string]int {
	if s.durable && !s.flags.drain {
		return s.engine.Awaited()
	}
	backlogs, _ := s.engine.Backlogs(ctx) // the engine logs a store's errors
	counts := map[string]int{}
	for model, backlog := range backlogs {
		counts[model] = backlog.Queued
	}
	return counts
}

// printNewProblems prints each problem of a server or a model that is not yet in printed, and adds it there.
func (s *sender) printNewProblems(waiting map[string]int, printed map[string]bool) {
	details := map[string]string{}
	for _, server := range s.engine.Servers() {
		if server.Health != transport.OK {
			details["server "+server.Name+" is "+string(server.Health)] = server.Problem
		}
	}
	for model, count := range waiting {
		switch {
		case !slices.Contains(s.known, model):
			problem := "model " + model + " is not in the config"
			details[problem] = "its mail (" + plural(count, "message") + ") waits in the store until it expires"
		case s.engine.Paused(model) && (s.model == "" || s.model == model):
			details["model "+model+" is paused"] = `its mail waits for "mailpool resume"`
		}
	}
	for _, problem := range slices.Sorted(maps.Keys(details)) {
		if !printed[problem] {
			printed[problem] = true
			fmt.Fprintf(s.app.stderr, "%s: %s\n", problem, details[problem])
		}
	}
}

var errForeignMail = errors.New("an earlier run has queued this mail with other servers or another sandbox, " +
	"so only a service or a drain may deliver it")

// checkProgressIsPossible returns an error if some of the command's own mail cannot be sent without a person's help.
func (s *sender) checkProgressIsPossible(ctx context.Context, waiting map[string]int) error {
	if s.engine.AwaitsForeignMail() {
		return errForeignMail
	}
	if s.flags.drain { // other mail does not stop a drain
		waiting = s.engine.Awaited()
	}
	for _, model := range slices.Sorted(maps.Keys(waiting)) {
		if err := s.checkServersUsable(ctx, model, waiting[model]); err != nil {
			return err
		}
	}
	return nil
}

// checkServersUsable returns an error if a model has mail waiting, and each of its servers needs a person to mend it.
func (s *sender) checkServersUsable(ctx context.Context, name string, count int) error {
	model := s.engine.Setup().Models[name]
	if model == nil || count == 0 {
		return nil
	}
	var causes []error
	for _, server := range s.engine.Servers() {
		accountRefused := server.Health == transport.AccountRefused && count == 1 && s.onlyMessageIsRefused(ctx, name)
		needsPerson := server.Health == transport.LoginRefused || server.Health == transport.Misconfigured ||
			accountRefused
		if needsPerson && slices.Contains(model.Servers, server.Name) {
			causes = append(causes, fmt.Errorf("server %s: %s", server.Name, server.Problem))
		}
	}
	if len(causes) < len(model.Servers) {
		return nil
	}
	return errors.Join(causes...)
}

// onlyMessageIsRefused reports whether a model's one waiting message is held up by a refused account.
// The server's health does not settle that, since another model may have caused it. In a batch, a few rows that are
// refused with the same reply only look like a refused account.
func (s *sender) onlyMessageIsRefused(ctx context.Context, model string) bool {
	if s.flags.batch != "" {
		return false
	}
	// After an error, the next round asks again.
	newest, _ := s.List(ctx, mailpool.Query{Model: model, State: mailpool.StateQueued, Limit: 1})
	return len(newest.Messages) == 1 && newest.Messages[0].Reason == queue.ReasonAccountRefused
}
