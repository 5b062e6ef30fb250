package bounce

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/header"
)

type sesRecipient struct{ EmailAddress, Status, DiagnosticCode string }

// sesNotification has what SES publishes for an identity, and for a configuration set.
type sesNotification struct {
	Mail struct {
		MessageID string
		Headers   []struct{ Name, Value string }
	}
	Bounce struct {
		BounceType, BounceSubType string
		BouncedRecipients         []sesRecipient
	}
	Complaint struct {
		ComplaintFeedbackType string
		ComplainedRecipients  []sesRecipient
	}
	DeliveryDelay struct{ DelayedRecipients []sesRecipient }
}

// ParseSES reads the Message that SNS brings. What is not a bounce, a delay or a complaint has no recipients.
func ParseSES(message string) (r Report) {
	var n sesNotification
	if json.NewDecoder(strings.NewReader(message)).Decode(&n) != nil {
		return r
	}
	r.ProviderID = n.Mail.MessageID
	for _, field := range n.Mail.Headers {
		r.Returned += field.Name + ": " + field.Value + "\n"
		if strings.EqualFold(field.Name, "Message-ID") {
			r.MessageIDs = append(r.MessageIDs, field.Value)
		}
	}
	for _, to := range n.Bounce.BouncedRecipients {
		bounced := to.bounced(false)
		// Permanent also covers a refusal as spam, and an address on the account's own list for any cause.
		switch b := n.Bounce; {
		case b.BounceType != "Permanent", b.BounceSubType == "OnAccountSuppressionList":
			bounced.Kind = Soft
		case b.BounceSubType == "NoEmail", b.BounceSubType == "General" && to.DiagnosticCode+to.Status == "":
			bounced.Kind = Hard
		}
		bounced.Reason = cmp.Or(bounced.Reason, n.Bounce.BounceType+" "+n.Bounce.BounceSubType)
		r.Recipients = append(r.Recipients, bounced)
	}
	for _, to := range n.DeliveryDelay.DelayedRecipients {
		r.Recipients = append(r.Recipients, to.bounced(true))
	}
	for _, to := range n.Complaint.ComplainedRecipients {
		if kind := cmp.Or(n.Complaint.ComplaintFeedbackType, "abuse"); isComplaint(kind) {
			r.Recipients = append(r.Recipients, Recipient{Address: to.EmailAddress, Kind: Complaint, Reason: kind})
		}
	}
	r.Recipients = tidy(r.Recipients)
	return r
}

func (to sesRecipient) bounced(delayed bool) Recipient {
	return Recipient{
		Address: to.EmailAddress,
		Status:  StatusIn(to.Status),
		Reason:  untyped(to.DiagnosticCode),
		Delayed: delayed,
	}.judged("")
}

func isFromSNS(h *header.Header) bool {
	return h.Get("X-Amz-Sns-Message-Id") != "" || strings.Contains(h.Get("From"), "@sns.amazonaws.com")
}

// readMailedSES reads a notification that came by mail, bare or in SNS's envelope.
// A relay may have broken its long line.
func readMailedSES(text string) Report {
	var envelope struct{ Message string }
	text = strings.ReplaceAll(text, "!\n ", "")
	_ = json.NewDecoder(strings.NewReader(text)).Decode(&envelope) // then it is no envelope
	return ParseSES(cmp.Or(envelope.Message, text))
}
