package mailpooltest_test

import (
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/mailpooltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const config = "../testdata/mailpool.xml"

func send(t *testing.T, m *mailpool.Mailer) (outcome func() mailpool.Status) {
	id, err := m.SendTemplate(t.Context(), "welcome", "Ada@example.com", map[string]any{"name": "Ada"})
	if err != nil {
		t.Fatal(err)
	}
	return func() mailpool.Status {
		status, err := m.Wait(t.Context(), id)
		if err != nil {
			t.Fatal(err)
		}
		return status
	}
}

func TestRealConfigReachesTheInbox(t *testing.T) {
	m, inbox := mailpooltest.Open(t, config)
	send(t, m)
	got := inbox.Wait(1)[0]
	if got.Subject != "Welcome, Ada" || !strings.Contains(got.Text, "Hello, Ada") {
		t.Errorf("arrived as %q, %q", got.Subject, got.Text)
	}
}

func TestRefuse(t *testing.T) {
	m, inbox := mailpooltest.Open(t, config)
	inbox.Refuse("ada@example.com", "550 no such user")
	status := send(t, m)()
	if status.Error != "550 no such user" {
		t.Errorf("status = %+v", status)
	}
	inbox.Refuse("ada@example.com", "")
	status = send(t, m)()
	if status.State != mailpool.StateSent {
		t.Errorf("status = %+v", status)
	}
}

func TestHold(t *testing.T) {
	m, inbox := mailpooltest.Open(t, config)
	release := inbox.Hold()
	dialled := make(chan bool, 10)
	inbox.Intercept(func(step mailpooltest.Step) mailpooltest.Fault {
		if step.Command == mailpooltest.Connect {
			dialled <- true
		}
		return mailpooltest.Fault{}
	})
	outcome := send(t, m)
	<-dialled
	released := time.Now()
	release()
	outcome()
	if inbox.Messages()[0].At.Before(released) {
		t.Error("the mail got past the hold")
	}

	inbox.Hold()
	send(t, m) // the test must end although this never arrives
}

func TestInterceptLosesTheLastReply(t *testing.T) {
	inbox := mailpooltest.NewInbox(t, mailpooltest.Options{RoundTrip: time.Millisecond})
	m := inbox.Open(config)
	cfg := m.Config()
	cfg.Models[0].InDoubt = "stop"
	if err := m.Reconfigure(t.Context(), cfg); err != nil {
		t.Fatal(err)
	}
	inbox.Intercept(func(step mailpooltest.Step) mailpooltest.Fault {
		return mailpooltest.Fault{HangUp: step.Command == mailpooltest.Dot, Keep: true}
	})
	status := send(t, m)()
	if status.State != mailpool.StateUnknown || len(inbox.Messages()) != 1 {
		t.Errorf("%d arrived, and the status is %+v", len(inbox.Messages()), status)
	}
}

func TestAConfigFromCodeNeedsNoSecrets(t *testing.T) {
	m, inbox := mailpooltest.New(t, mailpool.Config{
		Servers:     []mailpool.ServerConfig{{Name: "main", Host: "smtp.example.com", Username: "shop"}},
		Models:      []mailpool.ModelConfig{{Name: "news", From: "shop@example.com", Content: "Hi", List: "news"}},
		Unsubscribe: &mailpool.UnsubscribeConfig{URL: "https://example.com"},
		Webhooks:    []mailpool.WebhookConfig{{Name: "app", URL: "https://example.com/events"}},
	})
	if _, err := m.SendFixed(t.Context(), "news", "ada@example.com"); err != nil {
		t.Fatal(err)
	}
	link := inbox.Wait(1)[0].Header.Get("List-Unsubscribe")
	if !strings.Contains(link, "https://example.com/u/1") {
		t.Errorf("its link is %q", link)
	}
}
