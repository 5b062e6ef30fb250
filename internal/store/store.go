// Package store declares what mailpool's own stores can do beyond [queue.Store],
// which is public and so cannot gain methods. Each power is a small interface.
// A user's store has none of them, and goes without.
package store

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// ErrDamaged marks a stored message that cannot be decoded, however often it is read.
var ErrDamaged = errors.New("the stored message is damaged")

// Store is an open store with its powers. One that it lacks is nil.
type Store struct {
	queue.Store
	Durable      queue.Durable
	Bulk         Bulk
	Retries      Retries
	Documents    Documents
	Shared       Shared
	Search       Search
	Editor       Editor
	Counter      Counter
	Events       Events
	Suppressions Suppressions
	// Notes are Documents or, for a store without them, this process's own.
	Notes Documents
}

// Open opens the store at address, and finds out what it can do.
func Open(ctx context.Context, address string, opts queue.Options) (Store, error) {
	opened, err := queue.Open(ctx, address, opts)
	return With(opened), err
}

// With finds out what an open store can do.
func With(opened queue.Store) Store {
	s := Store{Store: opened}
	s.Durable, _ = opened.(queue.Durable)
	s.Bulk, _ = opened.(Bulk)
	s.Retries, _ = opened.(Retries)
	s.Documents, _ = opened.(Documents)
	s.Shared, _ = opened.(Shared)
	s.Search, _ = opened.(Search)
	s.Editor, _ = opened.(Editor)
	s.Counter, _ = opened.(Counter)
	s.Events, _ = opened.(Events)
	s.Suppressions, _ = opened.(Suppressions)
	s.Notes = cmp.Or[Documents](s.Documents, &localDocuments{})
	return s
}

// Bulk is a store for which a round trip or a commit costs more than a message.
// Calls of Add and Update that overlap share a commit, but none waits for
// another to come; and claims are read many at a time.
type Bulk interface {
	// AddAll is Add, or AddRetry, for each in turn, in one commit. Each is refused alone.
	AddAll(ctx context.Context, additions ...*Addition)
	// LoadLazily lets Claim leave Mail nil where it is large, so that it is not
	// read before it can be sent. Load may fail with ErrDamaged.
	LoadLazily()
	// Unfinished returns those of the ids whose messages are stored and not final.
	Unfinished(ctx context.Context, ids []string) ([]string, error)
}

// Addition is the arguments of one Add, and then its results.
type Addition struct {
	Entry  *queue.Entry
	Limits queue.Limits

	ID  string
	Err error
}

// SmallMail is the most bytes of a mail that is read ahead with its entry.
const SmallMail = 64 << 10

// Size is about how many bytes a mail holds.
func Size(m *queue.Mail) int {
	size := len(m.Body) + len(m.Text)
	for _, a := range m.Attachments {
		size += len(a.Content.Data())
	}
	return size
}

// Named returns the recipients that the caller named, who come before the archives.
func Named(s *queue.Status) []queue.Recipient {
	return s.Recipients[:max(0, len(s.Recipients)-int(s.Archives))]
}

// Retries links each message to the one that retries it. The store keeps
// RetryOf and RetriedAs apart from the rest of a status, and Update leaves them alone.
type Retries interface {
	// AddRetry is Add for an entry whose RetryOf names a final one. It sets that
	// one's RetriedAs in the same write. If that is set already, it stores
	// nothing and returns it, whatever the limits. If that entry is gone or erased, it
	// fails with ErrNotFound.
	AddRetry(ctx context.Context, e *queue.Entry, limits queue.Limits) (id string, err error)
}

// Editor changes what Update cannot. It keeps Dismissed apart from the rest of a
// status. As with Update, an entry whose Revision is out of date comes back as stale.
type Editor interface {
	// Dismiss sets Dismissed, if the message is final.
	Dismiss(ctx context.Context, id string) error
	// Erase writes the Status, To and Cc of final entries that no longer name
	// a folded address. It dismisses them, drops their Mail and Metadata, and
	// removes the address from wherever else it has noted it for them. One that
	// has been retried since it was read is stale too.
	Erase(ctx context.Context, address string, blanked ...*queue.Entry) (stale []*queue.Entry, err error)
	// Withdraw deletes queued entries in one write, and frees their keys. A
	// durable store also gives back what they cost against PerRecipient.
	Withdraw(ctx context.Context, entries ...*queue.Entry) (stale []*queue.Entry, err error)
}

// Documents keeps small values by name, for every process that shares the store.
type Documents interface {
	// Document returns nil for a name that has no value.
	Document(ctx context.Context, name string) ([]byte, error)
	// DocumentsUnder returns those whose names start with prefix, by the rest of their names.
	DocumentsUnder(ctx context.Context, prefix string) (map[string][]byte, error)
	// PutDocument replaces a value, durably. A nil one removes it.
	PutDocument(ctx context.Context, name string, value []byte) error
	// AddDocument gives a value to a name that has none. Of several who try at once, one succeeds.
	AddDocument(ctx context.Context, name string, value []byte) (added bool, err error)
}

// Shared decides which of the processes on one store delivers what. Claim and
// Sweep then return only what is this process's to deal with.
type Shared interface {
	// Join is called before the first Add, and again when a reload brings more
	// models. A process that claims or sweeps without it is a Service with every model.
	Join(ctx context.Context, role Role, models []string) error
	// Adopt makes messages a command's own, as if it had added them.
	Adopt(ctx context.Context, ids ...string) error
	// Owed returns when the first is due of the model's unfinished messages that
	// are this process's to deliver, or zero if there is none.
	Owed(ctx context.Context, model string) (due time.Time, err error)
	// Rest stops reading ahead for a model, until its next Claim.
	Rest(model string)
	// HasOldNode reports whether a process that knows only schema version 1 is delivering.
	HasOldNode() bool
}

// Member is a process on a shared store.
type Member struct {
	Role Role
	// Inherits are the ids of messages that a command takes over from an earlier run.
	Inherits []string
}

// Role is the part that a process takes in delivery. Stores keep its value.
type Role string

const (
	// Service delivers all the mail of its models.
	Service Role = "service"
	// Command leaves a model to any Service that has it. Otherwise it delivers
	// its own messages and, unless a Service has ever used the store, what
	// earlier commands left.
	Command Role = "command"
	// Drain is a Command that delivers what others left, on any store.
	Drain Role = "drain"
	// Producer only queues.
	Producer Role = "producer"
)

// OwnsMail reports whether the messages that a process adds are its own to deliver.
func (r Role) OwnsMail() bool { return r == Command || r == Drain }
