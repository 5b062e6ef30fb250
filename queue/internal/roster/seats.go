package roster

import (
	"sync"
	"time"
)

// A free seat goes to the node with the fewest, and then to the longest waiting.
// A node gives up its oldest seat to even the shares or, after a turn, to one that has none.
const (
	// SeatTurn is how long a seat is kept from a node that has none.
	SeatTurn = 2 * time.Second
	// RequestLife is how long a node counts as waiting after it last asked.
	RequestLife = time.Second
)

// Seats are the ones that this process holds, or is taking.
type Seats struct {
	mu      sync.Mutex
	recalls map[string]func() // by id; nil while it is being taken
}

// Set notes a seat, with a nil recall before its row is written.
func (s *Seats) Set(id string, recall func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recalls == nil {
		s.recalls = map[string]func(){}
	}
	s.recalls[id] = recall
}

// Forget drops a seat.
func (s *Seats) Forget(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.recalls, id)
}

// IDs lists the seats.
func (s *Seats) IDs(alsoBeingTaken bool) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	ids := []string{}
	for id, recall := range s.recalls {
		if recall != nil || alsoBeingTaken {
			ids = append(ids, id)
		}
	}
	return ids
}

// Recall asks for those of the seats that are held to be given up.
func (s *Seats) Recall(ids ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, id := range ids {
		if recall := s.recalls[id]; recall != nil {
			recall()
		}
	}
}
