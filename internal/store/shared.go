package store

import (
	"context"
	"slices"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// Shared is what only a database needs: it outlives its process, and several
// processes use it at once.
//
// A process that delivers mail is a member of the store. Membership is a lease,
// which the store renews in the background. When a member dies, or is silent
// for too long, the others evict it and it loses all that it holds.
type Shared interface {
	// Join makes this process a member, or changes its profile. It must come
	// before Claim, Lease, and any update to the state sending.
	Join(ctx context.Context, profile Profile) error

	// Peers returns the members as this process last saw them. It is the same value until they change.
	Peers() *Peers

	// Term reports whether this process is sure to be a member still. The term
	// changes whenever it may have been evicted in between.
	Term() (term int64, sure bool)

	// StopClaiming ends any reading ahead for a model, until its next Claim.
	StopClaiming(model string)

	// Abandoned returns up to [SweepBatch] entries that are stored as sending
	// by a process which is no longer a member.
	Abandoned(ctx context.Context) ([]*Entry, error)

	// Lease takes one of the limit leases on a resource, such as a server's
	// connections. It does not wait: release is nil if none is free.
	//
	// The store calls recall, which must not block, when the lease should be
	// given up soon, because another process needs a turn or the lease is lost.
	Lease(ctx context.Context, resource string, limit int, recall func()) (release func(), err error)

	// Spend records all the charges if every one fits its rate, and returns 0.
	// Otherwise it records none, and returns how long until they may fit.
	Spend(ctx context.Context, charges []Charge) (wait time.Duration, err error)

	// BetweenWrites calls f at a moment when this process holds no lock that
	// would keep all the others from writing, and takes none until f returns.
	BetweenWrites(f func())
}

// Profile is what a member does for the store. Each model and webhook comes
// with a digest of its settings, by which services learn that they disagree.
// A command has an empty profile.
type Profile struct {
	Models   map[string]string `json:"models,omitempty"`
	Webhooks map[string]string `json:"webhooks,omitempty"`
	// Retention is given to those models' mail from before format 3, which has none.
	Retention time.Duration `json:"-"`
}

// Member is a process that has joined a store.
type Member struct {
	ID string
	Profile
	// Senior is true if this process must leave the member's models to it.
	// That is so on SQLite for the members that joined earlier.
	Senior bool
}

// Peers lists the members other than this process. A value is never modified: a change makes a new one.
type Peers struct {
	Others []Member
}

// Serves reports whether another process is a service with that model.
func (r *Peers) Serves(model string) bool {
	return slices.ContainsFunc(r.Others, func(m Member) bool { return m.Models[model] != "" })
}

// Reserves reports whether another service has the model to itself.
func (r *Peers) Reserves(model string) bool {
	return slices.ContainsFunc(r.Others, func(m Member) bool { return m.Senior && m.Models[model] != "" })
}

// Posts reports whether another process is a service with that webhook.
func (r *Peers) Posts(webhook string) bool {
	return slices.ContainsFunc(r.Others, func(m Member) bool { return m.Webhooks[webhook] != "" })
}

// Charge is a cost against a rate.
type Charge struct {
	// Account names what is being limited. Charges with one name add up.
	Account string
	Rate    queue.Rate
	// Cost is at most Rate.Count.
	Cost int
	// Linger is how much longer than Rate.Per this charge counts,
	// since a server counts a message later than its sender does.
	Linger time.Duration
}
