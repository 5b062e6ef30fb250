// Package measure says what an entry counts for against [queue.Limits], so
// that every store counts alike.
package measure

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Bytes is the size of a mail without its attachments' content, which mails
// may share.
func Bytes(m *queue.Mail) int64 {
	n := len(m.Body) + len(m.Text)
	for _, h := range m.Headers {
		n += len(h.Name) + len(h.Value)
	}
	return int64(n)
}

// Since is when an entry's wait begins.
func Since(status *queue.Status) time.Time {
	if status.SendAt.IsZero() {
		return status.QueuedAt
	}
	return status.SendAt
}

// FloodCharges are what an entry costs against a limit for each recipient, in a fixed order.
func FloodCharges(e *queue.Entry, limit queue.Rate) (charges []queue.Charge) {
	if limit.Count == 0 {
		return nil
	}
	for _, bucket := range FloodBuckets(e) {
		charges = append(charges, queue.Charge{Window: bucket, Rate: limit, Cost: 1})
	}
	return charges
}

// FloodBuckets names those that an entry is charged to. An archive gets every mail, and has none.
func FloodBuckets(e *queue.Entry) []string {
	buckets := Addresses(store.Named(&e.Status))
	for i, address := range buckets {
		buckets[i] = FloodBucket(e.Model, address)
	}
	return buckets
}

// FloodBucket names the one of a folded address.
func FloodBucket(model, address string) string { return "to/" + model + "/" + address }

// Addresses returns the recipients' addresses, folded and sorted, each once.
func Addresses(recipients []queue.Recipient) []string {
	addresses := make([]string, len(recipients))
	for i, r := range recipients {
		addresses[i] = store.Fold(r.Address)
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}
