// Package hook turns the requests of hosted providers' webhooks into reports. It has a file for each provider,
// which checks who sent a request and reads its events. Whether a report is about our mail is decided elsewhere.
package hook

import (
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/mime/header"
)

// These errors are the request's fault. None of them quotes the request.
var (
	ErrForged    = errors.New("the request's signature or password does not match the server's hook_secret")
	ErrStale     = errors.New("the request's timestamp is too far from this machine's time")
	ErrMalformed = errors.New("the body is not the JSON that the server's provider sends")
)

const (
	// idKey is what a message's id is called in a provider's metadata.
	idKey = "mailpool-id"
	// clockSkew is how far a provider's clock may differ from ours.
	clockSkew = 5 * time.Minute
)

// Report is what a provider says of one recipient of one mail.
type Report struct {
	bounce.Recipient
	// ID is mailpool's id for the message. MessageID and ProviderID are used only if it is empty.
	ID, MessageID, ProviderID string
	// NeedsSoleRecipient is true if the event could be about any of the mail's recipients.
	NeedsSoleRecipient bool
}

// Batch is what one request says.
type Batch struct {
	// Reports leaves out the events that we have no use for.
	Reports []Report
	// Nonce is set if the signature does not cover the body. The batch then has at most one report, and no other
	// request with that nonce may count before NonceExpires.
	Nonce        string
	NonceExpires time.Time
}

// Request is a POST to a hook.
type Request struct {
	Header http.Header
	Body   []byte
}

// Provider is one provider's way to carry our id, and to report on a mail.
type Provider struct {
	// IDField carries the message's id to the provider.
	IDField header.IDField
	// ProviderID returns the provider's id for a mail from the text of its 250, or "".
	ProviderID func(reply string) string

	read func(secret string, r Request) (Batch, error)
}

var providers = map[string]*Provider{
	"postmark": &postmark,
	"mailgun":  &mailgun,
	"sendgrid": &sendGrid,
	"resend":   &resend,
}

// Of returns a server's provider, or nil if the server has no hook_secret.
func Of(server config.Server) *Provider { return providers[config.HookProvider(server)] }

// Read checks that a request is from the provider of a server that has a hook_secret, and returns what it says.
func Read(server config.Server, r Request) (Batch, error) {
	// If the secret's variable is unset, its name must not serve as the secret.
	if err := config.CheckHookSecrets(server); err != nil {
		return Batch{}, err
	}
	batch, err := Of(server).read(server.HookSecret, r)
	if err != nil {
		return Batch{}, err
	}
	var used []Report
	for _, report := range batch.Reports {
		report.Recipient = report.Tidied()
		if report.Kind != "" && report.Address != "" {
			used = append(used, report)
		}
	}
	batch.Reports = used
	return batch, nil
}

// checkAge takes a signed time in Unix seconds, and returns the moment after which it is refused.
// retriedFor is how long the provider may repeat a request without signing it anew.
func checkAge(timestamp string, retriedFor time.Duration) (expires time.Time, _ error) {
	seconds, err := strconv.ParseInt(timestamp, 10, 64)
	signed := time.Unix(seconds, 0)
	age := time.Since(signed)
	if err != nil || age < -clockSkew || age > retriedFor+clockSkew {
		return time.Time{}, ErrStale
	}
	return signed.Add(retriedFor + clockSkew), nil
}
