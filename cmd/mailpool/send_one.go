package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/queue"
)

func (a *app) sendOne(ctx context.Context, msg mailpool.Message, flags *sendFlags) error {
	sender, err := a.openSender(ctx, flags, msg.Model, nil)
	if err != nil {
		return err
	}
	defer sender.close(ctx)
	ctx, stop := sender.watch(ctx)
	defer stop()
	waitCtx, cancel := sender.withTimeout(ctx)
	defer cancel()

	if msg.Key != "" && !sender.durable && !flags.dryRun && flags.inbox == "" {
		fmt.Fprintln(a.stderr, "warning: the next run will send this mail again, since",
			a.needsDurableStore("--key"))
	}
	awaited := !flags.enqueue && !flags.outlastsTimeout()
	id, err := sender.send(waitCtx, &msg, awaited)
	switch {
	case err != nil:
		return withExitStatus(err)
	case flags.dryRun:
		if !flags.json {
			fmt.Fprintln(a.stdout, "ok: the mail is good, and was not sent")
		}
		return nil
	case !awaited:
		sender.printEnqueued(waitCtx, id, flags.json)
		sender.noteUnattended(ctx)
		return nil
	}

	status, err := sender.awaitOutcome(waitCtx, id)
	var drainErr error
	if err == nil {
		drainErr = sender.drain(ctx)
	}
	sender.noteUnattended(ctx)
	a.printStatus(status, flags.json)
	drainErr = sender.reportDrain(drainErr)
	switch {
	case succeeded(status):
		return drainErr
	case err == nil:
		return errReported
	case !status.State.Final():
		return sysexit{exitWaiting, fmt.Errorf("%w; %s", err, sender.whoDelivers(msg.Model))}
	}
	return failure{err}
}

// succeeded reports whether a message was sent or suppressed. To skip a suppressed address is what the user asked for.
func succeeded(status mailpool.Status) bool {
	return status.State == mailpool.StateSent || status.Reason == queue.ReasonSuppressed
}

func (s *sender) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.flags.timeout, fmt.Errorf("no outcome within %v", s.flags.timeout))
}

// awaitOutcome returns a message's last known status, and an error if the wait ended before the message did.
// In that case this process stops delivering: the memory store fails the message, and a durable store keeps it.
func (s *sender) awaitOutcome(ctx context.Context, id string) (mailpool.Status, error) {
	status, err := s.Wait(ctx, id)
	if err == nil {
		return status, nil
	}
	err = cmp.Or(context.Cause(ctx), err)
	uncancelled := context.WithoutCancel(ctx)
	graceCtx, cancel := context.WithTimeout(uncancelled, closeGrace)
	defer cancel()
	if s.durable {
		s.engine.StopDelivery(graceCtx)
	} else {
		cancel()              // or Close would go on sending
		_ = s.Close(graceCtx) // the status tells what became of the message
	}
	return s.latestStatus(uncancelled, id), err
}

// latestStatus returns a message's status, or "queued" if the store cannot say. An error would make the caller send
// the message again.
func (s *sender) latestStatus(ctx context.Context, id string) mailpool.Status {
	status, err := s.Status(ctx, id)
	if err != nil {
		return mailpool.Status{ID: id, Model: s.model, State: mailpool.StateQueued}
	}
	return status
}

// whoDelivers returns a sentence on who will deliver the mail that the command leaves in a durable store.
func (s *sender) whoDelivers(model string) string {
	if s.engine.ServedByAnother(model) {
		return "the mail stays in the store, and the running service will deliver it: do not send it again"
	}
	return `the mail stays in the store until "mailpool serve" or "mailpool send --drain" delivers it: ` +
		"do not send it again"
}

// send queues a message. With await, this process also delivers it, unless a service does.
func (s *sender) send(ctx context.Context, msg *mailpool.Message, await bool) (id string, _ error) {
	draft, err := s.engine.Prepare(ctx, (*engine.Request)(msg))
	if err != nil {
		return "", err
	}
	draft.Await = await
	s.engine.Add(ctx, draft)
	if errors.Is(draft.Err, mailpool.ErrQueueFull) {
		s.noteUnattended(ctx)
	}
	return draft.ID, draft.Err
}

func (s *sender) printEnqueued(ctx context.Context, id string, asJSON bool) {
	if asJSON {
		s.app.printStatus(s.latestStatus(ctx, id), true)
	} else {
		fmt.Fprintln(s.app.stdout, id)
	}
}

// withExitStatus marks err as a failure, unless it is nil or a mistake in what the user asked for.
func withExitStatus(err error) error {
	mistakes := []error{
		nil, mailpool.ErrInvalidMessage, mailpool.ErrTemplate, mailpool.ErrKeyConflict, mailpool.ErrInvalidFilter,
		mailpool.ErrUnknownModel, suppress.ErrInvalid,
	}
	for _, mistake := range mistakes {
		if errors.Is(err, mistake) {
			return err
		}
	}
	return failure{err}
}

func (a *app) printStatus(status mailpool.Status, asJSON bool) {
	if asJSON {
		_ = json.NewEncoder(a.stdout).Encode(status) // the exit status tells the outcome too
		return
	}
	fmt.Fprintln(a.stdout, status.State, status.ID)
	for _, r := range status.Recipients {
		address := cmp.Or(r.Address, "(erased)")
		if r.State == mailpool.StateSuppressed {
			fmt.Fprintf(a.stdout, "  %s: suppressed (%s)\n", address, r.Reply)
		} else if r.Code != 0 {
			fmt.Fprintf(a.stdout, "  %s: %d %s\n", address, r.Code, r.Reply)
		}
	}
	if status.Error != "" && status.State != mailpool.StatePartial {
		fmt.Fprintln(a.stdout, " ", status.Error)
	}
}
