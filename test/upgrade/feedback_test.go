package upgrade

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mailpool/mailpool/test/internal/harness"
)

// wantSameAnswer checks that a GET request is answered as the release answered it, but for fields added since.
func (f *fixture) wantSameAnswer(s *service, path string) {
	f.tb.Helper()
	f.wantSameJSON(path, decode[any](f.Answers[path]), decode[any](s.do("GET "+path, nil)))
}

func (f *fixture) wantSameJSON(what string, want, got any) {
	f.tb.Helper()
	dropAddedFields(want, got)
	diff := cmp.Diff(want, got)
	if diff != "" {
		f.tb.Errorf("%s (-before +after):\n%s", what, diff)
	}
}

// dropAddedFields deletes from a JSON value, at any depth, the fields that an older one does not have.
func dropAddedFields(older, newer any) {
	switch newer := newer.(type) {
	case map[string]any:
		olderFields, _ := older.(map[string]any)
		for name, value := range newer {
			olderValue, found := olderFields[name]
			if found {
				dropAddedFields(olderValue, value)
			} else {
				delete(newer, name)
			}
		}
	case []any:
		olderItems, _ := older.([]any)
		for i := range min(len(olderItems), len(newer)) {
			dropAddedFields(olderItems[i], newer[i])
		}
	}
}

func TestSuppressedPeopleStayUnmailed(t *testing.T) {
	onEachServiceFixture(t, sinceFormat2, func(t *testing.T, f *fixture, s *service) {
		f.wantSameAnswer(s, "/v1/suppressions")
		s.do("POST "+f.UnsubscribePath, nil)

		for _, name := range []string{"bounced", "unsubscribed", "manual", "refuse.erased", "newsletter"} {
			id := s.send(object{"model": "news", "to": name + "@example.com", "params": object{"name": "Bo"}})
			got := s.outcome(id)
			if got.Reason != "suppressed" {
				t.Errorf("mail to %s: %+v", name, got)
			}
		}
	})
}

func TestBouncesAreJudgedAsBefore(t *testing.T) {
	onEachServiceFixture(t, sinceFormat2, func(t *testing.T, f *fixture, s *service) {
		wantBelieved := func(want int, name, why string) {
			old := f.oldStatus(name)
			got := s.report(hardBounce(old.MessageID, old.Recipients[0].Address))
			if got != want {
				t.Errorf("%d reports counted of mail that %s, want %d", got, why, want)
			}
		}
		wantBelieved(1, "sent", "was sent")
		wantBelieved(0, "redirected", "the sandbox sent to someone else")
		s.do("DELETE /v1/suppressions/bounced@example.com", nil)
		wantBelieved(0, "bounced", "had bounced already")
	})
}

func TestEventsAndTheirCursorGoOn(t *testing.T) {
	onEachServiceFixture(t, sinceFormat2, wantEventsToGoOn)
}

func wantEventsToGoOn(t *testing.T, f *fixture, s *service) {
	f.awaitWaitingMail(s)

	type page struct{ Events []any }
	before := decode[page](f.Answers[eventsPath]).Events
	after := decode[page](s.do("GET "+eventsPath, nil)).Events
	f.wantSameJSON("the old events", before, after[:min(len(before), len(after))])

	all, _ := s.events("")
	want := all[f.EventsRead:]
	unread, _ := s.events(f.Cursor) // which may end with an event that has only just happened
	diff := cmp.Diff(want, unread[:min(len(want), len(unread))])
	if diff != "" {
		t.Errorf("the events after the old cursor (-want +got):\n%s", diff)
	}

	for id, old := range f.oldStatuses() {
		if isHeldBack(old) {
			continue
		}
		outcome := "message." + s.status(id).State
		count := 0
		for _, e := range all {
			if e.Data.ID == id && e.Type == outcome {
				count++
			}
		}
		if count != 1 {
			t.Errorf("%s, which was %s, has %d events of the type %s", id, old.State, count, outcome)
		}
	}
}

func TestWebhookGetsExactlyWhatItWasOwed(t *testing.T) {
	onEachServiceFixture(t, sinceFormat2, wantWebhookToGetWhatItWasOwed)
}

func wantWebhookToGetWhatItWasOwed(t *testing.T, f *fixture, s *service) {
	f.awaitWaitingMail(s)
	all, _ := s.events("")
	var want []string
	for _, e := range all {
		if !slices.Contains(f.Posted, e.ID) {
			want = append(want, e.ID)
		}
	}
	harness.Eventually(t, "the webhook to be owed nothing", func() bool { return s.webhookBacklog() == 0 })
	s.Stop()

	got := f.hook.takenIDs()
	slices.Sort(want)
	slices.Sort(got)
	diff := cmp.Diff(want, got)
	if diff != "" {
		t.Errorf("the events posted (-want +got):\n%s", diff)
	}
}
