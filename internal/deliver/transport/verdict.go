package transport

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Verdict is what became of a message for one recipient. The zero Verdict says that nothing happened to it: a
// connection that had worked ended before the message's turn.
type Verdict struct {
	Outcome Outcome
	Scope   Scope
	// UsedUp says that the connection had carried as much mail as the server
	// allows, and that this message only happened to be next.
	UsedUp bool
	// NoSuchAddress says that the recipient was refused because their address does not exist.
	NoSuchAddress bool
	// AtSender says that the refusal came as soon as the sender was named, so a [SenderProber] can ask again.
	AtSender bool
	// Code and Text are the server's reply. Without a Code, Text says what happened instead.
	Code int
	Text string
	// ProviderID is what the server calls a message that it has accepted, if reports on it go by that.
	ProviderID string
	// Hint is the likely cure, where one is known.
	Hint string
	// Wait is how long the server asked to be left alone, if it did.
	Wait time.Duration
	// Pattern is set on a refusal that may be about the account, though it does not say so. Similar refusals have the
	// same pattern, and a series of them shows that the account is refused.
	Pattern string
}

// Outcome is the server's answer, whatever its words.
type Outcome int8

const (
	// TryLater means that it was not accepted, and may be another time.
	TryLater Outcome = iota
	// Accepted means that the server has taken the message on.
	Accepted
	// Refused means that it was refused permanently.
	Refused
	// InDoubt means that the server had all of it, and no answer came.
	InDoubt
)

// Scope is what an outcome is about. Only Recipient and Message are held against a message.
type Scope int8

const (
	// Connection means that the connection failed, or could take no more.
	Connection Scope = iota
	// Recipient means that the outcome is about one recipient alone.
	Recipient
	// Message means that the outcome is about the message, whoever it is for.
	Message
	// Capability means that this server cannot carry such a message. Another may.
	Capability
	// Account means that the server is throttling it (TryLater), or takes none
	// of this sender's mail (Refused).
	Account
)

func (v Verdict) String() string {
	text := v.Text
	if v.Code != 0 {
		text = strings.TrimSpace(strconv.Itoa(v.Code) + " " + text)
	}
	if v.Hint != "" {
		text += " (" + v.Hint + ")"
	}
	return text
}

// Health is whether a server can take mail and, if not, why.
type Health string

// The states of health. The root package documents what each means.
const (
	OK             Health = "ok"
	Down           Health = "down"
	Throttled      Health = "throttled"
	LoginRefused   Health = "login_refused"
	Misconfigured  Health = "misconfigured"
	AccountRefused Health = "account_refused"
)

// Error is why a connection could not be made, or cannot go on.
type Error struct {
	// Health is what that shows about the server. It is OK if another
	// connection is likely to work.
	Health Health
	Err    error
}

func (e *Error) Error() string { return e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// HealthOf returns what an error from Dial or Send shows about the server.
func HealthOf(err error) Health {
	if known, ok := errors.AsType[*Error](err); ok {
		return known.Health
	}
	return Down
}
