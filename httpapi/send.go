package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/access"
)

type sendParams struct {
	Key string `header:"Idempotency-Key" doc:"A repeat with the same key returns the first id, and sends nothing."`
}

type accepted struct {
	ID string `json:"id" doc:"The id of the queued message."`
}

func (h *Handler) send(ctx context.Context, c call, in *sendParams) (accepted, error) {
	msg, err := decodeFrom(c.caller, c.body)
	if err != nil {
		return accepted{}, err
	}
	key := unquote(in.Key)
	if key != "" {
		if msg.Key != "" && msg.Key != key {
			return accepted{}, codeInvalidMessage.saying("the Idempotency-Key header and the message's key differ")
		}
		msg.Key = key
	}
	id, err := h.mailer.Send(ctx, msg)
	return accepted{id}, h.withRetryAfter(err, msg.Model)
}

// unquote returns an idempotency key without quotes. It may come bare, or quoted as a structured field (RFC 9651).
func unquote(key string) string {
	if len(key) >= 2 && key[0] == '"' && key[len(key)-1] == '"' {
		return key[1 : len(key)-1]
	}
	return key
}

// decodeFrom reads one message, and checks that the caller may send it.
func decodeFrom(c caller, text []byte) (mailpool.Message, error) {
	var msg mailpool.Message
	if err := msg.UnmarshalJSON(text); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return msg, notJSON(syntax)
		}
		if errors.Is(err, mailpool.ErrTooLarge) {
			return msg, err
		}
		return msg, codeInvalidMessage.saying(err.Error())
	}
	if msg.Model == "" {
		return msg, codeInvalidMessage.saying("the message names no model")
	}
	return msg, checkMaySend(c, &msg)
}

// checkMaySend refuses what a Go program may send but an HTTP caller may not: another model's mail, and a header
// that names the sender.
func checkMaySend(c caller, msg *mailpool.Message) error {
	if !c.Has(msg.Model) {
		return errOtherModel
	}
	for name := range msg.Headers {
		if access.NamesSender(name) {
			return codeInvalidMessage.saying(fmt.Sprintf("header %q is not allowed: "+
				"a mail is from its model's sender, or the message's from", name))
		}
	}
	return nil
}

func notJSON(err *json.SyntaxError) *problem {
	return codeInvalidJSON.saying(fmt.Sprintf("the body is not JSON: %v, at byte %d", err, err.Offset))
}

// withRetryAfter gives a refusal by per_recipient the time after which the recipient is sure to have room again,
// which is the period of that rate. It returns any other error as it is.
func (h *Handler) withRetryAfter(err error, model string) error {
	if !errors.Is(err, mailpool.ErrRateLimited) {
		return err
	}
	p := h.problemFor(err)
	for _, m := range h.mailer.Config().Models {
		if m.Name == model {
			p.RetryAfter = max(1, int(math.Ceil(m.PerRecipient.Per.Seconds())))
		}
	}
	return p
}
