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
	// longestCall is how long a bulk call works before it leaves the rest to the next call.
	longestCall = 20 * time.Second
	// pageSize is how many messages a bulk call changes in one write, which must not hold up the sends behind it.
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

// BulkResult is the root package's BulkResult.
type BulkResult struct {
	Count     int `json:"count" doc:"How many were retried or cancelled; in a dry run, how many match."`
	Remaining int `json:"remaining" doc:"How many are left for another call, after a full queue or 20 seconds."`
	Skipped   int `json:"skipped,omitempty" doc:"How many match, but cannot be retried now."`
	InDoubt   int `json:"in_doubt,omitempty" doc:"How many were passed over, because they may have arrived."`
	Sending   int `json:"sending,omitempty" doc:"How many a cancel has missed, because they are being sent."`
}

// bulkAction retries or cancels a page of entries, oldest first. If it returns [store.ErrFull], the bulk call ends
// without an error.
type bulkAction func(ctx context.Context, page []*store.Entry) (done, skipped int, _ error)

// RetryAll retries the messages that match. If within is not empty, it looks only at those models.
func (e *Engine) RetryAll(ctx context.Context, selection Selection, within []string) (BulkResult, error) {
	filter, err := e.selected(ctx, selection, within)
	if err != nil {
		return BulkResult{}, err
	}
	filter.Undecided = true
	if selection.State == "" {
		filter.States = []queue.State{queue.Failed, queue.Partial}
	} else if !selection.State.Retryable() {
		return BulkResult{}, fmt.Errorf(
			"%w: state is %.40q, but only failed, partial, unknown and expired mail can be retried",
			ErrInvalidFilter,
			selection.State,
		)
	}
	if selection.IncludeInDoubt || selection.State == queue.Unknown {
		return e.apply(ctx, filter, selection.DryRun, e.retryEach)
	}

	certain := filter
	certain.Certain = true
	result, err := e.apply(ctx, certain, selection.DryRun, e.retryEach)
	if err != nil {
		return result, err
	}
	filter.InDoubt = true
	_, result.InDoubt, err = findRanges(ctx, e.store, filter)
	return result, err
}

// CancelAll cancels the messages that match. If within is not empty, it looks only at those models.
func (e *Engine) CancelAll(ctx context.Context, selection Selection, within []string) (BulkResult, error) {
	filter, err := e.selected(ctx, selection, within)
	if err != nil {
		return BulkResult{}, err
	}
	if selection.IncludeInDoubt {
		return BulkResult{}, fmt.Errorf("%w: include_in_doubt is for a retry", ErrInvalidFilter)
	}
	filter.States = []queue.State{queue.Queued}
	if cmp.Or(selection.State, queue.Queued) != queue.Queued {
		return BulkResult{}, fmt.Errorf("%w: state is %.40q, but only queued mail can be cancelled",
			ErrInvalidFilter, selection.State)
	}
	cancelEach := func(ctx context.Context, page []*store.Entry) (int, int, error) {
		stale, err := e.dispatcher.CancelEach(ctx, page...)
		if err != nil {
			return 0, 0, err
		}
		return len(page) - len(stale), 0, nil
	}
	result, err := e.apply(ctx, filter, selection.DryRun, cancelEach)
	if err != nil {
		return result, err
	}
	filter.States = []queue.State{queue.Sending}
	_, result.Sending, err = findRanges(ctx, e.store, filter)
	return result, err
}

// selected checks a selection and returns its filter. The filter leaves out mail that is queued from now on, so
// that a bulk retry does not match its own retries.
func (e *Engine) selected(ctx context.Context, selection Selection, within []string) (filter store.Filter, _ error) {
	if err := e.dispatcher.Readable(); err != nil {
		return filter, err
	}
	if selection == (Selection{DryRun: selection.DryRun, IncludeInDoubt: selection.IncludeInDoubt}) {
		return filter, fmt.Errorf("%w: give at least one of model, state, tag, key, since and until", ErrInvalidFilter)
	}
	if !selection.Until.IsZero() && selection.Until.Before(selection.Since) {
		return filter, fmt.Errorf("%w: until is before since", ErrInvalidFilter)
	}
	if selection.Model != "" {
		if err := e.CheckModel(ctx, selection.Model); err != nil {
			return filter, err
		}
		within = []string{selection.Model}
	}
	query := Query{
		Models: within,
		State:  selection.State,
		Tag:    selection.Tag,
		Key:    selection.Key,
		Since:  selection.Since,
		Until:  selection.Until,
		Cursor: intake.NextID(),
	}
	return query.filter(), nil
}

// apply runs act on every match. It repeats the search until no match is left, since a worker may have been holding
// one.
func (e *Engine) apply(
	ctx context.Context, filter store.Filter, dryRun bool, act bulkAction,
) (result BulkResult, _ error) {
	deadline := time.Now().Add(longestCall)
	for {
		ranges, total, err := findRanges(ctx, e.store, filter)
		if err != nil {
			return result, err
		}
		if dryRun {
			return BulkResult{Count: total}, nil
		}
		if total <= result.Skipped {
			return BulkResult{Count: result.Count, Skipped: total}, nil
		}
		result.Remaining = total
		result.Skipped = 0
		seen := 0
		for page, err := range pages(ctx, e.store, ranges) {
			var done, skipped int
			if err == nil {
				done, skipped, err = act(ctx, page)
			}
			seen += len(page)
			result.Count += done
			result.Skipped += skipped
			result.Remaining = max(0, result.Remaining-done-skipped)
			if errors.Is(err, store.ErrFull) {
				return result, nil
			}
			if err != nil || time.Now().After(deadline) {
				return result, err
			}
		}
		if seen <= result.Skipped { // the rest had changed, or their rows are damaged
			return BulkResult{Count: result.Count, Skipped: result.Skipped}, nil
		}
		if time.Now().After(deadline) {
			return result, nil
		}
	}
}

// findRanges counts the matches, and splits filter into ranges of a few thousand at most, newest first.
func findRanges(
	ctx context.Context, search store.Search, filter store.Filter,
) (ranges []store.Filter, total int, _ error) {
	for stretch, err := range store.Walk(ctx, search, filter, 8*pageSize) {
		if err != nil {
			return nil, 0, err
		}
		found := len(stretch.IDs)
		if found > 0 {
			part := filter
			part.From = stretch.IDs[0]
			part.Before = stretch.IDs[found-1] + "0"
			ranges = append(ranges, part)
			total += found
		}
	}
	return ranges, total, nil
}

// pages yields the ranges' entries oldest first: retries then keep their order,
// and a cancel takes first what would be sent next.
func pages(ctx context.Context, search store.Search, ranges []store.Filter) iter.Seq2[[]*store.Entry, error] {
	return func(yield func([]*store.Entry, error) bool) {
		for _, filter := range slices.Backward(ranges) {
			var ids []string
			for stretch, err := range store.Walk(ctx, search, filter, 8*pageSize) {
				ids = append(stretch.IDs, ids...)
				if err != nil {
					yield(nil, err)
					return
				}
			}
			for chunk := range slices.Chunk(ids, pageSize) {
				page, err := store.Matching(ctx, search, filter, chunk)
				slices.Reverse(page)
				if !yield(page, err) {
					return
				}
			}
		}
	}
}
