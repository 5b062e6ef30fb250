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
	// SuppressionsOf returns those of some addresses, in any order. It is cheap however many are stored.
	SuppressionsOf(ctx context.Context, addresses []string) ([]Suppression, error)
	// FindSuppressions returns up to limit that match, the latest first.
	FindSuppressions(ctx context.Context, f SuppressionFilter, limit int) ([]Suppression, error)
	// AddSuppressions stores, in one write, those whose Address, Reason and List no other has.
	AddSuppressions(ctx context.Context, list []Suppression) (added int, err error)
	// RemoveSuppression takes a Seq.
	RemoveSuppression(ctx context.Context, seq int64) (removed bool, err error)
	// AddReports applies all of each report, or none of it if it is not new, in one write.
	AddReports(ctx context.Context, reports ...Report) (added []bool, err error)
	// Anonymize puts a digest in place of an address in its suppressions, drops
	// their Detail and Message, and erases the events that speak of it.
	Anonymize(ctx context.Context, address, digest string) error
}

// Suppression is one reason not to mail an address.
type Suppression struct {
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
	// Part is some of an address, folded. It matches no digest.
	Part, Reason, List string
	Before             int64 // a Seq
}

// DigestPrefix starts a digest, which has no @.
const DigestPrefix = "erased:"

// Matches is what a filter means.
func (f SuppressionFilter) Matches(s Suppression) bool {
	return (f.Part == "" || strings.Contains(s.Address, f.Part) && strings.Contains(s.Address, "@")) &&
		slices.Contains([]string{"", s.Reason}, f.Reason) && slices.Contains([]string{"", s.List}, f.List) &&
		(f.Before == 0 || s.Seq < f.Before)
}

// Report is what has come back about one recipient. Any part may be missing.
type Report struct {
	// Keys make it new, unless one has been seen. Without any, it is new if its Suppression is.
	// They are stored in order, up to the first that has been seen, and for good unless [ExpiringKey] made them.
	Keys        []string
	Suppression *Suppression
	Event       *Event
	// Message, unless it is gone or erased, gains Feedback, and is counted in [Figures] as Bounced or Complained.
	Message             string
	Feedback            *queue.Feedback
	Bounced, Complained bool
}
