package mailpool

import (
	"context"

	"github.com/mailpool/mailpool/internal/feedback/event"
)

// Event is something that has happened to a message, a recipient or a server.
// docs/feedback.md in the repository lists the types and their data. Its fields are:
//
//	ID        string          // the same however often the event is delivered
//	Type      string          // such as "message.sent", "recipient.delivered" or "server.unhealthy"
//	Timestamp time.Time       // when it happened
//	Data      json.RawMessage // a JSON object; for a message, its Status
type Event = event.Event

// Events returns up to 1,000 that follow a cursor, oldest first, and the cursor
// to go on from. It does not wait. An empty cursor starts at the oldest that is kept.
//
// A reader misses none, whichever process they happened in. One that has fallen
// behind the retention gets [ErrCursorExpired]. Unless the config has Events or a
// webhook, the error is [errors.ErrUnsupported].
func (m *Mailer) Events(ctx context.Context, cursor string) (events []Event, next string, err error) {
	return m.engine().Events(ctx, nil, cursor, 1000)
}
