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

// sendByConfig is sendmail's way with MAILPOOL_CONFIG. It delivers the message itself, unless a service has the model.
func (a *app) sendByConfig(ctx context.Context, path string, msg mailpool.Message) (id string, _ error) {
	// cron mails whatever a job prints, so warnings and progress are dropped.
	quiet := &app{stdout: io.Discard, stderr: newConsole(io.Discard), notesTo: a.stderr, configFlag: path}
	s, err := quiet.openSendmail(ctx, msg.Model)
	if _, passing := errors.AsType[*store.Fault](err); passing {
		return "", err
	}
	if err != nil {
		return "", sysexit{exConfig, err}
	}
	defer s.close(ctx)
	msg.Model = s.model
	if err := s.checkRecipients(msg.To); err != nil {
		return "", err
	}

	ctx, stop := s.watch(ctx)
	defer stop()
	waiting, cancel := s.withTimeout(ctx)
	defer cancel()
	id, err = s.send(waiting, &msg, true)
	if err != nil {
		return "", err
	}
	status, err := s.awaitOutcome(waiting, id)
	if !status.State.Final() && !s.engine.ServedByAnother(s.model) {
		afterwards := context.WithoutCancel(ctx)
		_ = s.Cancel(afterwards, id) // the status tells whether that came in time
		status = s.latestStatus(afterwards, id)
		if !status.State.Final() {
			return "", notToBeRepeated(fmt.Sprintf("%v; %s", err, s.whoDelivers(s.model)))
		}
		err = fmt.Errorf("%w; the mail is cancelled, since no service is running to deliver it later", err)
	}
	s.noteUnattended(ctx)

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

// openSendmail opens a sender for the model or, without one, for the config's choice.
func (a *app) openSendmail(ctx context.Context, model string) (*sender, error) {
	cfg, err := a.loadConfig(ifItMatters)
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

// checkRecipients answers as the service would to each RCPT.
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
