//go:build unix

package sharing

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// actor is one user of the site. It has its own stream of random numbers, so that its choices
// do not depend on the others' timing.
type actor struct {
	*site
	t      *testing.T
	random *rand.Rand
}

// idle lets a random time pass.
func (a *actor) idle(longest time.Duration) {
	time.Sleep(time.Duration(a.random.Int64N(int64(longest))))
}

func (a *actor) pick(choices []string) string { return choices[a.random.IntN(len(choices))] }

func (a *actor) suspendBriefly(p *harness.Process) {
	p.Suspend(freezeSignal(a.shop.store))
	a.idle(3 * time.Second)
	p.Resume()
}

func (a *actor) outlastLease(p *harness.Process) {
	p.Suspend(freezeSignal(a.shop.store))
	time.Sleep(leaseTime(a.shop.store) + 5*time.Second)
	p.Resume()
}

// runningService is a service with its config.
type runningService struct {
	*harness.Service
	path string
	// original is the config that it began with, and current the one in force. They differ only in their models.
	original, current config
}

func (a *actor) startService(c config) *runningService {
	path := c.write(a.t)
	return &runningService{Service: harness.Serve(a.t, path), path: path, original: c, current: c}
}

// runService gives a service mail and then disturbs it, again and again. In the end it is killed.
func (a *actor) runService(service *runningService) {
	for !a.commandsDone.Load() {
		a.post(service)
		a.idle(300 * time.Millisecond)
		switch a.random.IntN(4) {
		case 0:
			service.Kill()
			a.idle(2 * time.Second)
			service.Service = harness.Serve(a.t, service.path)
		case 1:
			a.suspendBriefly(service.Process)
		case 2:
			// The reload removes the last of several models, or brings it back.
			models := service.original.models
			service.current.models = models[:1+a.random.IntN(len(models))]
			service.current.writeTo(a.t, service.path)
			service.Reload()
		}
		a.idle(2 * time.Second)
	}
}

// post sends a burst of mail. Some of it is scheduled, so that the operator finds mail to cancel.
func (a *actor) post(service *runningService) {
	for range 4 + a.random.IntN(8) {
		to := a.ledger.newRecipient(service.current)
		message := harness.Message{Model: a.pick(service.current.models), To: to}
		if a.random.IntN(5) == 0 {
			message.SendAt = time.Now().Add(time.Second)
		}
		// A send may fail while a frozen process holds a lock. Nothing is promised of such mail.
		answer, _ := service.Post(message)
		if answer.ID != "" {
			a.ledger.noteAccepted(to)
		}
	}
}

// runCommands runs one command after another with the test config, and disturbs some of them.
func (a *actor) runCommands() {
	path := a.test.write(a.t)
	// Whatever the seed, services get one sandboxed mail to deliver.
	first := a.startSend(path, "order", "--to", a.ledger.newRecipient(a.test), "--enqueue")
	commands := []*harness.Process{first}
	for time.Now().Before(a.deadline) {
		model := a.pick(a.test.models)
		var command *harness.Process
		switch a.random.IntN(4) {
		case 0:
			command = a.startSend(path, model, "--to", a.ledger.newRecipient(a.test))
		case 1:
			command = a.startSend(path, model, "--to", a.ledger.newRecipient(a.test), "--enqueue")
		default:
			command = a.startBatch(path, model)
		}
		a.idle(600 * time.Millisecond)
		switch a.random.IntN(3) {
		case 0:
			command.Kill()
		case 1:
			a.suspendBriefly(command)
		}
		// The next command does not wait long for this one, whose mail a frozen service may hold.
		patience := time.Now().Add(2 * time.Second)
		harness.Poll(func() bool { return command.Exited() || time.Now().After(patience) })
		commands = append(commands, command)
		a.idle(time.Second)
	}
	for _, command := range commands {
		a.finish(command)
	}
}

// runSuspendedBatch suspends a batch in the middle of its rows, for longer than its lease and its retention.
func (a *actor) runSuspendedBatch() {
	batch := a.startBatch(a.test.write(a.t), "trial")
	harness.Eventually(a.t, "the batch's first outcome", func() bool { return batch.Stdout() != "" })
	a.outlastLease(batch)
	a.finish(batch)
}

func (a *actor) startSend(config, model string, flags ...string) *harness.Process {
	return harness.Start(a.t, append([]string{"send", model, "-c", config, "--json"}, flags...)...)
}

func (a *actor) startBatch(config, model string) *harness.Process {
	recipients := make([]string, 10+a.random.IntN(10))
	for i := range recipients {
		recipients[i] = a.ledger.newRecipient(a.test)
	}
	return a.startSend(config, model, "--batch", writeBatch(a.t, recipients))
}

// finish waits for a command, and notes the mail that it reported as accepted. Its exit
// status is not checked: it may have been killed, or have slept through its mail's retention.
func (a *actor) finish(command *harness.Process) {
	command.Wait()
	for to, status := range byRecipient(printedStatuses(a.t, command)) {
		// Nobody cancels a command's mail, so such a row is one that a batch withdrew as it gave up.
		if status.State != mailpool.StateCancelled {
			a.ledger.noteAccepted(to)
		}
	}
}

// runOperator cancels queued mail. Now and then it pauses a model first, which keeps
// the mail of a process that died in the queue, where a cancel can find it.
func (a *actor) runOperator() {
	operator := startOperator(a.t, a.operator.write(a.t))
	for !a.commandsDone.Load() {
		a.idle(time.Second)
		if a.random.IntN(4) != 0 {
			a.cancelSome(operator)
			continue
		}
		model := a.pick(a.operator.models)
		harness.Check(a.t, operator.Pause(a.t.Context(), model))
		a.idle(3 * time.Second)
		a.cancelSome(operator)
		harness.Check(a.t, operator.Resume(a.t.Context(), model))
	}
}

// cancelSome cancels all the queued mail that may have arrived already, and a few of the other messages.
func (a *actor) cancelSome(operator *program) {
	others := 1 + a.random.IntN(3)
	for _, status := range operator.list(mailpool.StateQueued) {
		to := status.Recipients[0].Address
		// A cancel of one row stops a whole batch, so the commands' mail is left alone.
		if a.ledger.lookUp(to).sandboxed || !slices.Contains(a.operator.models, status.Model) {
			continue
		}
		if !status.MaybeDuplicate {
			if others == 0 {
				continue
			}
			others--
		}
		err := operator.Cancel(a.t.Context(), status.ID)
		if errors.Is(err, mailpool.ErrTooLate) {
			continue
		}
		if err != nil {
			a.t.Fatalf("cancelling the mail to %s: %v", to, err)
		}
		a.ledger.noteCancelled(to)
	}
}

// watchHistory looks for mail that is pruned before its short retention has passed.
// The final audit cannot, since by then that mail is rightly gone.
func (a *actor) watchHistory() {
	operator := startOperator(a.t, a.operator.write(a.t))
	for !a.commandsDone.Load() {
		for to, outcome := range a.shop.webhook.outcomes() {
			retention := a.ledger.lookUp(to).retention
			if retention == shortRetention && prunedEarly(operator, outcome, retention) {
				a.t.Fatalf("the mail to %s was pruned within %v of its end", to, retention)
			}
		}
		a.idle(2 * time.Second)
	}
}
