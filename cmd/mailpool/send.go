package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/queue"
)

type sendFlags struct {
	message        messageFlags
	inbox          string
	json           bool
	dryRun         bool
	enqueue, drain bool
	timeout        time.Duration
	// drainsOnly is a drain without any mail of its own.
	drainsOnly bool
	// cancelUnserved has mail cancelled if the command stops waiting for it, and no service has its model.
	cancelUnserved bool

	batch, encoding, toColumn string
	sheet, journal, changed   string
	name, report              string
	restart, again            bool
}

const defaultTimeout = 2 * time.Minute

func (a *app) sendCommand() *cobra.Command {
	var f sendFlags
	cmd := &cobra.Command{
		Use:   "send {MODEL --to ADDRESS | [MODEL] --batch FILE | [MODEL] --drain}",
		Short: "Send one mail, or one for each row of a file, and wait for the outcome",
		Example: `  mailpool send welcome --to ada@example.com --param name=Ada
  mailpool send welcome --batch customers.csv --dry-run
  mailpool send welcome --batch 客户.csv --encoding GBK --to-column 邮箱
  mailpool send welcome --to ada@example.com --param name=Ada --enqueue`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeModel,
		RunE: func(cmd *cobra.Command, args []string) error {
			msg, err := f.message.build(cmd.Flags(), a.stdin, append(args, "")[0])
			f.drainsOnly = f.drain && f.batch == "" && len(msg.To)+len(msg.Cc)+len(msg.Bcc) == 0
			err = errors.Join(err, f.check(cmd, msg))
			if err != nil {
				return err
			} else if f.batch != "" {
				return a.sendBatch(cmd.Context(), msg, &f)
			} else if f.drainsOnly {
				return a.drainOnly(cmd.Context(), msg.Model, &f)
			}
			return a.sendOne(cmd.Context(), msg, &f)
		},
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	f.message.register(flags)
	flags.StringVar(&f.message.Key, "key", "", "an idempotency `KEY`: a durable store sends once for it")
	flags.StringArrayVar(&f.message.Tags, "tag", nil, "a `TAG` to find the mail by; repeatable")
	flags.Var(once(&f.message.SendAt, parseTime), "send-at",
		"hold the mail back until `TIME`, such as 2027-01-01T09:00")
	flags.StringVar(&f.inbox, "inbox", "", "rehearse: save the mail in `DIR`, and send none")
	flags.BoolVar(&f.dryRun, "dry-run", false, "only check and render")
	flags.BoolVar(&f.enqueue, "enqueue", false,
		"only queue to the durable store, for another process to deliver, and print the id")
	flags.BoolVar(&f.drain, "drain", false, "act as a service until the durable store has nothing left to send or post")
	flags.BoolVar(&f.json, "json", false, "print each message's status, as a line of JSON")
	flags.DurationVar(&f.timeout, "timeout", defaultTimeout,
		"how long to wait; for a batch or a drain, without progress")
	flags.StringVar(&f.batch, "batch", "", "a .jsonl `FILE` of messages, or a .csv or .xlsx whose columns are params")
	flags.Var(once(&f.name, asText), "name", "the `TAG` of the batch's rows (default: the file's name)")
	flags.StringVar(&f.report, "report", "", "write every row's outcome, over all runs, to a CSV `FILE`")
	flags.StringVar(&f.encoding, "encoding", "", "the batch's `ENCODING`, such as GBK (default UTF-8)")
	flags.StringVar(&f.toColumn, "to-column", "", "the `NAME` of the column of addresses (default to)")
	flags.StringVar(&f.sheet, "sheet", "", "the `NAME` of a workbook's sheet, if several have that column")
	flags.BoolVar(&f.again, "again", false, "send a finished batch once more; an unfinished one still goes on")
	flags.BoolVar(&f.restart, "restart", false, "send every row, even those that an earlier run sent")
	flags.StringVar(&f.changed, "changed", "", "`skip|send` rows that have changed since an earlier run sent them")
	flags.StringVar(&f.journal, "journal", "", "the batch's journal `FILE` (default: beside it)")
	_ = cmd.MarkFlagFilename("batch", "csv", "tsv", "xlsx", "jsonl")
	_ = cmd.MarkFlagDirname("inbox")
	return cmd
}

// check refuses flags that would have no effect.
func (f *sendFlags) check(cmd *cobra.Command, msg mailpool.Message) error {
	switch {
	case f.timeout <= 0:
		return errors.New("--timeout must be more than zero")
	case f.drain && (f.enqueue || f.dryRun || f.inbox != ""):
		return errors.New("--drain delivers from the store, so it does not go with --enqueue, --dry-run or --inbox")
	case f.enqueue && f.inbox != "":
		return errors.New("--enqueue does not go with --inbox, which opens no store")
	case f.batch != "" && (len(msg.To) > 0 || msg.Key != ""):
		return errors.New("--to and --key do not go with --batch: each row has its own")
	case f.batch != "":
		return nil
	case f.drainsOnly:
		if msg.Key != "" || msg.Subject != "" || msg.Content != "" || cmd.Flags().Changed("param") ||
			len(msg.Tags)+len(msg.Headers) > 0 || !msg.SendAt.IsZero() {
			return errors.New("the mail has no recipient: add --to ADDRESS")
		}
	case msg.Model == "" || len(msg.To)+len(msg.Cc)+len(msg.Bcc) == 0:
		return errors.New(`name a MODEL and --to ADDRESS, or a --batch FILE; see "mailpool send --help"`)
	}
	batchFlags := []string{"encoding", "to-column", "sheet", "again", "restart", "changed", "journal", "name", "report"}
	for _, name := range batchFlags {
		if cmd.Flags().Changed(name) {
			return fmt.Errorf("--%s goes with --batch", name)
		}
	}
	return nil
}

// outlastsTimeout is true of mail that is scheduled for after the command would give up.
func (f *sendFlags) outlastsTimeout() bool { return time.Until(f.message.SendAt) > f.timeout }

func (a *app) sendOne(ctx context.Context, msg mailpool.Message, f *sendFlags) error {
	s, err := a.openSender(ctx, f, msg.Model, nil)
	if err != nil {
		return err
	}
	defer s.finish()
	ctx, stop := s.watch(ctx)
	defer stop()
	waiting, cancel := context.WithTimeoutCause(ctx, f.timeout, fmt.Errorf("no outcome within %v", f.timeout))
	defer cancel()

	awaited := !f.enqueue && !f.outlastsTimeout()
	id, err := s.send(waiting, &msg, awaited)
	if err != nil || f.dryRun {
		if errors.Is(err, mailpool.ErrQueueFull) {
			s.noteUnattended(ctx)
		}
		_ = s.Close(waiting) // nothing of ours is queued
		if err == nil && !f.json {
			fmt.Fprintln(a.stdout, "ok: the mail is good, and was not sent")
		}
		return blame(err)
	}
	if !awaited {
		defer s.Close(waiting) // the mail is stored
		defer s.noteUnattended(ctx)
		return s.printEnqueued(waiting, id, f.json)
	}
	status, err := s.Wait(waiting, id)
	if err != nil && waiting.Err() != nil {
		err = context.Cause(waiting)
	}
	var drainErr error
	if err == nil {
		drainErr = s.drain(ctx)
	}
	s.noteUnattended(ctx)
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeGrace)
	if !s.durable && err != nil {
		cancel()
	}
	defer cancel()
	if s.durable && err != nil {
		s.engine.StopDelivery(closing)
		if f.cancelUnserved && !s.engine.ServedByAnother(msg.Model) && s.Cancel(context.WithoutCancel(ctx), id) == nil {
			err = fmt.Errorf("%w; the mail is cancelled, since no service is running to deliver it later", err)
		}
	} else {
		_ = s.Close(closing) // the status tells what became of ours
	}
	if final, err := s.Status(context.WithoutCancel(ctx), id); err == nil {
		status = final
	}
	_ = s.Close(closing)

	a.printStatus(status, f.json)
	drainErr = s.reportDrain(drainErr)
	switch {
	case status.State == mailpool.StateSent, status.Reason == queue.ReasonSuppressed:
		return drainErr
	case err == nil:
		return errReported
	case !status.State.Final():
		return sysexit{exitWaiting, fmt.Errorf("%w; %s", err, s.whoDelivers(msg.Model))}
	}
	return failure{err}
}

// whoDelivers tells of mail that the command leaves in a durable store.
func (s *sender) whoDelivers(model string) string {
	if s.engine.ServedByAnother(model) {
		return "the mail stays in the store, and the running service will deliver it: do not send it again"
	}
	return `the mail stays in the store until "mailpool serve" or "mailpool send --drain" delivers it: do not send it again`
}

// send queues a message. If the command awaits it, it also delivers it while no service does.
func (s *sender) send(ctx context.Context, msg *mailpool.Message, await bool) (id string, _ error) {
	d, err := s.engine.Prepare(ctx, (*engine.Request)(msg))
	if err != nil {
		return "", err
	}
	d.Await = await
	s.engine.Add(ctx, d)
	return d.ID, d.Err
}

func (s *sender) printEnqueued(ctx context.Context, id string, asJSON bool) error {
	if !asJSON {
		fmt.Fprintln(s.app.stdout, id)
		return nil
	}
	status, err := s.Status(ctx, id)
	if err != nil { // to fail now would have the caller send it again
		status = mailpool.Status{ID: id, Model: s.model, State: mailpool.StateQueued}
	}
	s.app.printStatus(status, true)
	return nil
}

// blame tells a command that failed from one that was wrongly asked for.
func blame(err error) error {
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
		if r.State == mailpool.StateSuppressed {
			fmt.Fprintf(a.stdout, "  %s: suppressed (%s)\n", r.Address, r.Reply)
		} else if r.Code != 0 {
			fmt.Fprintf(a.stdout, "  %s: %d %s\n", r.Address, r.Code, r.Reply)
		}
	}
	if status.Error != "" && status.State != mailpool.StatePartial {
		fmt.Fprintln(a.stdout, " ", status.Error)
	}
}
