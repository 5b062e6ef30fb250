package storecopy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/storetest"
	"github.com/mailpool/mailpool/queue"
)

const century = 100 * 365 * 24 * time.Hour

var (
	queuedAt = time.Date(2025, time.March, 1, 9, 0, 0, 123456000, time.UTC)
	// spentRate is used up in the store of fillWithEverything.
	spentRate = []store.Charge{{Account: "main", Rate: queue.Rate{Count: 2, Per: century}, Cost: 2}}
	// invoice is not valid as text.
	invoice = store.Attachment{Filename: "账单.pdf", Content: store.NewBlob([]byte("%PDF\x00\xff"))}
)

func newEntry(id, model, to string) *store.Entry {
	return &store.Entry{
		Status: queue.Status{
			ID:         id,
			Model:      model,
			Key:        "key-" + id,
			State:      queue.Queued,
			Subject:    "您的订单",
			MessageID:  "<" + id + "@example.com>",
			QueuedAt:   queuedAt,
			DueAt:      queuedAt,
			Recipients: []queue.Recipient{{Address: to, State: queue.Queued}},
			Tags:       []string{"spring"},
			Metadata:   map[string]string{"user": "42"},
		},
		To:          to,
		ExpiresAt:   queuedAt.Add(century),
		Fingerprint: -42,
		Retention:   century,
		Mail: &store.Mail{
			From:        "shop@example.com",
			ContentType: "text/html",
			Body:        strings.Repeat("<p>已发货, "+id+"</p>", 40),
		},
	}
}

// setState changes an entry, for the caller to write.
func setState(e *store.Entry, state queue.State) {
	e.State = state
	e.Recipients[0].State = state
	if state.Final() {
		e.FinishedAt = queuedAt.Add(time.Minute)
	}
}

func update(tb testing.TB, s store.Store, entries ...*store.Entry) {
	tb.Helper()
	stale := must(s.Update(tb.Context(), entries...))
	if len(stale) > 0 {
		tb.Fatalf("%s was not updated", stale[0].ID)
	}
}

func subscribe(tb testing.TB, s store.Store) {
	check(s.Subscribe(tb.Context(), store.Subscription{Names: []string{"webhook/shop"}, Retention: century}))
}

// fillWithEverything leaves a store with a value in every column, as after a crash.
// Each message's id says what it is there for.
func fillWithEverything(t *testing.T, address string) {
	withStore(t, address, func(s store.Store) {
		check(s.(store.Shared).Join(t.Context(), store.Profile{}))
		subscribe(t, s)
		addMailOfEveryKind(t, s)
		addSuppressions(t, s)
		must(s.(store.Shared).Spend(t.Context(), spentRate))
		check(s.AddTallies(t.Context(), []store.Tally{{Model: "order", What: "queue_full", Step: 10, Count: 3}}))
		check(s.PutDocument(t.Context(), "secret", []byte("\x00\xff")))
		check(s.PutDocument(t.Context(), "empty", []byte{}))
		// On PostgreSQL this numbers the events so far, and so not those that follow.
		_, _, err := s.EventsAfter(t.Context(), 0, 1)
		check(err)
		for _, id := range []string{"late 2", "late 1"} {
			check(s.AddEvent(t.Context(), store.Event{ID: id, Type: store.ServerHealthy, At: queuedAt, Data: "{}"}))
		}
	})

	// A store that is closed in good order leaves none of these.
	columns, values := "", ""
	if !isSQLite(address) {
		columns, values = ", bytes", ", bytes"
	}
	execute(t, address, `
		INSERT INTO progress (id, revision, model, state, due_at, finished_at, in_doubt, status`+columns+`)
			SELECT id, 1, model, 'sent', due_at, due_at, true, replace(status, '"queued"', '"sent"')`+values+`
			FROM message WHERE id = 'unmerged';
		UPDATE message SET status = '{"state": 7}' WHERE id = 'damaged';
		UPDATE message SET retention = NULL, prune_at = NULL WHERE id = 'migrated';
		INSERT INTO migrated_model VALUES ('order', 3000000000000000), ('gone', NULL);
		INSERT INTO counter VALUES (0, 'order', 'queue_full', -1, 5);
		UPDATE event SET status = '{"id":"failed"}', addresses = 'failed@example.com' WHERE id = 'failed'`)
}

func addMailOfEveryKind(t *testing.T, s store.Store) {
	entries := map[string]*store.Entry{}
	// They are added in the order of their ids, so that SQLite numbers them as it does in a copy.
	for _, id := range []string{
		"cancelled", "damaged", "erased", "expired", "failed", "failed again", "kept", "migrated", "partial",
		"queued", "replaced", "replacement", "scheduled", "sending", "sent", "unknown", "unmerged",
	} {
		e := newEntry(id, "order", strings.ReplaceAll(id, " ", ".")+"@example.com")
		entries[id] = e
		e.Mail.Attachments = []store.Attachment{invoice}
		addition := &store.Addition{Entry: e}
		switch id {
		case "failed again":
			e.RetryOf = "failed"
		case "kept":
			e.Keep = century / 2
		case "queued":
			e.Model = "news"
		case "replacement":
			e.Key = "key-replaced"
			e.Fingerprint++
			addition.Replace = true
		case "scheduled":
			e.SendAt = queuedAt.Add(century / 2)
			e.DueAt = e.SendAt
		}
		s.Add(t.Context(), addition)
		check(addition.Err)
	}

	entries["partial"].MaybeDuplicate = true
	for id, state := range map[string]queue.State{
		"cancelled": queue.Cancelled, "erased": queue.Sent, "expired": queue.Expired, "failed": queue.Failed,
		"kept": queue.Sent, "migrated": queue.Sent, "partial": queue.Partial, "sending": queue.Sending,
		"sent": queue.Sent, "unknown": queue.Unknown,
	} {
		setState(entries[id], state)
		update(t, s, entries[id])
	}
	erased := entries["erased"]
	erased.Erased = true
	erased.Key = store.DigestPrefix + "key"
	erased.Recipients[0].Address = ""
	must(s.Erase(t.Context(), "erased@example.com", erased))
}

// lastSuppression is the Seq of the last that addSuppressions adds, which it also removes.
const lastSuppression = 4

func addSuppressions(t *testing.T, s store.Store) {
	must(s.AddReports(t.Context(), bounce()))
	for _, name := range []string{"zoe", "ada", "removed"} {
		suppression := store.Suppression{
			Address: name + "@example.com",
			Reason:  "manual",
			List:    "news",
			Since:   queuedAt,
		}
		must(s.AddSuppressions(t.Context(), []store.Suppression{suppression}))
	}
	must(s.RemoveSuppression(t.Context(), lastSuppression, nil))
}

func bounce() store.Report {
	const address = "sent@example.com"
	return store.Report{
		Keys:       []string{"report"},
		Message:    "sent",
		Bounced:    true,
		Complained: true,
		Feedback:   &queue.Feedback{At: queuedAt, Address: address, Kind: "hard"},
		Suppression: &store.Suppression{
			Address: address,
			Reason:  "bounced",
			Since:   queuedAt,
			Detail:  "无",
			Message: "sent",
		},
		Event: &store.Event{
			ID:      "bounce",
			Type:    store.RecipientBounced,
			At:      queuedAt,
			Address: address,
			Data:    "{}",
		},
	}
}

func idOf(i int) string { return fmt.Sprintf("01JN8ZQ4T7%016d", i) }

// fillWithMany adds n messages, each with a key, a tag and, if it is final, an event.
// A fifth are queued, one in a hundred has failed, and the others are sent.
func fillWithMany(tb testing.TB, address string, n int) {
	const batch = 1000
	withStore(tb, address, func(s store.Store) {
		subscribe(tb, s)
		for first := 0; first < n; first += batch {
			var additions []*store.Addition
			for i := first; i < min(first+batch, n); i++ {
				e := newEntry(
					idOf(i),
					[]string{"order", "news", "code"}[i%3],
					fmt.Sprint("user", i%50_000, "@example.com"),
				)
				e.Tags = []string{fmt.Sprint("batch-", i/batch)}
				additions = append(additions, &store.Addition{Entry: e})
			}
			s.Add(tb.Context(), additions...)
			var finished []*store.Entry
			for i, a := range additions {
				check(a.Err)
				switch {
				case i%5 == 0:
					continue
				case i%100 == 1:
					setState(a.Entry, queue.Failed)
				default:
					setState(a.Entry, queue.Sent)
				}
				finished = append(finished, a.Entry)
			}
			update(tb, s, finished...)
		}
	})
}

func add(tb testing.TB, s store.Store, e *store.Entry) (id string) {
	return must(storetest.Add(tb.Context(), s, e, store.Limits{}))
}
