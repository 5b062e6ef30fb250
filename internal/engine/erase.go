package engine

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Erase removes an address from the store, and returns how many messages had it.
// In a dry run it only counts them.
func (e *Engine) Erase(ctx context.Context, text string, dryRun bool) (count int, _ error) {
	if err := e.dispatcher.Readable(); err != nil {
		return 0, err
	}
	parsed, err := address.Parse(text)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrInvalidFilter, err)
	}
	filter := store.Filter{To: store.Fold(parsed.Addr)}
	if dryRun {
		_, count, err = findRanges(ctx, e.store, filter)
		return count, err
	}
	secret, err := store.Constant(ctx, e.store, erasureSecret, rand.Text())
	if err != nil {
		return 0, err
	}
	// The erasure is noted first, so that a batch can tell the cancels below from an operator's.
	if err := e.noteErasure(ctx, secret, parsed.Addr); err != nil {
		return 0, err
	}
	job := erasure{engine: e, filter: filter, secret: secret}
	err = e.dispatcher.Until(ctx, func() (bool, error) { return job.pass(ctx) })
	if err != nil && len(job.todo) > 0 {
		err = fmt.Errorf("some of the mail is being sent, and is not erased yet; try again: %w", err)
	}
	return job.count, errors.Join(err, e.dispatcher.Suppressions().Erase(ctx, parsed.Addr))
}

// erasure is one call of Erase in progress.
type erasure struct {
	engine *Engine
	filter store.Filter
	todo   []string // ids that could not be erased yet
	count  int
	// erasedKept is true if this pass has erased kept mail, which may have been resent since the pass began.
	erasedKept bool
	secret     []byte // the HMAC key with which idempotency keys are hashed
}

// pass erases every matching message that it can, and reports whether none is left.
func (x *erasure) pass(ctx context.Context) (done bool, _ error) {
	ids := x.todo
	x.todo = nil
	x.erasedKept = false
	for stretch, err := range store.Walk(ctx, x.engine.store, x.filter, pageSize) {
		if err != nil {
			return false, err
		}
		ids = append(ids, stretch.IDs...)
		slices.Sort(ids)
		ids = slices.Compact(ids)
		for len(ids) > 0 {
			n := min(len(ids), pageSize)
			retries, err := x.erase(ctx, ids[:n])
			if err != nil {
				return false, err
			}
			ids = append(ids[n:], retries...)
		}
	}
	if x.erasedKept && len(x.todo) == 0 {
		return x.pass(ctx)
	}
	return len(x.todo) == 0, nil
}

// erase cancels and erases some messages. It returns the ids of their retries, which must be erased too: they have
// the same content and headers, whoever they are for.
func (x *erasure) erase(ctx context.Context, ids []string) (retries []string, _ error) {
	entries, err := x.engine.store.Entries(ctx, ids)
	if err != nil {
		return nil, err
	}
	queued := slices.DeleteFunc(slices.Clone(entries),
		func(entry *store.Entry) bool { return entry.State != queue.Queued })
	notCancelled, err := x.engine.CancelEach(ctx, queued)
	if err != nil {
		return nil, err
	}
	var cleared, addressed []*store.Entry
	for _, entry := range entries {
		if !entry.State.Final() || slices.Contains(notCancelled, entry) {
			x.todo = append(x.todo, entry.ID)
			continue
		}
		if slices.Contains(entry.IndexedAddresses(), x.filter.To) {
			addressed = append(addressed, entry)
			x.erasedKept = x.erasedKept || entry.Keep > 0
		}
		if entry.RetriedAs != "" {
			retries = append(retries, entry.RetriedAs)
		}
		blankAddress(x.filter.To, entry)
		if store.MayHoldAddress(entry.Key) {
			entry.Key = erasedKey(x.secret, entry.Key)
		}
		cleared = append(cleared, entry)
	}
	stale, err := x.engine.store.Erase(ctx, x.filter.To, cleared...)
	if err != nil {
		return nil, err
	}
	for _, entry := range stale {
		x.todo = append(x.todo, entry.ID)
	}
	x.count += len(slices.DeleteFunc(addressed, func(entry *store.Entry) bool { return slices.Contains(stale, entry) }))
	return retries, nil
}

// blankAddress removes a case-folded address from an entry, along with every text that might quote it.
func blankAddress(erased string, entry *store.Entry) {
	entry.Erased = true
	entry.Kept = false
	isErased := func(addr string) bool { return addr == erased }
	entry.SetFormerAddresses(slices.DeleteFunc(slices.Clone(entry.Route().FormerAddresses), isErased))
	entry.Subject = ""
	entry.Error = ""
	entry.To = ""
	entry.Cc = ""
	if strings.Contains(store.Fold(entry.MessageID), erased) && !strings.HasPrefix(entry.MessageID, "<"+entry.ID+"@") {
		entry.MessageID = ""
	}
	for i := range entry.Recipients {
		r := &entry.Recipients[i]
		r.Reply = ""
		if store.Fold(r.Address) == erased {
			r.Address = ""
		}
	}
	for i := range entry.History {
		entry.History[i].Reply = ""
	}
	if len(entry.Route().StandIns) > 0 { // it cannot be retried now
		entry.Reroute(func(r *store.Routing) { r.StandIns = nil })
	}
}
