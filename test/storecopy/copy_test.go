package storecopy

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/storetest"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/test/internal/harness"
)

func TestCopyAnswersAlikeAndGoesOn(t *testing.T) {
	inEachDirection(t, func(t *testing.T, from, to string) {
		fillWithEverything(t, from)
		before := dump(t, from)
		copyStore(t, from, to)
		diff := cmp.Diff(before, dump(t, from))
		if diff != "" {
			t.Errorf("the source has changed (-before +after):\n%s", diff)
		}
		wantSameAnswers(t, answersOf(t, from), answersOf(t, to))

		withStore(t, to, func(s store.Store) {
			check(s.(store.Shared).Join(t.Context(), storetest.Service("news")))
			wantNothingForgotten(t, s)
			wantMailToGoOn(t, s)
		})
	})
}

// wantNothingForgotten checks what shows only in the answer to a write.
func wantNothingForgotten(t *testing.T, s store.Store) {
	ctx := t.Context()
	repeat := newEntry("repeat", "order", "sent@example.com")
	repeat.Key = "key-sent"
	id := add(t, s, repeat)
	if id != "sent" {
		t.Errorf("a key that was in use gave the id %q", id)
	}
	wait := must(s.(store.Shared).Spend(ctx, spentRate))
	if wait == 0 {
		t.Error("a spent rate is free again")
	}
	added := must(s.AddReports(ctx, bounce()))
	if added[0] {
		t.Error("a report counts again")
	}
	must(s.AddSuppressions(ctx, []store.Suppression{{Address: "new@example.com", Reason: "manual", Since: queuedAt}}))
	newest := must(s.FindSuppressions(ctx, store.SuppressionFilter{}, 1))[0]
	if newest.Address != "new@example.com" || newest.Seq != lastSuppression+1 {
		t.Errorf("the newest suppression is %+v", newest)
	}
}

func wantMailToGoOn(t *testing.T, s store.Store) {
	ctx := t.Context()
	abandoned := must(s.(store.Shared).Abandoned(ctx))
	if len(abandoned) != 1 || abandoned[0].ID != "sending" {
		t.Errorf("the mail that was being sent is not abandoned: %+v", abandoned)
	}
	_, lastEvent, err := s.EventsAfter(ctx, 0, 1)
	check(err)

	var claimed *store.Entry
	harness.Eventually(t, "the queued mail to be handed out", func() bool {
		claimed = must(s.Claim(ctx, "news", 1))
		return claimed != nil
	})
	setState(claimed, queue.Sent)
	update(t, s, claimed)
	events, _, err := s.EventsAfter(ctx, lastEvent, 10)
	check(err)
	if len(events) != 1 || events[0].ID != "queued" || events[0].Seq != lastEvent+1 {
		t.Errorf("after the event %d come %+v", lastEvent, events)
	}
	backlog, waits := must(s.Backlogs(ctx))["news"]
	if waits {
		t.Errorf("the sent mail is still in the backlog: %+v", backlog)
	}
}

func TestLargeMailAndWhatFollowsItAreCopied(t *testing.T) {
	t.Parallel()
	first, there, back := harness.NewSQLite(t), pgtest.URL(t), harness.NewSQLite(t)
	withStore(t, first, func(s store.Store) {
		large := newEntry("large", "order", "ada@example.com")
		large.Mail.Body = strings.Repeat("a", 9<<20)
		add(t, s, large)
		add(t, s, newEntry("small", "order", "bob@example.com"))
	})
	copyStore(t, first, there)
	copyStore(t, there, back)
	wantSameAnswers(t, answersOf(t, first), answersOf(t, back))
}

func TestDamageThatPostgresWouldRefuseStaysDamage(t *testing.T) {
	t.Parallel()
	from, to := harness.NewSQLite(t), pgtest.URL(t)
	fillWithEverything(t, from)
	execute(t, from, `
		UPDATE message SET status = CAST(x'7b00ff' AS text) WHERE id = 'damaged';
		UPDATE message SET status = x'ff' WHERE id = 'cancelled';
		UPDATE mail SET head = '{"from":' WHERE message = (SELECT seq FROM message WHERE id = 'queued');
		DELETE FROM file`)
	copyStore(t, from, to)
	withStore(t, to, func(s store.Store) {
		entries := must(s.Entries(t.Context(), []string{"damaged", "cancelled"}))
		isWhole := func(e *store.Entry) bool { return e.Reason != queue.ReasonDamaged }
		if len(entries) != 2 || slices.ContainsFunc(entries, isWhole) {
			t.Errorf("the damaged rows came as %+v", entries)
		}
		for _, id := range []string{"queued", "scheduled"} {
			_, err := s.Load(t.Context(), id)
			if !errors.Is(err, store.ErrDamaged) {
				t.Errorf("the content of %q gave %v", id, err)
			}
		}
	})
}

func TestAValueOfTheWrongTypeIsNamed(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, to string) {
		from := harness.NewSQLite(t)
		fillWithEverything(t, from)
		execute(t, from, "UPDATE message SET due_at = 'soon' WHERE id = 'queued'")
		wantError(t, copyWatched(t, from, to, func(store.CopyProgress) {}), "the column due_at is damaged")
		wantUnfinished(t, to)
	})
}

func TestAnErasedAttachmentDoesNotComeAlong(t *testing.T) {
	t.Parallel()
	from, to := pgtest.URL(t), harness.NewSQLite(t)
	fillWithEverything(t, from)
	execute(t, from, "INSERT INTO file VALUES ('waits to be pruned', 'private')")
	copyStore(t, from, to)
	files := query(t, to, "SELECT digest FROM file")
	if len(files) != 1 {
		t.Errorf("the copy has the files %q, want only the invoice", files)
	}
}
