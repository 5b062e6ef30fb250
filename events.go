package mailpool

import (
	"context"

	"github.com/mailpool/mailpool/internal/feedback/event"
)

// Event is something that has happened to a message, a recipient or a server.
// docs/reference/feedback.md in the repository lists the types and their data. Its fields are:
//
//	ID        string          // the same however often the event is delivered
//	Type      string          // such as "message.sent", "recipient.delivered" or "server.unhealthy"
//	Timestamp time.Time       // when it happened
//	Data      json.RawMessage // a JSON object; for a message, its Status
type Event = event.Event

// Events returns up to 1,000 events that follow cursor, oldest first, and the cursor for the
// next call. It does not wait for new events. An empty cursor starts at the oldest event that is kept.
//
// A caller misses no event, whichever process it happened in. A caller that has fallen
// behind the retention gets [ErrCursorExpired]. If the config has neither Events nor a
// webhook, no events are kept, and the error is [errors.ErrUnsupported].
func (m *Mailer) Events(ctx context.Context, cursor string) (events []Event, next string, err error) {
	const limit = 1000
	return m.engine().Events(ctx, nil, cursor, limit)
}
