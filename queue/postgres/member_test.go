package postgres

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
	"github.com/mailpool/mailpool/internal/store/storetest"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/queue"
)

// serve opens the store as a service with one model.
func serve(t *testing.T, address, model string) *postgresStore {
	s := must(tryOpen(t, address))
	must(0, s.Join(t.Context(), storetest.Service(model)))
	return s
}

// withManualHeartbeat returns a member that beats only when the test says so.
func withManualHeartbeat(t *testing.T, address string) *postgresStore {
	s := must(tryOpen(t, address))
	must(0, s.Join(t.Context(), store.Profile{}))
	s.stop()
	s.tasks.Wait()
	return s
}

func (s *postgresStore) isListed(t *testing.T) bool {
	const query = "SELECT 1 FROM member WHERE id = $1"
	return must(sqlstore.Get(t.Context(), s.db, query, []any{s.membership.Self}, new(int)))
}

func TestASilentMemberIsEvictedOnlyByOneThatWasListening(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), pgtest.URL(t)
	silent, witness := withManualHeartbeat(t, address), withManualHeartbeat(t, address)
	term, _ := silent.Term()
	// The outage takes both members' connections, and the witness is back first.
	silent.closeHeartbeat()
	witness.closeHeartbeat()
	must(witness.db.Exec(ctx, "UPDATE member SET seen_at = pg_postmaster_start_time()"))
	for range graceBeats {
		must(0, witness.beat(ctx))
	}
	if !silent.isListed(t) {
		t.Fatal("a member was evicted before it had time to reconnect")
	}
	for silent.isListed(t) {
		must(0, witness.beat(ctx))
		must(witness.db.Exec(ctx, "SELECT pg_sleep(0.05)"))
	}

	must(0, silent.beat(ctx))
	must(0, silent.beat(ctx))
	later, sure := silent.Term()
	if later == term || !sure || !silent.isListed(t) {
		t.Errorf("back from its eviction, it has gone from the term %d to %d, and is sure: %v", term, later, sure)
	}
}

// addMany adds a model's messages in one commit.
func (s *postgresStore) addMany(t *testing.T, model string, count int) (entries []*store.Entry) {
	var additions []*store.Addition
	for i := range count {
		entries = append(entries, &store.Entry{
			Status: queue.Status{
				ID: fmt.Sprint(model, "-", i), Model: model, State: queue.Queued, DueAt: time.Now(),
				Recipients: []queue.Recipient{{Address: "ada@example.com", State: queue.Queued}},
			},
			ExpiresAt: time.Now().Add(time.Hour), Retention: time.Hour, Mail: &store.Mail{},
		})
		additions = append(additions, &store.Addition{Entry: entries[i]})
	}
	s.Add(t.Context(), additions...)
	for _, a := range additions {
		must(0, a.Err)
	}
	return entries
}

func TestEvictionHandsBackOnlyTheDeadMembersJobs(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), pgtest.URL(t)
	withClaim := func(model string) *postgresStore {
		s := serve(t, address, model)
		s.addMany(t, model, 1)
		for must(s.Claim(ctx, model, 1)) == nil {
			must(s.db.Exec(ctx, "SELECT pg_sleep(0.02)"))
		}
		return s
	}
	dead, alive := withClaim("a"), withClaim("b")

	// Not committed, or the member that is only said to be dead would take its job again.
	tx := must(alive.db.pool.Begin(ctx))
	defer func() { must(0, tx.Rollback(ctx)) }()
	must(0, alive.evict(ctx, tx, deleteSelf, dead.membership.Self))
	var states []rivertype.JobState
	for _, job := range must(sqlstore.Column[int64](ctx, querier{tx}, "SELECT job FROM message ORDER BY id")) {
		states = append(states, must(alive.river.JobGetTx(ctx, tx, job)).State)
	}
	if !slices.Equal(states, []rivertype.JobState{rivertype.JobStateAvailable, rivertype.JobStateRunning}) {
		t.Errorf("the jobs of the dead member's mail and of the other's are %v", states)
	}
}

func TestJobsStandForSeveralMessagesAndGoWithTheLast(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	s := must(tryOpen(t, pgtest.URL(t)))
	entries := s.addMany(t, "news", 3*jobSize)
	wantJobs := func(want int) {
		t.Helper()
		for deadline := time.Now().Add(timeout); ; must(s.db.Exec(ctx, "SELECT pg_sleep(0.05)")) {
			got := len(must(s.river.JobList(ctx, river.NewJobListParams())).Jobs)
			if got == want {
				return
			}
			if got < want || time.Now().After(deadline) {
				t.Fatalf("there are %d jobs, want %d", got, want)
			}
		}
	}
	wantJobs(3)
	cancelled := entries[:2*jobSize-1]
	for _, e := range cancelled {
		e.State, e.FinishedAt = queue.Cancelled, time.Now()
	}
	must(s.Update(ctx, cancelled...))
	wantJobs(2)
	must(s.Withdraw(ctx, entries[len(cancelled):]...))
	wantJobs(0)
}

// River's tables are not its API. Only a migration may name one.
func TestNoStatementTouchesRiversTables(t *testing.T) {
	names := must(filepath.Glob("*.go"))
	for _, name := range names {
		if !strings.HasSuffix(name, "_test.go") && bytes.Contains(must(os.ReadFile(name)), []byte("river_")) {
			t.Errorf("%s names a table of River's", name)
		}
	}
	if len(names) == 0 {
		t.Error("no file was examined")
	}
}
