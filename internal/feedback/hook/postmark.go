package hook

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"strings"

	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/mime/header"
)

var postmark = Provider{
	IDField:    header.IDField{Name: "X-PM-Metadata-" + idKey},
	ProviderID: queuedAs,
	read:       readPostmark,
}

// readPostmark checks the password of Basic auth, since Postmark signs nothing.
func readPostmark(secret string, r Request) (Batch, error) {
	_, password, _ := (&http.Request{Header: r.Header}).BasicAuth()
	// Digests are compared, so that the time taken does not show the secret's length.
	given := sha256.Sum256([]byte(password))
	wanted := sha256.Sum256([]byte(secret))
	if subtle.ConstantTimeCompare(given[:], wanted[:]) != 1 {
		return Batch{}, ErrForged
	}
	event, err := decodeObject(r.Body)
	if err != nil {
		return Batch{}, err
	}
	report := Report{Recipient: postmarkRecipient(event)}
	metadata := event.child("Metadata")
	for key := range metadata {
		if strings.EqualFold(key, idKey) { // it was part of a header's name, whose letter case may change
			report.ID = metadata.text(key)
		}
	}
	return Batch{Reports: []Report{report}}, nil
}

func postmarkRecipient(event object) bounce.Recipient {
	switch event.text("RecordType") {
	case "Delivery":
		return bounce.Recipient{Address: event.text("Recipient"), Kind: bounce.Delivered}
	case "SpamComplaint":
		return bounce.Recipient{Address: event.text("Email"), Kind: bounce.Complaint}
	case "Bounce":
		return postmarkBounce(event)
	default:
		return bounce.Recipient{}
	}
}

func postmarkBounce(event object) bounce.Recipient {
	addr := event.text("Email")
	bounceType := event.text("Type")
	reply := cmp.Or(event.text("Details"), bounceType)
	switch bounceType {
	case "HardBounce":
		return bounce.Refusal(addr, "", reply)
	case "Transient":
		return bounce.Delay(addr, "", reply)
	case "SpamComplaint":
		return bounce.Recipient{Address: addr, Kind: bounce.Complaint}
	case "BadEmailAddress", "ManuallyDeactivated", "SMTPApiError":
		return bounce.NotSent("Postmark", addr, bounceType)
	case "AutoResponder", "AddressChange", "ChallengeVerification", "OpenRelayTest", "Subscribe", "Unsubscribe":
		return bounce.Recipient{} // a reply, and no failure
	default:
		return bounce.SoftFailure(addr, "", reply)
	}
}
