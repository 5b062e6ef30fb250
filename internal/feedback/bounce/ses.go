package bounce

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/header"
)

type sesRecipient struct{ EmailAddress, Status, DiagnosticCode string }

// sesNotification has what SES publishes for an identity, and for a configuration set.
type sesNotification struct {
	Mail struct {
		MessageID   string
		Destination []string
		Headers     []struct{ Name, Value string }
	}
	Bounce struct {
		BounceType, BounceSubType string
		BouncedRecipients         []sesRecipient
	}
	Complaint struct {
		ComplaintFeedbackType, ComplaintSubType string
		ComplainedRecipients                    []sesRecipient
	}
	DeliveryDelay struct{ DelayedRecipients []sesRecipient }
	Delivery      struct{ Recipients []string }
	Reject        *struct{ Reason string }
}

// neverTried are the subtypes by which SES says that it held a mail back. They tell nothing new of the address.
var neverTried = []string{
	"Suppressed", "OnAccountSuppressionList", "OnTenantSuppressionList", "EmailValidationSuppressed",
	"UnsubscribedRecipient",
}

// ParseSES reads the Message that SNS brings.
// The report has no recipients unless the message is a delivery, a bounce, a delay, a rejection or a complaint.
func ParseSES(message string) (report Notification) {
	var notification sesNotification
	if json.NewDecoder(strings.NewReader(message)).Decode(&notification) != nil {
		return report
	}
	report.ProviderID = notification.Mail.MessageID
	for _, field := range notification.Mail.Headers {
		report.Returned += field.Name + ": " + field.Value + "\n"
		if strings.EqualFold(field.Name, "Message-ID") {
			report.MessageIDs = append(report.MessageIDs, field.Value)
		}
	}
	for _, to := range notification.Bounce.BouncedRecipients {
		bounced := to.bounced(false)
		// SES also calls a refusal as spam Permanent, so that alone does not make a bounce hard.
		details := notification.Bounce
		switch {
		case slices.Contains(neverTried, details.BounceSubType):
			bounced = NotSent("SES", to.EmailAddress, details.BounceSubType)
		case details.BounceType != "Permanent":
			bounced.Kind = Soft
		case details.BounceSubType == "NoEmail",
			details.BounceSubType == "General" && to.DiagnosticCode+to.Status == "":
			bounced.Kind = Hard
		}
		bounced.Reason = cmp.Or(bounced.Reason, notification.Bounce.BounceType+" "+notification.Bounce.BounceSubType)
		report.Recipients = append(report.Recipients, bounced)
	}
	for _, to := range notification.DeliveryDelay.DelayedRecipients {
		report.Recipients = append(report.Recipients, to.bounced(true))
	}
	for _, addr := range notification.Delivery.Recipients {
		report.Recipients = append(report.Recipients, Recipient{Address: addr, Kind: Delivered})
	}
	if notification.Reject != nil {
		for _, addr := range notification.Mail.Destination {
			report.Recipients = append(report.Recipients,
				NotSent("SES", addr, cmp.Or(notification.Reject.Reason, "Reject")))
		}
	}
	report.Recipients = tidy(append(report.Recipients, notification.complaints()...))
	return report
}

func (n *sesNotification) complaints() (list []Recipient) {
	kind := cmp.Or(n.Complaint.ComplaintFeedbackType, "abuse")
	subtype := n.Complaint.ComplaintSubType
	heldBack := slices.Contains(neverTried, subtype)
	for _, to := range n.Complaint.ComplainedRecipients {
		if heldBack {
			list = append(list, NotSent("SES", to.EmailAddress, subtype))
		} else if isComplaint(kind) {
			list = append(list, Recipient{Address: to.EmailAddress, Kind: Complaint, Reason: kind})
		}
	}
	// Most receivers hide who complained, and SES then lists everyone who might have.
	if !heldBack && len(tidy(list)) > 1 {
		return []Recipient{{Kind: Complaint, Reason: kind, Hidden: true}}
	}
	return list
}

func (to sesRecipient) bounced(delayed bool) Recipient {
	return Recipient{
		Address: to.EmailAddress,
		Status:  StatusIn(to.Status),
		Reason:  untyped(to.DiagnosticCode),
		Delayed: delayed,
	}.classified("")
}

func isFromSNS(h *header.Header) bool {
	return h.Get("X-Amz-Sns-Message-Id") != "" || strings.Contains(h.Get("From"), "@sns.amazonaws.com")
}

// readMailedSES reads a notification that came by mail, bare or in SNS's envelope.
// A relay may have broken its long line.
func readMailedSES(text string) Notification {
	var envelope struct{ Message string }
	text = strings.ReplaceAll(text, "!\n ", "")
	_ = json.NewDecoder(strings.NewReader(text)).Decode(&envelope) // if this fails, text is bare
	report := ParseSES(cmp.Or(envelope.Message, text))
	// Anyone who has seen a mail could write this, so it is no proof of a delivery.
	report.Recipients = slices.DeleteFunc(report.Recipients, func(r Recipient) bool { return r.Kind == Delivered })
	return report
}
