package store

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// Events keeps what has happened, in one order that every reader sees. Sweep
// forgets those that are past retention, but for the newest.
type Events interface {
	// KeepEvents has Update store an event with each final state, in the same write, or stop.
	KeepEvents(on bool)
	// AddEvent stores one that goes with no other write.
	AddEvent(ctx context.Context, e Event) error
	// EventsAfter returns up to limit events in order, and the Seq of the newest
	// of all. None ever turns up before one that has been returned.
	EventsAfter(ctx context.Context, seq int64, limit int) (events []Event, newest int64, err error)
}

// Event is one as it is stored. An outcome has no data but its message, so
// that it costs little, and an erasure reaches it.
type Event struct {
	// Seq counts from 1, without gaps.
	Seq int64
	// ID is the message's, for an outcome.
	ID, Type       string
	At             time.Time
	Model, Message string
	// Address is the folded one that Data speaks of. An erasure empties both.
	Address, Data string
	// Status is set by a store that may forget the message before its outcome's event.
	Status *queue.Status
}

// The types of event. An outcome's is Outcome and its state.
const (
	Outcome = "message."

	RecipientBounced      = "recipient.bounced"
	RecipientComplained   = "recipient.complained"
	RecipientUnsubscribed = "recipient.unsubscribed"
	RecipientResubscribed = "recipient.resubscribed"
	ServerUnhealthy       = "server.unhealthy"
	ServerHealthy         = "server.healthy"
)

// EventTypes are all of them.
var EventTypes = []string{
	Outcome + "sent", Outcome + "partial", Outcome + "failed", Outcome + "unknown", Outcome + "expired", Outcome + "cancelled",
	RecipientBounced, RecipientComplained, RecipientUnsubscribed, RecipientResubscribed, ServerUnhealthy, ServerHealthy,
}

// OutcomeOf returns the event of a final status.
func OutcomeOf(s *queue.Status) Event {
	return Event{ID: s.ID, Type: Outcome + string(s.State), At: s.FinishedAt, Model: s.Model, Message: s.ID}
}
