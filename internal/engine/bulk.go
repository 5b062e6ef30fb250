package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/engine/intake"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

const (
	// longestCall is when a bulk call stops, and leaves the rest to the next.
	longestCall = 20 * time.Second
	// pageSize keeps one write from holding up the sends behind it.
	pageSize = 128
)

// Selection is the root package's Filter.
type Selection struct {
	Model          string
	State          queue.State
	Tag, Key       string
	Since, Until   time.Time
	DryRun         bool
	IncludeInDoubt bool
}

// Result is the root package's BulkResult.
type Result struct {
	Count     int `json:"count" doc:"How many were retried or cancelled; in a dry run, how many match."`
	Remaining int `json:"remaining" doc:"How many are left for another call, after a full queue or 20 seconds."`
	Skipped   int `json:"skipped,omitempty" doc:"How many match, but cannot be retried now."`
	InDoubt   int `json:"in_doubt,omitempty" doc:"How many were passed over, because they may have arrived."`
	Sending   int `json:"sending,omitempty" doc:"How many a cancel has missed, because they are being sent."`
}

// action deals with a page of entries, oldest first. [store.ErrFull] ends the call, and is no failure.
type action func(ctx context.Context, page []*store.Entry) (done, skipped int, _ error)

// RetryAll retries what matches, within some models or, with none, all.
func (e *Engine) RetryAll(ctx context.Context, sel Selection, within []string) (Result, error) {
	f, err := e.selected(ctx, sel, within)
	if err != nil {
		return Result{}, err
	}
	f.Undecided = true
	if sel.State == "" {
		f.States = []queue.State{queue.Failed, queue.Partial}
	} else if !sel.State.Retryable() {
		return Result{}, fmt.Errorf("%w: state is %.40q, but only failed, partial, unknown and expired mail can be retried",
			ErrInvalidFilter, sel.State)
	}
	if sel.IncludeInDoubt || sel.State == queue.Unknown {
		return e.apply(ctx, f, sel.DryRun, e.retryEach)
	}

	certain := f
	certain.Certain = true
	result, err := e.apply(ctx, certain, sel.DryRun, e.retryEach)
	if err != nil {
		return result, err
	}
	f.InDoubt = true
	_, result.InDoubt, err = survey(ctx, e.store, f)
	return result, err
}

// CancelAll is like RetryAll.
func (e *Engine) CancelAll(ctx context.Context, sel Selection, within []string) (Result, error) {
	f, err := e.selected(ctx, sel, within)
	if err != nil {
		return Result{}, err
	}
	if sel.IncludeInDoubt {
		return Result{}, fmt.Errorf("%w: include_in_doubt is for a retry", ErrInvalidFilter)
	}
	f.States = []queue.State{queue.Queued}
	if cmp.Or(sel.State, queue.Queued) != queue.Queued {
		return Result{}, fmt.Errorf("%w: state is %.40q, but only queued mail can be cancelled",
			ErrInvalidFilter, sel.State)
	}
	result, err := e.apply(ctx, f, sel.DryRun, func(ctx context.Context, page []*store.Entry) (int, int, error) {
		stale, err := e.dispatcher.CancelEach(ctx, page...)
		if err != nil {
			return 0, 0, err
		}
		return len(page) - len(stale), 0, nil
	})
	if err != nil {
		return result, err
	}
	f.States = []queue.State{queue.Sending}
	_, result.Sending, err = survey(ctx, e.store, f)
	return result, err
}

// selected leaves out the mail that comes from now on, which the call's own retries are.
func (e *Engine) selected(ctx context.Context, sel Selection, within []string) (f store.Filter, _ error) {
	if err := e.dispatcher.Readable(); err != nil {
		return f, err
	} else if sel == (Selection{DryRun: sel.DryRun, IncludeInDoubt: sel.IncludeInDoubt}) {
		return f, fmt.Errorf("%w: give at least one of model, state, tag, key, since and until", ErrInvalidFilter)
	} else if !sel.Until.IsZero() && sel.Until.Before(sel.Since) {
		return f, fmt.Errorf("%w: until is before since", ErrInvalidFilter)
	}
	if sel.Model != "" {
		if err := e.CheckModel(ctx, sel.Model); err != nil {
			return f, err
		}
		within = []string{sel.Model}
	}
	q := Query{
		Models: within,
		State:  sel.State,
		Tag:    sel.Tag,
		Key:    sel.Key,
		Since:  sel.Since,
		Until:  sel.Until,
		Cursor: intake.NextID(),
	}
	return q.filter(), nil
}

// apply goes over the matches again until none is left, since a worker may have had one in hand.
func (e *Engine) apply(ctx context.Context, f store.Filter, dryRun bool, act action) (r Result, _ error) {
	search, deadline := e.store, time.Now().Add(longestCall)
	for {
		ranges, total, err := survey(ctx, search, f)
		if err != nil {
			return r, err
		} else if dryRun {
			return Result{Count: total}, nil
		} else if total <= r.Skipped {
			return Result{Count: r.Count, Skipped: total}, nil
		}
		r.Remaining, r.Skipped = total, 0
		seen := 0
		for page, err := range pages(ctx, search, ranges) {
			var done, skipped int
			if err == nil {
				done, skipped, err = act(ctx, page)
			}
			seen += len(page)
			r = Result{Count: r.Count + done, Skipped: r.Skipped + skipped, Remaining: max(0, r.Remaining-done-skipped)}
			if errors.Is(err, store.ErrFull) {
				return r, nil
			} else if err != nil || time.Now().After(deadline) {
				return r, err
			}
		}
		if seen <= r.Skipped { // the rest had changed, or their rows are damaged
			return Result{Count: r.Count, Skipped: r.Skipped}, nil
		} else if time.Now().After(deadline) {
			return r, nil
		}
	}
}

// survey counts the matches, and splits f into ranges of a few thousand at most, newest first.
func survey(ctx context.Context, search store.Search, f store.Filter) (ranges []store.Filter, total int, _ error) {
	for stretch, err := range store.Walk(ctx, search, f, 8*pageSize) {
		if err != nil {
			return nil, 0, err
		} else if n := len(stretch.IDs); n > 0 {
			part := f
			part.From, part.Before = stretch.IDs[0], stretch.IDs[n-1]+"0"
			ranges, total = append(ranges, part), total+n
		}
	}
	return ranges, total, nil
}

// pages yields the ranges' entries oldest first: retries then keep their order,
// and a cancel takes first what would be sent next.
func pages(ctx context.Context, search store.Search, ranges []store.Filter) iter.Seq2[[]*store.Entry, error] {
	return func(yield func([]*store.Entry, error) bool) {
		for _, f := range slices.Backward(ranges) {
			var ids []string
			for stretch, err := range store.Walk(ctx, search, f, 8*pageSize) {
				ids = append(stretch.IDs, ids...)
				if err != nil {
					yield(nil, err)
					return
				}
			}
			for some := range slices.Chunk(ids, pageSize) {
				page, err := store.Matching(ctx, search, f, some)
				slices.Reverse(page)
				if !yield(page, err) {
					return
				}
			}
		}
	}
}
