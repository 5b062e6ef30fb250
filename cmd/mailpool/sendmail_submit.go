package main

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/mime/wire"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/submission"
)

// submitter returns the function by which "sendmail" sends a message. That function's errors have an exit status.
func (a *app) submitter(ctx context.Context) submission.Submit {
	return func(to []string, raw []byte) (id string, err error) {
		to = distinct(to)
		id, err = a.submit(ctx, to, raw)
		if len(to) > 1 && takesOneRecipient(err) {
			return a.submitToEach(ctx, to, raw)
		}
		return id, err
	}
}

// submit sends one message, by a config or through the service, as the environment says.
// Its errors have an exit status.
func (a *app) submit(ctx context.Context, to []string, raw []byte) (id string, err error) {
	path := os.Getenv("MAILPOOL_CONFIG")
	if path != "" {
		id, err = a.sendByConfig(ctx, path, mailpool.Message{Model: os.Getenv("MAILPOOL_MODEL"), To: to, Raw: raw})
	} else {
		id, err = handOver(ctx, cmp.Or(os.Getenv("MAILPOOL_SUBMIT"), config.DefaultSubmission), to, raw)
	}
	if _, known := errors.AsType[sysexit](err); err == nil || known {
		return id, err
	}
	return "", sysexit{exitStatus(submission.Reply(err)), err}
}

// distinct drops an address that both the arguments and the header name, since a list's mail would reach it twice.
func distinct(to []string) (unique []string) {
	seen := map[string]bool{}
	for _, address := range to {
		folded := store.Fold(address)
		if !seen[folded] {
			seen[folded] = true
			unique = append(unique, address)
		}
	}
	return unique
}

// errOneRecipient has the code with which the service refuses a second recipient of a list's mail.
var errOneRecipient = &smtp.SMTPError{
	Code: 452, EnhancedCode: smtp.EnhancedCode{4, 5, 3}, Message: "a list's mail has one recipient",
}

func takesOneRecipient(err error) bool {
	refusal, ok := errors.AsType[*smtp.SMTPError](err)
	return ok && refusal.EnhancedCode == errOneRecipient.EnhancedCode
}

// submitToEach sends a list's mail to each recipient separately, and returns the last id.
// Once anyone may have the mail, it never tells the caller to try later, since they would then get it twice.
func (a *app) submitToEach(ctx context.Context, to []string, raw []byte) (id string, _ error) {
	var failures []string
	for i := range to {
		var err error
		id, err = a.submit(ctx, to[i:i+1], raw)
		exit, failed := errors.AsType[sysexit](err)
		if !failed {
			continue
		}
		if exit.status != exTryLater {
			failures = append(failures, fmt.Sprintf("%s: %v", to[i], err))
			continue
		}
		if i == 0 {
			return "", err
		}
		// The rest would each wait as long, and fail alike.
		failures = append(failures, fmt.Sprintf("%s: %v", strings.Join(to[i:], ", "), err))
		break
	}
	if len(failures) > 0 {
		return "", notToBeRepeated("not sent to " + strings.Join(failures, "; "))
	}
	return id, nil
}

// notToBeRepeated is the error for mail that was refused for good, or that someone may have got.
func notToBeRepeated(why string) error {
	return sysexit{exUnavailable, &smtp.SMTPError{Code: 554, Message: wire.OneLine(why)}}
}

func exitStatus(refusal *smtp.SMTPError) int {
	switch {
	case refusal == nil || refusal.Temporary():
		return exTryLater
	case refusal.EnhancedCode[1] == 7:
		return exNoPerm
	case refusal.EnhancedCode[1] == 1, refusal.Code == 501:
		return exNoUser
	case refusal.Code == 552, refusal.Code == 554:
		return exDataErr
	}
	return exUnavailable
}

var queuedAs = regexp.MustCompile(`queued as (\S+)`)

// handOver submits a message to the service by SMTP, and tries again while the service is down. The message goes to
// all of the recipients or to none, so that a caller can simply try again.
func handOver(ctx context.Context, address string, to []string, raw []byte) (id string, err error) {
	message, err := compose.EncodeBinary(string(raw))
	if err != nil {
		return "", sysexit{exDataErr, err}
	}
	giveUp := time.After(serviceRestartWait)
	for {
		id, err = submitOnce(ctx, address, to, message)
		if !serviceIsDown(err) {
			return id, err
		}
		select {
		case <-time.After(250 * time.Millisecond):
		case <-giveUp:
			return "", err
		case <-ctx.Done():
			return "", err
		}
	}
}

// serviceRestartWait is how long handOver keeps trying while the service is down, as it is during a restart.
const serviceRestartWait = 30 * time.Second

// errReplyLost means that the connection failed after the end of the message, which the service may therefore have.
var errReplyLost = errors.New("the service may have queued the message, but its reply was lost")

// serviceIsDown reports whether the service is down or stopping, and is sure not to have taken the message.
func serviceIsDown(err error) bool {
	if refusal, ok := errors.AsType[*smtp.SMTPError](err); ok {
		return refusal.Code == 421
	}
	if errors.Is(err, errReplyLost) {
		return false
	}
	_, network := errors.AsType[*net.OpError](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

func submitOnce(ctx context.Context, address string, to []string, message string) (id string, _ error) {
	client, err := connect(ctx, address)
	if err != nil {
		return "", fmt.Errorf(`cannot reach "mailpool serve" at %s, whose config needs a submission key: %w`,
			address, err)
	}
	defer client.Close()
	defer context.AfterFunc(ctx, func() { client.Close() })()
	model, token := os.Getenv("MAILPOOL_MODEL"), os.Getenv("MAILPOOL_TOKEN")
	if model+token != "" {
		if err := client.Auth(sasl.NewPlainClient("", model, token)); err != nil {
			return "", fmt.Errorf("MAILPOOL_MODEL and MAILPOOL_TOKEN: %w", err)
		}
	}
	if err := client.Mail("", &smtp.MailOptions{Size: int64(len(message))}); err != nil {
		return "", err
	}
	if err := nameRecipients(client, to); err != nil {
		return "", err
	}
	data, err := client.Data()
	if err != nil {
		return "", err
	}
	if _, err := io.WriteString(data, message); err != nil {
		return "", err
	}
	answer, err := data.CloseWithResponse()
	if _, refused := errors.AsType[*smtp.SMTPError](err); refused {
		return "", err
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", errReplyLost, err)
	}
	_ = client.Quit() // the mail is queued
	return strings.TrimPrefix(queuedAs.FindString(answer.StatusText), "queued as "), nil
}

// nameRecipients sends RCPT for each address. It goes on past a list's limit of one recipient, so that a bad address
// is found before anyone has the mail.
func nameRecipients(c *smtp.Client, to []string) (tooMany error) {
	for _, address := range to {
		err := c.Rcpt(address, nil)
		if takesOneRecipient(err) {
			tooMany = err
		} else if err != nil {
			return err
		}
	}
	return tooMany
}

// connect dials the service. It uses TLS if the address starts with tls://, and STARTTLS if a token would otherwise
// travel to another machine in clear.
func connect(ctx context.Context, address string) (*smtp.Client, error) {
	address, implicit := strings.CutPrefix(address, "tls://")
	socket, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address)
	secure := &tls.Config{ServerName: host}
	switch {
	case implicit:
		return smtp.NewClient(tls.Client(socket, secure)), nil
	case os.Getenv("MAILPOOL_TOKEN") != "" && !socket.RemoteAddr().(*net.TCPAddr).IP.IsLoopback():
		return smtp.NewClientStartTLS(socket, secure)
	}
	return smtp.NewClient(socket), nil
}
