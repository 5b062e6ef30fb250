// Package feedback receives reports of bounces, complaints and deliveries. It believes only those that are about
// mail which this mailer sent.
package feedback

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/internal/feedback/unsubscribe"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// longestSearch bounds the messages to one address that are compared with a report.
const longestSearch = 20_000

// Receiver applies reports to one mailer's store.
type Receiver struct {
	Store        store.Store
	Suppressions *suppress.List
	// Config and Links return the config and the unsubscribe links that are in force.
	Config func() config.Config
	Links  func() *unsubscribe.Links
	Log    *slog.Logger

	certificates sync.Map // SNS's signing certificates: URL → *x509.Certificate
}

// Mail reads a message, and returns how many reports in it were new and believed.
// If models is not empty, only reports about their mail count.
func (r *Receiver) Mail(ctx context.Context, raw []byte, models []string) (count int, _ error) {
	report := bounce.Parse(raw)
	count, err := r.apply(ctx, report, models, false)
	if count == 0 && err == nil {
		r.Log.Info("passed over a message: it is no report, a repeat, or not about mail of ours",
			"recipients", len(report.Recipients))
	}
	return count, err
}

// apply records the parts of a report that are about our mail. If its sender is trusted, it needs no evidence of that.
func (r *Receiver) apply(ctx context.Context, report bounce.Notification, models []string, trusted bool) (int, error) {
	if len(report.Recipients) == 0 {
		return 0, nil
	}
	isOthers := func(t unsubscribe.Ticket) bool { return !covers(models, t.Model) }
	tickets := slices.DeleteFunc(r.Links().Find(report.Returned), isOthers)
	evidence := reportEvidence{Notification: report, search: r.Store, models: models, tickets: tickets}
	if err := evidence.lookUp(ctx); err != nil {
		return 0, err
	}
	var believed []suppress.Report
	for _, to := range report.Recipients {
		if to.ForwardedFor != "" {
			// The address that we mailed works. The one that failed is not one that we mailed.
			to.Address = to.ForwardedFor
			to.Kind = bounce.Soft
			to.Reason = "forwarded to another address: " + to.Reason
		}
		found, err := evidence.about(ctx, to)
		if err != nil {
			return 0, err
		}
		if found.Message == "" && (!trusted || to.Address == "") {
			continue
		}
		believed = append(believed, found)
	}
	return r.record(ctx, believed)
}

// record stores reports, and returns how many were new.
func (r *Receiver) record(ctx context.Context, believed []suppress.Report) (count int, _ error) {
	added, err := r.Suppressions.Record(ctx, believed...)
	for i, isNew := range added {
		if !isNew {
			continue
		}
		count++
		report := believed[i]
		level := slog.LevelInfo
		if report.Kind == bounce.Delivered { // nearly every mail has one
			level = slog.LevelDebug
		}
		r.Log.Log(ctx, level, "feedback",
			"id", report.Message, "model", report.Model, "kind", report.Kind, "status", report.Status)
	}
	return count, err
}

// reportEvidence is what a report shows of the mail that it is about.
type reportEvidence struct {
	bounce.Notification
	search  store.Search
	models  []string             // the models whose mail it may be about; empty for all
	tickets []unsubscribe.Ticket // from the unsubscribe links in the returned mail
	named   []*store.Entry       // the messages whose ids appear in the report
}

// lookUp loads the messages that the report names: by a ticket, or by a Message-ID of our own, which starts with
// the id.
func (ev *reportEvidence) lookUp(ctx context.Context) (err error) {
	var ids []string
	for _, messageID := range ev.MessageIDs {
		ids = append(ids, localPart(messageID))
	}
	for _, t := range ev.tickets {
		ids = append(ids, t.Message)
	}
	ev.named, err = ev.search.Entries(ctx, ids)
	return err
}

func localPart(messageID string) string {
	local, _, _ := strings.Cut(strings.TrimPrefix(messageID, "<"), "@")
	return local
}

// mentions reports whether the report has a message's Message-ID or provider id. SES makes a Message-ID of its own
// from the provider id, and that counts too.
func (ev *reportEvidence) mentions(e *store.Entry) bool {
	if e.ProviderID != "" && e.ProviderID == ev.ProviderID {
		return true
	}
	ours := bounce.BareID(e.MessageID)
	return slices.ContainsFunc(ev.MessageIDs, func(messageID string) bool {
		isOurs := ours != "" && bounce.BareID(messageID) == ours
		isFromSES := e.ProviderID != "" && localPart(messageID) == e.ProviderID
		return isOurs || isFromSES
	})
}

// about returns the report on one recipient. Its Message is set only if there is evidence that we sent that mail to
// them.
func (ev *reportEvidence) about(ctx context.Context, to bounce.Recipient) (suppress.Report, error) {
	found := suppress.Report{Recipient: to, OtherIDs: []string{ev.ProviderID}}
	isRecipient := func(addr string) bool { return strings.EqualFold(addr, to.Address) }
	for _, ticket := range ev.tickets {
		if isRecipient(ticket.Address) || to.Hidden {
			found.Message = ticket.Message
			found.Model = ticket.Model
			found.Address = ticket.Address
			found.OtherIDs = append(found.OtherIDs, ticket.Message)
			break
		}
	}
	matches := func(entry *store.Entry) bool {
		named := store.Named(&entry.Status)
		at := slices.IndexFunc(entry.Recipients, func(r queue.Recipient) bool {
			return r.Address != "" && (isRecipient(r.Address) || to.Hidden && len(named) == 1 && r == named[0])
		})
		if at < 0 || !entry.MayHaveReached(at) || !ev.mentions(entry) || !covers(ev.models, entry.Model) {
			return false
		}
		found.Message = entry.ID
		found.Model = entry.Model
		found.Address = entry.Recipients[at].Address
		found.OtherIDs = append(found.OtherIDs, entry.ProviderID, entry.MessageID)
		return true
	}
	if slices.ContainsFunc(ev.named, matches) {
		return found, nil
	}
	hasNoID := len(ev.MessageIDs) == 0 && ev.ProviderID == ""
	if to.Address == "" || hasNoID {
		return found, nil
	}
	// A caller's own Message-ID and SES's id have no index, which every send would pay for. So search by the address.
	searched := 0
	for stretch, err := range store.Walk(ctx, ev.search, store.Filter{To: store.Fold(to.Address)}, 50) {
		var entries []*store.Entry
		if err == nil {
			entries, err = ev.search.Entries(ctx, stretch.IDs)
		}
		searched += len(entries)
		if err != nil || slices.ContainsFunc(entries, matches) || searched > longestSearch {
			return found, err
		}
	}
	return found, nil
}
