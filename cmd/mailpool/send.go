package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool"
)

type sendFlags struct {
	message        messageFlags
	inbox          string
	json           bool
	dryRun         bool
	enqueue, drain bool
	timeout        time.Duration
	// drainsOnly is true if the command has --drain and no mail of its own to send.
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
		Long: `Send one mail, or one for each row of a file, and wait for the outcome.

MODEL names a kind of mail in the config, with its sender, servers and template.
To try a mail without sending it, use --dry-run or --inbox.

With --batch, the other message flags apply to every row. A bad row is reported,
and the rest go on. If a batch is interrupted, run the same command again: its
journal says which rows were already sent.

With a durable store, the command delivers only its own mail, and leaves even
that to a running service that has the model. Exit status 3 means that the mail
is still in the store, so do not send it again. If you run no service, have cron
run "mailpool send --drain" to deliver what is waiting.`,
		Example: `  mailpool send welcome --to ada@example.com --param name=Ada
  mailpool send welcome --batch customers.csv --dry-run
  mailpool send welcome --batch 客户.csv --encoding GBK --to-column 邮箱
  mailpool send welcome --to ada@example.com --param name=Ada --enqueue
  mailpool send --drain`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: a.completeModel,
		RunE: func(cmd *cobra.Command, args []string) error {
			msg, err := f.message.build(cmd.Flags(), a.stdin, firstArgOr(args, ""))
			f.drainsOnly = f.drain && f.batch == "" && !hasRecipient(msg)
			err = errors.Join(err, f.check(cmd, msg))
			if err != nil {
				return err
			}
			if f.batch != "" {
				return a.sendBatch(cmd.Context(), msg, &f)
			}
			if f.drainsOnly {
				return a.drainOnly(cmd.Context(), msg.Model, &f)
			}
			return a.sendOne(cmd.Context(), msg, &f)
		},
	}
	f.register(cmd)
	return cmd
}

func (f *sendFlags) register(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SortFlags = false
	f.message.register(flags)
	flags.StringVar(&f.message.Key, "key", "",
		"an idempotency `KEY`: with a durable store, the mail is sent once however often the command is run")
	flags.BoolVar(&f.message.Replace, "replace", false,
		"replace the earlier mail with the same key, if that differs and is still queued")
	flags.StringArrayVar(&f.message.Tags, "tag", nil, "add a `TAG` by which to find the mail later; repeatable")
	flags.Var(once(&f.message.SendAt, parseTime), "send-at",
		"do not send before `TIME`, such as 2027-01-01T09:00; a time beyond --timeout needs a durable store")
	flags.StringVar(&f.inbox, "inbox", "", inboxUsage)
	flags.BoolVar(&f.dryRun, "dry-run", false, "only check and render the mail, and send nothing")
	flags.BoolVar(&f.enqueue, "enqueue", false,
		"only add the mail to the durable store and print its id, for a service or a drain to deliver")
	flags.BoolVar(&f.drain, "drain", false,
		"deliver all the mail that waits in the durable store, read mailboxes and post webhooks, and then exit")
	flags.BoolVar(&f.json, "json", false, "print each message's status as a line of JSON")
	flags.DurationVar(&f.timeout, "timeout", defaultTimeout,
		"how long to wait for the outcome; for a batch or a drain, how long to wait without progress")

	flags.StringVar(&f.batch, "batch", "",
		"send a mail for each row of `FILE`: a .csv or .xlsx whose columns are params, or a .jsonl of messages")
	flags.Var(once(&f.name, asText), "name", "give every row of the batch this `TAG` (default: the file's name)")
	flags.StringVar(&f.report, "report", "",
		"write each recipient's outcome, over all runs of the batch, to `FILE` as CSV")
	flags.StringVar(&f.encoding, "encoding", "", "the `ENCODING` of the batch file, such as GBK (default UTF-8)")
	flags.StringVar(&f.toColumn, "to-column", "", "the `NAME` of the batch's column of addresses (default to)")
	flags.StringVar(&f.sheet, "sheet", "",
		"the `NAME` of the workbook's sheet to read, if several have a column of addresses")
	flags.BoolVar(&f.again, "again", false,
		"send every row of a finished batch again; an unfinished batch is resumed as usual")
	flags.BoolVar(&f.restart, "restart", false,
		"forget the batch's journal, and send even the rows that an earlier run sent")
	flags.StringVar(&f.changed, "changed", "",
		"whether to `skip|send` the rows that have changed since an earlier run sent them")
	flags.StringVar(&f.journal, "journal", "",
		"record the batch's progress in `FILE` (default: the batch file's path with .journal added)")
	_ = cmd.MarkFlagFilename("batch", "csv", "tsv", "xlsx", "jsonl")
	_ = cmd.MarkFlagDirname("inbox")
}

// inboxUsage is the help for --inbox, which "send" and "serve" share.
const inboxUsage = "save the mail as .eml files in `DIR` instead of sending it"

func hasRecipient(msg mailpool.Message) bool { return len(msg.To)+len(msg.Cc)+len(msg.Bcc) > 0 }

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
		hasText := msg.Key+msg.Subject+msg.Content+msg.From != "" || cmd.Flags().Changed("param")
		hasOptions := msg.Replace || len(msg.Tags)+len(msg.Headers) > 0 || !msg.SendAt.IsZero()
		if hasText || hasOptions {
			return errors.New("the mail has no recipient: add --to ADDRESS")
		}
	case msg.Model == "" || !hasRecipient(msg):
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

// outlastsTimeout reports whether the mail is scheduled for after the command would stop waiting.
func (f *sendFlags) outlastsTimeout() bool { return time.Until(f.message.SendAt) > f.timeout }
