package upgrade

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mailpool/mailpool/internal/inbox"
)

// awaitWaitingMail returns once all the mail has ended that an upgrade lets go on.
func (f *fixture) awaitWaitingMail(s *service) {
	f.tb.Helper()
	for id, old := range f.oldStatuses() {
		if !isHeldBack(old) {
			s.outcome(id)
		}
	}
}

// owedAddresses returns those to whom the waiting mail must go after an upgrade.
func (f *fixture) owedAddresses() (addresses []string) {
	for _, old := range f.oldStatuses() {
		if old.isFinal() || isHeldBack(old) || mustNotBeRepeated(old) {
			continue
		}
		for _, recipient := range old.Recipients {
			if recipient.State != "sent" {
				addresses = append(addresses, recipient.Address)
			}
		}
	}
	return addresses
}

// mustNotBeRepeated reports whether a message was on the wire at the kill, with in_doubt set to stop.
func mustNotBeRepeated(old status) bool { return old.State == "sending" && old.Model == "once" }

// wantStatusesKept checks every message that the upgrade should have left as it was.
func (f *fixture) wantStatusesKept(s *service) {
	f.tb.Helper()
	for id, want := range f.oldStatuses() {
		if !want.isFinal() && !isHeldBack(want) {
			continue
		}
		got := s.status(id)
		if f.old.format == 1 { // which had no reasons, so they are worked out
			if (got.Reason == "") != (got.State == "sent") {
				f.tb.Errorf("%s is %s, for the reason %q", want.Key, got.State, got.Reason)
			}
			want.Reason = got.Reason
			if !want.isFinal() {
				want.Error = got.Error
			}
		}
		diff := cmp.Diff(want, got)
		if diff != "" {
			f.tb.Errorf("%s (-before +after):\n%s", want.Key, diff)
		}
	}
}

func TestStatusesAreAsTheReleaseGaveThem(t *testing.T) {
	onEachServiceFixture(t, releases, func(t *testing.T, f *fixture, s *service) {
		f.wantStatusesKept(s)
		f.awaitWaitingMail(s)

		wantFound := func(query string, matches func(status) bool) {
			var want, got []string
			for id := range f.oldStatuses() {
				if matches(s.status(id)) {
					want = append(want, id)
				}
			}
			slices.Sort(want)
			slices.Reverse(want)
			for _, text := range s.list(query) {
				got = append(got, decode[status](text).ID)
			}
			if len(want) == 0 || !slices.Equal(want, got) {
				t.Errorf("the search %q found %v, want %v", query, got, want)
			}
		}
		wantFound("", func(status) bool { return true })
		wantFound("state=failed", func(m status) bool { return m.State == "failed" })
		wantFound("model=narrow", func(m status) bool { return m.Model == "narrow" })
		wantFound("key=key-sent", func(m status) bool { return m.ID == f.IDs["sent"] })
		wantFound("to=Reached@example.com", func(m status) bool { return m.ID == f.IDs["partial"] })
		if f.old.format >= 2 {
			wantFound("tag=fixture", func(m status) bool { return slices.Contains(m.Tags, "fixture") })
		}
	})
}

func TestWaitingMailIsSentExactlyOnce(t *testing.T) {
	onEachServiceFixture(t, releases, wantWaitingMailSentOnce)
}

func wantWaitingMailSentOnce(t *testing.T, f *fixture, s *service) {
	f.awaitWaitingMail(s)
	received := f.received()
	for id, old := range f.oldStatuses() {
		switch {
		case old.isFinal() || isHeldBack(old):
		case mustNotBeRepeated(old):
			s.wantOutcome("unknown", id)
		default:
			wantSentOn(t, old, s.status(id))
			for _, mail := range received[old.Recipients[0].Address] {
				wantMailOf(t, old, mail)
			}
		}
	}
	s.Stop()

	f.wantOneMailEach(f.owedAddresses()...)
	wantAttachment(t, received["defer.deferred@example.com"])
	// This server would now take the large mail, which it could not carry before.
	if f.spare.Count() > 0 {
		t.Error("mail went to a server that had been found unable to carry it")
	}
}

// wantSentOn checks the status of a message that was waiting at the upgrade.
func wantSentOn(t *testing.T, old, got status) {
	t.Helper()
	want := old
	want.State = "sent"
	want.Error = ""
	want.Reason = ""
	want.Server = "main"
	want.MaybeDuplicate = old.State == "sending"
	want.Attempts = max(got.Attempts, old.Attempts)
	want.DueAt = got.DueAt
	want.FinishedAt = got.FinishedAt
	want.Recipients = got.Recipients
	if len(got.History) > len(old.History) {
		want.History = slices.Concat(old.History, got.History[len(old.History):])
	}
	diff := cmp.Diff(want, got)
	if diff != "" {
		t.Errorf("%s, which was %s (-want +got):\n%s", old.Recipients[0].Address, old.State, diff)
	}
}

func wantMailOf(t *testing.T, old status, mail inbox.Message) {
	t.Helper()
	isWhole := strings.Contains(mail.HTML, bodyFor(old.Recipients[0].Address)) && mail.Subject == old.Subject
	if !isWhole || mail.Header.Get("Message-ID") != old.MessageID || mail.From != "shop@example.com" {
		t.Errorf("%s arrived from %s as:\n%s", old.MessageID, mail.From, mail.Raw)
	}
}

func wantAttachment(t *testing.T, mails []inbox.Message) {
	t.Helper()
	for _, mail := range mails {
		files := mail.Attachments
		if len(files) != 1 || files[0].Filename != "账单.pdf" || string(files[0].Content) != attachmentContent {
			t.Errorf("%s got the attachments %q", mail.To, files)
		}
	}
}

func TestKeysAndLimitsStillHold(t *testing.T) {
	onEachServiceFixture(t, releases, func(t *testing.T, f *fixture, s *service) {
		for name, request := range f.Requests {
			id := s.send(request)
			if id != f.IDs[name] {
				t.Errorf("a repeat of %s gave the id %s, want %s", name, id, f.IDs[name])
			}
		}
		another := object{"model": "order", "to": "another@example.com", "key": "key-sent"}
		s.wantRefusal(http.StatusConflict, "POST /v1/messages", another)
		second := object{"model": "limited", "to": "limited@example.com"}
		s.wantRefusal(http.StatusTooManyRequests, "POST /v1/messages", second)
	})
}

func TestOldMailCanBeRetriedAndCancelled(t *testing.T) {
	onEachServiceFixture(t, releases, func(t *testing.T, f *fixture, s *service) {
		owed := f.owedAddresses()
		for _, name := range []string{"failed", "partial", "unknown"} {
			id := s.retry(f.IDs[name])
			s.wantOutcome("sent", id)
			if s.retry(f.IDs[name]) != id || s.status(id).RetryOf != f.IDs[name] {
				t.Errorf("%s is not linked to its retry", name)
			}
			to := f.oldStatus(name).Recipients[0].Address
			owed = append(owed, to)
			for _, mail := range f.received()[to] {
				if !strings.Contains(mail.HTML, bodyFor(to)) {
					t.Errorf("the retry of %s arrived as %q", name, mail.HTML)
				}
			}
		}
		wantAttachment(t, f.received()["refuse.failed@example.com"])

		// The releases dropped the content of these, so a retry could only be an empty mail.
		for _, name := range []string{"sent", "expired", "cancelled"} {
			s.wantRefusal(http.StatusConflict, "POST /v1/messages/"+f.IDs[name]+"/retry", nil)
		}
		s.do("DELETE /v1/messages/"+f.IDs["scheduled"], nil)
		s.wantOutcome("cancelled", f.IDs["scheduled"])

		f.awaitWaitingMail(s)
		s.Stop()
		f.wantOneMailEach(owed...)
	})
}
