package steer

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mailpool/mailpool/internal/mime/address"
	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Erase removes an address from the store, and returns how many messages had it.
// In a dry run it only counts them.
func (c *Controls) Erase(ctx context.Context, text string, dryRun bool) (count int, _ error) {
	s, err := c.builtIn()
	if err != nil {
		return 0, err
	}
	a, err := address.Parse(text)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrInvalidFilter, err)
	}
	f := store.Filter{To: store.Fold(a.Addr)}
	if dryRun {
		_, count, err = survey(ctx, s.Search, f)
		return count, err
	}
	e := erasure{Controls: c, store: s, filter: f}
	if err = c.Dispatcher.Until(ctx, func() (bool, error) { return e.pass(ctx) }); err != nil && len(e.todo) > 0 {
		err = fmt.Errorf("some of the mail is being sent, and is not erased yet; try again: %w", err)
	}
	return e.count, errors.Join(err, c.Dispatcher.Suppressions().Erase(ctx, a.Addr))
}

type erasure struct {
	*Controls
	store  store.Store
	filter store.Filter
	todo   []string // ids that could not be erased yet
	count  int
}

// pass reports whether it has left nothing.
func (e *erasure) pass(ctx context.Context) (done bool, _ error) {
	ids := e.todo
	e.todo = nil
	for stretch, err := range store.Walk(ctx, e.store.Search, e.filter, pageSize) {
		for ids = slices.Compact(slices.Sorted(slices.Values(append(ids, stretch.IDs...)))); len(ids) > 0 && err == nil; {
			var retries []string
			n := min(len(ids), pageSize)
			retries, err = e.erase(ctx, ids[:n])
			ids = append(ids[n:], retries...)
		}
		if err != nil {
			return false, err
		}
	}
	return len(e.todo) == 0, nil
}

// erase returns the ids of the messages' retries, which have the same content and headers, whoever they are for.
func (e *erasure) erase(ctx context.Context, ids []string) (retries []string, _ error) {
	entries, err := e.store.Search.Entries(ctx, ids)
	if err != nil {
		return nil, err
	}
	late, err := e.Dispatcher.CancelEach(ctx, slices.DeleteFunc(slices.Clone(entries), func(m *queue.Entry) bool { return m.State != queue.Queued })...)
	if err != nil {
		return nil, err
	}
	var blanked, addressed []*queue.Entry
	for _, m := range entries {
		if !m.State.Final() || slices.Contains(late, m) {
			e.todo = append(e.todo, m.ID)
			continue
		} else if e.filter.Matches(&m.Status) {
			addressed = append(addressed, m)
		}
		if m.RetriedAs != "" {
			retries = append(retries, m.RetriedAs)
		}
		blanked = append(blanked, e.blank(m))
	}
	stale, err := e.store.Editor.Erase(ctx, e.filter.To, blanked...)
	if err != nil {
		return nil, err
	}
	for _, m := range stale {
		e.todo = append(e.todo, m.ID)
	}
	e.count += len(slices.DeleteFunc(addressed, func(m *queue.Entry) bool { return slices.Contains(stale, m) }))
	return retries, nil
}

func (e *erasure) blank(m *queue.Entry) *queue.Entry {
	m.Status = e.Dispatcher.Explain(m.Status)
	m.Erased, m.Subject, m.Error, m.To, m.Cc = true, "", "", "", ""
	for i := range m.Recipients {
		r := &m.Recipients[i]
		if r.Reply = ""; store.Fold(r.Address) == e.filter.To {
			r.Address = ""
		}
	}
	for i := range m.History {
		m.History[i].Reply = ""
	}
	return m
}
