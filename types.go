package mailpool

import (
	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/queue"
)

// These mirror a config file, key for key. A zero field takes its default;
// where zero means something else, the field is a pointer.
type (
	// Config is a whole file.
	Config = config.Config
	// ServerConfig is an account with a provider, with the limits that its models share.
	ServerConfig = config.Server
	// OAuth2Config says how a server gets tokens for XOAUTH2.
	OAuth2Config = config.OAuth2
	// ModelConfig is a kind of mail.
	ModelConfig = config.Model
	// RetryConfig spaces a model's attempts.
	RetryConfig = config.Retry
	// DKIMConfig names the key that signs a model's mail.
	DKIMConfig = config.DKIM
	// SandboxConfig keeps a test system from mailing real people.
	SandboxConfig = config.Sandbox
	// SubmissionConfig has "mailpool serve" take mail by SMTP.
	SubmissionConfig = config.Submission
	// WebhookConfig is an endpoint that is told of events.
	WebhookConfig = config.Webhook
	// UnsubscribeConfig says how the links in a list's mail are made.
	UnsubscribeConfig = config.Unsubscribe
	// MailboxConfig is an IMAP mailbox to which bounces and complaints come.
	MailboxConfig = config.Mailbox
	// HTTPConfig configures the service.
	HTTPConfig = config.HTTP
	// TokenConfig is a bearer token, and what it may do.
	TokenConfig = config.Token
	// Rate is at most Count in any stretch of time Per.
	Rate = queue.Rate
)

type (
	// Status is what is known about a message. It never holds the body.
	Status = queue.Status
	// Recipient is the outcome for one address.
	Recipient = queue.Recipient
	// Attempt is one try at delivery.
	Attempt = queue.Attempt
	// Feedback is a bounce or a complaint about one recipient.
	Feedback = queue.Feedback
	// State is how far a message, or one of its recipients, has come.
	State = queue.State
	// Reason is a stable code for why a message waits, or why it ended other
	// than as sent. Package queue has the values.
	Reason = queue.Reason
)

// A message is queued or sending until it ends in exactly one of the others.
const (
	StateQueued    = queue.Queued    // waiting for its turn, its time or another attempt
	StateSending   = queue.Sending   // on its way to a server; too late to cancel
	StateSent      = queue.Sent      // a server accepted it for every recipient
	StatePartial   = queue.Partial   // a server accepted it for some
	StateFailed    = queue.Failed    // refused for good, or out of attempts
	StateUnknown   = queue.Unknown   // the server's last reply was lost; it may have arrived
	StateExpired   = queue.Expired   // its time ran out while it waited
	StateCancelled = queue.Cancelled // withdrawn while it waited
)

// StateSuppressed is a state of recipients alone: one whom the sandbox or a
// suppression forbids to mail, and who is neither reached nor owed.
const StateSuppressed = queue.Suppressed
