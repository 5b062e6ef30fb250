package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/submission"
)

// The exit statuses of sysexits.h, which sendmail's callers know.
const (
	exUsage       = 64
	exDataErr     = 65
	exNoUser      = 67
	exUnavailable = 69
	// exTryLater is EX_OSERR. It stands in for EX_TEMPFAIL, 75, which PHP 8.5's mail() reads as success.
	exTryLater = 71
	exIOErr    = 74
	exNoPerm   = 77
	exConfig   = 78
)

// sysexit is an error with an exit status of its own.
type sysexit struct {
	status int
	error
}

func (e sysexit) Unwrap() error { return e.error }

func (a *app) sendmailCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "sendmail [-t] [-i] [-F NAME] [-bs] [RECIPIENT…]",
		Short: "Send the message on standard input, for programs that call sendmail",
		Long: `Send the message on standard input, for programs that call sendmail.

cron, PHP, git and mailx can use it. A link to mailpool that is named sendmail
runs this command.

It hands the message to "mailpool serve" at the address in MAILPOOL_SUBMIT
(default 127.0.0.1:2525), and logs in with MAILPOOL_MODEL and MAILPOOL_TOKEN if
they are set. If MAILPOOL_CONFIG names a config, it needs no service, and sends
the message as "mailpool send" would. Exit statuses follow sysexits.h.

  -t        also send to the addresses in the message's To, Cc and Bcc
  -i, -oi   do not end the message at a line that has only a dot
  -F NAME   use NAME as the sender's name, if the message has no From
  -bs       speak SMTP on standard input and output

Sendmail's other flags are accepted and ignored.`,
		Example:               `  printf 'Subject: Disk full\n\n97%% used\n' | mailpool sendmail ops@example.com`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			flags, err := parseSendmailFlags(args)
			switch {
			case err != nil:
				return sysexit{exUsage, err}
			case flags.mode == "help":
				return cmd.Help()
			case flags.mode == "s":
				submission.Converse(cmd.Context(), a.stdin, a.stdout, a.submitter(cmd.Context()))
				return nil
			case flags.mode == "p":
				fmt.Fprintln(a.stdout, `This command keeps no queue. "mailpool queue list" shows the service's.`)
				return nil
			case flags.mode != "m": // there are no aliases to compile, and no queue to run
				return nil
			}
			return a.sendmail(cmd.Context(), flags)
		},
	}
}

type sendmailFlags struct {
	mode       string // the letter after -b, or "q" for -q, "i" for -I and "help" for --help
	fromHeader bool   // -t: the header's recipients get the message too
	keepsDots  bool   // -i: a lone dot does not end the message
	name       string // -F: the sender's name
	recipients []string
}

var (
	// longSwitch matches msmtp's long flags that take no value.
	longSwitch = regexp.MustCompile(`^--(read-.*|debug|verbose|auth|syslog|tls|tls-starttls|tls-certcheck)$`)
	// takesNext matches ssmtp's flags for a login, and Exim's for where a message came from.
	takesNext = regexp.MustCompile(`^(a[mpu]|oM(a[ais]?|[imrst]))$`)
)

// parseSendmailFlags reads as getopt does: flags may be joined, and a value may be attached or be the next argument.
func parseSendmailFlags(args []string) (flags sendmailFlags, _ error) {
	// Sendmail's flags, by how they take a value.
	const (
		withValue         = "aBCFfhLNOpRrVX"
		withAttachedValue = "AbdeMoq"
		alone             = "46GIimntUv"
	)
	flags.mode = "m"
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "--":
			flags.recipients = append(flags.recipients, args[i+1:]...)
			i = len(args)
			continue
		case arg == "--help":
			return sendmailFlags{mode: "help"}, nil
		case strings.HasPrefix(arg, "--"): // one of msmtp's flags
			flags.fromHeader = flags.fromHeader || arg == "--read-recipients"
			if arg == "--from" || arg == "--account" {
				i++
			} else if !strings.Contains(arg, "=") && !longSwitch.MatchString(arg) {
				return flags, fmt.Errorf("unknown flag %s", arg) // what follows may be its value, and no recipient
			}
			continue
		case !strings.HasPrefix(arg, "-"):
			flags.recipients = append(flags.recipients, arg)
			continue
		}
		for rest := arg[1:]; rest != ""; {
			flag := rest[:1]
			value := ""
			rest = rest[1:]
			if strings.Contains(withValue+withAttachedValue, flag) {
				value, rest = rest, ""
			} else if !strings.Contains(alone, flag) {
				return flags, fmt.Errorf("unknown flag -%s", flag)
			}
			lacksValue := value == "" && strings.Contains(withValue+"o", flag)
			if lacksValue || takesNext.MatchString(flag+value) {
				i++
				if i == len(args) {
					return flags, fmt.Errorf("-%s needs a value", flag)
				}
				value = args[i]
			}
			flags.set(flag, value)
		}
	}
	if !strings.Contains(" m s p i q ", " "+flags.mode+" ") {
		return flags, fmt.Errorf("-b%s is not supported", flags.mode)
	}
	if flags.mode == "m" && !flags.fromHeader && len(flags.recipients) == 0 {
		return flags, errors.New("name a recipient, or give -t")
	}
	return flags, nil
}

func (f *sendmailFlags) set(flag, value string) {
	switch {
	case flag == "t":
		f.fromHeader = true
	case flag == "i", flag+value == "oi", flag == "O" && strings.HasPrefix(strings.ToLower(value), "ignoredots"):
		f.keepsDots = true
	case flag == "F":
		f.name = value
	case flag == "b":
		f.mode = value
	case flag == "q", flag == "I":
		f.mode = strings.ToLower(flag)
	}
}

// readMessage stops at a lone dot without waiting for more, as someone at a terminal expects.
func readMessage(in io.Reader, keepsDots bool) ([]byte, error) {
	var message []byte
	lines := bufio.NewReader(io.LimitReader(in, intake.MaxMessageBytes+1))
	for {
		line, err := lines.ReadBytes('\n')
		if !keepsDots && string(bytes.TrimRight(line, "\r\n")) == "." {
			return message, nil
		}
		message = append(message, line...)
		if len(message) > intake.MaxMessageBytes {
			return nil, sysexit{exDataErr, errors.New("the message is over the limit of 25 MB")}
		}
		if errors.Is(err, io.EOF) {
			return message, nil
		}
		if err != nil {
			return nil, sysexit{exIOErr, err}
		}
	}
}

func (a *app) sendmail(ctx context.Context, flags sendmailFlags) error {
	raw, err := readMessage(a.stdin, flags.keepsDots)
	if err != nil {
		return err
	}
	head, body := header.CutMessage(string(raw))
	named := header.ParseMailboxes(strings.Join(flags.recipients, ","))
	if flags.fromHeader {
		named = append(named, head.Recipients()...)
	}
	var to []string
	for _, mailbox := range named {
		isAddress := mailbox.Valid || mailbox.LocalUser() != ""
		if !isAddress || strings.ContainsFunc(mailbox.Addr, unicode.IsControl) {
			return sysexit{exNoUser, fmt.Errorf("%.100q is not an address", mailbox.Name+mailbox.Addr)}
		}
		to = append(to, mailbox.Addr)
	}
	if len(to) == 0 {
		return sysexit{exDataErr, errors.New("the message has no To, Cc or Bcc at the start of a line")}
	}
	if len(to) > intake.MaxRecipients {
		return sysexit{exDataErr, errors.New("the message is over the limit of 1,000 recipients")}
	}
	name := wire.OneLine(address.DecodeWords(flags.name))
	if name != "" && head.Get("From") == "" {
		head.Set("From: " + string(wire.AppendEncodedWords(nil, name, " ")) + " <>\r\n")
	}
	_, err = a.submitter(ctx)(to, []byte(head.String()+body))
	return err
}
