package sqlstore

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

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

// Peers returns the other members, as Refresh last read them.
func (m *Members) Peers() *store.Peers { return cmp.Or(m.peers.Load(), noPeers) }

var noPeers = &store.Peers{}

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
	for _, member := range rows {
		if member.id == m.Self {
			listed = true
			continue
		}
		profile, known := m.profiles[member.digest]
		if !known {
			var text []byte
			const query = "SELECT profile FROM member WHERE profile_digest = $1 LIMIT 1"
			found, err := Get(ctx, q, query, []any{member.digest}, &text)
			if err != nil {
				return false, false, err
			}
			if !found { // it has just left, or changed
				continue
			}
			decodeOptional(text, &profile)
		}
		profiles[member.digest] = profile
		senior := m.SeniorsReserve && !listed
		peers.Others = append(peers.Others, store.Member{ID: member.id, Profile: profile, Senior: senior})
	}
	listing := fmt.Sprint(rows)
	changed = listing != m.listing
	m.profiles = profiles
	m.listing = listing
	if changed {
		m.peers.Store(peers)
	}
	return listed, changed, nil
}
