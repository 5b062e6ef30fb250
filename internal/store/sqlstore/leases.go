package sqlstore

import (
	"crypto/rand"
	"sync"
	"time"
)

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
		recall := l.recalls[id]
		if recall != nil {
			recall()
		}
	}
}

// RecallAll recalls every lease that is held. It is for a process that has been evicted, or may have been.
func (l *Leases) RecallAll() {
	held, _ := l.IDs()
	l.Recall(held)
}
