package storetest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

var searchChecks = []check{
	{"Labels", labels},
	{"EveryFilter", everyFilter},
	{"TextIsNoPattern", textIsNoPattern},
}

func tagged(tags ...string) func(*store.Entry) { return func(e *store.Entry) { e.Tags = tags } }

func labelled(e *store.Entry) {
	e.Tags, e.Metadata = []string{"订单-7", `"quoted"\`}, map[string]string{"user": "42", "note": "<two>\nlines"}
}

func (s *subject) searches(f store.Filter, limit int, want ...*store.Entry) {
	s.Helper()
	found, _, err := store.List(s.Context(), s.store, f, limit, time.Time{})
	s.must(err)
	s.same(fmt.Sprintf("the first %d of %+v", limit, f), ids(found), ids(want))
}

func labels(s *subject) {
	// Stores have another way in for a mail with an attachment.
	for _, edits := range [][]func(*store.Entry){{labelled, briefly}, {labelled, briefly, attaching("%PDF")}} {
		e := s.add(edits...)
		s.holds(e)
		claimed := s.claim()
		s.same("the claimed metadata", claimed.Metadata, e.Metadata)
		claimed.Tags[0], claimed.Metadata["user"] = "forged", "forged"
		labelled(s.move(claimed, queue.Failed))
		s.holds(claimed)
		s.searches(store.Filter{Tag: `"quoted"\`, From: claimed.ID, Before: claimed.ID + "0"}, 10, claimed)
	}
	s.sweep()
	stretch, err := s.store.Scan(s.Context(), store.Filter{Tag: "订单-7"}, store.ByTag, 1)
	s.must(err)
	s.same("what is left of a tag", len(stretch.IDs)+len(stretch.Last), 0)
}

// everyFilter compares a store with the definition, for seeded mail and filters.
func everyFilter(s *subject) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	some := func(choices ...string) string { return pick("", "", pick(choices...)) }
	var all []*store.Entry
	for i := range 60 {
		entry := s.add(tagged(pick("a", "b"), pick("c", "d", "e")), keyed(fmt.Sprint(i/2), 1),
			to(pick("Ada@example.com", "bob@example.com"), pick("eve@example.org", "小王@example.org")),
			func(e *store.Entry) { e.Model = []string{model, otherModel}[i%2] })
		entry.MaybeDuplicate = random.IntN(3) == 0
		s.move(entry, store.States[random.IntN(len(store.States))])
		if entry.State == queue.Failed && random.IntN(2) == 0 {
			s.must(s.store.Dismiss(s.Context(), entry.ID))
			entry.Dismissed = true
		}
		all = slices.Insert(all, 0, entry)
	}
	for range 300 {
		f := store.Filter{
			Models:     store.Only(some(model, otherModel, "none")),
			Tag:        some("a", "c", "A"),
			Key:        pick("", "", some("3", "17")),
			To:         some("ada@example.com", "小王@example.org"),
			Part:       some("da@", "王", ".org", "nobody"),
			Duplicates: random.IntN(6) == 0,
			Undecided:  random.IntN(3) == 0,
			InDoubt:    random.IntN(8) == 0,
			Certain:    random.IntN(4) == 0,
			From:       some(all[30+random.IntN(30)].ID),
			Before:     some(all[random.IntN(30)].ID),
		}
		if random.IntN(2) == 0 {
			f.States = store.States[random.IntN(4):][:1+random.IntN(4)]
		}
		want := slices.DeleteFunc(slices.Clone(all), func(e *store.Entry) bool { return !f.Matches(&e.Status) })
		limit := 1 + random.IntN(8)
		s.searches(f, limit, want[:min(limit, len(want))]...)
	}
}

func textIsNoPattern(s *subject) {
	s.add(tagged("ab"), keyed("ab", 1), to("ab@example.com"))
	for _, text := range []string{"%", "a_", "*", "' OR '' = '", "\x00", "\xff"} {
		for _, f := range []store.Filter{{Tag: text}, {Key: text}, {To: text}, {Part: text}, {Models: []string{text}}} {
			s.searches(f, 10)
		}
	}
}
