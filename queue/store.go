// Package queue defines what mailpool keeps about a message, and the Store
// that keeps it. Applications rarely import it: the root package has aliases
// for the types they meet. It is here for those who write a store.
//
// A store decides nothing about delivery. It hands out claims on entries that
// are due, and writes what it is told if nobody else wrote first. Package
// queuetest checks that it does.
package queue

import (
	"context"
	"errors"
	"time"
)

// The errors of a store. The root package has the same values.
var (
	ErrFull        = errors.New("queue is full")
	ErrKeyConflict = errors.New("key was used for a different message")
	ErrRateLimited = errors.New("too many messages for this recipient")
	ErrNotFound    = errors.New("message not found")
)

// Store keeps entries, and is safe for concurrent use. It shares no mutable
// memory with its callers, except that Add may keep what it is given.
type Store interface {
	// Add stores a new, queued entry and returns its id. A durable store
	// returns only once the entry would survive a crash.
	//
	// If the model already has an entry with the same non-empty Key, Add
	// stores nothing: it returns that entry's id, or ErrKeyConflict if the
	// fingerprints differ. Otherwise it checks the limits, and fails with
	// ErrFull or ErrRateLimited. Only a stored entry counts against them.
	Add(ctx context.Context, e *Entry, limits Limits) (id string, err error)

	// Claim hands out the model's queued entry that has been due the longest,
	// with its Mail. It does not wait: with none to give it returns nil, and
	// calls [Options.Ready] when there may be one. A claimed entry is still
	// queued, and anyone may update it, but it is not claimed again until it
	// has been updated to Queued or its holder has closed or died.
	//
	// The caller may come to hold prefetch claims on this model at once,
	// which tells a store that fetches ahead how far to go.
	Claim(ctx context.Context, model string, prefetch int) (*Entry, error)

	// Load returns an entry's Mail, or ErrNotFound if it has been erased.
	Load(ctx context.Context, id string) (*Mail, error)

	// Update writes each entry's Status if its Revision is still the stored
	// one, and then raises both. It returns those that were out of date or
	// gone, unwritten. Any state but Sending ends a claim. A final state
	// erases the Mail, unless it is [State.Retryable].
	Update(ctx context.Context, entries ...*Entry) (stale []*Entry, err error)

	// Find returns the entries that match, newest first.
	Find(ctx context.Context, q Query) ([]*Entry, error)

	// Count returns the backlog of each model that has one. It is cheap
	// however long the queue.
	Count(ctx context.Context) (map[string]Backlog, error)

	// Sweep forgets entries that have been final for longer than retention.
	// It returns, for the caller to update, up to SweepBatch entries that
	// cannot go on by themselves: queued ones past their ExpiresAt, claimed or
	// not, and sending ones whose process has died. It is called every second
	// or so, and is cheap when there is nothing to do.
	Sweep(ctx context.Context, retention time.Duration) ([]*Entry, error)

	// Close gives up the claims, and frees what the store holds open.
	Close() error
}

// SweepBatch is the most entries that one Sweep returns.
const SweepBatch = 1000

// Limits bound what Add accepts for a model. Zero is no limit.
type Limits struct {
	// Entries and Bytes bound the entries that are not final. An attachment
	// that the store holds once counts once.
	Entries int
	Bytes   int64
	// PerRecipient bounds the entries added for any one address, whatever
	// its letter case. One address over it refuses the whole entry.
	// The entry's Archives do not count.
	PerRecipient Rate
}

// Query selects entries. An empty field matches all.
type Query struct {
	ID    string
	Model string
	State State
	// To matches a recipient's whole address, in any letter case.
	To string
	// Before matches ids that sort before it, for paging.
	Before string
	// Limit is the most entries to return. It must be positive.
	Limit int
}

// Backlog describes a model's entries that are not final.
type Backlog struct {
	Queued  int
	Sending int
	// Oldest is when the one that has waited longest began to: its QueuedAt
	// or, if it was scheduled, its SendAt. It is zero if that is yet to come.
	Oldest time.Time
	// NextDue is the earliest DueAt among them.
	NextDue time.Time
}
