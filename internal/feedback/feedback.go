// Package feedback takes in bounces, complaints and deliveries, and believes those that are about mail which we sent.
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
	// Config and Links return those in force.
	Config func() config.Config
	Links  func() *unsubscribe.Links
	Log    *slog.Logger

	certificates sync.Map // SNS's: URL → *x509.Certificate
}

// Mail reads a message, and returns how many reports in it were new and believed.
// If there are models, only their mail counts.
func (r *Receiver) Mail(ctx context.Context, raw []byte, models []string) (count int, _ error) {
	report := bounce.Parse(raw)
	count, err := r.apply(ctx, report, models, false)
	if count == 0 && err == nil {
		r.Log.Info("passed over a message: it is no report, a repeat, or not about mail of ours",
			"recipients", len(report.Recipients))
	}
	return count, err
}

// apply needs no proof for a report whose sender is trusted.
func (r *Receiver) apply(ctx context.Context, report bounce.Report, models []string, trusted bool) (int, error) {
	if len(report.Recipients) == 0 {
		return 0, nil
	}
	isOthers := func(t unsubscribe.Ticket) bool { return !covers(models, t.Model) }
	tickets := slices.DeleteFunc(r.Links().Find(report.Returned), isOthers)
	p := proof{Report: report, search: r.Store, models: models, tickets: tickets}
	if err := p.lookUp(ctx); err != nil {
		return 0, err
	}
	var believed []suppress.Report
	for _, to := range report.Recipients {
		if to.ForwardedFor != "" { // ours works, and we never wrote to the other
			to.Address, to.Kind, to.Reason = to.ForwardedFor, bounce.Soft, "forwarded to another address: "+to.Reason
		}
		found, err := p.about(ctx, to)
		if err != nil {
			return 0, err
		} else if found.Message == "" && (!trusted || to.Address == "") {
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
		report, level := believed[i], slog.LevelInfo
		if report.Kind == bounce.Delivered { // nearly every mail has one
			level = slog.LevelDebug
		}
		r.Log.Log(ctx, level, "feedback",
			"id", report.Message, "model", report.Model, "kind", report.Kind, "status", report.Status)
	}
	return count, err
}

// A proof is what a report shows of the mail that it is about.
type proof struct {
	bounce.Report
	search  store.Search
	models  []string // whose mail it may be about; none are all
	tickets []unsubscribe.Ticket
	named   []*store.Entry // those whose ids are in it
}

// lookUp goes by a Message-ID of our own making, which starts with the id.
func (p *proof) lookUp(ctx context.Context) (err error) {
	var ids []string
	for _, messageID := range p.MessageIDs {
		ids = append(ids, localPart(messageID))
	}
	for _, t := range p.tickets {
		ids = append(ids, t.Message)
	}
	p.named, err = p.search.Entries(ctx, ids)
	return err
}

func localPart(messageID string) string {
	local, _, _ := strings.Cut(strings.TrimPrefix(messageID, "<"), "@")
	return local
}

// names is also true of the Message-ID that SES makes of its own id.
func (p *proof) names(e *store.Entry) bool {
	ours := bounce.BareID(e.MessageID)
	return e.ProviderID != "" && e.ProviderID == p.ProviderID ||
		slices.ContainsFunc(p.MessageIDs, func(messageID string) bool {
			return ours != "" && bounce.BareID(messageID) == ours ||
				e.ProviderID != "" && localPart(messageID) == e.ProviderID
		})
}

// about returns a recipient's report, with its Message if there is proof that we sent that to them.
func (p *proof) about(ctx context.Context, to bounce.Recipient) (suppress.Report, error) {
	found := suppress.Report{Recipient: to, OtherNames: []string{p.ProviderID}}
	is := func(addr string) bool { return strings.EqualFold(addr, to.Address) }
	for _, t := range p.tickets {
		if is(t.Address) || to.Hidden {
			found.Message = t.Message
			found.Model = t.Model
			found.Address = t.Address
			found.OtherNames = append(found.OtherNames, t.Message)
			break
		}
	}
	matches := func(e *store.Entry) bool {
		named := store.Named(&e.Status)
		at := slices.IndexFunc(e.Recipients, func(r queue.Recipient) bool {
			return r.Address != "" && (is(r.Address) || to.Hidden && len(named) == 1 && r == named[0])
		})
		if at < 0 || !e.MayHaveReached(at) || !p.names(e) || !covers(p.models, e.Model) {
			return false
		}
		found.Message, found.Model, found.Address = e.ID, e.Model, e.Recipients[at].Address
		found.OtherNames = append(found.OtherNames, e.ProviderID, e.MessageID)
		return true
	}
	if slices.ContainsFunc(p.named, matches) || to.Address == "" || len(p.MessageIDs) == 0 && p.ProviderID == "" {
		return found, nil
	}
	// The caller's own Message-ID and SES's id have no index, which every send would pay for. The address has.
	searched := 0
	for stretch, err := range store.Walk(ctx, p.search, store.Filter{To: store.Fold(to.Address)}, 50) {
		var entries []*store.Entry
		if err == nil {
			entries, err = p.search.Entries(ctx, stretch.IDs)
		}
		searched += len(entries)
		if err != nil || slices.ContainsFunc(entries, matches) || searched > longestSearch {
			return found, err
		}
	}
	return found, nil
}
