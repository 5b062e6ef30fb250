package memory

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// record is a stored entry. It is read and changed only under the store's lock.
type record store.Entry

// clone returns a copy that a caller may have.
func (r *record) clone(mail *store.Mail) *store.Entry {
	e := (*store.Entry)(r).Copy()
	e.Mail = mail
	return e
}

func (r *record) waitingSince() time.Time { return (*store.Entry)(r).WaitingSince() }

// isPastRetention is true of a final record whose key no longer counts.
func (r *record) isPastRetention() bool {
	return r.State.Final() && time.Since(r.FinishedAt) >= r.Retention
}

// forgetAt is when a final record is deleted.
func (r *record) forgetAt() time.Time { return r.FinishedAt.Add(max(r.Retention, r.Keep)) }

// pruneAt is when Prune next has work on a final record: to drop its kept content, or to delete it.
func (r *record) pruneAt() time.Time {
	if r.Mail != nil && !r.State.Retryable() {
		return r.FinishedAt.Add(r.Keep)
	}
	return r.forgetAt()
}

// matches applies a filter as Scan does, where To also matches a former address.
func (r *record) matches(f store.Filter) bool {
	if slices.Contains((*store.Entry)(r).Route().FormerAddresses, f.To) {
		f.To = ""
	}
	return f.Matches(&r.Status)
}

// update copies an entry's progress into the record. It keeps the fields that the record is indexed and linked by.
func (r *record) update(entry *store.Entry) {
	status := entry.Status
	status.Key, status.QueuedAt, status.SendAt = r.Key, r.QueuedAt, r.SendAt
	status.RetryOf, status.RetriedAs, status.ReplacedBy = r.RetryOf, r.RetriedAs, r.ReplacedBy
	status.Tags, status.Metadata = r.Tags, r.Metadata
	status.Dismissed, status.Feedback = r.Dismissed, r.Feedback
	status.Recipients = r.Recipients[:min(len(r.Recipients), len(entry.Recipients))]
	for i := range status.Recipients {
		deliveredAt := status.Recipients[i].DeliveredAt
		status.Recipients[i] = entry.Recipients[i]
		status.Recipients[i].DeliveredAt = deliveredAt
	}
	status.History = append(r.History[:0], status.History...)
	r.Status = status
	r.Routing, r.Composing, r.Crashes = entry.Routing, entry.Composing, entry.Crashes
	r.Revision++
}

func byID(a, b *record) int     { return strings.Compare(a.ID, b.ID) }
func byDue(a, b *record) int    { return byTime(a, b, a.DueAt, b.DueAt) }
func byAge(a, b *record) int    { return byTime(a, b, a.waitingSince(), b.waitingSince()) }
func byExpiry(a, b *record) int { return byTime(a, b, a.ExpiresAt, b.ExpiresAt) }
func byFinish(a, b *record) int { return byTime(a, b, a.FinishedAt, b.FinishedAt) }

// byTime goes by the wall clock alone: Time.Compare is no total order over
// times of which only some have a monotonic reading.
func byTime(a, b *record, ta, tb time.Time) int {
	order := cmp.Compare(ta.UnixMicro(), tb.UnixMicro())
	if order != 0 {
		return order
	}
	return byID(a, b)
}

// footprint is the size of a set of mails, in which a blob counts once.
type footprint struct {
	bytes int64
	blobs map[store.Blob]int // how many attachments hold each
}

func (f *footprint) add(m *store.Mail) {
	f.bytes += m.OwnBytes()
	for _, attachment := range m.Attachments {
		if f.blobs == nil {
			f.blobs = map[store.Blob]int{}
		}
		f.blobs[attachment.Content]++
		if f.blobs[attachment.Content] == 1 {
			f.bytes += int64(len(attachment.Content.Data()))
		}
	}
}

func (f *footprint) remove(m *store.Mail) {
	f.bytes -= m.OwnBytes()
	for _, attachment := range m.Attachments {
		f.blobs[attachment.Content]--
		if f.blobs[attachment.Content] == 0 {
			delete(f.blobs, attachment.Content)
			f.bytes -= int64(len(attachment.Content.Data()))
		}
	}
}
