package sqlstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// Members is one process's view of the table member.
type Members struct {
	// Self is this process's id.
	Self string
	// SeniorsReserve says that a service leaves its models to those that joined before it.
	SeniorsReserve bool

	peers atomic.Pointer[store.Peers]

	mu sync.Mutex // guards the rest
	// profiles are by their digests. A profile can be large, and is read only when it is new.
	profiles map[string]store.Profile
	listing  string
}

// EncodeProfile returns the values of the columns profile and profile_digest.
func EncodeProfile(p store.Profile) (text, digest string) {
	text = toJSON(p)
	return text, digestOf([]byte(text))
}

// Peers returns what Refresh last read.
func (m *Members) Peers() *store.Peers { return cmp.Or(m.peers.Load(), nobody) }

var nobody = &store.Peers{}

// Refresh reads the peers. It reports whether this process is in the table, and whether anything has changed.
func (m *Members) Refresh(ctx context.Context, q Querier) (listed, changed bool, _ error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	type row struct{ id, digest string }
	var r row
	var rows []row
	err := q.Query(ctx, "SELECT id, profile_digest FROM member ORDER BY seq", nil, []any{&r.id, &r.digest}, func() {
		rows = append(rows, r)
	})
	if err != nil {
		return false, false, err
	}

	peers := &store.Peers{}
	profiles := map[string]store.Profile{}
	for _, r := range rows {
		if r.id == m.Self {
			listed = true
			continue
		}
		profile, known := m.profiles[r.digest]
		if !known {
			var text []byte
			const query = "SELECT profile FROM member WHERE profile_digest = $1 LIMIT 1"
			found, err := Get(ctx, q, query, []any{r.digest}, &text)
			if err != nil {
				return false, false, err
			}
			if !found { // it has just left, or changed
				continue
			}
			decodeOptional(text, &profile)
		}
		profiles[r.digest] = profile
		senior := m.SeniorsReserve && !listed
		peers.Others = append(peers.Others, store.Member{ID: r.id, Profile: profile, Senior: senior})
	}
	listing := fmt.Sprint(rows)
	changed = listing != m.listing
	m.profiles, m.listing = profiles, listing
	if changed {
		m.peers.Store(peers)
	}
	return listed, changed, nil
}

// A free lease goes to the member with the fewest, and then to the one that has
// waited longest. A member gives up its oldest lease to even the shares or,
// after a turn, to a member that has none.
const (
	// LeaseTurn is how long a lease is kept from a member that has none.
	LeaseTurn = 2 * time.Second
	// RequestLife is how long a member counts as waiting after it last asked.
	RequestLife = time.Second
)

// Leases are those that this process holds, or is taking.
type Leases struct {
	mu      sync.Mutex
	recalls map[string]func() // by id; nil while the lease is being taken
}

// Begin notes a lease before its row is written, and returns its id.
func (l *Leases) Begin() (id string) {
	id = rand.Text()
	l.set(id, nil)
	return id
}

// Hold notes that a lease has been taken.
func (l *Leases) Hold(id string, recall func()) { l.set(id, sync.OnceFunc(recall)) }

func (l *Leases) set(id string, recall func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.recalls == nil {
		l.recalls = map[string]func(){}
	}
	l.recalls[id] = recall
}

// Forget drops a lease.
func (l *Leases) Forget(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.recalls, id)
}

// IDs returns the leases that are held, and then all of them, with those that are being taken.
func (l *Leases) IDs() (held, all []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	held, all = []string{}, []string{}
	for id, recall := range l.recalls {
		all = append(all, id)
		if recall != nil {
			held = append(held, id)
		}
	}
	return held, all
}

// Recall asks for some leases to be given up, as far as they are held.
func (l *Leases) Recall(ids []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, id := range ids {
		if recall := l.recalls[id]; recall != nil {
			recall()
		}
	}
}

// RecallAll is for a process that has been evicted, or may have been.
func (l *Leases) RecallAll() {
	held, _ := l.IDs()
	l.Recall(held)
}
