package store

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// Suppressions keeps who is not to be mailed, and the reports that have been counted. Both outlive retention.
type Suppressions interface {
	// SuppressionsOf returns the suppressions of some addresses, in any order. It is cheap however many are stored.
	SuppressionsOf(ctx context.Context, addresses []string) ([]Suppression, error)
	// FindSuppressions returns up to limit suppressions that match, the latest first.
	FindSuppressions(ctx context.Context, f SuppressionFilter, limit int) ([]Suppression, error)
	// AddSuppressions stores suppressions in one write. It skips any whose Address, Reason and List are stored already.
	AddSuppressions(ctx context.Context, list []Suppression) (added int, err error)
	// RemoveSuppression deletes the suppression with a Seq. If it was there and event is not nil, it adds the event
	// in the same write.
	RemoveSuppression(ctx context.Context, seq int64, event *Event) (removed bool, err error)
	// AddReports applies all of each report, or none of it if it is not new, in one write.
	AddReports(ctx context.Context, reports ...Report) (added []bool, err error)
	// Anonymize puts a digest in place of an address in its suppressions, drops
	// their Detail and Message, and erases the events that speak of it.
	Anonymize(ctx context.Context, address, digest string) error
}

// Suppression is one reason not to mail an address.
type Suppression struct {
	// Seq identifies the suppression. A later one has a higher Seq.
	Seq int64
	// Address is folded, or else the digest of one that has been erased.
	Address string
	Reason  string
	// List is the one list that it holds for, or "".
	List  string
	Since time.Time
	// Detail is a server's or an operator's words, and Message the id of the mail that led to it.
	Detail, Message string
}

// SuppressionFilter selects suppressions. An empty field matches all.
type SuppressionFilter struct {
	// Part is any part of an address, folded. It matches no digest.
	Part, Reason, List string
	Before             int64 // a Seq
}

// DigestPrefix starts the digest that stands for an erased address or key. A digest has no @.
const DigestPrefix = "erased:"

// Matches reports whether a suppression meets the filter. It defines what every store must do.
func (f SuppressionFilter) Matches(s Suppression) bool {
	return (f.Part == "" || strings.Contains(s.Address, f.Part) && strings.Contains(s.Address, "@")) &&
		slices.Contains([]string{"", s.Reason}, f.Reason) && slices.Contains([]string{"", s.List}, f.List) &&
		(f.Before == 0 || s.Seq < f.Before)
}

// Report is what has come back about one recipient. Any part may be missing.
type Report struct {
	// Keys identify the report, which is new unless one of them has been seen before. A report without keys is new
	// if its Suppression is. Keys are stored in order, up to the first that has been seen. They are kept for ever,
	// unless [ExpiringKey] made them.
	Keys        []string
	Suppression *Suppression
	Event       *Event
	// Message is the id of the mail that the report is about. Unless that is gone or erased, it gains the Feedback, and
	// is counted in [Figures] as Bounced or Complained.
	Message             string
	Feedback            *queue.Feedback
	Bounced, Complained bool
}
