package sharing

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// smtpServer is an inbox that a test can slow down, hold up, or have refuse a recipient.
type smtpServer struct {
	*inbox.Inbox
	tb testing.TB

	mu          sync.Mutex        // guards the fields below
	delay       time.Duration     // before each message is accepted
	refuseNext  bool              // the next RCPT gets a 550
	gate        chan struct{}     // if not nil, messages wait at their last dot until it is closed
	beforeGate  int               // how many more messages pass before the gate applies
	held        []string          // the recipient of each message that has waited at the gate
	offered     []string          // the address of every RCPT command, in order
	connectedAt map[int]time.Time // by the connection's number
}

func startSMTPServer(tb testing.TB) *smtpServer {
	tb.Helper()
	s := &smtpServer{tb: tb, connectedAt: map[int]time.Time{}}
	in, err := inbox.Start(inbox.Options{Hook: s.hook})
	harness.Check(tb, err)
	s.Inbox = in
	tb.Cleanup(func() { in.Close() })
	return s
}

func (s *smtpServer) hook(step inbox.Step) inbox.Action {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch step.Verb {
	case inbox.Connect:
		s.connectedAt[step.Conn] = time.Now()
	case "RCPT":
		s.offered = append(s.offered, step.Arg)
		if s.refuseNext {
			s.refuseNext = false
			return inbox.Action{Reply: "550 5.1.1 no such user"}
		}
	case inbox.Dot:
		if s.gate != nil && s.beforeGate == 0 {
			s.held = append(s.held, step.To[0])
			return inbox.Action{Until: s.gate}
		}
		s.beforeGate = max(0, s.beforeGate-1)
		return inbox.Action{Delay: s.delay}
	}
	return inbox.Action{}
}

func (s *smtpServer) delayEachMessage(delay time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.delay = delay
}

func (s *smtpServer) refuseNextRecipient() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refuseNext = true
}

// holdAfter accepts n more messages. It reads the later ones whole, but neither accepts nor answers them until release.
func (s *smtpServer) holdAfter(n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.gate = make(chan struct{})
	s.beforeGate = n
}

// awaitHeld waits until n messages are being held, and returns their recipients.
func (s *smtpServer) awaitHeld(n int) (recipients []string) {
	s.tb.Helper()
	harness.Eventually(s.tb, "messages to be on the wire", func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		recipients = slices.Clone(s.held)
		return len(recipients) >= n
	})
	return recipients
}

// release accepts the messages that are held, and all later ones.
func (s *smtpServer) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.gate)
	s.gate = nil
}

// offeredRecipients returns the address of every RCPT so far. It shows mail that was begun, finished or not.
func (s *smtpServer) offeredRecipients() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.offered)
}

// connectionTime returns when the connection that brought a message was opened.
func (s *smtpServer) connectionTime(m inbox.Message) time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.connectedAt[m.Conn]
}

// copies returns the accepted messages by the address in their To header, which a sandbox does not change.
func (s *smtpServer) copies() map[string][]inbox.Message {
	copies := map[string][]inbox.Message{}
	for _, m := range s.Messages() {
		to := strings.Trim(m.Header.Get("To"), "<>")
		copies[to] = append(copies[to], m)
	}
	return copies
}

// awaitQuiet returns once no message has arrived for two seconds.
func (s *smtpServer) awaitQuiet() {
	s.tb.Helper()
	count := s.Count()
	changedAt := time.Now()
	harness.Eventually(s.tb, "mail to stop arriving", func() bool {
		latest := s.Count()
		if latest != count {
			count = latest
			changedAt = time.Now()
		}
		return time.Since(changedAt) > 2*time.Second
	})
}

// wantDeliveredTo checks the envelopes of all the mail that was accepted, in any order.
func (s *smtpServer) wantDeliveredTo(want ...string) {
	s.tb.Helper()
	var got []string
	for _, m := range s.Messages() {
		got = append(got, m.To...)
	}
	slices.Sort(got)
	want = slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		s.tb.Errorf("the server took mail for %v, want %v", got, want)
	}
}
