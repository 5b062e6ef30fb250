package store

import (
	"context"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// Events keeps what has happened, in one order that every reader sees.
//
// While any subscription lasts, each final state gets an event in the write
// that stores it, whichever process makes that write. Events are pruned by the
// longest retention of the subscriptions, and may outlive their messages.
type Events interface {
	// Subscribe starts or renews a subscription.
	Subscribe(ctx context.Context, s Subscription) error

	// AddEvent stores an event that goes with no other write, if any subscription lasts.
	AddEvent(ctx context.Context, e Event) error

	// EventsAfter returns up to limit events in order, and the Seq of the newest
	// of all. None ever turns up before one that has been returned. The newest
	// is never pruned, but once past its retention it has only its Seq and At.
	EventsAfter(ctx context.Context, seq int64, limit int) (events []Event, newest int64, err error)
}

// Subscription says that a config with events turned on is in use. It lasts for its Retention.
type Subscription struct {
	// Names are those of the config's models and webhooks, each behind its prefix.
	Names     []string
	Retention time.Duration
	// Service is true for a service, whose Retention replaces the stored one for those names. Any other
	// process can only lengthen it.
	Service bool
}

// Until is when the subscription ends, unless it is renewed. It leaves time for that, however short the retention.
func (s Subscription) Until() time.Time { return time.Now().Add(max(s.Retention, 2*time.Second)) }

// The prefixes of a subscription's names.
const (
	ModelPrefix   = "model/"
	WebhookPrefix = "webhook/"
)

// Event is an event as it is stored. An outcome has no data but its message, so
// that it costs little, and an erasure reaches it.
type Event struct {
	// Seq counts from 1, without gaps.
	Seq int64
	// ID identifies the event. An outcome has its message's id.
	ID, Type       string
	At             time.Time
	Model, Message string
	// Address is the folded address that Data is about. An erasure empties both.
	Address, Data string
	// Status is set for an outcome whose message may no longer be stored.
	Status *queue.Status
}

// The types of event. The type of an outcome is Outcome followed by the final state, as in "message.sent".
const (
	Outcome = "message."

	RecipientDelivered    = "recipient.delivered"
	RecipientBounced      = "recipient.bounced"
	RecipientComplained   = "recipient.complained"
	RecipientUnsubscribed = "recipient.unsubscribed"
	RecipientResubscribed = "recipient.resubscribed"
	ServerUnhealthy       = "server.unhealthy"
	ServerHealthy         = "server.healthy"
)

// ErasedStatus returns what an erasure leaves of a status that only an event still holds.
func ErasedStatus(status *queue.Status) *queue.Status {
	left := &queue.Status{
		ID: status.ID, Model: status.Model, State: status.State, Tags: ErasedTags(status.Tags),
		Erased: true, Recipients: []queue.Recipient{},
	}
	if !MayHoldAddress(status.Key) {
		left.Key = status.Key
	}
	return left
}

// OutcomeOf returns the event of a final status.
func OutcomeOf(s *queue.Status) Event {
	return Event{ID: s.ID, Type: Outcome + string(s.State), At: s.FinishedAt, Model: s.Model, Message: s.ID}
}
