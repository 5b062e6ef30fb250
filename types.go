package mailpool

import (
	"github.com/mailpool/mailpool/config"
	"github.com/mailpool/mailpool/queue"
)

// Config is a whole configuration, as a file holds it.
// [config.Config] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.Config
type Config = config.Config

// ServerConfig is an account to send through, with the limits that its models share.
// [config.Server] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.Server
type ServerConfig = config.Server

// OAuth2Config says how a server or a mailbox gets its access tokens.
// [config.OAuth2] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.OAuth2
type OAuth2Config = config.OAuth2

// ModelConfig is a kind of mail, with its sender, templates and queue.
// [config.Model] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.Model
type ModelConfig = config.Model

// RetryConfig spaces the attempts at a message.
// [config.Retry] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.Retry
type RetryConfig = config.Retry

// BrandConfig says whose mail it is, for the theme of mail in Markdown.
// [config.Brand] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.Brand
type BrandConfig = config.Brand

// DKIMConfig names the key that signs a model's mail.
// [config.DKIM] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.DKIM
type DKIMConfig = config.DKIM

// SandboxConfig keeps a test system from mailing real people.
// [config.Sandbox] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.Sandbox
type SandboxConfig = config.Sandbox

// SubmissionConfig has "mailpool serve" take mail by SMTP.
// [config.Submission] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.Submission
type SubmissionConfig = config.Submission

// WebhookConfig is an endpoint to which events are posted.
// [config.Webhook] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.Webhook
type WebhookConfig = config.Webhook

// UnsubscribeConfig says how the unsubscribe links in a list's mail are made.
// [config.Unsubscribe] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.Unsubscribe
type UnsubscribeConfig = config.Unsubscribe

// MailboxConfig is an IMAP mailbox that is read for bounces and complaints.
// [config.Mailbox] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.Mailbox
type MailboxConfig = config.Mailbox

// HTTPConfig sets the address and the tokens of the HTTP API.
// [config.HTTP] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.HTTP
type HTTPConfig = config.HTTP

// TokenConfig is a bearer token, and what it may do.
// [config.Token] describes each field and its default:
//
//	go doc github.com/mailpool/mailpool/config.Token
type TokenConfig = config.Token

// Rate is at most Count in any stretch of time Per. See [queue.Rate].
type Rate = queue.Rate

type (
	// Status is what is known about a message. It never holds the body. [queue.Status] describes its fields.
	Status = queue.Status
	// Recipient is the outcome for one address. [queue.Recipient] describes its fields.
	Recipient = queue.Recipient
	// Attempt is one try at delivery. [queue.Attempt] describes its fields.
	Attempt = queue.Attempt
	// Feedback is a bounce or a complaint about one recipient. [queue.Feedback] describes its fields.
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

// StateSuppressed applies only to recipients, never to messages. The sandbox or a suppression
// forbids mailing the recipient, who therefore did not get the mail and will not be retried.
const StateSuppressed = queue.Suppressed
