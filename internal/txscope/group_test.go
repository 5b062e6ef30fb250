package txscope

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// ledger notes the size of each commit, and refuses the id "full".
type ledger struct {
	queue.Store
	store.Bulk
	commits []int
}

func (l *ledger) AddAll(_ context.Context, additions ...*store.Addition) {
	l.commits = append(l.commits, len(additions))
	for _, a := range additions {
		if a.ID = a.Entry.ID; a.ID == "full" {
			a.ID, a.Err = "", queue.ErrFull
		}
	}
}

// sendAll returns what each send was told, in the order in which they ended.
func sendAll(t *testing.T, g *Group, l *ledger, ids ...string) (results []string) {
	for _, id := range ids {
		g.Go(t.Context(), func(add Add) {
			id, err := add(t.Context(), l, &queue.Entry{Status: queue.Status{ID: id}, Mail: &queue.Mail{}}, queue.Limits{})
			if err != nil {
				id = err.Error()
			}
			results = append(results, id)
		})
	}
	g.Flush(t.Context())
	return results
}

func TestSendsShareCommitsAndKeepTheirOrder(t *testing.T) {
	ids := []string{"full"}
	for i := range groupMessages + 1 {
		ids = append(ids, fmt.Sprint(i))
	}
	var l ledger
	got := sendAll(t, &Group{}, &l, ids...)
	if got[0] != queue.ErrFull.Error() || !slices.Equal(got[1:], ids[1:]) || !slices.Equal(l.commits, []int{groupMessages, 2}) {
		t.Errorf("got %q in commits of %v", got, l.commits)
	}
}

func TestBeforeCanPreventTheCommit(t *testing.T) {
	var l ledger
	got := sendAll(t, &Group{Before: func() error { return errors.New("no") }}, &l, "a", "b")
	if !slices.Equal(got, []string{"no", "no"}) || len(l.commits) > 0 {
		t.Errorf("got %q in commits of %v", got, l.commits)
	}
}
