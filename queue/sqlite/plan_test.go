package sqlite

import (
	"database/sql"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/storetest"
	"github.com/mailpool/mailpool/queue"
)

// With no statistics to go by, SQLite plans for a million rows as it does for one.
func TestDeliveryNeverReadsTheWholeBacklog(t *testing.T) {
	s := serve(t, newPath(t))
	must(0, s.Subscribe(t.Context(), store.Subscription{Names: []string{"a"}, Retention: time.Hour}))
	entry := newEntry("Hi")
	entry.Retention = time.Microsecond
	entry.Key = "key"
	entry.Mail.Attachments = []store.Attachment{{Content: store.NewBlob([]byte("%PDF"))}}
	limits := store.Limits{Entries: 10, PerRecipient: queue.Rate{Count: 1, Per: time.Nanosecond}}
	must(storetest.Add(t.Context(), s, entry, limits))
	for _, state := range []queue.State{queue.Queued, queue.Sending} {
		entry = must(s.Claim(t.Context(), "news", 1))
		entry.State = state
		must(s.Update(t.Context(), entry))
	}
	must(s.Backlogs(t.Context()))
	must(s.Entries(t.Context(), []string{entry.ID}))
	must(s.Revisions(t.Context(), []string{entry.ID}))
	must(s.Expired(t.Context(), nil))
	must(s.Abandoned(t.Context()))
	s.finish(t, queue.Sent, entry)
	must(0, s.Prune(t.Context()))

	// These tables have a row for each model, process or webhook, or for each of the latest updates.
	small := regexp.MustCompile(`^(b|progress|member|subscription|migrated_model|CONSTANT ROW|json_each|\()`)
	searches := 0
	for _, used := range []*statements{s.db.readers, s.db.writer.conn} {
		for query := range used.prepared.Range {
			if strings.Contains(query.(string), "lease") { // there are as few as connections
				continue
			}
			for _, step := range plan(t, s, query.(string)) {
				table, scans := strings.CutPrefix(step, "SCAN ")
				sortsFew := regexp.MustCompile(`FROM subscription|FROM backlog`).MatchString(query.(string))
				sorts := strings.Contains(step, "TEMP B-TREE") && !strings.Contains(step, "string_agg") && !sortsFew
				if scans && !small.MatchString(table) || sorts {
					t.Errorf("%s, in: %s", step, query)
				} else if strings.HasPrefix(step, "SEARCH ") {
					searches++
				}
			}
		}
	}
	if searches < 20 {
		t.Errorf("only %d searches were examined", searches)
	}
}

// mostParameters is more than any statement has. The driver passes over the rest.
const mostParameters = 20

func plan(t *testing.T, s *sqliteStore, query string) (steps []string) {
	if strings.HasPrefix(query, "PRAGMA") {
		return nil
	}
	args := make([]any, mostParameters)
	for i := range args {
		args[i] = 1
	}
	var step string
	explainer := &statements{db: s.db.readers.db}
	into := []any{new(int), new(int), new(int), &step}
	visit := func() { steps = append(steps, step) }
	must(0, explainer.Query(t.Context(), "EXPLAIN QUERY PLAN "+query, args, into, visit))
	return steps
}

// To undo a statement that aborts, SQLite first copies every page that it changes.
func TestNoUpdateOfAMessageCanAbort(t *testing.T) {
	s := must(tryOpen(t, newPath(t)))
	must(storetest.Add(t.Context(), s, newEntry("Hi"), store.Limits{}))
	s.finish(t, queue.Sent, must(s.Claim(t.Context(), "news", 1)))

	const abort = 2 // a Halt's second operand
	halts := 0
	for key := range s.db.writer.conn.prepared.Range {
		query := key.(string)
		if !strings.Contains(query, "INTO progress") {
			continue
		}
		var opcode string
		var onError int
		var constraint sql.NullString
		into := []any{new(int), &opcode, new(int), &onError, new(int), &constraint, new(int), new(sql.NullString)}
		must(0, s.db.listings.Query(t.Context(), "EXPLAIN "+query, make([]any, mostParameters), into, func() {
			if strings.HasPrefix(opcode, "Halt") {
				halts++
				if onError == abort {
					t.Errorf("%s aborts: %s", constraint.String, query)
				}
			}
		}))
	}
	if halts == 0 {
		t.Error("no update was examined")
	}
}
