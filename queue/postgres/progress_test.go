package postgres

import (
	"context"
	"testing"
	"time"

	"github.com/mailpool/mailpool/internal/store/sqlstore"
	"github.com/mailpool/mailpool/internal/store/storetest"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/queue"
)

// The table keeps the size of its largest burst, so an idle node must not read all of its pages.
func TestProgressIsReadOnlyThroughItsIndex(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := must(tryOpen(t, pgtest.URL(t)))
	storetest.Fill(t, s)
	tx := must(s.db.pool.Begin(ctx))
	defer func() { must(0, tx.Rollback(ctx)) }()
	inTx := sqlstore.New(database{querier{tx}, s.db.pool}, dialect)
	wholeScans := func() int {
		const query = "SELECT seq_scan FROM pg_stat_xact_user_tables WHERE relname = 'progress'"
		return must(sqlstore.Column[int](ctx, querier{tx}, query))[0]
	}
	ids := []string{"id-queued"}
	for name, read := range map[string]func(){
		"Backlogs":  func() { must(inTx.Backlogs(ctx)) },
		"Abandoned": func() { must(inTx.Abandoned(ctx)) },
		"Expired":   func() { must(inTx.Expired(ctx, nil)) },
		"Revisions": func() { must(inTx.Revisions(ctx, ids)) },
		"Entries":   func() { must(inTx.Entries(ctx, ids)) },
		"Prune":     func() { must(0, inTx.Prune(ctx)) },
	} {
		before := wholeScans()
		read()
		if wholeScans() > before {
			t.Errorf("%s reads the whole table", name)
		}
	}
}

// A service that stops calls off its sweep, wherever that has got to.
func TestASentBodyIsErasedAtClosingAfterAPruneWasCalledOff(t *testing.T) {
	t.Parallel()
	s := must(tryOpen(t, pgtest.URL(t)))
	storetest.Fill(t, s)
	entry := must(s.Entries(t.Context(), []string{"id-queued"}))[0]
	entry.State = queue.Sent
	entry.FinishedAt = time.Now()
	entry.MaybeDuplicate = false // or it would be merged at once
	must(s.Update(t.Context(), entry))

	calledOff, cancel := context.WithCancel(t.Context())
	cancel()
	if s.Store.Prune(calledOff) == nil {
		t.Fatal("the prune went through")
	}
	s.MergeBeforeClosing()
	left := must(sqlstore.Column[string](t.Context(), s.db, "SELECT message FROM mail WHERE message = $1", entry.ID))
	if len(left) > 0 {
		t.Error("the body is still stored")
	}
}
