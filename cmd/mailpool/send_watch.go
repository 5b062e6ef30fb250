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

// watch reports the servers' troubles, and ends the context that it returns
// once waiting is of no use, as after a refused login.
func (s *sender) watch(parent context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(parent))
	done := make(chan struct{})
	go func() {
		defer close(done)
		told := map[string]bool{}
		for {
			waiting := s.waiting(ctx)
			if err := s.waitsInVain(ctx, waiting); err != nil {
				cancel(err)
				return
			}
			s.tell(waiting, told)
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
	backlogs, _ := s.engine.Backlogs(ctx) // a store in trouble is logged
	counts := map[string]int{}
	for model, backlog := range backlogs {
		counts[model] = backlog.Queued
	}
	return counts
}

// tell prints each trouble when it begins.
func (s *sender) tell(waiting map[string]int, told map[string]bool) {
	news := map[string]string{}
	for _, server := range s.engine.Servers() {
		if server.Health != transport.OK {
			news["server "+server.Name+" is "+string(server.Health)] = server.Problem
		}
	}
	for model, count := range waiting {
		switch {
		case !slices.Contains(s.known, model):
			problem := "model " + model + " is not in the config"
			news[problem] = "its mail (" + plural(count, "message") + ") waits in the store until it expires"
		case s.engine.Paused(model) && (s.model == "" || s.model == model):
			news["model "+model+" is paused"] = `its mail waits for "mailpool resume"`
		}
	}
	for _, trouble := range slices.Sorted(maps.Keys(news)) {
		if !told[trouble] {
			told[trouble] = true
			fmt.Fprintf(s.app.stderr, "%s: %s\n", trouble, news[trouble])
		}
	}
}

var errForeignMail = errors.New("an earlier run has queued this mail with other servers or another sandbox, " +
	"so only a service or a drain may deliver it")

// waitsInVain returns an error if some of the command's own mail cannot be sent without a person's help.
func (s *sender) waitsInVain(ctx context.Context, waiting map[string]int) error {
	if s.engine.AwaitsForeignMail() {
		return errForeignMail
	}
	if s.flags.drain { // other mail does not stop a drain
		waiting = s.engine.Awaited()
	}
	for _, model := range slices.Sorted(maps.Keys(waiting)) {
		if err := s.hopeless(ctx, model, waiting[model]); err != nil {
			return err
		}
	}
	return nil
}

// hopeless returns an error if a model has mail, and each of its servers needs a person.
func (s *sender) hopeless(ctx context.Context, name string, count int) error {
	model := s.engine.Setup().Models[name]
	if model == nil || count == 0 {
		return nil
	}
	var causes []error
	for _, server := range s.engine.Servers() {
		needsPerson := server.Health == transport.LoginRefused || server.Health == transport.Misconfigured ||
			server.Health == transport.AccountRefused && count == 1 && s.refusedAlone(ctx, name)
		if needsPerson && slices.Contains(model.Servers, server.Name) {
			causes = append(causes, fmt.Errorf("server %s: %s", server.Name, server.Problem))
		}
	}
	if len(causes) < len(model.Servers) {
		return nil
	}
	return errors.Join(causes...)
}

// refusedAlone reports whether a model's one message waits for a refused account. Among many,
// a few that are refused alike only look like that; and a server's health may be another model's doing.
func (s *sender) refusedAlone(ctx context.Context, model string) bool {
	if s.flags.batch != "" {
		return false
	}
	// After an error, the next round asks again.
	newest, _ := s.List(ctx, mailpool.Query{Model: model, State: mailpool.StateQueued, Limit: 1})
	return len(newest.Messages) == 1 && newest.Messages[0].Reason == queue.ReasonAccountRefused
}
