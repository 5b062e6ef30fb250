package store

import (
	"context"
	"strings"
	"sync"
)

// A Peeker is [Documents.DocumentsUnder] for a store that is not open. It creates and
// migrates nothing, and finds no documents in a store that does not exist or has none yet.
type Peeker func(ctx context.Context, address, prefix string) (map[string][]byte, error)

var peekers sync.Map

// RegisterPeeker is for a store's init.
func RegisterPeeker(scheme string, peek Peeker) { peekers.Store(scheme, peek) }

// Peek calls the Peeker of the store at address. A store without one has no documents.
func Peek(ctx context.Context, address, prefix string) (map[string][]byte, error) {
	scheme, _, _ := strings.Cut(address, ":")
	if peek, ok := peekers.Load(scheme); ok {
		return peek.(Peeker)(ctx, address, prefix)
	}
	return nil, nil
}
