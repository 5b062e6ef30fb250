package main

import (
	"cmp"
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
	flags.BoolVar(&f.message.Replace, "replace", false, "cancel the key's earlier mail if it differs, and is still queued")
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
		if msg.Key+msg.Subject+msg.Content+msg.From != "" || msg.Replace || cmd.Flags().Changed("param") ||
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
	defer s.close(ctx)
	ctx, stop := s.watch(ctx)
	defer stop()
	waiting, cancel := s.withTimeout(ctx)
	defer cancel()

	if msg.Key != "" && !s.durable && !f.dryRun && f.inbox == "" {
		fmt.Fprintln(a.stderr, "warning: the next run will send this mail again, since", a.needsDurableStore("--key"))
	}
	awaited := !f.enqueue && !f.outlastsTimeout()
	id, err := s.send(waiting, &msg, awaited)
	switch {
	case err != nil:
		return blame(err)
	case f.dryRun:
		if !f.json {
			fmt.Fprintln(a.stdout, "ok: the mail is good, and was not sent")
		}
		return nil
	case !awaited:
		s.printEnqueued(waiting, id, f.json)
		s.noteUnattended(ctx)
		return nil
	}

	status, err := s.awaitOutcome(waiting, id)
	var drainErr error
	if err == nil {
		drainErr = s.drain(ctx)
	}
	s.noteUnattended(ctx)
	a.printStatus(status, f.json)
	drainErr = s.reportDrain(drainErr)
	switch {
	case succeeded(status):
		return drainErr
	case err == nil:
		return errReported
	case !status.State.Final():
		return sysexit{exitWaiting, fmt.Errorf("%w; %s", err, s.whoDelivers(msg.Model))}
	}
	return failure{err}
}

// succeeded is true of suppressed mail too, since to pass over that is what was asked for.
func succeeded(status mailpool.Status) bool {
	return status.State == mailpool.StateSent || status.Reason == queue.ReasonSuppressed
}

func (s *sender) withTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, s.flags.timeout, fmt.Errorf("no outcome within %v", s.flags.timeout))
}

// awaitOutcome returns a message's last known status, and an error if the wait ended first.
// This process then delivers no more: memory fails the message, and a durable store keeps it.
func (s *sender) awaitOutcome(ctx context.Context, id string) (mailpool.Status, error) {
	status, err := s.Wait(ctx, id)
	if err == nil {
		return status, nil
	}
	err = cmp.Or(context.Cause(ctx), err)
	afterwards := context.WithoutCancel(ctx)
	landing, cancel := context.WithTimeout(afterwards, closeGrace)
	defer cancel()
	if s.durable {
		s.engine.StopDelivery(landing)
	} else {
		cancel()             // or Close would go on sending
		_ = s.Close(landing) // the status tells what became of the message
	}
	return s.latestStatus(afterwards, id), err
}

// latestStatus takes a message for queued if the store cannot say. To fail would have the caller send it again.
func (s *sender) latestStatus(ctx context.Context, id string) mailpool.Status {
	status, err := s.Status(ctx, id)
	if err != nil {
		return mailpool.Status{ID: id, Model: s.model, State: mailpool.StateQueued}
	}
	return status
}

// whoDelivers tells of mail that the command leaves in a durable store.
func (s *sender) whoDelivers(model string) string {
	if s.engine.ServedByAnother(model) {
		return "the mail stays in the store, and the running service will deliver it: do not send it again"
	}
	return `the mail stays in the store until "mailpool serve" or "mailpool send --drain" delivers it: ` +
		"do not send it again"
}

// send queues a message. If the command awaits it, it also delivers it while no service does.
func (s *sender) send(ctx context.Context, msg *mailpool.Message, await bool) (id string, _ error) {
	d, err := s.engine.Prepare(ctx, (*engine.Request)(msg))
	if err != nil {
		return "", err
	}
	d.Await = await
	s.engine.Add(ctx, d)
	if errors.Is(d.Err, mailpool.ErrQueueFull) {
		s.noteUnattended(ctx)
	}
	return d.ID, d.Err
}

func (s *sender) printEnqueued(ctx context.Context, id string, asJSON bool) {
	if asJSON {
		s.app.printStatus(s.latestStatus(ctx, id), true)
	} else {
		fmt.Fprintln(s.app.stdout, id)
	}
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
