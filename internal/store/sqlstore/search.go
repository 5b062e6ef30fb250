package sqlstore

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mailpool/mailpool/internal/store"
)

// term is a [store.Term] in SQL. Its parameters are written as {name}.
type term struct {
	// index selects the newest {n} ids that are at least {from} and before {before}.
	index string
	// check is a condition on message.
	check string
}

const (
	inRange   = "id >= {from} AND id < {before}"
	newest    = inRange + " ORDER BY id DESC LIMIT {n}"
	undecided = "retried_as IS NULL AND replaced_by = '' AND dismissed IS NULL"
	duplicate = "in_doubt AND (state = 'sent' OR state = 'partial')"

	wantedModel = "({any_model} OR model = ANY ({models}))"
	// knownModels are those that the filter allows. The table backlog lists every model.
	knownModels = "(SELECT DISTINCT model AS name FROM backlog WHERE " + wantedModel + ")"
)

// The index of ByState is [Store.newestByState].
var terms = map[store.Term]term{
	store.ByID: {index: "SELECT id FROM message WHERE " + newest},
	store.ByKey: {
		// Ordering by an expression keeps the planners off the index of ids.
		index: "SELECT id FROM message /*INDEXED BY message_key*/ WHERE key = {key} AND (" + inRange + ") IS TRUE " +
			"ORDER BY id || '' DESC LIMIT {n}",
		check: "key = {key}",
	},
	store.ByTag: {
		index: "SELECT id FROM tagged WHERE tag = {tag} AND " + newest,
		check: "(SELECT true FROM tagged WHERE tag = {tag} AND id = message.id)",
	},
	store.ByAddress: {
		index: "SELECT id FROM addressed WHERE address = {to} AND " + newest,
		check: "(SELECT true FROM addressed WHERE address = {to} AND id = message.id)",
	},
	store.ByDuplicates: {
		index: "SELECT id FROM message /*INDEXED BY message_duplicate*/ WHERE " + duplicate + " AND " + newest,
		check: duplicate,
	},
	store.ByState:     {check: latest("state") + " = ANY ({states}) AND " + wantedModel},
	store.ByPart:      {check: "strpos(addresses, {part}) > 0"},
	store.ByUndecided: {check: undecided},
	store.ByInDoubt:   {check: "in_doubt"},
	store.ByCertain:   {check: "in_doubt IS NULL"},
}

func (s *Store) Scan(
	ctx context.Context, filter store.Filter, index store.Term, n int,
) (stretch store.Stretch, _ error) {
	if matchesNothing(&filter) {
		return stretch, nil
	}
	scanned := terms[index].index
	if index == store.ByState {
		scanned = s.newestByState()
	}
	checks := []string{"true"}
	for _, other := range filter.Terms() {
		if other != index || index == store.ByState { // that index may be behind the table progress
			checks = append(checks, terms[other].check)
		}
	}
	// A subquery in the list of columns is one look-up for each id, whatever the planner believes of the tables.
	matches := "(SELECT " + strings.Join(checks, " AND ") + " FROM message WHERE message.id = scanned.id) IS TRUE"
	query, args := bind("SELECT id, "+matches+" FROM ("+scanned+") AS scanned", parameters(&filter, n))

	var id, oldest string
	var matched bool
	count := 0
	err := s.db.Scan(ctx, query, args, []any{&id, &matched}, func() {
		count++
		if oldest == "" || id < oldest {
			oldest = id
		}
		if matched {
			stretch.IDs = append(stretch.IDs, id)
		}
	})
	if count == n {
		stretch.Last = oldest
	}
	return stretch, err
}

// newestByState is the index of [store.ByState].
func (s *Store) newestByState() string {
	const inProgress = "SELECT id FROM progress WHERE state = ANY ({states}) AND " + wantedModel + " AND " + inRange
	merged := strings.Replace(s.dialect.NewestByState, "{known_models}", knownModels, 1)
	return "SELECT id FROM (" + merged + ") AS merged UNION " + inProgress + " ORDER BY id DESC LIMIT {n}"
}

// matchesNothing is true of a filter with text that no message can have.
func matchesNothing(f *store.Filter) bool {
	texts := append([]string{f.Tag, f.Key, f.To, f.Part, f.From, f.Before}, f.Models...)
	return slices.ContainsFunc(texts, unstorable) || slices.ContainsFunc(f.States, unstorable) ||
		strings.Contains(f.Part, "\n")
}

func parameters(filter *store.Filter, n int) map[string]any {
	states := filter.States
	if len(states) == 0 {
		states = store.States
	}
	var stateNames []string
	for _, state := range states {
		stateNames = append(stateNames, string(state))
	}
	const pastEveryID = "~"
	return map[string]any{
		"{n}":         n,
		"{from}":      filter.From,
		"{before}":    cmp.Or(filter.Before, pastEveryID),
		"{states}":    stateNames,
		"{models}":    append([]string{}, filter.Models...),
		"{any_model}": len(filter.Models) == 0,
		"{tag}":       filter.Tag,
		"{key}":       filter.Key,
		"{to}":        filter.To,
		"{part}":      filter.Part,
	}
}

var namedParameter = regexp.MustCompile(`\{\w+\}`)

// bind numbers the named parameters that a query uses, and returns their values in that order.
func bind(query string, values map[string]any) (numbered string, args []any) {
	var names []string
	numbered = namedParameter.ReplaceAllStringFunc(query, func(name string) string {
		if !slices.Contains(names, name) {
			names = append(names, name)
			args = append(args, values[name])
		}
		return "$" + strconv.Itoa(slices.Index(names, name)+1)
	})
	return numbered, args
}
