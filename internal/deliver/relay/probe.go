package relay

import (
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/deliver/transport"
)

// askForProbeLocked has the server asked whether it takes the model's sender again, though no mail may be queued.
// A refusal that came later than the sender can be tested only by a mail.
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
		t := s.toProbe[0]
		s.toProbe = s.toProbe[1:]
		l := s.takeIdleLocked()
		s.lent++
		sender := t.refusals.sender
		s.relay.tasks.Go(func() { t.probeSender(l, sender, now) })
	}
	if len(s.toProbe) > 0 {
		s.wanted++
	}
}

func (t *target) probeSender(l *link, sender string, began time.Time) {
	prober, ok := l.conn.(transport.SenderProber)
	taken := ok && prober.TakesSender(sender)

	t.relay.mu.Lock()
	defer t.relay.mu.Unlock()
	t.lent--
	t.hangUpLocked(l)
	if taken && !began.Before(t.refusals.latest) {
		t.refusals.accept(began)
		t.relay.log.Info("server takes a refused sender again", "server", t.name)
	}
	t.relay.arbitrateLocked()
}
