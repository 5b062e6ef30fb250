package mailpool_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/inbox"
)

func TestUnknownID(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels)
	s.queued(s.SendFixed(s.ctx, "closed", "ada@example.com"))
	for _, id := range []string{"", "nope"} {
		_, statusErr := s.Status(s.ctx, id)
		_, waitErr := s.Wait(s.ctx, id)
		_, retryErr := s.Retry(s.ctx, id)
		for _, err := range []error{statusErr, waitErr, retryErr, s.Cancel(s.ctx, id)} {
			if !errors.Is(err, mailpool.ErrNotFound) {
				t.Errorf("id %q: %v", id, err)
			}
		}
	}
}

func TestCancelBeforeMAILOnly(t *testing.T) {
	server, reached, release := heldAt("MAIL")
	s := openSite(t, server, shopModels)
	inAnHour := time.Now().Add(time.Hour)
	later := s.queued(s.Send(s.ctx, mailpool.Message{Model: "closed", To: to("later@example.com"), SendAt: inAnHour}))
	now := s.queued(s.SendFixed(s.ctx, "closed", "now@example.com"))
	<-reached
	if err := s.Cancel(s.ctx, now); !errors.Is(err, mailpool.ErrTooLate) {
		t.Errorf("cancelling mail in flight: %v", err)
	}
	for range 2 {
		if err := s.Cancel(s.ctx, later); err != nil {
			t.Errorf("cancelling scheduled mail: %v", err)
		}
	}
	release()
	s.waitFor(now, mailpool.StateSent)
	s.waitFor(later, mailpool.StateCancelled)
	if _, err := s.Retry(s.ctx, later); !errors.Is(err, mailpool.ErrNotRetryable) {
		t.Errorf("retrying cancelled mail: %v", err)
	}
}

func TestCancelRacingWithDeliveryTellsTheTruth(t *testing.T) {
	s := openSite(t, inbox.Options{}, shopModels)
	cancelled := map[string]bool{}
	var pending []string
	for i := range 600 {
		pending = append(pending, s.queued(s.SendFixed(s.ctx, "closed", fmt.Sprintf("u%d@example.com", i))))
		if i%2 == 1 {
			id := pending[max(0, i-i%7)]
			err := s.Cancel(s.ctx, id)
			cancelled[id] = err == nil
			if err != nil && !errors.Is(err, mailpool.ErrTooLate) {
				t.Fatal(err)
			}
		}
	}
	want := 0
	for _, id := range pending {
		if cancelled[id] {
			s.waitFor(id, mailpool.StateCancelled)
		} else {
			s.waitFor(id, mailpool.StateSent)
			want++
		}
	}
	if err := s.Close(s.ctx); err != nil || s.inbox.Count() != want {
		t.Errorf("%d arrived, want %d; Close = %v", s.inbox.Count(), want, err)
	}
}

func TestRetryGoesToThoseNotReached(t *testing.T) {
	var fixed atomic.Bool
	s := openSite(t, inbox.Options{Hook: func(step inbox.Step) inbox.Action {
		if step.Verb == "RCPT" && step.Arg == "new@example.com" && !fixed.Load() {
			return inbox.Action{Reply: "550 5.1.1 no such user"}
		}
		return inbox.Action{}
	}}, shopModels)
	first := s.waitFor(s.queued(s.Send(s.ctx, mailpool.Message{
		Model:       "closed",
		To:          to("ada@example.com, new@example.com"),
		Attachments: []mailpool.Attachment{{Filename: "a.txt", Content: []byte("kept")}},
	})), mailpool.StatePartial)
	if !strings.Contains(first.Error, "new@example.com: 550 5.1.1 no such user") {
		t.Errorf("error = %q", first.Error)
	}

	fixed.Store(true)
	second := s.waitFor(s.queued(s.Retry(s.ctx, first.ID)), mailpool.StateSent)
	got := s.inbox.Messages()[1]
	if second.ID == first.ID || !slices.Equal(got.To, to("new@example.com")) ||
		string(got.Attachments[0].Content) != "kept" {
		t.Errorf("the retry %+v arrived for %v", second, got.To)
	}
	s.waitFor(first.ID, mailpool.StatePartial)
	if _, err := s.Retry(s.ctx, second.ID); !errors.Is(err, mailpool.ErrNotRetryable) {
		t.Errorf("retrying sent mail: %v", err)
	}
}

func TestAttemptsRunOut(t *testing.T) {
	s := openSite(t, refusing("450 4.2.0 mailbox busy"), shopModels+"    retry: {attempts: 3, backoff: 10ms}\n")
	status := s.waitFor(s.queued(s.SendContent(s.ctx, "alert", "bad@example.com", "Hi")), mailpool.StateFailed)
	if status.Attempts != 3 || len(status.History) != 3 || status.Recipients[0].Code != 450 ||
		!strings.Contains(status.Error, "mailbox busy") {
		t.Fatalf("status = %+v", status)
	}
	for i, least := range []time.Duration{10 * time.Millisecond, 20 * time.Millisecond} {
		if gap := status.History[i+1].At.Sub(status.History[i].At); gap < least {
			t.Errorf("attempt %d came after %v, before its back-off of %v", i+2, gap, least)
		}
	}
}

func TestMailExpiresBehindAHungServer(t *testing.T) {
	s := openSite(t, hung, shopModels+"    expire: 50ms\n")
	status := s.waitFor(s.queued(s.SendContent(s.ctx, "alert", "ops@example.com", "Hi")), mailpool.StateExpired)
	if status.Attempts != 0 || status.Recipients[0].State != mailpool.StateExpired {
		t.Errorf("status = %+v", status)
	}
}

func TestListFiltersAndPages(t *testing.T) {
	s := openSite(t, refusing("550 no"), shopModels)
	var ids []string
	addresses := to("ada@example.com", "bad@example.com", "a@例子.example.com", "Ada@example.com", "eve@example.com")
	for _, address := range addresses {
		ids = append(ids, s.queued(s.SendFixed(s.ctx, "closed", address)))
	}
	ids = append(ids, s.queued(s.SendContent(s.ctx, "alert", "ops@example.com", "Hi")))
	if err := s.Flush(s.ctx); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		query mailpool.Query
		want  []int
	}{
		{mailpool.Query{}, []int{5, 4, 3, 2, 1, 0}},
		{mailpool.Query{Model: "closed", Limit: 2}, []int{4, 3, 2, 1, 0}},
		{mailpool.Query{State: mailpool.StateFailed}, []int{1}},
		{mailpool.Query{To: "ADA@EXAMPLE.COM", Limit: 1}, []int{3, 0}},
		{mailpool.Query{To: "a@例子.example.com"}, []int{2}},
		{mailpool.Query{Model: "welcome"}, nil},
	} {
		var got []int
		for q := tc.query; ; {
			page, err := s.List(s.ctx, q)
			if err != nil || q.Limit > 0 && len(page.Messages) > q.Limit {
				t.Fatalf("List(%+v) = %v, %v", q, page, err)
			}
			for _, status := range page.Messages {
				got = append(got, slices.Index(ids, status.ID))
			}
			q.Cursor = page.Next
			if q.Cursor == "" {
				break
			}
		}
		if !slices.Equal(got, tc.want) {
			t.Errorf("List(%+v) gave %v, want %v", tc.query, got, tc.want)
		}
	}
}

func TestOnResultIsToldOnceDespitePanics(t *testing.T) {
	var mu sync.Mutex
	told := map[string][]mailpool.State{}
	s := openSite(t, refusing("550 no"), shopModels,
		mailpool.OnResult(func(mailpool.Status) { panic("a fault in the application") }),
		mailpool.OnResult(func(status mailpool.Status) {
			mu.Lock()
			defer mu.Unlock()
			told[status.ID] = append(told[status.ID], status.State)
		}))
	want := map[string]mailpool.State{}
	for range 20 {
		want[s.queued(s.SendFixed(s.ctx, "closed", "ada@example.com"))] = mailpool.StateSent
		want[s.queued(s.SendFixed(s.ctx, "closed", "bad@example.com"))] = mailpool.StateFailed
	}
	if err := s.Flush(s.ctx); err != nil {
		t.Fatal(err)
	}
	for id, state := range want {
		if !slices.Equal(told[id], []mailpool.State{state}) {
			t.Errorf("%s was reported as %v, want %s once", id, told[id], state)
		}
	}
	if !strings.Contains(s.log.String(), "a fault in the application") {
		t.Error("the panic was not logged")
	}
	stats, err := s.Stats(s.ctx)
	if closed := stats.Models[1]; err != nil || closed.Queued != 0 || closed.Outcomes[mailpool.StateSent] != 20 ||
		closed.Outcomes[mailpool.StateFailed] != 20 {
		t.Errorf("Stats = %+v, %v", stats, err)
	}
}
