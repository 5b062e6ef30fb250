// Package txscope routes a send through a transaction that it does not own: the
// application's, or one that it shares with others. The root package knows of neither.
package txscope

import (
	"context"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Add stands in for store.Add. It fails if store is not its own kind.
type Add func(ctx context.Context, store queue.Store, e *queue.Entry, limits queue.Limits) (id string, err error)

type key struct{}

// With returns a context whose sends go through add.
func With(ctx context.Context, add Add) context.Context {
	return context.WithValue(ctx, key{}, add)
}

// From returns the context's Add, which is the store's own unless With set one.
func From(ctx context.Context) Add {
	if add, ok := ctx.Value(key{}).(Add); ok {
		return add
	}
	return Direct
}

// Direct is the store's own Add, or its AddRetry for an entry that is linked to another.
func Direct(ctx context.Context, target queue.Store, e *queue.Entry, limits queue.Limits) (string, error) {
	if e.RetryOf != "" {
		return target.(store.Retries).AddRetry(ctx, e, limits)
	}
	return target.Add(ctx, e, limits)
}
