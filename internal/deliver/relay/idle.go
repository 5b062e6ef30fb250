package relay

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
)

// fitLocked reports whether a link may be given another message.
func (s *server) fitLocked(l *link) bool {
	limit := s.config.MessagesPerConnection
	return l.generation == s.generation && !l.recalled && (limit == 0 || l.permits < limit)
}

// keepLocked parks a link for the next checkout, or closes it if there will be none.
func (s *server) keepLocked(l *link, now time.Time) {
	if s.relay.closed ||
		!s.fitLocked(l) ||
		s.health != transport.OK && s.health != transport.Throttled && !s.reachable() {
		s.hangUpLocked(l)
		return
	}
	s.idle = append(s.idle, l)
	if s.overCapLocked(now) {
		s.hangUpLocked(s.takeIdleLocked())
		return
	}
	l.woken = make(chan struct{})
	woken, timeout := l.woken, s.config.IdleTimeout
	s.relay.tasks.Go(func() { s.watchIdle(l, woken, timeout) })
}

// watchIdle closes a parked link when the server hangs up or its time is over.
func (s *server) watchIdle(l *link, woken chan struct{}, timeout time.Duration) {
	select {
	case <-woken:
		return
	case <-l.conn.Lost():
	case <-time.After(timeout):
	}
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	if l.woken == woken && s.unparkLocked(l) {
		s.hangUpLocked(l)
	}
}

// unparkLocked takes l off the idle list, if it is there.
func (s *server) unparkLocked(l *link) bool {
	i := slices.Index(s.idle, l)
	if i < 0 {
		return false
	}
	s.idle = slices.Delete(s.idle, i, i+1)
	if l.woken != nil {
		close(l.woken)
		l.woken = nil
	}
	return true
}

// takeIdleLocked takes the link last used, so that spare ones can time out.
func (s *server) takeIdleLocked() *link {
	l := s.idle[len(s.idle)-1]
	s.unparkLocked(l)
	return l
}

func (s *server) hangUpIdleLocked() {
	for len(s.idle) > 0 {
		s.hangUpLocked(s.takeIdleLocked())
	}
}

func (s *server) cancelDialsLocked() {
	for _, l := range s.dialing {
		l.cancel()
	}
}

// hangUpLocked closes a link in the background. It counts against the cap until then.
func (s *server) hangUpLocked(l *link) {
	s.closing++
	s.relay.tasks.Go(func() {
		l.conn.Close()
		l.cancel()
		l.releaseLease()
		s.relay.mu.Lock()
		defer s.relay.mu.Unlock()
		s.closing--
		s.relay.arbitrateLocked()
	})
}
