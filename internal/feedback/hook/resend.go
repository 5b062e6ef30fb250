package hook

import (
	"cmp"
	"crypto/hmac"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/feedback/webhook"
	"github.com/mailpool/mailpool/internal/mime/header"
)

// resendIDField is a header of our own. Resend has none for metadata, but may list a mail's headers in its events.
const resendIDField = "X-Mailpool-ID"

var resend = Provider{
	IDField:    header.IDField{Name: resendIDField},
	ProviderID: uuidIn,
	read:       readResend,
}

func readResend(secret string, r Request) (Batch, error) {
	if err := verifyResend(secret, r); err != nil {
		return Batch{}, err
	}
	event, err := decodeObject(r.Body)
	if err != nil {
		return Batch{}, err
	}
	data := event.child("data")
	to := data.texts("to")
	if len(to) != 1 {
		return Batch{}, nil
	}
	report := Report{
		Recipient:          resendRecipient(event.text("type"), to[0], data),
		MessageID:          data.text("message_id"),
		ProviderID:         data.text("email_id"),
		NeedsSoleRecipient: true,
	}
	for _, item := range data.list("headers") {
		field, _ := item.(map[string]any)
		if strings.EqualFold(object(field).text("name"), resendIDField) {
			report.ID = object(field).text("value")
		}
	}
	return Batch{Reports: []Report{report}}, nil
}

// verifyResend follows Standard Webhooks. A request has several signatures while a secret is being replaced.
func verifyResend(secret string, r Request) error {
	key, err := config.ResendKey(secret)
	if err != nil {
		return err
	}
	timestamp := r.Header.Get("Svix-Timestamp")
	wanted := webhook.Signature(key, r.Header.Get("Svix-Id"), timestamp, r.Body)
	isWanted := func(given string) bool { return hmac.Equal([]byte(given), []byte(wanted)) }
	if !slices.ContainsFunc(strings.Fields(r.Header.Get("Svix-Signature")), isWanted) {
		return ErrForged
	}
	_, err = checkAge(timestamp, 0) // each retry is signed anew
	return err
}

func resendRecipient(eventType, addr string, data object) bounce.Recipient {
	switch eventType {
	case "email.delivered":
		return bounce.Recipient{Address: addr, Kind: bounce.Delivered}
	case "email.complained":
		return bounce.Recipient{Address: addr, Kind: bounce.Complaint}
	case "email.delivery_delayed":
		return bounce.Delay(addr, "", "delayed")
	case "email.suppressed":
		return bounce.NotSent("Resend", addr, cmp.Or(data.child("suppressed").text("type"), "suppressed"))
	case "email.failed":
		return bounce.NotSent("Resend", addr, cmp.Or(data.child("failed").text("reason"), "failed"))
	case "email.bounced":
		return resendBounce(addr, data.child("bounce"))
	default:
		return bounce.Recipient{}
	}
}

// resendBounce classifies a bounce. It ignores the bounce's message for that, which is Resend's stock explanation
// and not the server's reply.
func resendBounce(addr string, details object) bounce.Recipient {
	subtype := details.text("subType")
	reply := strings.TrimSpace(strings.Join(details.texts("diagnosticCode"), "\n"))
	soft := bounce.SoftFailure(addr, "", cmp.Or(reply, details.text("message")))
	switch {
	case strings.Contains(subtype, "Suppress"):
		return bounce.NotSent("Resend", addr, subtype)
	case details.text("type") != "Permanent":
		return soft
	case subtype == "NoEmail":
		return bounce.Recipient{Address: addr, Kind: bounce.Hard, Status: soft.Status, Reason: soft.Reason}
	case reply == "":
		return soft
	default:
		return bounce.Refusal(addr, "", reply)
	}
}
