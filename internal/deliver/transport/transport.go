// Package transport is the way out: all that the relay and the workers know of
// how mail reaches a server. A transport speaks one protocol, and turns what
// the server says in it into a [Verdict] for each recipient.
package transport

import (
	"context"
	"errors"

	"github.com/mailpool/mailpool/internal/mime/header"
	"github.com/mailpool/mailpool/internal/mime/wire"
)

// Transport reaches one server, with one set of credentials.
type Transport interface {
	// Address returns the server's address, for logs and reports.
	Address() string
	// Dial returns a connection that is ready for mail. The Session is filled in as far as the dial got, even if it
	// failed. When ctx ends, now or later, the connection is cut.
	Dial(ctx context.Context) (Conn, Session, error)
	// Equal reports whether other has the same settings, so that a reload can
	// keep this one, with its connections and what it has learned.
	Equal(other Transport) bool
}

// A Checker is a transport that can learn more of its account than a Dial shows, without sending.
type Checker interface {
	// Check returns an error that says what the credentials lack to send from those addresses, if anything.
	Check(ctx context.Context, senders []string) (notes []string, err error)
}

// ReplacedByAmazon are the header fields that SES writes anew, however it is reached.
var ReplacedByAmazon = []string{"Date", "Message-ID"}

// Session is what a server showed of itself while a connection was made.
type Session struct {
	Greeting   string
	TLS        string // version and cipher; empty in clear
	Extensions []string
	Mechanism  string // the one that logged in
}

// Conn is an open connection. One goroutine at a time may use it.
type Conn interface {
	Traits() Traits
	// Send sends until the feed has nothing ready. After an error the
	// connection is only fit to be closed.
	Send(Feed) error
	// Lost is closed once the server has hung up.
	Lost() <-chan struct{}
	Close()
}

// SenderProber is a [Conn] that can ask whether the server takes a sender's mail, without sending any.
type SenderProber interface {
	// TakesSender leaves the connection fit only to be closed.
	TakesSender(from string) bool
}

// Traits say how to prepare mail for a connection.
type Traits struct {
	// Depth is how many messages it can have in flight: at least one.
	Depth int
	// Base64 asks for every part to be encoded, even plain ASCII.
	Base64 bool
	// EightBit says that it carries a body that is not ASCII.
	EightBit bool
	// Replaced are the header fields that the server removes or writes anew, which a
	// signature must therefore leave out.
	Replaced []string
	// OneSignature says that the server refuses a mail with two DKIM signatures.
	OneSignature bool
	// Added are header fields that the server needs, by name. A mail that has one of them keeps its own.
	Added map[string]string
	// IDField, if set, carries the message's id to a provider that gives it back in its reports.
	IDField *header.IDField
}

// ErrRevoked ends a connection through no fault of its server's.
var ErrRevoked = &Error{Health: OK, Err: errors.New("the message was held back before its content")}

// Feed supplies a connection with deliveries, and takes them back.
type Feed interface {
	// Next returns a delivery that is ready and permitted, or nil. It does not
	// wait for one: a message's end is never held back for more mail.
	Next() *Delivery
	// Revoked is asked just before the content of a delivery leaves, where that
	// comes some time after Next. If it is true, the content must not leave. The
	// delivery is done with empty verdicts, and Send fails with [ErrRevoked].
	Revoked() bool
	// Done is called once for each delivery, with its Verdicts filled in.
	Done(*Delivery)
	// Overlap is called after each write, and before a wait for the server. Slow work that is done here
	// overlaps with the round trip.
	Overlap()
}

// Delivery is one message for one set of recipients.
type Delivery struct {
	ID      string // the message's
	RetryOf string // the id of the one that it retries, if any
	From    string
	To      []string
	Content wire.Content
	// Repeat says that an earlier try at this message came to nothing.
	Repeat bool

	// Verdicts has one verdict for each address in To.
	Verdicts []Verdict
}
