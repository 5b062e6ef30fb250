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
// What is not a delivery, a bounce, a delay, a rejection or a complaint has no recipients.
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
		// Permanent also covers a refusal as spam.
		switch b := n.Bounce; {
		case slices.Contains(neverTried, b.BounceSubType):
			bounced = NotSent("SES", to.EmailAddress, b.BounceSubType)
		case b.BounceType != "Permanent":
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
	for _, addr := range n.Delivery.Recipients {
		r.Recipients = append(r.Recipients, Recipient{Address: addr, Kind: Delivered})
	}
	if n.Reject != nil {
		for _, addr := range n.Mail.Destination {
			r.Recipients = append(r.Recipients, NotSent("SES", addr, cmp.Or(n.Reject.Reason, "Reject")))
		}
	}
	r.Recipients = tidy(append(r.Recipients, n.complaints()...))
	return r
}

func (n *sesNotification) complaints() (list []Recipient) {
	kind, subtype := cmp.Or(n.Complaint.ComplaintFeedbackType, "abuse"), n.Complaint.ComplaintSubType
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
	report := ParseSES(cmp.Or(envelope.Message, text))
	// Anyone who has seen a mail could write this, so it is no proof of a delivery.
	report.Recipients = slices.DeleteFunc(report.Recipients, func(r Recipient) bool { return r.Kind == Delivered })
	return report
}
