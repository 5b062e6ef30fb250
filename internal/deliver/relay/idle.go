package relay

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
)

// reusableLocked reports whether a link may be given another message.
func (s *server) reusableLocked(l *link) bool {
	limit := s.config.MessagesPerConnection
	return l.generation == s.generation && !l.recalled && (limit == 0 || l.permits < limit)
}

// keepLocked puts a link on the idle list for the next checkout, or closes it if there will be none.
func (s *server) keepLocked(link *link, now time.Time) {
	serverIsOut := s.health != transport.OK && s.health != transport.Throttled && !s.reachable()
	if s.relay.closed || !s.reusableLocked(link) || serverIsOut {
		s.hangUpLocked(link)
		return
	}
	s.idle = append(s.idle, link)
	if s.overCapLocked(now) {
		s.hangUpLocked(s.takeIdleLocked())
		return
	}
	link.woken = make(chan struct{})
	woken := link.woken
	timeout := s.config.IdleTimeout
	s.relay.tasks.Go(func() { s.watchIdle(link, woken, timeout) })
}

// watchIdle closes an idle link when the server hangs up or the idle timeout passes.
func (s *server) watchIdle(link *link, woken chan struct{}, timeout time.Duration) {
	select {
	case <-woken:
		return
	case <-link.conn.Lost():
	case <-time.After(timeout):
	}
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	if link.woken == woken && s.removeIdleLocked(link) {
		s.hangUpLocked(link)
	}
}

// removeIdleLocked takes link off the idle list, if it is there.
func (s *server) removeIdleLocked(link *link) bool {
	i := slices.Index(s.idle, link)
	if i < 0 {
		return false
	}
	s.idle = slices.Delete(s.idle, i, i+1)
	if link.woken != nil {
		close(link.woken)
		link.woken = nil
	}
	return true
}

// takeIdleLocked takes the link last used, so that spare ones can time out.
func (s *server) takeIdleLocked() *link {
	l := s.idle[len(s.idle)-1]
	s.removeIdleLocked(l)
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
func (s *server) hangUpLocked(link *link) {
	s.closing++
	s.relay.tasks.Go(func() {
		link.conn.Close()
		link.cancel()
		link.releaseLease()
		s.relay.mu.Lock()
		defer s.relay.mu.Unlock()
		s.closing--
		s.relay.arbitrateLocked()
	})
}
