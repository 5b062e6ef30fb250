// Package store is the contract between mailpool and the place where it keeps
// mail. Memory, SQLite and PostgreSQL each implement all of [Store], and the two
// databases also implement [Shared]. Package storetest checks that they do.
//
// A store decides nothing about delivery. It hands out claims on messages that
// are due, and writes what it is told if nobody else wrote first.
package store

import (
	"context"
	"errors"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// The refusals of [Queue.Add]. The root package exports these same error values.
var (
	ErrFull        = errors.New("queue is full")
	ErrKeyConflict = errors.New("key was used for a different message")
	ErrRateLimited = errors.New("too many messages for this recipient")
	ErrNotFound    = errors.New("message not found")
)

// ErrDamaged marks a stored message that cannot be decoded, however often it is read.
var ErrDamaged = errors.New("the stored message is damaged")

// Fault is a failure of a database, such as a full disk or a server that is down.
type Fault struct {
	// Cause may be shown to any client. Err may describe the store, and is for the log.
	Cause string
	Err   error
}

func (f *Fault) Error() string { return f.Err.Error() }
func (f *Fault) Unwrap() error { return f.Err }

// IsRefusal reports whether err is an answer of the store, rather than a fault in it.
func IsRefusal(err error) bool {
	return errors.Is(err, ErrFull) || errors.Is(err, ErrKeyConflict) ||
		errors.Is(err, ErrRateLimited) || errors.Is(err, ErrNotFound)
}

// Store is safe for concurrent use. It shares no mutable memory with its
// callers, except that Add may keep what it is given.
type Store interface {
	Queue
	Search
	Editor
	Counter
	Events
	Suppressions
	Documents

	// Close gives up this process's claims and leases.
	Close() error
}

// Queue takes a message from its send to its outcome. In a database, calls of
// Add and Update that overlap share a commit. A call that comes alone does not wait for others.
type Queue interface {
	// Add stores queued entries in one write, and fills in each result. A
	// database returns only once they would survive a crash. Each entry is
	// refused alone, and only one that is stored counts against the limits.
	//
	// If the model has an entry with the same Key whose retention has not
	// passed, Add stores nothing. The result is that entry's id, or
	// ErrKeyConflict if the fingerprints differ.
	//
	// With [Addition.Replace], an entry for which [Addition.Repeats] is false is stored in any case, and takes over the
	// key. In the same write the earlier entry, and each retry of it, gets a ReplacedBy. From then on Update refuses to
	// start those, and Expired returns any that is queued, for the caller to cancel. If the earlier entry is untried,
	// and has the same recipients, the new one takes its place within the limits.
	//
	// An entry with a RetryOf becomes that message's RetriedAs. If the message
	// has one already, Add stores nothing and the result is that id. If the
	// message is gone, erased or replaced, the result is ErrNotFound. So it is for an
	// entry whose ResendOf is gone or erased.
	Add(ctx context.Context, additions ...*Addition)

	// Claim hands out the model's queued entry that has been due the longest.
	// It does not wait: with none to give it returns nil, and calls
	// [Options.Ready] when there may be one. The entry's Mail is nil if it is larger than [SmallMail] or has an
	// attachment that is not in memory, so that it is not read before it can be sent.
	//
	// A claimed entry is still queued, and anyone may update it. A claim only
	// keeps workers apart: if two do hold one entry, the first to update it wins.
	//
	// The caller may come to hold prefetch claims on the model at once, which
	// tells a store that reads ahead how far to go.
	Claim(ctx context.Context, model string, prefetch int) (*Entry, error)

	// Load returns an entry's Mail. It fails with ErrNotFound if that has been
	// erased, and with ErrDamaged if it cannot be decoded.
	Load(ctx context.Context, id string) (*Mail, error)

	// Update writes each unfinished entry whose Revision is still the stored
	// one, and then raises both. It returns the others, unwritten. A final state
	// erases the Mail unless it can be retried or has a Keep, and is counted in [Figures].
	//
	// Update leaves alone what others may change meanwhile: Tags, Metadata,
	// RetryOf, RetriedAs, ReplacedBy, Dismissed, Feedback and each DeliveredAt. The caller
	// changes nothing that was fixed as the message was queued, such as its Subject.
	Update(ctx context.Context, entries ...*Entry) (stale []*Entry, err error)

	// Revisions returns the Revision of each of the messages that is stored and unfinished.
	Revisions(ctx context.Context, ids []string) (map[string]int, error)

	// Backlogs describes each model that has unfinished mail. It is cheap however long the queues are.
	Backlogs(ctx context.Context) (map[string]Backlog, error)

	// Expired returns up to [SweepBatch] queued entries that are past their ExpiresAt, claimed or not, for the caller
	// to update. It leaves out the mail of exceptModels.
	Expired(ctx context.Context, exceptModels []string) ([]*Entry, error)

	// Prune deletes some of the messages and events that are past their
	// retention, and the Mail that is past its Keep and cannot be retried.
	// It frees space, and is cheap when there is nothing to do.
	Prune(ctx context.Context) error
}

// SweepBatch is the most entries that Expired or Abandoned returns at once.
const SweepBatch = 1000

// Addition is one entry for [Queue.Add], and then the result.
type Addition struct {
	Entry  *Entry
	Limits Limits
	// Replace has the entry take over its key from an earlier one.
	Replace bool

	// ID is the entry's own if it was stored, or that of the message which it repeats.
	ID  string
	Err error
	// Replaced is the id of the message that the entry has replaced or, if that had been retried, of its last retry.
	Replaced string
}

// Repeats reports whether the addition asks for nothing new, given the earlier entry that has its key.
// A replacement of cancelled mail is new, but must not bring back what an erasure has cancelled.
func (a *Addition) Repeats(earlier *Entry) bool {
	revives := a.Replace && earlier.State == queue.Cancelled && !earlier.Erased
	return earlier.Fingerprint == a.Entry.Fingerprint && !revives
}

// Backlog describes a model's unfinished mail.
type Backlog struct {
	Queued  int
	Sending int
	// Scheduled is how many of those were queued for a later time.
	Scheduled int
	// Oldest is the earliest [Entry.WaitingSince]. It is zero if that is yet to come.
	Oldest time.Time
	// NextDue is the earliest DueAt.
	NextDue time.Time
}

// Editor changes what Update cannot. As with Update, an entry whose Revision is
// out of date comes back as stale.
type Editor interface {
	// Dismiss sets Dismissed, if the message is final.
	Dismiss(ctx context.Context, id string) error

	// Reopen clears, in one write, the RetriedAs of each message that one of these entries is the retry of.
	// For an entry with DismissesOriginal it clears its ResendOf's Dismissed instead, unless that is erased.
	Reopen(ctx context.Context, retries ...*Entry) error

	// Amend writes what has since been learned about a final entry. Its State stays.
	Amend(ctx context.Context, e *Entry) (written bool, err error)

	// Erase writes final entries that have been cleared of a folded address.
	// It dismisses them, drops their Mail, Metadata and Feedback, and removes
	// the address from their indexes. It keeps only their [ErasedTags], and files
	// them under their Key, which may now be a digest. An entry that has been
	// retried since it was read is stale too.
	Erase(ctx context.Context, address string, cleared ...*Entry) (stale []*Entry, err error)

	// Reschedule writes a queued entry that has a new SendAt, DueAt and ExpiresAt, unless it has been replaced.
	// Its SendAt must be set. wasScheduled says whether it was before.
	Reschedule(ctx context.Context, e *Entry, wasScheduled bool) (written bool, err error)

	// Withdraw deletes queued entries in one write, and frees their keys. A
	// database also gives back what they cost against PerRecipient.
	Withdraw(ctx context.Context, entries ...*Entry) (stale []*Entry, err error)
}

// Transactional is a store that lives in the application's own database.
type Transactional interface {
	// AddWithin is [Queue.Add] within a transaction of the application's, which
	// it does not commit. A refusal leaves the transaction usable.
	AddWithin(ctx context.Context, tx any, a *Addition)
}
