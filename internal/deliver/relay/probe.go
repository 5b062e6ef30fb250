package relay

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
)

// askForProbeLocked schedules a probe of whether the server takes the model's refused sender again, even if no mail is
// queued. A refusal that came after the sender was accepted can be tested only by a mail.
func (t *target) askForProbeLocked() {
	if t.refusals.sender == "" || slices.Contains(t.toProbe, t) {
		return
	}
	t.toProbe = append(t.toProbe, t)
	t.hangUpIdleLocked() // a server may judge the account once for each session
}

// probeSendersLocked gives each probe a connection that no mail wants, and dials if there is none.
func (s *server) probeSendersLocked(now time.Time) {
	s.toProbe = slices.DeleteFunc(s.toProbe, func(t *target) bool { return t.refusals.sender == "" })
	if len(s.toProbe) == 0 || !s.usableLocked(now) {
		return
	}
	for len(s.toProbe) > 0 && len(s.idle) > 0 {
		target := s.toProbe[0]
		s.toProbe = s.toProbe[1:]
		l := s.takeIdleLocked()
		s.lent++
		sender := target.refusals.sender
		s.relay.tasks.Go(func() { target.probeSender(l, sender, now) })
	}
	if len(s.toProbe) > 0 {
		s.wanted++
	}
}

// probeSender asks the server about a sender, and lifts the model's pause if it is accepted.
func (t *target) probeSender(link *link, sender string, began time.Time) {
	prober, ok := link.conn.(transport.SenderProber)
	taken := ok && prober.TakesSender(sender)

	t.relay.mu.Lock()
	defer t.relay.mu.Unlock()
	t.lent--
	t.hangUpLocked(link)
	if taken && !began.Before(t.refusals.latest) {
		t.refusals.accept(began)
		t.relay.log.Info("server takes a refused sender again", "server", t.name)
	}
	t.relay.arbitrateLocked()
}
