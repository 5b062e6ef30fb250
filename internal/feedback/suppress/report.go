package suppress

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/feedback/event"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Report is a bounce, a complaint or a delivery that has been shown to be about our mail.
type Report struct {
	bounce.Recipient
	// Message is the mail's id. It and Model are empty if a trusted sender reports on mail that is no longer stored.
	Message, Model string
	// OtherIDs are the mail's Message-ID and provider id. A repeat of the report is recognised by any of its ids.
	OtherIDs []string
	// Refused says that the server did not accept the mail, which its status shows already.
	Refused bool
	// Nonce is optional. A report whose nonce has been seen before counts as a repeat.
	Nonce Nonce
}

// Nonce is a text that a provider uses in only one request. After Expires, that request is refused anyway.
type Nonce struct {
	Text    string
	Expires time.Time
}

// key returns the nonce's key in the store. It outlasts the nonce by an hour, since the clocks of a store's
// processes may differ.
func (n Nonce) key(digest func(string) string) string {
	return store.ExpiringKey(digest(n.Text), n.Expires.Add(time.Hour))
}

// Spend uses up a nonce, so that no later report with it counts as new.
func (l *List) Spend(ctx context.Context, nonce Nonce) error {
	digest, err := l.digester(ctx)
	if err != nil {
		return err
	}
	_, err = l.store.AddReports(ctx, store.Report{Keys: []string{nonce.key(digest)}})
	return err
}

// Record applies reports in one write, and says of each whether it was new.
func (l *List) Record(ctx context.Context, reports ...Report) (added []bool, _ error) {
	digest, err := l.digester(ctx)
	if err != nil || len(reports) == 0 {
		return nil, err
	}
	addresses := make([]string, len(reports))
	stored := make([]store.Report, len(reports))
	for i, r := range reports {
		addresses[i] = r.Address
		stored[i] = r.stored(digest)
	}
	if err := l.prepareForStore(ctx, addresses, stored); err != nil {
		return nil, err
	}
	return l.store.AddReports(ctx, stored...)
}

func (r Report) stored(digest func(string) string) store.Report {
	now := time.Now()
	// Other addresses are hidden, since an erasure of those people would not reach this text.
	reason := address.Redact(r.Reason, r.Address)
	stored := store.Report{Message: r.Message, Bounced: r.Kind == bounce.Hard, Complained: r.Kind == bounce.Complaint}
	stored.Keys = r.keys(digest, now)
	if !r.Refused {
		stored.Feedback = &queue.Feedback{At: now, Address: r.Address, Kind: r.Kind, Status: r.Status, Reason: reason}
	}
	eventType := store.RecipientBounced
	switch {
	case stored.Bounced:
		stored.Suppression = &store.Suppression{Reason: Bounced, Since: now, Detail: reason, Message: r.Message}
	case stored.Complained:
		stored.Suppression = &store.Suppression{Reason: Complained, Since: now, Detail: reason, Message: r.Message}
		eventType = store.RecipientComplained
	case r.Kind == bounce.Delivered:
		eventType = store.RecipientDelivered
	}
	if !r.Delayed {
		stored.Event = event.About(eventType, event.Recipient{
			ID:      r.Message,
			Model:   r.Model,
			Address: r.Address,
			Kind:    r.Kind,
			Status:  r.Status,
			Reason:  reason,
		})
	}
	return stored
}

// keys returns the keys by which the store recognises a repeat of the report.
func (r Report) keys(digest func(string) string, now time.Time) (keys []string) {
	if r.Nonce.Text != "" {
		keys = append(keys, r.Nonce.key(digest))
	}
	keyFor := func(id string) string { return digest(fmt.Sprintln(id, r.Address, r.Kind, r.Delayed)) }
	if r.Kind == bounce.Delivered {
		// The status shows a delivery once it is stored, so its keys need only catch repeats that arrive together.
		// It takes this period's key and the next one's, so that repeats across a period's end still match.
		const period = 10 * time.Minute
		key := keyFor(r.Message)
		end := now.Truncate(period).Add(period)
		return append(keys, store.ExpiringKey(key, end), store.ExpiringKey(key, end.Add(period)))
	}
	ids := slices.Concat(r.OtherIDs, []string{r.Message})
	slices.Sort(ids)
	for _, id := range slices.Compact(ids) {
		if id != "" {
			keys = append(keys, keyFor(id))
		}
	}
	return keys
}

// Unsubscribe takes a ticket's holder off the mailing list that the ticket is for.
func (l *List) Unsubscribe(ctx context.Context, t unsubscribe.Ticket) error {
	reports := []store.Report{{
		Message:     t.Message,
		Event:       ticketEvent(store.RecipientUnsubscribed, t),
		Suppression: &store.Suppression{Reason: Unsubscribed, List: t.List, Since: time.Now(), Message: t.Message},
	}}
	if err := l.prepareForStore(ctx, []string{t.Address}, reports); err != nil {
		return err
	}
	_, err := l.store.AddReports(ctx, reports...)
	return err
}

// Resubscribe undoes Unsubscribe.
func (l *List) Resubscribe(ctx context.Context, t unsubscribe.Ticket) error {
	reports := []store.Report{{Message: t.Message, Event: ticketEvent(store.RecipientResubscribed, t)}}
	if err := l.prepareForStore(ctx, []string{t.Address}, reports); err != nil {
		return err
	}
	_, err := l.remove(ctx, Query{Address: t.Address, Reason: Unsubscribed, List: t.List}, reports[0].Event)
	return err
}

func ticketEvent(eventType string, t unsubscribe.Ticket) *store.Event {
	return event.About(eventType, event.Recipient{ID: t.Message, Model: t.Model, Address: t.Address, List: t.List})
}

// prepareForStore sets the Address of each report's Suppression. addresses are those that the reports are about.
// For a person who has been erased, it uses a digest and blanks the report's texts, so that a link in an old mail
// cannot bring their address back.
func (l *List) prepareForStore(ctx context.Context, addresses []string, reports []store.Report) error {
	digest, err := l.digester(ctx)
	if err != nil {
		return err
	}
	existing, err := l.ownEntries(ctx, addresses...)
	if err != nil {
		return err
	}
	var ids []string
	for _, report := range reports {
		ids = append(ids, report.Message)
	}
	slices.Sort(ids)
	messages, err := l.store.Entries(ctx, slices.Compact(ids))
	if err != nil {
		return err
	}
	unerased := map[string][]string{} // the sorted addresses that remain in each message that an erasure has touched
	for _, message := range messages {
		if message.Erased {
			unerased[message.ID] = store.Addresses(message.Recipients)
		}
	}
	for i, report := range reports {
		stored, erased := storedAs(addresses[i], existing[i])
		remaining, messageErased := unerased[report.Message]
		_, remains := slices.BinarySearch(remaining, store.Fold(addresses[i]))
		if messageErased && !remains {
			stored = store.DigestPrefix + digest(addresses[i])
			erased = true
		}
		suppression := report.Suppression
		if suppression != nil {
			suppression.Address = stored
			if erased {
				suppression.Detail = ""
				suppression.Message = ""
			}
		}
		if erased && report.Event != nil {
			report.Event.Address = ""
			report.Event.Data = ""
		}
	}
	return nil
}
