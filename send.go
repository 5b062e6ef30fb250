package mailpool

import (
	"context"
	"strings"

	"github.com/mailpool/mailpool/internal/engine/intake"
)

// SendTemplate renders the model's template with params, a map or a struct,
// and queues the mail. to is one address or a list. See [Mailer.Send].
func (m *Mailer) SendTemplate(ctx context.Context, model, to string, params any) (id string, err error) {
	return m.Send(ctx, Message{Model: model, To: []string{to}, Params: params})
}

// SendFixed queues a mail with the model's fixed content. See [Mailer.Send].
func (m *Mailer) SendFixed(ctx context.Context, model, to string) (id string, err error) {
	return m.Send(ctx, Message{Model: model, To: []string{to}, Fixed: true})
}

// SendContent queues a mail whose body is content. See [Mailer.Send].
func (m *Mailer) SendContent(ctx context.Context, model, to, content string) (id string, err error) {
	if strings.TrimSpace(content) == "" {
		if _, err := m.engine().Setup().Model(model); err != nil {
			return "", err
		}
		return "", intake.Invalid("content is empty")
	}
	return m.Send(ctx, Message{Model: model, To: []string{to}, Content: content})
}

// Send checks and renders a message, queues it, and returns its id. It never
// waits for an SMTP server, nor for room: a full queue is [ErrQueueFull].
// Once Send has returned, cancelling ctx does not affect the mail.
func (m *Mailer) Send(ctx context.Context, msg Message) (id string, err error) {
	return m.engine().Send(ctx, msg.request())
}

// SendWait is like [Mailer.Send], but waits for room in a full queue. It is meant for bulk jobs.
func (m *Mailer) SendWait(ctx context.Context, msg Message) (id string, err error) {
	draft, err := m.engine().Prepare(ctx, msg.request())
	if err != nil {
		return "", err
	}
	draft.WaitForRoom = true
	m.engine().Add(ctx, draft)
	return draft.ID, draft.Err
}
