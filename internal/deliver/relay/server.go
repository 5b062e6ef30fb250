package relay

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/config"
	"github.com/mailpool/mailpool/internal/deliver/transport"
	"github.com/mailpool/mailpool/internal/mime/address"
)

const (
	// defaultFirstPause is shortened by a model whose own retries are quicker.
	defaultFirstPause = time.Second
	// leasePoll is how often to ask for a connection that other processes hold.
	leasePoll = 100 * time.Millisecond
)

// server is one server's connections, rates and health.
type server struct {
	relay       *Relay
	name        string
	config      config.Server
	transport   transport.Transport
	generation  int // goes up when a reload makes its connections unfit
	firstPause  time.Duration
	topPriority int

	condition
	messages, recipients meter
	// latency is the longest that a message has lately taken, from permit to reply.
	latency    time.Duration
	acceptedAt time.Time // of the latest message

	// Every link is in one of these four.
	dialing       []*link
	idle          []*link // the most recently used last
	lent, closing int
	noLeaseUntil  time.Time

	// toProbe are the models whose refused sender an operator wants tried again.
	toProbe []*target

	// These hold for one pass of the arbiter.
	wanted   int  // connections that waiters lack
	rateFull bool // a waiter is held up by a rate, and nobody may overtake it
}

// link is a connection, together with the relay's state for it.
type link struct {
	conn         transport.Conn
	generation   int
	cancel       context.CancelFunc // cuts the connection
	releaseLease func()
	recalled     bool          // the store wants its lease back
	permits      int           // messages given to it
	woken        chan struct{} // while idle: closed when it stops being so
}

func (s *server) configureLocked(given Server) {
	if s.transport == nil || !s.transport.Equal(given.Transport) {
		s.generation++
		s.transport = given.Transport
		s.condition = condition{health: transport.OK, epoch: s.epoch + 1}
		s.hangUpIdleLocked()
		s.cancelDialsLocked()
	}
	s.retryNow()
	s.config = given.Config
	s.firstPause = defaultFirstPause
	s.topPriority = math.MinInt
	s.messages.rates = s.config.Rate
	s.recipients.rates = s.config.RecipientRate
	for s.overCapLocked(time.Now()) && len(s.idle) > 0 {
		s.hangUpLocked(s.takeIdleLocked())
	}
}

// capLocked is the most connections to have open, or 0 for any number.
func (s *server) capLocked(now time.Time) int {
	configured := s.config.Connections
	if now.Before(s.capUntil) && (configured == 0 || s.learnedCap < configured) {
		return s.learnedCap
	}
	return configured
}

func (s *server) overCapLocked(now time.Time) bool {
	limit := s.capLocked(now)
	return limit > 0 && len(s.idle)+s.lent > limit
}

// resumeLocked ends a throttle's pause. Other troubles end with a good dial.
func (s *server) resumeLocked(now time.Time) {
	if s.health == transport.Throttled && !now.Before(s.retryAt) {
		s.recover()
	}
}

// usableLocked reports whether the server may be given mail. If not, and its
// pause is over, it dials to find out.
func (s *server) usableLocked(now time.Time) bool {
	s.resumeLocked(now)
	if s.health == transport.OK || s.reachable() {
		return true
	}
	if now.Before(s.retryAt) {
		s.relay.setAlarmLocked(s.retryAt)
	} else {
		s.dialMoreLocked(1, now)
	}
	return false
}

// busyOnProbationLocked reports whether the server is on probation, and its one connection is in use.
func (s *server) busyOnProbationLocked() bool { return len(s.failures) > 0 && s.lent > 0 }

// dialMoreLocked dials until wanted connections are on their way, within the cap.
// One that is closing counts: its replacement is dialled once it has gone.
func (s *server) dialMoreLocked(wanted int, now time.Time) {
	if now.Before(s.noLeaseUntil) {
		s.relay.setAlarmLocked(s.noLeaseUntil)
		return
	}
	if len(s.failures) > 0 {
		wanted = min(wanted, 1)
	}
	for limit := s.capLocked(now); len(s.dialing)+s.closing < wanted && !s.relay.closed; {
		if limit > 0 && len(s.dialing)+len(s.idle)+s.lent+s.closing >= limit {
			if now.Before(s.capUntil) {
				s.relay.setAlarmLocked(s.capUntil)
			}
			return
		}
		ctx, cancel := context.WithCancel(s.relay.ctx)
		link := &link{generation: s.generation, cancel: cancel, releaseLease: func() {}}
		settings := Server{s.config, s.transport}
		epoch := s.epoch
		s.dialing = append(s.dialing, link)
		s.relay.tasks.Go(func() { s.dial(ctx, link, settings, epoch) })
	}
}

var errNoLease = errors.New("other processes hold every connection")

func (s *server) dial(ctx context.Context, l *link, settings Server, epoch int) {
	err := s.takeLease(ctx, l, settings.Config.Connections)
	start := time.Now()
	if err == nil {
		l.conn, _, err = settings.Transport.Dial(ctx)
	}
	abandoned := ctx.Err() != nil
	if err != nil {
		l.cancel()
		l.releaseLease()
	}

	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	defer s.relay.arbitrateLocked()
	s.dialing = slices.DeleteFunc(s.dialing, func(other *link) bool { return other == l })
	now := time.Now()
	switch {
	case err == nil:
		s.connectedLocked(epoch, now.Sub(start))
		s.keepLocked(l, now)
	case abandoned:
	case errors.Is(err, errNoLease):
		s.noLeaseUntil = now.Add(leasePoll)
	default:
		s.failLocked(err, epoch, false, now)
	}
}

func (s *server) connectedLocked(epoch int, took time.Duration) {
	s.latency = max(s.latency, took)
	if epoch != s.epoch {
		return
	}
	s.tried = true
	if s.midMail {
		s.reachedAt = time.Now()
		s.retryAt = time.Time{}
	} else {
		s.recoverLocked()
	}
}

func (s *server) recoverLocked() {
	if s.health != transport.OK {
		s.recover()
		s.relay.log.Info("server is back", "server", s.name)
	}
}

// takeLease makes the cap hold over all the processes that share the store.
func (s *server) takeLease(ctx context.Context, link *link, limit int) error {
	if s.relay.shared == nil || limit == 0 {
		return nil
	}
	release, err := s.relay.shared.Lease(ctx, s.name, limit, func() { go s.recall(link) })
	if err != nil || release == nil {
		return errNoLease // a store in trouble is reported where it is claimed from
	}
	link.releaseLease = release
	return nil
}

// recall gives up a link whose lease the store wants back: at once if it is idle, and otherwise
// after its current message.
func (s *server) recall(link *link) {
	s.relay.mu.Lock()
	defer s.relay.mu.Unlock()
	link.recalled = true
	if s.removeIdleLocked(link) {
		s.hangUpLocked(link)
	}
}

// failLocked updates the server's health after a connection has failed. If others are open, the likeliest cause is a
// cap on connections or logins that the config does not mention.
func (s *server) failLocked(err error, epoch int, midMail bool, now time.Time) {
	health := transport.HealthOf(err)
	others := len(s.dialing) + len(s.idle) + s.lent
	switch {
	case epoch != s.epoch, health == transport.OK:
	case (health == transport.Down || health == transport.LoginRefused) && s.health == transport.OK && others > 0:
		s.learnCap(others, s.firstPause, now)
		s.relay.log.Debug("server refused a further connection", "server", s.name, "connections", others,
			"error", address.Redact(err.Error()))
	default:
		s.midMail = health != transport.Throttled && (s.midMail || midMail)
		s.pauseLocked(health, err.Error(), 0, now)
	}
}

// pauseLocked pauses the server for every model, and for no less than it asked.
func (s *server) pauseLocked(health transport.Health, problem string, asked time.Duration, now time.Time) {
	s.pause(health, problem, s.firstPause, now)
	s.tried = true
	s.retryAt = later(s.retryAt, now.Add(asked))
	if health != transport.Throttled {
		s.hangUpIdleLocked()
	}
	s.relay.log.Warn("server is paused", "server", s.name, "health", health, "problem", address.Redact(problem),
		"retry_in", s.retryAt.Sub(now).Round(time.Millisecond))
}
