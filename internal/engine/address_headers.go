package engine

import (
	"context"
	"errors"

	"github.com/mailpool/mailpool/internal/store"
)

// AddressHeaders are a message's lists of addresses, as its header has them.
type AddressHeaders struct {
	From, To, Cc, ReplyTo string
}

// AddressHeaders returns the address headers of a message. From and ReplyTo are stored with its content, and are
// empty once that is gone. If the model can send from only one address, From is then that address.
func (e *Engine) AddressHeaders(ctx context.Context, id string) (AddressHeaders, error) {
	message, err := e.dispatcher.Entry(ctx, id)
	if err != nil {
		return AddressHeaders{}, err
	}
	headers := AddressHeaders{To: message.To, Cc: message.Cc}
	mail, err := e.store.Load(ctx, id)
	if err == nil {
		headers.From, headers.ReplyTo = mail.From, mail.ReplyTo
	}
	if !errors.Is(err, store.ErrNotFound) {
		return headers, err
	}
	model, err := e.Setup().Model(message.Model)
	if err == nil && len(model.Rules.Senders) == 0 && model.Keys.Dir == nil {
		headers.From = model.Rules.From.Addr
	}
	return headers, nil
}
