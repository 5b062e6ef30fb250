package hook

import (
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/mime/header"
)

var sendGrid = Provider{
	IDField:    header.IDField{Name: "X-SMTPAPI", Within: "unique_args", Key: idKey},
	ProviderID: queuedAs,
	read:       readSendGrid,
}

// sendGridRetries covers the day for which SendGrid repeats a request.
const sendGridRetries = 25 * time.Hour

func readSendGrid(secret string, r Request) (Batch, error) {
	if err := verifySendGrid(secret, r); err != nil {
		return Batch{}, err
	}
	var events []object
	if json.Unmarshal(r.Body, &events) != nil {
		return Batch{}, ErrMalformed
	}
	var batch Batch
	for _, event := range events {
		report := Report{Recipient: sendGridRecipient(event), ID: event.text(idKey)}
		// A late bounce may have lost our id. A delivery without it is another sender's, and not worth a search.
		if report.Kind != bounce.Delivered {
			report.MessageID = event.text("smtp-id")
		}
		batch.Reports = append(batch.Reports, report)
	}
	return batch, nil
}

func verifySendGrid(secret string, r Request) error {
	key, err := config.SendGridKey(secret)
	if err != nil {
		return err
	}
	timestamp := r.Header.Get("X-Twilio-Email-Event-Webhook-Timestamp")
	signature, err := base64.StdEncoding.DecodeString(r.Header.Get("X-Twilio-Email-Event-Webhook-Signature"))
	digest := sha256.Sum256(append([]byte(timestamp), r.Body...))
	if err != nil || !ecdsa.VerifyASN1(key, digest[:], signature) {
		return ErrForged
	}
	_, err = checkAge(timestamp, sendGridRetries)
	return err
}

func sendGridRecipient(event object) bounce.Recipient {
	addr := event.text("email")
	status := event.text("status")
	reason := event.text("reason")
	switch event.text("event") {
	case "delivered":
		return bounce.Recipient{Address: addr, Kind: bounce.Delivered}
	case "spamreport":
		return bounce.Recipient{Address: addr, Kind: bounce.Complaint}
	case "deferred":
		return bounce.Delay(addr, status, event.text("response"))
	case "dropped":
		return bounce.NotSent("SendGrid", addr, reason)
	case "bounce":
		if event.text("type") == "blocked" || event.text("type") == "expired" {
			return bounce.SoftFailure(addr, status, reason)
		}
		return bounce.Refusal(addr, status, reason)
	default:
		return bounce.Recipient{}
	}
}
