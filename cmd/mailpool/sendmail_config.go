package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// sendByConfig sends a message for "sendmail" when MAILPOOL_CONFIG is set. It delivers the message itself, unless a
// running service has the model.
func (a *app) sendByConfig(ctx context.Context, path string, msg mailpool.Message) (id string, _ error) {
	// cron mails whatever a job prints, so warnings and progress are dropped.
	quiet := &app{stdout: io.Discard, stderr: newConsole(io.Discard), notesTo: a.stderr, configFlag: path}
	sender, err := quiet.openSendmail(ctx, msg.Model)
	if _, temporary := errors.AsType[*store.Fault](err); temporary {
		return "", err
	}
	if err != nil {
		return "", sysexit{exConfig, err}
	}
	defer sender.close(ctx)
	msg.Model = sender.model
	if err := sender.checkRecipients(msg.To); err != nil {
		return "", err
	}

	ctx, stop := sender.watch(ctx)
	defer stop()
	waitCtx, cancel := sender.withTimeout(ctx)
	defer cancel()
	id, err = sender.send(waitCtx, &msg, true)
	if err != nil {
		return "", err
	}
	status, err := sender.awaitOutcome(waitCtx, id)
	if !status.State.Final() && !sender.engine.ServedByAnother(sender.model) {
		uncancelled := context.WithoutCancel(ctx)
		_ = sender.Cancel(uncancelled, id) // the status tells whether that came in time
		status = sender.latestStatus(uncancelled, id)
		if !status.State.Final() {
			return "", notToBeRepeated(fmt.Sprintf("%v; %s", err, sender.whoDelivers(sender.model)))
		}
		err = fmt.Errorf("%w; the mail is cancelled, since no service is running to deliver it later", err)
	}
	sender.noteUnattended(ctx)

	reached := func(r queue.Recipient) bool { return r.State == queue.Sent }
	switch {
	case succeeded(status):
		return id, nil
	case !status.State.Final(): // a service will deliver it, so to fail would make a second copy
		return id, nil
	case status.Reason == queue.ReasonRefused, status.MaybeDuplicate, slices.ContainsFunc(status.Recipients, reached):
		return "", notToBeRepeated(status.Error)
	case status.Reason == queue.ReasonCancelled && err != nil:
		return "", err
	}
	return "", errors.New(cmp.Or(status.Error, string(status.State)))
}

// openSendmail opens a sender for the model. If that is "", it takes submission.model, or the config's only model.
func (a *app) openSendmail(ctx context.Context, model string) (*sender, error) {
	cfg, err := a.loadConfig(ifNeeded)
	if err != nil {
		return nil, err
	}
	if cfg.Submission != nil {
		model = cmp.Or(model, cfg.Submission.Model)
	}
	if model == "" && len(cfg.Models) > 1 {
		return nil, errors.New("name a model, as MAILPOOL_MODEL or as submission.model in the config")
	}
	return a.openSender(ctx, &sendFlags{timeout: defaultTimeout}, cmp.Or(model, cfg.Models[0].Name), nil)
}

// checkRecipients refuses the recipients that the service would refuse at RCPT.
func (s *sender) checkRecipients(to []string) error {
	current := s.engine.Setup()
	for _, address := range to {
		if _, err := intake.ResolveText(current, address); err != nil {
			return err
		}
	}
	if current.Models[s.model].List != "" && len(to) > 1 {
		return errOneRecipient
	}
	return nil
}
