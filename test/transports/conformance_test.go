package transports

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
	"github.com/mailpool/mailpool/queue"
)

func onEachTransport(t *testing.T, test func(t *testing.T, kind string)) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}

// wantArrivals checks whom each mail reached, in order. "ada bob" is one mail to those two at example.com.
func (p *provider) wantArrivals(t *testing.T, want ...string) []arrival {
	t.Helper()
	var got []string
	for _, a := range p.arrivals() {
		got = append(got, strings.ReplaceAll(strings.Join(a.to, " "), "@example.com", ""))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("mail arrived for %q, want %q", got, want)
	}
	return p.arrivals()
}

var toThree = mailpool.Message{
	To:  []string{"Ada <ada@example.com>"},
	Cc:  []string{"bob@example.com"},
	Bcc: []string{"eve@example.com"},
}

func TestBccGetsTheMailUnseen(t *testing.T) {
	onEachTransport(t, func(t *testing.T, kind string) {
		p := newProvider(t, kind)
		s := open(t, "", "", p.keys)
		status := s.deliver(toThree, mailpool.StateSent)
		const raw = "To: Ada <ada@example.com>\nCc: bob@example.com\nBcc: eve@example.com\n\n世界"
		s.deliver(mailpool.Message{Raw: []byte(raw)}, mailpool.StateSent)
		for _, a := range p.wantArrivals(t, "ada bob eve", "ada bob eve") {
			if a.header.Get("To") != "Ada <ada@example.com>" || a.header.Get("Cc") != "bob@example.com" ||
				a.header.Get("Bcc") != "" {
				t.Errorf("the header is %v", a.header)
			}
		}
		wantID := ""
		if kind == "ses" {
			wantID = "0102-abc"
		}
		if status.ProviderID != wantID || status.Recipients[2].Code != 250 {
			t.Errorf("%+v", status)
		}
	})
}

func TestNobodyOutsideTheEnvelopeGetsACopy(t *testing.T) {
	onEachTransport(t, func(t *testing.T, kind string) {
		p := newProvider(t, kind)
		const redirecting = "sandbox: {allow: [bob@example.com], redirect_to: qa@example.com}"
		open(t, "", redirecting, p.keys).deliver(toThree, mailpool.StateSent)
		open(t, "", "sandbox: {allow: [eve@example.com]}", p.keys).deliver(toThree, mailpool.StateSent)
		s := open(t, "", "", p.keys+", max_recipients: 2")
		s.deliver(toThree, mailpool.StateSent)
		const toAGroup = "To: all: ada@example.com, eve@example.com;\n\nHi"
		s.deliver(mailpool.Message{To: []string{"bob@example.com"}, Raw: []byte(toAGroup)}, mailpool.StateSent)
		p.wantArrivals(t, "bob qa", "eve", "ada bob", "eve", "bob")
	})
}

func TestARefusedRecipientKeepsNoOtherFromTheMail(t *testing.T) {
	onEachTransport(t, func(t *testing.T, kind string) {
		p := newProvider(t, kind)
		s := open(t, "", "", p.keys)
		status := s.deliver(mailpool.Message{To: []string{"ad@example.com", badAddress}}, mailpool.StatePartial)
		s.await(must(s.Retry(t.Context(), status.ID)), mailpool.StateFailed)
		p.wantArrivals(t, "ad")
		if status.Reason != queue.ReasonRefused || status.Attempts != 1 {
			t.Errorf("%+v", status)
		}
	})
}

func TestARefusedMessageFails(t *testing.T) {
	onEachTransport(t, func(t *testing.T, kind string) {
		p := newProvider(t, kind, refuseMessage)
		status := open(t, "", "", p.keys).deliver(mailpool.Message{}, mailpool.StateFailed)
		if status.Reason != queue.ReasonRefused || !strings.Contains(status.Error, "Message rejected") {
			t.Errorf("%+v", status)
		}
	})
}

func TestAThrottleIsWaitedOutAndSpendsNoAttempt(t *testing.T) {
	onEachTransport(t, func(t *testing.T, kind string) {
		p := newProvider(t, kind, throttle)
		status := open(t, "", "", p.keys).deliver(mailpool.Message{}, mailpool.StateSent)
		if status.Attempts != 1 || status.MaybeDuplicate {
			t.Errorf("%+v", status)
		}
		p.wantArrivals(t, "ada")
		if kind != "smtp" && p.tried[1].Sub(p.tried[0]) < time.Second {
			t.Errorf("it did not heed Retry-After: %v", p.tried)
		}
	})
}

func TestTheBackupTakesWhatAServerCannot(t *testing.T) {
	onEachTransport(t, func(t *testing.T, kind string) {
		for _, f := range []fault{throttle, refuseAccount, tooLarge, unavailable} {
			p, backup := newProvider(t, kind), newProvider(t, "smtp")
			p.set(func() { p.lasting = f })
			status := open(t, "", "", p.keys, backup.keys).deliver(mailpool.Message{}, mailpool.StateSent)
			if status.Server != "s1" || status.MaybeDuplicate {
				t.Errorf("after fault %d: %+v", f, status)
			}
		}
	})
}

func TestAMailThatMayHaveGoneIsInDoubt(t *testing.T) {
	onEachTransport(t, func(t *testing.T, kind string) {
		for _, f := range []fault{loseAnswer, oddAnswer} {
			p := newProvider(t, kind, none, f, f)
			s := open(t, "in_doubt: stop, workers: 1", "", p.keys)
			s.deliver(mailpool.Message{}, mailpool.StateSent) // the next is on a connection that has been used
			s.deliver(mailpool.Message{To: []string{"bob@example.com"}}, mailpool.StateUnknown)
			retrying := open(t, "", "", p.keys)
			status := retrying.deliver(mailpool.Message{To: []string{"eve@example.com"}}, mailpool.StateSent)
			if !status.MaybeDuplicate {
				t.Errorf("%+v", status)
			}
			p.wantArrivals(t, "ada", "bob", "eve", "eve")
		}
	})
}

func TestARehearsalReachesNoProvider(t *testing.T) {
	onEachTransport(t, func(t *testing.T, kind string) {
		p, in := newProvider(t, kind), must(inbox.Start(inbox.Options{}))
		defer in.Close()
		redirect := []mailpool.Option{mailpool.WithRedirect(in.Addr())}
		s := site{t, openWith(t, "", "", redirect, p.keys+", proxy: 'socks5://127.0.0.1:1'")}
		s.deliver(toThree, mailpool.StateSent)
		must(s.Probe(t.Context(), "s0"))
		p.wantArrivals(t)
		if p.requests > 0 || in.Count() != 1 {
			t.Errorf("%d requests, and %d mails", p.requests, in.Count())
		}
	})
}
