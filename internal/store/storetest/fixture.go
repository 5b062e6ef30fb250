package storetest

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// This file has the mail in the SQL stores' own fixtures, field by field, for formats 1 and 2.

const century = 100 * 365 * 24 * time.Hour

var daily = store.Charge{
	Account: "messages/main/24h0m0s",
	Rate:    queue.Rate{Count: 2, Per: 24 * time.Hour},
	Cost:    2,
	Linger:  century,
}

var (
	bouncedAt = time.Date(2026, 12, 2, 9, 0, 0, 0, time.UTC)
	bounce    = store.Report{
		Keys:    []string{"key"},
		Message: "id-sent",
		Bounced: true,
		Feedback: &queue.Feedback{
			At:      bouncedAt,
			Address: "Ada@example.com",
			Kind:    "hard",
			Status:  "5.1.1",
			Reason:  "查无此人",
		},
		Suppression: &store.Suppression{
			Seq:     1,
			Address: "ada@example.com",
			Reason:  "bounced",
			Since:   bouncedAt,
			Detail:  "查无此人",
			Message: "id-sent",
		},
		Event: &store.Event{
			Seq:     1,
			ID:      "e",
			Type:    store.RecipientBounced,
			At:      bouncedAt,
			Model:   "订单",
			Message: "id-sent",
			Address: "ada@example.com",
			Data:    "{}",
		},
	}
)

// entries returns the fixture's mail: an entry in each state that a store treats differently.
func entries(version int) (list []*store.Entry) {
	at := time.Date(2026, 12, 1, 9, 0, 0, 0, time.UTC)
	for _, state := range []queue.State{queue.Queued, queue.Sending, queue.Partial, queue.Sent} {
		entry := &store.Entry{
			Status: queue.Status{
				ID:             "id-" + string(state),
				Model:          "订单",
				State:          state,
				Attempts:       1,
				MaybeDuplicate: true,
				Error:          "451 later",
				Key:            "key-" + string(state),
				MessageID:      "<" + string(state) + "@example.com>",
				Subject:        "您的订单",
				Server:         "main",
				QueuedAt:       at,
				SendAt:         at.Add(time.Hour),
				DueAt:          at.Add(2 * time.Hour),
				Recipients: []queue.Recipient{
					{Address: "Ada@example.com", State: state, Code: 451, Reply: "later", Attempts: 1},
				},
				History: []queue.Attempt{{At: at.Add(time.Hour), Server: "main", Code: 451, Reply: "later"}},
			},
			To:          "Ada <Ada@example.com>",
			Cc:          "cc@example.com",
			ExpiresAt:   at.Add(century),
			Fingerprint: -42,
			Mail: &store.Mail{
				From:         "shop@example.com",
				ReplyTo:      "help@example.com",
				EnvelopeFrom: "bounce@example.com",
				Headers:      []store.Header{{Name: "X-Team", Value: "shop"}},
				ContentType:  "text/html",
				Body:         "<p>已发货</p>",
				Text:         "已发货",
				AutoText:     true,
				InlineCSS:    true,
				Trace:        "trace",
				Attachments: []store.Attachment{
					{
						Filename:    "账单.pdf",
						ContentType: "application/pdf",
						CID:         "bill",
						Content:     store.NewBlob([]byte("%PDF\x00\xff")),
					},
				},
			},
		}
		if version >= 2 {
			entry.Tags = []string{"订单-7"}
			entry.Metadata = map[string]string{"user": "42"}
			entry.Mail.OwnName = true
		}
		if state.Final() {
			entry.FinishedAt = at.Add(3 * time.Hour)
		}
		list = append(list, entry)
	}
	return list
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Fill puts the mail into an empty store.
func Fill(t *testing.T, s store.Store) {
	for _, entry := range entries(math.MaxInt) {
		entry.Retention = century
		queued := *entry
		queued.State, queued.FinishedAt = queue.Queued, time.Time{}
		_, err := Add(t.Context(), s, &queued, store.Limits{})
		must(t, err)
		_, err = s.Update(t.Context(), entry)
		must(t, err)
	}
	_, err := s.(store.Shared).Spend(t.Context(), []store.Charge{daily})
	must(t, err)
	_, err = s.AddReports(t.Context(), bounce)
	must(t, err)
}

// CheckFixture fails the test unless the store holds what that format's fixture was filled with, and can go on with it.
func CheckFixture(t *testing.T, s store.Store, version int) {
	ctx := t.Context()
	must(t, s.(store.Shared).Join(ctx, Service("订单")))
	must(t, s.Prune(ctx))
	for _, want := range entries(version) {
		filter := store.Filter{States: store.Only(want.State), To: "ada@example.com"}
		found, _, err := store.List(ctx, s, filter, 10, time.Time{})
		must(t, err)
		if len(found) != 1 {
			t.Fatalf("%d entries are %s", len(found), want.State)
		}
		id, err := Add(ctx, s, want, store.Limits{Entries: 1})
		if id != want.ID {
			t.Errorf("the key of %s gave %q, %v", want.ID, id, err)
		}
		got := found[0]
		if version == 1 && want.State == queue.Partial { // format 1 kept no reasons
			want.Reason = queue.ReasonAttempts
		}
		want.Revision = got.Revision
		if want.State == queue.Sent {
			want.Mail = nil
			if version >= 2 {
				want.Feedback = []queue.Feedback{*bounce.Feedback}
				checkBounce(t, s)
			}
		}
		got.Mail, _ = s.Load(ctx, want.ID)
		diff := cmp.Diff(want, got, cmp.Comparer(func(a, b store.Blob) bool { return a == b }))
		if diff != "" {
			t.Errorf("%s (-want +got):\n%s", want.ID, diff)
		}
	}
	backlogs, err := s.Backlogs(ctx)
	must(t, err)
	if backlogs["订单"].Queued != 1 || backlogs["订单"].Sending != 1 {
		t.Errorf("the backlogs are %+v", backlogs)
	}
	figures, err := s.Figures(ctx)
	must(t, err)
	if len(figures.Tallies) != 2 ||
		figures.Tallies[0].Count != 1 ||
		figures.Undelivered["订单"] != 1 ||
		figures.Duplicates["订单"] != 2 {
		t.Errorf("the figures are %+v", figures)
	}
	stuck, err := s.(store.Shared).Abandoned(ctx)
	must(t, err)
	if len(stuck) != 1 || stuck[0].ID != "id-sending" {
		t.Errorf("swept %+v", stuck)
	}
	wait, err := s.(store.Shared).Spend(ctx, []store.Charge{daily})
	if wait == 0 {
		t.Errorf("the rate's window was forgotten: %v", err)
	}
	e := claim(t, s, "订单")
	if e.ID != "id-queued" {
		t.Errorf("claimed %+v", e)
	}
}

func checkBounce(t *testing.T, s store.Store) {
	again, err := s.AddReports(t.Context(), bounce)
	must(t, err)
	suppressions, err := s.SuppressionsOf(t.Context(), []string{"ada@example.com"})
	must(t, err)
	events, _, err := s.EventsAfter(t.Context(), 0, 10)
	must(t, err)
	diff := cmp.Diff([]store.Suppression{*bounce.Suppression}, suppressions) +
		cmp.Diff([]store.Event{*bounce.Event}, events)
	if diff != "" || again[0] {
		t.Errorf("the bounce counts again: %v; (-want +got):\n%s", again[0], diff)
	}
}
