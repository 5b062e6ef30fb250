package sqlite

import (
	"database/sql"
	"strings"
	"testing"
	"time"

	"github.com/mailpool/mailpool/queue"
)

// With no statistics to go by, SQLite plans for a million rows as it does for one.
func TestDeliveryNeverReadsTheWholeBacklog(t *testing.T) {
	s := must(tryOpen(t, newPath(t)))
	e := newEntry("Hi")
	e.Key, e.Mail.Attachments = "key", []queue.Attachment{{Content: queue.NewBlob([]byte("%PDF"))}}
	must(s.Add(t.Context(), e, queue.Limits{Entries: 10, PerRecipient: queue.Rate{Count: 1, Per: time.Nanosecond}}))
	for _, state := range []queue.State{queue.Queued, queue.Sending} {
		e = must(s.Claim(t.Context(), "news", 1))
		e.State = state
		must(s.Update(t.Context(), e))
	}
	must(s.Count(t.Context()))
	must(s.Find(t.Context(), queue.Query{ID: e.ID, Limit: 1}))
	s.finish(t, queue.Sent, e)
	must(s.Sweep(t.Context(), -time.Hour))

	searches := 0
	for _, used := range []*statements{s.readers, s.writer.tx} {
		for query := range used.prepared.Range {
			if strings.Contains(query.(string), "seat") { // there are as few as connections
				continue
			}
			for _, step := range plan(t, s, query.(string)) {
				// The backlog table has a row for each model, and node one for each process.
				if table, scans := strings.CutPrefix(step, "SCAN "); scans && table != "b" && table != "node" && table[0] != '(' && !strings.HasPrefix(table, "json_each") || strings.Contains(step, "TEMP B-TREE") {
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

func plan(t *testing.T, s *store, query string) (steps []string) {
	if strings.HasPrefix(query, "PRAGMA") {
		return nil
	}
	args := make([]any, strings.Count(query, "?"))
	for i := range args {
		args[i] = 1
	}
	var step string
	explainer := &statements{db: s.readers.db}
	must(0, explainer.each(t.Context(), "EXPLAIN QUERY PLAN "+query, args, []any{new(int), new(int), new(int), &step}, func() {
		steps = append(steps, step)
	}))
	return steps
}

// To undo a statement that aborts, SQLite first copies every page that it changes.
func TestNoUpdateOfAMessageCanAbort(t *testing.T) {
	s := must(tryOpen(t, newPath(t)))
	must(s.Add(t.Context(), newEntry("Hi"), queue.Limits{}))
	s.finish(t, queue.Sent, must(s.Claim(t.Context(), "news", 1)))

	const abort = 2 // a Halt's second operand
	halts := 0
	for key := range s.writer.tx.prepared.Range {
		query := key.(string)
		if !strings.Contains(query, "message SET revision") {
			continue
		}
		var opcode string
		var onError int
		var constraint sql.NullString
		into := []any{new(int), &opcode, new(int), &onError, new(int), &constraint, new(int), new(sql.NullString)}
		must(0, s.listings.each(t.Context(), "EXPLAIN "+query, make([]any, strings.Count(query, "?")), into, func() {
			if strings.HasPrefix(opcode, "Halt") {
				if halts++; onError == abort {
					t.Errorf("%s aborts: %s", constraint.String, query)
				}
			}
		}))
	}
	if halts == 0 {
		t.Error("no update was examined")
	}
}
