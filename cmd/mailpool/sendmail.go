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
		Short: "Send the message on standard input, as cron, PHP, git and mailx expect",
		Long: `Send the message on standard input, as cron, PHP, git and mailx expect.

It goes to "mailpool serve" at MAILPOOL_SUBMIT (default 127.0.0.1:2525), with
MAILPOOL_MODEL and MAILPOOL_TOKEN as the login if they are set. Given
MAILPOOL_CONFIG, it is sent as "mailpool send" would. Exit statuses follow sysexits.

  -t        also send to those whom the header names
  -i, -oi   a line with only a dot does not end the message
  -F NAME   the sender's name, if the message has no From
  -bs       speak SMTP on standard input and output

Sendmail's other flags are passed over.`,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			f, err := parseSendmailFlags(args)
			switch {
			case err != nil:
				return sysexit{exUsage, err}
			case f.mode == "help":
				return cmd.Help()
			case f.mode == "s":
				submission.Converse(cmd.Context(), a.stdin, a.stdout, a.submitter(cmd.Context()))
				return nil
			case f.mode == "p":
				fmt.Fprintln(a.stdout, `This command keeps no queue. "mailpool queue list" shows the service's.`)
				return nil
			case f.mode != "m": // there are no aliases to compile, and no queue to run
				return nil
			}
			return a.sendmail(cmd.Context(), f)
		},
	}
}

type sendmailFlags struct {
	mode                  string // what follows -b
	fromHeader, keepsDots bool
	name                  string
	recipients            []string
}

var (
	longSwitch = regexp.MustCompile(`^--(read-.*|debug|verbose|auth|syslog|tls|tls-starttls|tls-certcheck)$`)
	// takesNext matches ssmtp's flags for a login, and Exim's for where a message came from.
	takesNext = regexp.MustCompile(`^(a[mpu]|oM(a[ais]?|[imrst]))$`)
)

// parseSendmailFlags reads as getopt does: flags may be joined, and a value attached or apart.
func parseSendmailFlags(args []string) (f sendmailFlags, _ error) {
	const withValue, withAttachedValue, alone = "aBCFfhLNOpRrVX", "AbdeMoq", "46GIimntUv"
	f.mode = "m"
	for i := 0; i < len(args); i++ {
		arg := args[i]
		switch {
		case arg == "--":
			f.recipients, i = append(f.recipients, args[i+1:]...), len(args)
			continue
		case arg == "--help":
			return sendmailFlags{mode: "help"}, nil
		case strings.HasPrefix(arg, "--"): // msmtp's
			f.fromHeader = f.fromHeader || arg == "--read-recipients"
			if arg == "--from" || arg == "--account" {
				i++
			} else if !strings.Contains(arg, "=") && !longSwitch.MatchString(arg) {
				return f, fmt.Errorf("unknown flag %s", arg) // what follows may be its value, and no recipient
			}
			continue
		case !strings.HasPrefix(arg, "-"):
			f.recipients = append(f.recipients, arg)
			continue
		}
		for rest := arg[1:]; rest != ""; {
			flag, value := rest[:1], ""
			rest = rest[1:]
			if strings.Contains(withValue+withAttachedValue, flag) {
				value, rest = rest, ""
			} else if !strings.Contains(alone, flag) {
				return f, fmt.Errorf("unknown flag -%s", flag)
			}
			if value == "" && strings.Contains(withValue+"o", flag) || takesNext.MatchString(flag+value) {
				i++
				if i == len(args) {
					return f, fmt.Errorf("-%s needs a value", flag)
				}
				value = args[i]
			}
			f.set(flag, value)
		}
	}
	if !strings.Contains(" m s p i q ", " "+f.mode+" ") {
		return f, fmt.Errorf("-b%s is not supported", f.mode)
	} else if f.mode == "m" && !f.fromHeader && len(f.recipients) == 0 {
		return f, errors.New("name a recipient, or give -t")
	}
	return f, nil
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
	for lines := bufio.NewReader(io.LimitReader(in, intake.MaxMessageBytes+1)); ; {
		line, err := lines.ReadBytes('\n')
		if !keepsDots && string(bytes.TrimRight(line, "\r\n")) == "." {
			return message, nil
		}
		message = append(message, line...)
		if len(message) > intake.MaxMessageBytes {
			return nil, sysexit{exDataErr, errors.New("the message is over the limit of 25 MB")}
		} else if errors.Is(err, io.EOF) {
			return message, nil
		} else if err != nil {
			return nil, sysexit{exIOErr, err}
		}
	}
}

func (a *app) sendmail(ctx context.Context, f sendmailFlags) error {
	raw, err := readMessage(a.stdin, f.keepsDots)
	if err != nil {
		return err
	}
	h, body := header.CutMessage(string(raw))
	named := header.ParseMailboxes(strings.Join(f.recipients, ","))
	if f.fromHeader {
		named = append(named, h.Recipients()...)
	}
	var to []string
	for _, m := range named {
		if !m.Whole && m.LocalUser() == "" || strings.ContainsFunc(m.Addr, unicode.IsControl) {
			return sysexit{exNoUser, fmt.Errorf("%.100q is not an address", m.Name+m.Addr)}
		}
		to = append(to, m.Addr)
	}
	if len(to) == 0 {
		return sysexit{exDataErr, errors.New("the message has no To, Cc or Bcc at the start of a line")}
	} else if len(to) > intake.MaxRecipients {
		return sysexit{exDataErr, errors.New("the message is over the limit of 1,000 recipients")}
	}
	if name := wire.OneLine(address.DecodeWords(f.name)); name != "" && h.Get("From") == "" {
		h.Set("From: " + string(wire.AppendEncodedWords(nil, name, " ")) + " <>\r\n")
	}
	_, err = a.submitter(ctx)(to, []byte(h.String()+body))
	return err
}
