package store

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// Search finds messages.
type Search interface {
	// Scan looks at no more than the newest n ids that one term's index has between
	// f's bounds, and returns those that match all of f. Here, but not in [Filter.Matches],
	// f.To also matches an entry's FormerAddresses.
	Scan(ctx context.Context, f Filter, index Term, n int) (Stretch, error)
	// Entries returns those of the ids that are stored, newest first.
	Entries(ctx context.Context, ids []string) ([]*Entry, error)
	// WithKeys returns the model's entries that have any of the keys and have not been replaced, in any order.
	WithKeys(ctx context.Context, model string, keys []string) ([]*Entry, error)
}

// Stretch is the part of a search that one Scan covers.
type Stretch struct {
	IDs []string // in any order
	// Last is the oldest id that was looked at, or "" if the search is over.
	Last string
}

// Filter selects messages. An empty field matches all.
type Filter struct {
	Models   []string
	States   []queue.State
	Tag, Key string
	// To is a recipient's whole address, and Part is any part of one. Both are in lower case.
	To, Part string
	// Duplicates matches by [IsDuplicate].
	Duplicates bool
	// Undecided matches mail that has been neither retried, replaced nor dismissed.
	Undecided bool
	// InDoubt matches the mail that has [EndedInDoubt], and Certain all other mail.
	InDoubt, Certain bool
	// From and Before bound the ids. From is within the range.
	From, Before string
}

// States are all that a message can be in.
var States = []queue.State{
	queue.Queued, queue.Sending, queue.Sent, queue.Partial, queue.Failed, queue.Unknown, queue.Expired, queue.Cancelled,
}

// Term is one of a filter's conditions.
type Term int

// The terms. For each one up to ByID, a database has an index in the order of ids.
const (
	ByKey Term = iota
	ByAddress
	ByDuplicates
	ByTag
	ByState // and model
	ByID
	ByPart
	ByUndecided
	ByInDoubt
	ByCertain
)

// Terms returns f's conditions besides its bounds, the likeliest to be rare first.
func (f *Filter) Terms() (terms []Term) {
	for term, set := range [...]bool{
		ByKey: f.Key != "", ByAddress: f.To != "", ByDuplicates: f.Duplicates, ByTag: f.Tag != "",
		ByState: len(f.Models)+len(f.States) > 0, ByPart: f.Part != "", ByUndecided: f.Undecided,
		ByInDoubt: f.InDoubt, ByCertain: f.Certain,
	} {
		if set {
			terms = append(terms, Term(term))
		}
	}
	return terms
}

// Matches reports whether a status meets the filter. It defines what every store's search must do.
func (f *Filter) Matches(status *queue.Status) bool {
	hasAddress := func(match func(address, wanted string) bool, wanted string) bool {
		isWanted := func(r queue.Recipient) bool { return match(Fold(r.Address), wanted) }
		return wanted == "" || slices.ContainsFunc(status.Recipients, isWanted)
	}
	return status.ID >= f.From && (f.Before == "" || status.ID < f.Before) &&
		(len(f.Models) == 0 || slices.Contains(f.Models, status.Model)) &&
		(len(f.States) == 0 || slices.Contains(f.States, status.State)) &&
		(f.Tag == "" || slices.Contains(status.Tags, f.Tag)) &&
		(f.Key == "" || status.Key == f.Key) &&
		(!f.Duplicates || IsDuplicate(status)) &&
		(!f.InDoubt || EndedInDoubt(status)) &&
		(!f.Certain || !EndedInDoubt(status)) &&
		(!f.Undecided || status.RetriedAs == "" && status.ReplacedBy == "" && !status.Dismissed) &&
		hasAddress(func(address, to string) bool { return address == to }, f.To) &&
		hasAddress(strings.Contains, f.Part)
}

// EndedInDoubt reports whether mail is final, and had an attempt whose reply was lost.
func EndedInDoubt(s *queue.Status) bool { return s.MaybeDuplicate && s.State.Final() }

// IsDuplicate is true of mail that has reached someone, perhaps twice.
func IsDuplicate(s *queue.Status) bool {
	return s.MaybeDuplicate && (s.State == queue.Sent || s.State == queue.Partial)
}

// longestScan keeps any one statement short.
const longestScan = 4096

// Walk yields a search from the newest message on, in stretches that start at first ids and then grow. The
// terms' indexes take turns, each going on from where the last stopped. So a search costs about as much as its
// rarest term, whichever that is.
func Walk(ctx context.Context, search Search, filter Filter, first int) iter.Seq2[Stretch, error] {
	indexes := slices.DeleteFunc(filter.Terms(), func(t Term) bool { return t > ByID })
	if len(indexes) == 0 {
		indexes = []Term{ByID}
	}
	return func(yield func(Stretch, error) bool) {
		for n := first; ; n *= 2 {
			n = min(n, longestScan)
			for _, index := range indexes {
				stretch, err := search.Scan(ctx, filter, index, n)
				slices.Sort(stretch.IDs)
				if !yield(stretch, err) || err != nil || stretch.Last == "" {
					return
				}
				filter.Before = stretch.Last
			}
		}
	}
}

// List returns up to limit entries that match, newest first. If deadline is set
// and passes first, stopped is the Before with which to go on.
func List(
	ctx context.Context, search Search, filter Filter, limit int, deadline time.Time,
) (found []*Entry, stopped string, _ error) {
	for stretch, err := range Walk(ctx, search, filter, limit) {
		for ids := stretch.IDs; err == nil && len(ids) > 0 && len(found) < limit; {
			var entries []*Entry
			newest := max(0, len(ids)-(limit-len(found)))
			entries, err = Matching(ctx, search, filter, ids[newest:])
			found = append(found, entries...)
			ids = ids[:newest]
		}
		if err != nil || len(found) == limit {
			return found, "", err
		}
		if !deadline.IsZero() && time.Now().After(deadline) {
			return found, stretch.Last, nil
		}
	}
	return found, "", nil
}

// Matching returns the entries of a scan's ids, but for those that have changed since and no longer match.
func Matching(ctx context.Context, s Search, f Filter, ids []string) ([]*Entry, error) {
	entries, err := s.Entries(ctx, ids)
	return slices.DeleteFunc(entries, func(e *Entry) bool { return !f.Matches(&e.Status) }), err
}

// Only returns a filter's list for one value. For an empty value it returns nil, which matches all.
func Only[T ~string](value T) []T {
	if value == "" {
		return nil
	}
	return []T{value}
}
