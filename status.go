package mailpool

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/store"
)

// Status returns what is known about a message now.
func (m *Mailer) Status(ctx context.Context, id string) (Status, error) {
	return m.engine().Status(ctx, id)
}

// Wait returns a message's status once it is final. The error is nil for any
// final state, so look at State. If ctx ends first, Wait returns the latest
// status with ctx's error.
func (m *Mailer) Wait(ctx context.Context, id string) (Status, error) {
	return m.engine().Wait(ctx, id)
}

// Flush waits until all the models' mail is final, scheduled mail, paused mail and
// retries included, and the [OnResult] callbacks have returned.
func (m *Mailer) Flush(ctx context.Context) error { return m.engine().Flush(ctx) }

// Cancel withdraws a queued message. It returns [ErrTooLate] if the message is being
// sent, or has ended in any state but cancelled. To cancel twice is no error.
//
// If an earlier attempt at the message may have arrived, nothing more is sent,
// but it ends as [StateUnknown] with the reason "cancelled".
func (m *Mailer) Cancel(ctx context.Context, id string) error { return m.engine().Cancel(ctx, id) }

// Retry sends a failed, partial, unknown or expired message again, to the recipients
// that it did not reach. That is a new message, with a new id.
//
// Retry is safe to call twice. If the message has already been retried, it looks at
// the latest retry. If that one is queued, sending or sent, Retry returns its id.
// Otherwise it queues another.
func (m *Mailer) Retry(ctx context.Context, id string) (newID string, err error) {
	return m.engine().Retry(ctx, id)
}

// Query selects messages for [Mailer.List]. An empty field matches all.
type Query struct {
	Model string
	State State
	// To is a recipient's whole address, in any letter case.
	To string
	// Cursor is the previous page's Next, or empty for the first page.
	Cursor string
	// Limit is the size of a page: 50 by default, and 1,000 at most.
	Limit int
	// AddressPart matches part of a recipient's address. No index serves it, so a call stops
	// after two seconds. Its page may then be short or empty, and still have a Next.
	AddressPart string
	// Tag matches one of the message's Tags, and Key its Key.
	Tag, Key string
	// Since and Until bound QueuedAt. Since is within the range, and Until is not.
	Since, Until time.Time
}

// Page is one page of the results of [Mailer.List]. Next is empty on the last page.
type Page struct {
	Messages []Status `json:"messages"`
	Next     string   `json:"next"`
}

// List returns the messages that match, newest first.
func (m *Mailer) List(ctx context.Context, q Query) (Page, error) {
	const defaultLimit, maxLimit = 50, 1000
	limit := defaultLimit
	if q.Limit > 0 {
		limit = min(q.Limit, maxLimit)
	}
	messages, next, err := m.engine().List(ctx, engine.Query{
		Models: store.Only(q.Model),
		State:  q.State,
		To:     q.To,
		Part:   q.AddressPart,
		Tag:    q.Tag,
		Key:    q.Key,
		Since:  q.Since,
		Until:  q.Until,
		Cursor: q.Cursor,
	}, limit)
	return Page{Messages: messages, Next: next}, err
}
