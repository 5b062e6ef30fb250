package queue

import (
	"maps"
	"slices"
	"time"
)

// State is how far a message, or one of its recipients, has come.
type State string

// A message is Queued or Sending until it ends in exactly one of the others.
const (
	Queued    State = "queued"    // waiting for its turn, its time or another attempt
	Sending   State = "sending"   // on its way to a server; too late to cancel
	Sent      State = "sent"      // a server accepted it for every recipient
	Partial   State = "partial"   // a server accepted it for some
	Failed    State = "failed"    // refused for good, or out of attempts
	Unknown   State = "unknown"   // the server's last reply was lost; it may have arrived
	Expired   State = "expired"   // its time ran out while it waited
	Cancelled State = "cancelled" // withdrawn while it waited
)

// Suppressed is a state that only a recipient can have. It means that the sandbox or the suppression list forbids mail
// to the address, so the message neither went to it nor is still due to.
const Suppressed State = "suppressed"

// Final reports whether a message in this state will never change again.
func (s State) Final() bool { return s != Queued && s != Sending }

// Retryable reports whether a message that ended in this state can be sent anew. A store keeps the content of such a
// message. It erases that of other final messages, unless their model has the setting keep.
func (s State) Retryable() bool { return s == Failed || s == Partial || s == Unknown || s == Expired }

// Status is what is known about a message. It never holds the body.
type Status struct {
	// ID is what the send returned. Ids sort by the time of the send.
	ID string `json:"id"`
	// Model is the name of the model that the message was sent with.
	Model string `json:"model"`
	State State  `json:"state"`
	// Attempts is how many attempts have counted against the model's limit.
	Attempts int `json:"attempts"`
	// MaybeDuplicate is set once an attempt has ended without the server's
	// verdict, so that a recipient may hold more than one copy.
	MaybeDuplicate bool `json:"maybe_duplicate"`
	// Dismissed is set once an operator has chosen to leave a failure as it is.
	Dismissed bool `json:"dismissed,omitempty"`
	// Erased is set once a recipient has been erased, and with them the content.
	Erased bool `json:"erased,omitempty"`
	// Kept is true if the message's content can be read, because its model had the setting keep when it was queued.
	Kept bool `json:"kept,omitempty"`
	// Archives is how many of the Recipients, at the end of the list, come only from the model's bcc.
	Archives uint8 `json:"archives,omitempty"`
	// Error says why the message was not sent, or why it is still waiting.
	Error string `json:"error"`
	// Reason says the same as a code, for programs.
	Reason Reason `json:"reason"`
	// Key is the caller's idempotency key, or "".
	Key string `json:"key"`
	// Tags and Metadata are what the caller gave with the message. They are never put in the mail.
	Tags     []string          `json:"tags,omitempty"`
	Metadata map[string]string `json:"metadata,omitempty"`
	// RetryOf is the id of the message that this one retries, and RetriedAs
	// that of the one that retries this.
	RetryOf   string `json:"retry_of,omitempty"`
	RetriedAs string `json:"retried_as,omitempty"`
	// ReplacedBy is the id of the message that has taken over this one's key. If this one had
	// yet to leave, it never will.
	ReplacedBy string `json:"replaced_by,omitempty"`
	// ResendOf is the id of the message whose content this one sends again.
	ResendOf string `json:"resend_of,omitempty"`
	// MessageID is the Message-ID header, with its angle brackets.
	MessageID string `json:"message_id"`
	// ProviderID is the provider's own id for the message. If it went in several transactions, it is that of the last.
	ProviderID string `json:"provider_id,omitempty"`
	Subject    string `json:"subject"`
	// Server names the server of the latest attempt.
	Server   string    `json:"server"`
	QueuedAt time.Time `json:"queued_at"`
	// SendAt is set if the message was scheduled for a later time than QueuedAt.
	SendAt time.Time `json:"send_at,omitzero"`
	// DueAt is the earliest time of the next attempt, or of the last one.
	DueAt time.Time `json:"due_at,omitzero"`
	// FinishedAt is when the state became final.
	FinishedAt time.Time `json:"finished_at,omitzero"`
	// Recipients has the outcome for each address in To, Cc and Bcc.
	Recipients []Recipient `json:"recipients"`
	// History holds the latest attempts, oldest first.
	History []Attempt `json:"history,omitempty"`
	// Feedback is what came back after a server had accepted the message. It does not change State.
	Feedback []Feedback `json:"feedback,omitempty"`
}

// Feedback is a bounce or a complaint about one recipient.
type Feedback struct {
	At      time.Time `json:"at"`
	Address string    `json:"address"`
	// Kind is "hard" if the address does not exist, "soft" for any other failure or a delay, or "complaint".
	Kind string `json:"kind"`
	// Status is a code of RFC 3463, such as 5.1.1, if the report has one.
	Status string `json:"status"`
	// Reason is the report's own explanation.
	Reason string `json:"reason"`
}

// Recipient is the outcome for one address. Code and Reply are the server's latest reply about it.
type Recipient struct {
	Address string `json:"address"`
	State   State  `json:"state"`
	Code    int    `json:"code"`
	Reply   string `json:"reply"`
	// Attempts can be fewer than the message's, where recipients go in several batches.
	Attempts int `json:"attempts"`
	// DeliveredAt is set once a provider has reported that the recipient's own server took the mail.
	DeliveredAt time.Time `json:"delivered_at,omitzero"`
}

// Attempt is one try at delivery. Code is 0 where the server gave no reply;
// Reply then says what happened instead.
type Attempt struct {
	At     time.Time `json:"at"`
	Server string    `json:"server"`
	Code   int       `json:"code"`
	Reply  string    `json:"reply"`
}

// Clone returns a copy that shares no slice or map with s.
func (s Status) Clone() Status {
	s.Recipients = slices.Clone(s.Recipients)
	s.History = slices.Clone(s.History)
	s.Feedback = slices.Clone(s.Feedback)
	s.Tags = slices.Clone(s.Tags)
	s.Metadata = maps.Clone(s.Metadata)
	return s
}
