package storecopy

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// searches has each term that a search can have, with values for both ways of filling a store.
func searches() []store.Filter {
	filters := []store.Filter{
		{},
		{Models: []string{"news"}, States: []queue.State{queue.Queued}},
		{Models: []string{"order"}, States: store.Undelivered, Undecided: true},
		{Tag: "spring"},
		{Tag: "batch-7"},
		{Key: "key-replaced"},
		{Key: store.DigestPrefix + "key"},
		{Key: "key-" + idOf(77)},
		{To: "sent@example.com"},
		{To: "erased@example.com"},
		{To: "user77@example.com"},
		{Part: "ed@"},
		{Part: "user77"},
		{Duplicates: true},
		{States: store.Undelivered, InDoubt: true},
		{States: store.Undelivered, Certain: true},
		{From: idOf(500), Before: idOf(900)},
	}
	for _, state := range store.States {
		filters = append(filters, store.Filter{States: []queue.State{state}})
	}
	return filters
}

// tally stands for an answer of any length, so that a large store's need not be held.
type tally struct {
	Count  int
	Digest [sha256.Size]byte
}

func (t *tally) add(values ...any) { t.addText(must(json.Marshal(values))) }

func (t *tally) addText(text []byte) {
	t.Count++
	t.Digest = sha256.Sum256(append(t.Digest[:], text...))
}

// answersOf returns all that can be read from a store, by the question.
func answersOf(tb testing.TB, address string) map[string]any {
	ctx := tb.Context()
	answers := map[string]any{}
	withStore(tb, address, func(s store.Store) {
		for _, filter := range searches() {
			answers[fmt.Sprintf("search %+v", filter)] = search(tb, s, filter)
		}
		answers["entries"], answers["content"] = readMessages(tb, s)
		answers["events"] = readEvents(tb, s)
		answers["figures"] = readFigures(tb, s)
		answers["backlogs"] = must(s.Backlogs(ctx))
		answers["documents"] = must(s.DocumentsUnder(ctx, ""))
		answers["suppressions"] = must(s.FindSuppressions(ctx, store.SuppressionFilter{}, 100))
	})
	return answers
}

func search(tb testing.TB, s store.Store, filter store.Filter) (ids tally) {
	for stretch, err := range store.Walk(tb.Context(), s, filter, 1000) {
		check(err)
		for _, id := range slices.Backward(stretch.IDs) {
			ids.addText([]byte(id))
		}
	}
	return ids
}

// readMessages reads the newest few of each stretch whole, which in a small store is all of them.
func readMessages(tb testing.TB, s store.Store) (entries, content tally) {
	const readPerStretch = 100
	for stretch, err := range store.Walk(tb.Context(), s, store.Filter{}, 1000) {
		check(err)
		newest := stretch.IDs[max(0, len(stretch.IDs)-readPerStretch):]
		for _, e := range must(s.Entries(tb.Context(), newest)) {
			// The entry of a damaged row has its times from columns, in whichever zone the driver gives.
			for _, t := range []*time.Time{&e.QueuedAt, &e.DueAt, &e.ExpiresAt, &e.FinishedAt} {
				*t = t.UTC()
			}
			entries.add(e, e.Revision, e.Retention)
			mail, err := s.Load(tb.Context(), e.ID)
			if err != nil {
				content.add(err.Error())
				continue
			}
			content.add(mail, mail.Body)
			for _, file := range mail.Attachments {
				content.add(file.Filename, sha256.Sum256([]byte(file.Content.Data())))
			}
		}
	}
	return entries, content
}

func readEvents(tb testing.TB, s store.Store) (all tally) {
	for after := int64(0); ; {
		events, _, err := s.EventsAfter(tb.Context(), after, 5000)
		check(err)
		if len(events) == 0 {
			return all
		}
		for _, e := range events {
			e.At = e.At.UTC()
			all.add(e)
			after = e.Seq
		}
	}
}

func readFigures(tb testing.TB, s store.Store) map[string]any {
	figures := must(s.Figures(tb.Context()))
	tallies := map[store.Tally]bool{}
	for _, t := range figures.Tallies {
		tallies[t] = true
	}
	figures.Tallies = nil
	// Of the messages that ended at one time, either database may take any for the latest.
	latest := len(figures.Latest)
	figures.Latest = nil
	return map[string]any{"tallies": tallies, "latest": latest, "others": figures}
}

func wantSameAnswers(tb testing.TB, source, copied map[string]any) {
	tb.Helper()
	diff := cmp.Diff(source, copied)
	if diff != "" {
		tb.Errorf("the answers (-source +copy):\n%s", diff)
	}
}
