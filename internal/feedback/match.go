package feedback

import (
	"context"
	"slices"

	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/feedback/hook"
	"github.com/mailpool/mailpool/internal/feedback/suppress"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// matches are what the store says of some reports.
type matches struct {
	believed []suppress.Report
	// beingSent are the ids of messages that a report may be about, but whose provider ids are not yet stored.
	beingSent []string
}

// A matcher finds the mail that reports are about. It reads each message once, and searches each address once,
// so that a batch costs the same whether it is about many messages or about many recipients of one.
type matcher struct {
	matches
	search store.Search
	models []string
	loaded map[string]*storedMail // by id
}

// storedMail is a message, and the index of each of its recipients by folded address.
type storedMail struct {
	*store.Entry
	recipientAt map[string]int
}

// match finds the mail that each report is about. If models is not empty, it looks only at their mail.
func match(ctx context.Context, search store.Search, reports []hook.Report, models []string) (matches, error) {
	m := matcher{search: search, models: models, loaded: map[string]*storedMail{}}
	ids := make([]string, len(reports))
	for i, report := range reports {
		ids[i] = report.ID
		if report.ID == "" {
			ids[i] = localPart(bounce.BareID(report.MessageID)) // a Message-ID of our own starts with the id
		}
	}
	if err := m.load(ctx, ids); err != nil {
		return matches{}, err
	}
	unmatched := map[string][]hook.Report{} // by folded address
	for i, report := range reports {
		mail := m.loaded[ids[i]]
		switch {
		case mail != nil && (report.ID != "" || mail.isNamedBy(report)):
			m.consider(report, mail)
		case report.ID == "" && report.MessageID+report.ProviderID != "":
			addr := store.Fold(report.Address)
			unmatched[addr] = append(unmatched[addr], report)
		}
	}
	for addr, reports := range unmatched {
		if err := m.searchAddress(ctx, addr, reports); err != nil {
			return matches{}, err
		}
	}
	return m.matches, nil
}

// load reads the messages that have not been asked for yet. One that is gone, or another model's, stays nil.
func (m *matcher) load(ctx context.Context, ids []string) error {
	var missing []string
	for _, id := range ids {
		_, asked := m.loaded[id]
		if !asked && id != "" {
			m.loaded[id] = nil
			missing = append(missing, id)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	entries, err := m.search.Entries(ctx, missing)
	for _, entry := range entries {
		if !covers(m.models, entry.Model) {
			continue
		}
		mail := &storedMail{Entry: entry, recipientAt: make(map[string]int, len(entry.Recipients))}
		for i, r := range slices.Backward(entry.Recipients) {
			mail.recipientAt[store.Fold(r.Address)] = i
		}
		m.loaded[entry.ID] = mail
	}
	return err
}

// searchAddress goes through an address's mail, newest first. A caller's own Message-ID and a provider's id have
// no index, which every send would pay for.
func (m *matcher) searchAddress(ctx context.Context, addr string, reports []hook.Report) error {
	byName := map[string][]int{} // indexes of reports
	awaitsProviderID := false
	for i, report := range reports {
		for _, name := range []string{bounce.BareID(report.MessageID), report.ProviderID} {
			byName[name] = append(byName[name], i)
		}
		awaitsProviderID = awaitsProviderID || report.ProviderID != ""
	}
	delete(byName, "")

	matched := map[int]bool{}
	var beingSent []string
	searched := 0
	for stretch, err := range store.Walk(ctx, m.search, store.Filter{To: addr}, 50) {
		if err == nil {
			err = m.load(ctx, stretch.IDs)
		}
		if err != nil {
			return err
		}
		for _, id := range slices.Backward(stretch.IDs) {
			mail := m.loaded[id]
			if mail == nil {
				continue
			}
			if awaitsProviderID && mail.State == queue.Sending {
				beingSent = append(beingSent, id)
			}
			for _, i := range slices.Concat(byName[bounce.BareID(mail.MessageID)], byName[mail.ProviderID]) {
				if matched[i] || !mail.isNamedBy(reports[i]) {
					continue
				}
				reached := m.consider(reports[i], mail)
				if reached {
					matched[i] = true
				}
			}
		}
		searched += len(stretch.IDs)
		if len(matched) == len(reports) {
			return nil
		}
		if searched > longestSearch {
			break
		}
	}
	m.beingSent = append(m.beingSent, beingSent...)
	return nil
}

// isNamedBy reports whether a report that lacks our id has the mail's Message-ID or provider id.
func (mail *storedMail) isNamedBy(report hook.Report) bool {
	if report.ProviderID != "" && mail.ProviderID != "" && len(mail.Recipients) == 1 {
		// A caller can choose a Message-ID, but not a provider id, so that decides. For mail to several recipients
		// it cannot, since only the last transaction's id is kept.
		return report.ProviderID == mail.ProviderID
	}
	messageID := bounce.BareID(report.MessageID)
	return messageID != "" && messageID == bounce.BareID(mail.MessageID) ||
		report.ProviderID != "" && report.ProviderID == mail.ProviderID
}

// consider believes a report if the mail may have reached its address, and says whether that is so.
func (m *matcher) consider(report hook.Report, mail *storedMail) bool {
	at, isRecipient := mail.recipientAt[store.Fold(report.Address)]
	if !isRecipient || !mail.MayHaveReached(at) || report.NeedsSoleRecipient && len(mail.Recipients) > 1 {
		return false
	}
	// A delivery is not recorded again if the status already shows it, or if the mail has been erased.
	recipient := mail.Recipients[at]
	if report.Kind == bounce.Delivered && (mail.Erased || !recipient.DeliveredAt.IsZero()) {
		return true
	}
	report.Address = recipient.Address
	m.believed = append(m.believed, suppress.Report{Recipient: report.Recipient, Message: mail.ID, Model: mail.Model})
	return true
}

// covers reports whether model is among models. An empty list stands for all models.
func covers(models []string, model string) bool {
	return len(models) == 0 || slices.Contains(models, model)
}
