package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-sasl"
	"github.com/emersion/go-smtp"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/mime/compose"
	"github.com/mailpool/mailpool/internal/submission"
	"github.com/mailpool/mailpool/queue"
)

// submitter's errors have an exit status.
func (a *app) submitter(ctx context.Context) submission.Submit {
	return func(to []string, raw []byte) (id string, err error) {
		if path := os.Getenv("MAILPOOL_CONFIG"); path != "" {
			id, err = a.sendAsSendDoes(ctx, path, mailpool.Message{
				Model: os.Getenv("MAILPOOL_MODEL"),
				To:    to,
				Raw:   raw,
			})
		} else {
			id, err = handOver(ctx, cmp.Or(os.Getenv("MAILPOOL_SUBMIT"), config.DefaultSubmission), to, raw)
		}
		if _, known := errors.AsType[sysexit](err); err == nil || known {
			return id, err
		}
		return "", sysexit{exitStatus(submission.Reply(err)), err}
	}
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

// handOver sends to all of the recipients or to none, so that a caller can simply try again.
func handOver(ctx context.Context, address string, to []string, raw []byte) (id string, err error) {
	message, err := compose.EncodeBinary(string(raw))
	if err != nil {
		return "", sysexit{exDataErr, err}
	}
	giveUp := time.After(patience)
	for {
		id, err = submitOnce(ctx, address, to, message)
		if !isAway(err) {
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

// patience is how long the service may be away, as for a restart.
const patience = 30 * time.Second

// errReplyLost follows the end of a message, which the service may therefore have.
var errReplyLost = errors.New("the service may have queued the message, but its reply was lost")

// isAway reports whether the service is down or stopping, and is sure not to have taken the message.
func isAway(err error) bool {
	if refusal, ok := errors.AsType[*smtp.SMTPError](err); ok {
		return refusal.Code == 421
	}
	_, network := errors.AsType[*net.OpError](err)
	return !errors.Is(err, errReplyLost) && (network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF))
}

func submitOnce(ctx context.Context, address string, to []string, message string) (id string, _ error) {
	c, err := connect(ctx, address)
	if err != nil {
		return "", fmt.Errorf(`cannot reach "mailpool serve" at %s, whose config needs a submission key: %w`,
			address, err)
	}
	defer c.Close()
	defer context.AfterFunc(ctx, func() { c.Close() })()
	if model, token := os.Getenv("MAILPOOL_MODEL"), os.Getenv("MAILPOOL_TOKEN"); model+token != "" {
		if err := c.Auth(sasl.NewPlainClient("", model, token)); err != nil {
			return "", fmt.Errorf("MAILPOOL_MODEL and MAILPOOL_TOKEN: %w", err)
		}
	}
	err = c.Mail("", &smtp.MailOptions{Size: int64(len(message))})
	for i := 0; i < len(to) && err == nil; i++ {
		err = c.Rcpt(to[i], nil)
	}
	if err != nil {
		return "", err
	}
	data, err := c.Data()
	if err != nil {
		return "", err
	} else if _, err := io.WriteString(data, message); err != nil {
		return "", err
	}
	answer, err := data.CloseWithResponse()
	if _, refused := errors.AsType[*smtp.SMTPError](err); refused {
		return "", err
	}
	if err != nil {
		return "", fmt.Errorf("%w: %w", errReplyLost, err)
	}
	_ = c.Quit() // the mail is queued
	return strings.TrimPrefix(queuedAs.FindString(answer.StatusText), "queued as "), nil
}

// connect uses TLS beyond this machine, if there is a token to guard or the address starts with tls://.
func connect(ctx context.Context, address string) (*smtp.Client, error) {
	address, implicit := strings.CutPrefix(address, "tls://")
	socket, err := (&net.Dialer{Timeout: 30 * time.Second}).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	host, _, _ := net.SplitHostPort(address)
	switch secure := (&tls.Config{ServerName: host}); {
	case implicit:
		return smtp.NewClient(tls.Client(socket, secure)), nil
	case os.Getenv("MAILPOOL_TOKEN") != "" && !socket.RemoteAddr().(*net.TCPAddr).IP.IsLoopback():
		return smtp.NewClientStartTLS(socket, secure)
	}
	return smtp.NewClient(socket), nil
}

func (a *app) sendAsSendDoes(ctx context.Context, path string, msg mailpool.Message) (id string, _ error) {
	var printed bytes.Buffer
	quiet := &app{stdout: &printed, stderr: newConsole(io.Discard), notesTo: a.stderr, configFlag: path}
	cfg, err := quiet.loadConfig(ifItMatters)
	if err != nil {
		return "", sysexit{exConfig, err}
	}
	if cfg.Submission != nil {
		msg.Model = cmp.Or(msg.Model, cfg.Submission.Model)
	}
	if msg.Model == "" && len(cfg.Models) > 1 {
		return "", sysexit{exConfig, errors.New("name a model, as MAILPOOL_MODEL or as submission.model in the config")}
	}
	msg.Model = cmp.Or(msg.Model, cfg.Models[0].Name)
	err = quiet.sendOne(ctx, msg, &sendFlags{json: true, timeout: defaultTimeout, cancelUnserved: true})

	reached := func(r queue.Recipient) bool { return r.State == queue.Sent }
	var status mailpool.Status
	_ = json.Unmarshal(printed.Bytes(), &status) // there is none if the mail was never queued
	switch _, failed := errors.AsType[failure](err); {
	case err == nil, status.ID != "" && !status.State.Final(): // to fail now would have the caller send it again
		return status.ID, nil
	case status.Reason == queue.ReasonRefused, slices.ContainsFunc(status.Recipients, reached), status.MaybeDuplicate: // nor must it now
		return "", sysexit{exUnavailable, &smtp.SMTPError{Code: 554, Message: status.Error}}
	case status.Reason == queue.ReasonCancelled && !errors.Is(err, errReported):
		return "", err
	case status.ID != "":
		return "", errors.New(cmp.Or(status.Error, err.Error()))
	case !failed && !errors.Is(err, mailpool.ErrInvalidMessage):
		return "", sysexit{exConfig, err}
	}
	return "", err
}
