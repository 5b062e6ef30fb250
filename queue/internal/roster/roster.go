// Package roster works out which of the processes on one store delivers what.
// The rules are those of [store.Role].
package roster

import (
	"slices"

	"github.com/mailpool/mailpool/internal/store"
)

// ServedDocument names the document that exists once a service has used the store.
const ServedDocument = "served"

// Node is a process on the store.
type Node struct {
	ID   string
	Role store.Role
	// Models is nil for every model.
	Models []string
}

// Serves reports whether n is a service with that model.
func (n Node) Serves(model string) bool {
	return n.Role == store.Service && (n.Models == nil || slices.Contains(n.Models, model))
}

// Owner is whom n's new messages belong to, or "" if they are anyone's.
func (n Node) Owner() string {
	if n.Role.OwnsMail() {
		return n.ID
	}
	return ""
}

// Roster is the store's processes, as one of them last saw them.
type Roster struct {
	Self Node
	// Others are alive. The first Seniors of them joined before Self, and a
	// service leaves their models to them.
	Others  []Node
	Seniors int
	Served  bool
}

// Share is how much of a model's mail a process delivers.
type Share int

// Each share takes in the one before.
const (
	None Share = iota
	Own
	Left // and what no running command owns
	All
)

// Share returns Self's share of a model.
func (r *Roster) Share(model string) Share {
	rivals := r.Others
	if r.Self.Role == store.Service {
		rivals = rivals[:r.Seniors]
	}
	if slices.ContainsFunc(rivals, func(n Node) bool { return n.Serves(model) }) {
		return None
	}
	return r.Most()
}

// Most is Self's share of a model that it need not leave to a service.
func (r *Roster) Most() Share {
	switch role := r.Self.Role; {
	case role == store.Service:
		return All
	case role == store.Drain, role == store.Command && !r.Served:
		return Left
	case role == store.Command:
		return Own
	}
	return None
}

// Covers reports whether a message is Self's to deal with.
func (r *Roster) Covers(model, owner string) bool {
	switch r.Share(model) {
	case Own:
		return owner == r.Self.ID
	case Left:
		return !slices.Contains(r.Owners(), owner)
	case All:
		return true
	default:
		return false
	}
}

// Owners returns the running commands whose mail Self leaves alone.
func (r *Roster) Owners() []string {
	ids := []string{}
	for _, n := range r.Others {
		if n.Role.OwnsMail() && r.Self.Role != store.Service {
			ids = append(ids, n.ID)
		}
	}
	return ids
}

// Prunes reports whether Self's retention holds for the store. A command's
// config may not be the one that the services go by.
func (r *Roster) Prunes() bool { return r.Self.Role == store.Service || r.Most() != None && !r.Served }
