package mailpooltest_test

import (
	"testing"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/mailpooltest"
)

// t stands for the argument of the test that each example is the body of.
var t *testing.T

func Example() {
	m, inbox := mailpooltest.Open(t, "mailpool.xml")

	_, err := m.SendTemplate(t.Context(), "welcome", "ada@example.com", map[string]any{"name": "Ada"})
	if err != nil {
		t.Fatal(err)
	}

	got := inbox.Wait(1)[0]
	if got.Subject != "Welcome, Ada" {
		t.Errorf("the subject is %q", got.Subject)
	}
}

func ExampleInbox_Refuse() {
	m, inbox := mailpooltest.Open(t, "mailpool.xml")
	inbox.Refuse("ada@example.com", "550 no such user")

	id, err := m.SendTemplate(t.Context(), "welcome", "ada@example.com", map[string]any{"name": "Ada"})
	if err != nil {
		t.Fatal(err)
	}

	status, err := m.Wait(t.Context(), id)
	if err != nil || status.State != mailpool.StateFailed {
		t.Errorf("the status is %+v, and the error %v", status, err)
	}
}

// This server stores each mail and hangs up before it says so, which is how duplicates come about.
func ExampleInbox_Intercept() {
	_, inbox := mailpooltest.Open(t, "mailpool.xml")
	inbox.Intercept(func(step mailpooltest.Step) mailpooltest.Fault {
		if step.Command == mailpooltest.Dot {
			return mailpooltest.Fault{Keep: true, HangUp: true}
		}
		return mailpooltest.Fault{}
	})
}
