package txscope

import (
	"context"
	"iter"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// A group is flushed at whichever of these comes first.
const groupMessages, groupBytes = 64, 4 << 20

// Group lets one caller's many sends share their commits, and keep their order.
// Each runs up to its store's Add, and goes on from there in Flush. Only one
// runs at a time, so they need no locks. The zero Group is ready for use.
type Group struct {
	// Before, if set, is called before each write to the store, and can prevent it.
	Before func() error

	bulk      store.Bulk
	additions []*store.Addition
	resume    []func() (struct{}, bool)
	bytes     int
}

// Go runs send, which is to pass add to [With]. It may not have ended when Go returns.
func (g *Group) Go(ctx context.Context, send func(add Add)) {
	resume, _ := iter.Pull(func(pause func(struct{}) bool) { // each is run to its end, so none need be stopped
		joined := false
		send(func(ctx context.Context, target queue.Store, e *queue.Entry, limits queue.Limits) (string, error) {
			if g.bulk, _ = target.(store.Bulk); g.bulk == nil || joined { // a second try has waited for room
				if err := g.before(); err != nil {
					return "", err
				}
				return Direct(ctx, target, e, limits)
			}
			a := &store.Addition{Entry: e, Limits: limits}
			g.additions, g.bytes, joined = append(g.additions, a), g.bytes+store.Size(e.Mail), true
			pause(struct{}{})
			return a.ID, a.Err
		})
	})
	if _, paused := resume(); paused {
		g.resume = append(g.resume, resume)
	}
	if len(g.additions) >= groupMessages || g.bytes >= groupBytes {
		g.Flush(ctx)
	}
}

// Flush stores what the sends so far have to add, and lets them end.
func (g *Group) Flush(ctx context.Context) {
	if len(g.additions) == 0 {
		return
	}
	if err := g.before(); err == nil {
		g.bulk.AddAll(ctx, g.additions...)
	} else {
		for _, a := range g.additions {
			a.Err = err
		}
	}
	for _, resume := range g.resume {
		resume()
	}
	*g = Group{Before: g.Before}
}

func (g *Group) before() error {
	if g.Before == nil {
		return nil
	}
	return g.Before()
}
