package hook

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/mime/header"
)

var mailgun = Provider{
	IDField:    header.IDField{Name: "X-Mailgun-Variables", Key: idKey},
	ProviderID: queuedAs,
	read:       readMailgun,
}

// mailgunRetries covers the eight hours for which Mailgun repeats a request.
const mailgunRetries = 9 * time.Hour

// readMailgun checks a signature that is in the body, and covers only its own timestamp and token.
func readMailgun(secret string, r Request) (Batch, error) {
	body, _ := decodeObject(r.Body) // a body that is not JSON has no signature, and fails below
	proof := body.child("signature")
	signed := proof.text("timestamp") + proof.text("token")
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(signed))
	if !hmac.Equal([]byte(proof.text("signature")), hex.AppendEncode(nil, mac.Sum(nil))) {
		return Batch{}, ErrForged
	}
	expires, err := checkAge(proof.text("timestamp"), mailgunRetries)
	if err != nil {
		return Batch{}, err
	}
	event := body.child("event-data")
	report := Report{
		Recipient: mailgunRecipient(event),
		ID:        event.child("user-variables").text(idKey),
		MessageID: event.child("message").child("headers").text("message-id"),
	}
	return Batch{Reports: []Report{report}, Nonce: signed, NonceExpires: expires}, nil
}

func mailgunRecipient(event object) bounce.Recipient {
	switch event.text("event") {
	case "delivered":
		return bounce.Recipient{Address: event.text("recipient"), Kind: bounce.Delivered}
	case "complained":
		return bounce.Recipient{Address: event.text("recipient"), Kind: bounce.Complaint}
	case "failed":
		return mailgunFailure(event)
	default:
		return bounce.Recipient{}
	}
}

func mailgunFailure(event object) bounce.Recipient {
	addr := event.text("recipient")
	reason := event.text("reason")
	outcome := event.child("delivery-status")
	status := outcome.text("enhanced-code")
	reply := cmp.Or(outcome.text("message"), outcome.text("description"), reason)
	switch {
	case strings.HasPrefix(reason, "suppress-"):
		return bounce.NotSent("Mailgun", addr, reason)
	case event.text("severity") != "permanent":
		return bounce.Delay(addr, status, reply)
	case reason == "old", reason == "espblock": // Mailgun gave up on a temporary fault, or was itself blocked
		return bounce.SoftFailure(addr, status, reply)
	default:
		return bounce.Refusal(addr, status, reply)
	}
}
