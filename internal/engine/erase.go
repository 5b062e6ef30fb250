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
	a, err := address.Parse(text)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrInvalidFilter, err)
	}
	f := store.Filter{To: store.Fold(a.Addr)}
	if dryRun {
		_, count, err = survey(ctx, e.store, f)
		return count, err
	}
	secret, err := store.Constant(ctx, e.store, erasureSecret, rand.Text())
	if err != nil {
		return 0, err
	}
	// This comes first, so that a batch can tell the cancels below from an operator's.
	if err := e.noteErasure(ctx, secret, a.Addr); err != nil {
		return 0, err
	}
	x := erasure{engine: e, filter: f, secret: secret}
	err = e.dispatcher.Until(ctx, func() (bool, error) { return x.pass(ctx) })
	if err != nil && len(x.todo) > 0 {
		err = fmt.Errorf("some of the mail is being sent, and is not erased yet; try again: %w", err)
	}
	return x.count, errors.Join(err, e.dispatcher.Suppressions().Erase(ctx, a.Addr))
}

type erasure struct {
	engine *Engine
	filter store.Filter
	todo   []string // ids that could not be erased yet
	count  int
	// erasedKept is true if this pass has erased kept mail, which may have been resent since the pass began.
	erasedKept bool
	secret     []byte // of the digests of keys
}

// pass reports whether it has left nothing.
func (x *erasure) pass(ctx context.Context) (done bool, _ error) {
	ids := x.todo
	x.todo, x.erasedKept = nil, false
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

// erase returns the ids of the messages' retries, which have the same content and headers, whoever they are for.
func (x *erasure) erase(ctx context.Context, ids []string) (retries []string, _ error) {
	entries, err := x.engine.store.Entries(ctx, ids)
	if err != nil {
		return nil, err
	}
	queued := slices.DeleteFunc(slices.Clone(entries), func(m *store.Entry) bool { return m.State != queue.Queued })
	notCancelled, err := x.engine.CancelEach(ctx, queued)
	if err != nil {
		return nil, err
	}
	var cleared, addressed []*store.Entry
	for _, m := range entries {
		if !m.State.Final() || slices.Contains(notCancelled, m) {
			x.todo = append(x.todo, m.ID)
			continue
		}
		if slices.Contains(m.FiledAddresses(), x.filter.To) {
			addressed = append(addressed, m)
			x.erasedKept = x.erasedKept || m.Keep > 0
		}
		if m.RetriedAs != "" {
			retries = append(retries, m.RetriedAs)
		}
		clearOf(x.filter.To, m)
		if store.MayHoldAddress(m.Key) {
			m.Key = erasedKey(x.secret, m.Key)
		}
		cleared = append(cleared, m)
	}
	stale, err := x.engine.store.Erase(ctx, x.filter.To, cleared...)
	if err != nil {
		return nil, err
	}
	for _, m := range stale {
		x.todo = append(x.todo, m.ID)
	}
	x.count += len(slices.DeleteFunc(addressed, func(m *store.Entry) bool { return slices.Contains(stale, m) }))
	return retries, nil
}

// clearOf blanks a folded address in an entry, and every text that might quote it.
func clearOf(erased string, m *store.Entry) {
	m.Erased, m.Kept = true, false
	isErased := func(addr string) bool { return addr == erased }
	m.SetFormerAddresses(slices.DeleteFunc(slices.Clone(m.Route().FormerAddresses), isErased))
	m.Subject, m.Error, m.To, m.Cc = "", "", "", ""
	if strings.Contains(store.Fold(m.MessageID), erased) && !strings.HasPrefix(m.MessageID, "<"+m.ID+"@") {
		m.MessageID = ""
	}
	for i := range m.Recipients {
		r := &m.Recipients[i]
		r.Reply = ""
		if store.Fold(r.Address) == erased {
			r.Address = ""
		}
	}
	for i := range m.History {
		m.History[i].Reply = ""
	}
	if len(m.Route().StandIns) > 0 { // it cannot be retried now
		m.Reroute(func(r *store.Routing) { r.StandIns = nil })
	}
}
