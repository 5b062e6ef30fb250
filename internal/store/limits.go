package store

import (
	"slices"

	"github.com/mailpool/mailpool/queue"
)

// Limits bound what Add accepts for a model. Zero is no limit.
type Limits struct {
	// Entries and Bytes bound the unfinished entries. An attachment that the
	// store holds once counts once.
	Entries int
	Bytes   int64
	// Scheduled bounds the entries that [Entry.IsScheduled]. In a database those do not count against Entries.
	Scheduled int
	// PerRecipient bounds the entries added for any one address, whatever its
	// letter case. One address over it refuses the whole entry. The model's
	// archives get every mail, and so do not count.
	PerRecipient queue.Rate
}

// Bound returns Scheduled or Entries, whichever an entry counts against in a database.
func (l Limits) Bound(e *Entry) int {
	if e.IsScheduled() {
		return l.Scheduled
	}
	return l.Entries
}

// InPlaceOf returns the limits for an entry that replaces an untried one to the same recipients.
// It needs room only if one of the two is scheduled and the other is not.
func (l Limits) InPlaceOf(wasScheduled bool, e *Entry) Limits {
	if wasScheduled == e.IsScheduled() {
		return Limits{}
	}
	return Limits{Entries: l.Entries, Scheduled: l.Scheduled}
}

// RecipientCharges returns what an entry costs against PerRecipient, in a fixed order.
func (l Limits) RecipientCharges(e *Entry) (charges []Charge) {
	if l.PerRecipient.Count == 0 {
		return nil
	}
	var mailed []queue.Recipient
	for i, recipient := range Named(&e.Status) {
		// Mail that the sandbox bars or redirects must not use up the real recipient's allowance.
		sandbox := e.Route()
		if !slices.Contains(sandbox.Barred, i) && sandbox.StandIns[i] == "" {
			mailed = append(mailed, recipient)
		}
	}
	for _, address := range Addresses(mailed) {
		charges = append(charges, Charge{Account: RecipientAccount(e.Model, address), Rate: l.PerRecipient, Cost: 1})
	}
	return charges
}

// RecipientAccount names the account that a model's mail to a folded address is charged to.
func RecipientAccount(model, address string) string { return "to/" + model + "/" + address }
