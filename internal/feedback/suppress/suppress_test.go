package suppress

import (
	"errors"
	"strings"
	"testing"

	"github.com/mailpool/mailpool/internal/feedback/bounce"
	"github.com/mailpool/mailpool/internal/store/memory"
)

const ada = "ada@example.com"

// lists are those of an imagined config.
var lists = []string{"letter", "deals"}

// newList returns a list in an empty store, with some entries added.
func newList(t *testing.T, entries ...Entry) *List {
	t.Helper()
	list := New(memory.New(nil))
	for _, entry := range entries {
		checked, err := entry.Checked(lists)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := list.Add(t.Context(), checked); err != nil {
			t.Fatal(err)
		}
	}
	return list
}

// wantStopped checks which mail an address may not get. "other" stands for mail that is for no list.
func wantStopped(t *testing.T, list *List, addr, want string) {
	t.Helper()
	var stopped []string
	for _, name := range []string{"other", "letter", "deals"} {
		reasons, err := list.Check(t.Context(), []string{addr}, strings.TrimPrefix(name, "other"))
		if err != nil {
			t.Fatal(err)
		}
		if reasons[0] != "" {
			stopped = append(stopped, name)
		}
	}
	if got := strings.Join(stopped, " "); got != want {
		t.Errorf("%s may not get %q, want %q", addr, got, want)
	}
}

const allMail = "other letter deals"

func TestEachReasonStopsItsOwnKindOfMail(t *testing.T) {
	for _, test := range []struct{ reason, list, stops string }{
		{reason: Manual, stops: allMail},
		{reason: "Hard Bounce", stops: allMail},
		{reason: Complained, stops: "letter deals"},
		{reason: Unsubscribed, stops: "letter deals"},
		{list: "letter", stops: "letter"},
	} {
		list := newList(t, Entry{Address: "Ada@Example.com", Reason: test.reason, List: test.list})
		wantStopped(t, list, ada, test.stops)
		wantStopped(t, list, "ada+tag@example.com", "")
	}
}

func TestAWrongEntryIsRefused(t *testing.T) {
	for _, entry := range []Entry{
		{Address: "wang"},
		{Address: ada, Reason: "soft"},
		{Address: ada, List: "leter"},
		{Address: ada, Reason: Bounced, List: "letter"},
		{Address: "*@example.com", Reason: Bounced},
	} {
		if _, err := entry.Checked(lists); !errors.Is(err, ErrInvalid) {
			t.Errorf("%+v got the error %v", entry, err)
		}
	}
}

func TestAPatternSuppressesWhatItMatches(t *testing.T) {
	list := newList(t,
		Entry{Address: "*@Example.net"},
		Entry{Address: "qa+*@example.org"},
		Entry{Address: "*@*.corp.example"},
	)
	for _, addr := range []string{"Ada@example.net", "qa+1@example.org", "ada@a.b.corp.example"} {
		wantStopped(t, list, addr, allMail)
	}
	for _, addr := range []string{"ada@sub.example.net", "ada@example.org", "ada@corp.example"} {
		wantStopped(t, list, addr, "")
	}
}

func TestAPatternIsLiftedOnlyByItsOwnText(t *testing.T) {
	list := newList(t, Entry{Address: "*@*.corp.example"})
	for _, test := range []struct{ lifted, stops string }{
		{lifted: "ada@a.corp.example", stops: allMail},
		{lifted: "*@*.corp.example", stops: ""},
	} {
		if _, err := list.Remove(t.Context(), test.lifted, "", ""); err != nil {
			t.Fatal(err)
		}
		wantStopped(t, list, "ada@a.corp.example", test.stops)
	}
}

// Otherwise anyone could suppress a whole domain, by signing up with a star in their address.
func TestABounceNeverMakesAPattern(t *testing.T) {
	list := newList(t)
	report := Report{Message: "1", Recipient: bounce.Recipient{Address: "*@example.com", Kind: bounce.Hard}}
	if _, err := list.Record(t.Context(), report); err != nil {
		t.Fatal(err)
	}
	wantStopped(t, list, "*@example.com", allMail)
	wantStopped(t, list, ada, "")
}

func TestLiftingOneEntryLeavesTheOthers(t *testing.T) {
	list := newList(t, Entry{Address: ada, Reason: Unsubscribed}, Entry{Address: ada, List: "letter"})
	if _, err := list.Remove(t.Context(), ada, Unsubscribed, ""); err != nil {
		t.Fatal(err)
	}
	wantStopped(t, list, ada, "letter")
}
