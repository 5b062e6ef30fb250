package memory

import (
	"cmp"
	"strings"
	"time"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/measure"
)

// record is a stored entry. It is read and changed only under the store's lock.
type record queue.Entry

// clone returns a copy that a caller may have.
func (r *record) clone(mail *queue.Mail) *queue.Entry {
	e := queue.Entry(*r)
	e.Status, e.Mail = r.Clone(), mail
	return &e
}

// update takes a status over, but for what the record is filed and linked under.
func (r *record) update(status queue.Status) {
	status.Key, status.QueuedAt, status.SendAt, status.RetryOf, status.RetriedAs = r.Key, r.QueuedAt, r.SendAt, r.RetryOf, r.RetriedAs
	status.Tags, status.Metadata, status.Dismissed, status.Feedback = r.Tags, r.Metadata, r.Dismissed, r.Feedback
	status.Recipients, status.History = append(r.Recipients[:0], status.Recipients...), append(r.History[:0], status.History...)
	r.Status = status
	r.Revision++
}

func byID(a, b *record) int     { return strings.Compare(a.ID, b.ID) }
func byDue(a, b *record) int    { return byTime(a, b, a.DueAt, b.DueAt) }
func byAge(a, b *record) int    { return byTime(a, b, measure.Since(&a.Status), measure.Since(&b.Status)) }
func byExpiry(a, b *record) int { return byTime(a, b, a.ExpiresAt, b.ExpiresAt) }
func byFinish(a, b *record) int { return byTime(a, b, a.FinishedAt, b.FinishedAt) }

// byTime goes by the wall clock alone: Time.Compare is no total order over
// times of which only some have a monotonic reading.
func byTime(a, b *record, ta, tb time.Time) int {
	if order := cmp.Compare(ta.UnixMicro(), tb.UnixMicro()); order != 0 {
		return order
	}
	return byID(a, b)
}

// footprint is the size of a set of mails, in which a blob counts once.
type footprint struct {
	bytes int64
	blobs map[queue.Blob]int // how many attachments hold each
}

func (f *footprint) add(m *queue.Mail) {
	f.bytes += measure.Bytes(m)
	for _, a := range m.Attachments {
		if f.blobs == nil {
			f.blobs = map[queue.Blob]int{}
		}
		if f.blobs[a.Content]++; f.blobs[a.Content] == 1 {
			f.bytes += int64(len(a.Content.Data()))
		}
	}
}

func (f *footprint) remove(m *queue.Mail) {
	f.bytes -= measure.Bytes(m)
	for _, a := range m.Attachments {
		if f.blobs[a.Content]--; f.blobs[a.Content] == 0 {
			delete(f.blobs, a.Content)
			f.bytes -= int64(len(a.Content.Data()))
		}
	}
}
