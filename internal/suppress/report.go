package suppress

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/address"
	"github.com/mailpool/mailpool/internal/bounce"
	"github.com/mailpool/mailpool/internal/event"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/unsubscribe"
	"github.com/mailpool/mailpool/queue"
)

// Report is a bounce or a complaint that is believed.
type Report struct {
	bounce.Recipient
	// Message and Model may be unknown. A repeat is known by Message, or by any of the mail's OtherNames.
	Message, Model string
	OtherNames     []string
	// Refused says that the server did not accept the mail, which its status shows already.
	Refused bool
}

// Record applies a report, and says whether it was new.
func (l *List) Record(ctx context.Context, r Report) (added bool, _ error) {
	digest, err := l.digester(ctx)
	if err != nil {
		return false, err
	}
	now, reason := time.Now(), address.Redact(r.Reason, r.Address) // another person's erasure would not reach it
	stored := store.Report{Message: r.Message, Bounced: r.Kind == bounce.Hard, Complained: r.Kind == bounce.Complaint}
	for _, mail := range slices.Compact(slices.Sorted(slices.Values(append(r.OtherNames, r.Message)))) {
		if mail != "" {
			stored.Keys = append(stored.Keys, digest(fmt.Sprintln(mail, r.Address, r.Kind, r.Delayed)))
		}
	}
	if !r.Refused {
		stored.Feedback = &queue.Feedback{At: now, Address: r.Address, Kind: r.Kind, Status: r.Status, Reason: reason}
	}
	eventType := store.RecipientBounced
	if stored.Bounced {
		stored.Suppression = &store.Suppression{Reason: Bounced, Since: now, Detail: reason, Message: r.Message}
	} else if stored.Complained {
		stored.Suppression, eventType = &store.Suppression{Reason: Complained, Since: now, Detail: reason, Message: r.Message}, store.RecipientComplained
	}
	if !r.Delayed {
		stored.Event = event.About(eventType, event.Recipient{ID: r.Message, Model: r.Model, Address: r.Address, Kind: r.Kind, Status: r.Status, Reason: reason})
	}
	return l.add(ctx, r.Address, stored)
}

// Leave takes a ticket's holder off its list.
func (l *List) Leave(ctx context.Context, t unsubscribe.Ticket) error {
	_, err := l.add(ctx, t.Address, store.Report{
		Suppression: &store.Suppression{Reason: Unsubscribed, List: t.List, Since: time.Now(), Message: t.Message},
		Event:       ticketEvent(store.RecipientUnsubscribed, t),
	})
	return err
}

// Rejoin undoes Leave.
func (l *List) Rejoin(ctx context.Context, t unsubscribe.Ticket) error {
	count, err := l.Remove(ctx, t.Address, Unsubscribed, t.List)
	if count == 0 || err != nil || !l.Events.Load() {
		return err
	}
	return l.store.Events.AddEvent(ctx, *ticketEvent(store.RecipientResubscribed, t))
}

func ticketEvent(eventType string, t unsubscribe.Ticket) *store.Event {
	return event.About(eventType, event.Recipient{ID: t.Message, Model: t.Model, Address: t.Address, List: t.List})
}

// add does not bring back an address that has been erased.
func (l *List) add(ctx context.Context, addr string, r store.Report) (added bool, _ error) {
	each, err := l.of(ctx, addr)
	if err != nil {
		return false, err
	}
	stored, erased := spelling(addr, each[0])
	if s := r.Suppression; s != nil {
		if s.Address = stored; erased {
			s.Detail, s.Message = "", ""
		}
	}
	if !l.Events.Load() {
		r.Event = nil
	} else if erased && r.Event != nil {
		r.Event.Address, r.Event.Data = "", ""
	}
	return l.store.Suppressions.AddReport(ctx, r)
}
