package engine

import "sync"

// gate counts the sends that are under way. Once it is shut, it admits no more.
type gate struct {
	mu     sync.Mutex
	inside int
	empty  chan struct{} // nil until the gate is shut
}

// enter admits a send, unless the gate is shut. A send that is admitted must call leave.
func (g *gate) enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.empty != nil {
		return false
	}
	g.inside++
	return true
}

func (g *gate) leave() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inside--
	if g.inside == 0 && g.empty != nil {
		close(g.empty)
	}
}

// shut returns a channel that is closed once everyone inside has left.
func (g *gate) shut() <-chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.empty == nil {
		g.empty = make(chan struct{})
		if g.inside == 0 {
			close(g.empty)
		}
	}
	return g.empty
}
