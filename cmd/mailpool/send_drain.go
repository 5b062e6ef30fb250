package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
)

// closeGrace is how long a command that is closing waits for the mail that is being sent.
const closeGrace = 5 * time.Second

func (a *app) drainOnly(ctx context.Context, model string, flags *sendFlags) error {
	sender, err := a.openSender(ctx, flags, model, nil)
	if err != nil {
		return err
	}
	defer sender.close(ctx)
	ctx, stop := sender.watch(ctx)
	defer stop()
	return sender.reportDrain(sender.drain(ctx))
}

// drain does a service's work until none is left, if the command has --drain. The timeout starts again whenever a
// message has ended within it.
func (s *sender) drain(ctx context.Context) error {
	if !s.flags.drain {
		return nil
	}
	err := s.drainMail(ctx)
	// The events of the mail that did end are posted, even if other mail is stuck.
	catchUpCtx, cancel := context.WithTimeout(ctx, s.flags.timeout)
	defer cancel()
	s.engine.CatchUp(catchUpCtx)
	return err
}

func (s *sender) drainMail(ctx context.Context) error {
	for {
		before := s.countOutcomes(ctx)
		waitCtx, cancel := context.WithTimeout(ctx, s.flags.timeout)
		stuck := map[string]error{} // by model
		err := s.engine.Drain(waitCtx, func(model string, queued int) bool {
			stuck[model] = s.checkServersUsable(waitCtx, model, queued)
			return stuck[model] != nil
		})
		cancel()
		after := s.countOutcomes(context.WithoutCancel(ctx))
		switch {
		case err == nil:
			return joinByModel(stuck)
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !errors.Is(err, context.DeadlineExceeded):
			return err
		case after == before:
			return fmt.Errorf("no progress for %v", s.flags.timeout)
		}
	}
}

// joinByModel joins the errors in the order of the models' names, so that a report is the same from run to run.
func joinByModel(errs map[string]error) error {
	var sorted []error
	for _, model := range slices.Sorted(maps.Keys(errs)) {
		sorted = append(sorted, errs[model])
	}
	return errors.Join(sorted...)
}

// countOutcomes returns how many messages have ended in this process. It also updates s.outcomes and s.left.
func (s *sender) countOutcomes(ctx context.Context) (total int) {
	stats, err := s.Stats(ctx)
	if err == nil { // Drain reports a store that fails
		s.outcomes, s.left = map[mailpool.State]int{}, 0
		for _, model := range stats.Models {
			s.left += model.Queued + model.Sending
			for state, n := range model.Outcomes {
				s.outcomes[state] += int(n)
			}
		}
	}
	for _, n := range s.outcomes {
		total += n
	}
	return total
}

// reportDrain prints a drain's summary, and returns the command's error. err is how the drain ended.
func (s *sender) reportDrain(err error) error {
	if s.outcomes == nil {
		return err
	}
	parts := describeOutcomes(s.outcomes)
	if s.left > 0 {
		parts = append(parts,
			fmt.Sprint(s.left, " still in the store: not yet due, held up, or another process's to deliver"))
	}
	fmt.Fprintln(s.app.stderr, "drained:", cmp.Or(strings.Join(parts, ", "), "nothing was waiting"))
	delete(s.outcomes, mailpool.StateSent)
	switch {
	case err != nil:
		return failure{err}
	case len(s.outcomes) > 0:
		return errReported
	}
	return nil
}

// warnOfMissingSecrets names the models whose mail a drain cannot deliver, because it lacks their secrets.
func (s *sender) warnOfMissingSecrets() {
	for _, model := range s.known {
		if err := s.missingSecrets[model]; err != nil {
			fmt.Fprintf(s.app.stderr, "warning: the model %s is left to another service: %v\n", model, err)
		}
	}
}

// withoutFeedbackLackingSecrets drops the webhooks and mailboxes whose secrets a drain lacks, with a warning for each.
// They must not keep it from delivering mail.
func (a *app) withoutFeedbackLackingSecrets(cfg mailpool.Config) mailpool.Config {
	warnIfMissing := func(what, name string, err error) bool {
		if err != nil {
			fmt.Fprintf(a.stderr, "warning: the %s %s is left to another service: %v\n", what, name, err)
		}
		return err != nil
	}
	cfg.Events = config.KeepsEvents(cfg)
	cfg.Webhooks = slices.DeleteFunc(slices.Clone(cfg.Webhooks), func(w mailpool.WebhookConfig) bool {
		_, err := config.WebhookKey(w)
		return warnIfMissing("webhook", w.Name, err)
	})
	cfg.Feedback = slices.DeleteFunc(slices.Clone(cfg.Feedback), func(m mailpool.MailboxConfig) bool {
		_, err := config.MailboxServer(m)
		return warnIfMissing("mailbox", m.Name, err)
	})
	return cfg
}

// noteUnattended prints a note if mail or events wait in a durable store, and no service is running to handle them.
func (s *sender) noteUnattended(ctx context.Context) {
	if !s.durable || s.flags.drain || s.flags.enqueue {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	waiting, _ := s.engine.Unattended(ctx) // the note is only a courtesy
	var parts []string
	if waiting.Messages > 0 {
		parts = append(parts, plural(waiting.Messages, "message"))
	}
	if waiting.Events > 0 {
		parts = append(parts, plural(int(waiting.Events), "event")+" for a webhook")
	}
	if len(parts) > 0 {
		fmt.Fprintf(s.app.notes(), `note: the store has %s waiting, and no service is running to see to that: `+
			`start "mailpool serve", or run "mailpool send --drain" from cron`+"\n", strings.Join(parts, " and "))
	}
}
