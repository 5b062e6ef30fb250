package record

import (
	"cmp"
	"strings"

	"github.com/mailpool/mailpool/internal/store"
)

// Term is a [store.Term] in SQL, with parameters that are named as in [Params].
type Term struct {
	// Index selects the newest @n ids that are at least @from and before @before.
	Index string
	// Check is a condition on the row m of the message table.
	Check string
}

// Undecided and Undelivered are conditions on the message table, as its indexes have them.
const (
	Undecided   = "retried_as IS NULL AND dismissed IS NULL"
	Undelivered = "finished_at IS NOT NULL AND state <> 'sent' AND state <> 'cancelled' AND " + Undecided
)

// NotErased is another. Text within an entry's strings cannot look like that key, since its quotes are escaped.
const NotErased = `CAST(entry AS text) NOT LIKE '%"erased":true%'`

// Checks joins the conditions of a filter that an index leaves to be checked.
func Checks(terms map[store.Term]Term, f *store.Filter, index store.Term) string {
	checks := []string{"true"}
	for _, term := range f.Terms() {
		if term != index {
			checks = append(checks, terms[term].Check)
		}
	}
	return strings.Join(checks, " AND ")
}

// Params returns the parameters of a scan. list makes one of some strings.
func Params[List any](f *store.Filter, n int, list func([]string) List) map[string]any {
	states := f.States
	if len(states) == 0 {
		states = store.States
	}
	names := make([]string, len(states))
	for i, state := range states {
		names[i] = string(state)
	}
	const pastEveryID = "~"
	return map[string]any{
		"n": n, "from": f.From, "before": cmp.Or(f.Before, pastEveryID), "states": list(names), "models": list(f.Models), "any_model": len(f.Models) == 0,
		"tag": f.Tag, "key": f.Key, "to": f.To, "part": f.Part,
	}
}
