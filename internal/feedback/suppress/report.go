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

// Report is a bounce, a complaint or a delivery that is believed.
type Report struct {
	bounce.Recipient
	// Message and Model may be unknown. A repeat is recognised by Message, or by any of the mail's OtherNames.
	Message, Model string
	OtherNames     []string
	// Refused says that the server did not accept the mail, which its status shows already.
	Refused bool
	// Nonce, if it has a text, makes the report new only if no other has had it.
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
	if err := l.withholdErased(ctx, addresses, stored); err != nil {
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
	keyFor := func(mail string) string { return digest(fmt.Sprintln(mail, r.Address, r.Kind, r.Delayed)) }
	if r.Kind == bounce.Delivered {
		// The status shows a delivery once it is stored, so its keys need only catch repeats that arrive together.
		// Each has the keys of two periods, so that those on either side of a period's end share one.
		const period = 10 * time.Minute
		key := keyFor(r.Message)
		end := now.Truncate(period).Add(period)
		return append(keys, store.ExpiringKey(key, end), store.ExpiringKey(key, end.Add(period)))
	}
	for _, mail := range slices.Compact(slices.Sorted(slices.Values(append(r.OtherNames, r.Message)))) {
		if mail != "" {
			keys = append(keys, keyFor(mail))
		}
	}
	return keys
}

// Leave takes a ticket's holder off its list.
func (l *List) Leave(ctx context.Context, t unsubscribe.Ticket) error {
	left := []store.Report{{
		Message: t.Message, Event: ticketEvent(store.RecipientUnsubscribed, t),
		Suppression: &store.Suppression{Reason: Unsubscribed, List: t.List, Since: time.Now(), Message: t.Message},
	}}
	if err := l.withholdErased(ctx, []string{t.Address}, left); err != nil {
		return err
	}
	_, err := l.store.AddReports(ctx, left...)
	return err
}

// Rejoin undoes Leave.
func (l *List) Rejoin(ctx context.Context, t unsubscribe.Ticket) error {
	back := []store.Report{{Message: t.Message, Event: ticketEvent(store.RecipientResubscribed, t)}}
	if err := l.withholdErased(ctx, []string{t.Address}, back); err != nil {
		return err
	}
	count, err := l.Remove(ctx, t.Address, Unsubscribed, t.List)
	if count == 0 || err != nil {
		return err
	}
	return l.store.AddEvent(ctx, *back[0].Event)
}

func ticketEvent(eventType string, t unsubscribe.Ticket) *store.Event {
	return event.About(eventType, event.Recipient{ID: t.Message, Model: t.Model, Address: t.Address, List: t.List})
}

// withholdErased gives each report's Suppression and Event the form in which they may be stored: a link in an
// old mail must not bring back an address that has been erased. addresses are those that the reports are about.
func (l *List) withholdErased(ctx context.Context, addresses []string, reports []store.Report) error {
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
	addressesLeft := map[string][]string{} // of each message that an erasure has touched, sorted
	for _, message := range messages {
		if message.Erased {
			addressesLeft[message.ID] = store.Addresses(message.Recipients)
		}
	}
	for i, report := range reports {
		stored, erased := storedAs(addresses[i], existing[i])
		left, messageErased := addressesLeft[report.Message]
		_, isLeft := slices.BinarySearch(left, store.Fold(addresses[i]))
		if messageErased && !isLeft {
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
