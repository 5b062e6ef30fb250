package postgres

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/riverqueue/river"
	"github.com/riverqueue/river/rivertype"

	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/queue"
)

// withStillHeart returns a node that beats only when the test says so.
func withStillHeart(t *testing.T, address string) *node {
	s := must(tryOpen(t, address))
	s.stop()
	s.tasks.Wait()
	return s.node
}

func (n *node) isListed(t *testing.T) (listed bool) {
	must(0, n.pool.QueryRow(t.Context(), "SELECT EXISTS (SELECT FROM mailpool.node WHERE id = $1)", n.id).Scan(&listed))
	return listed
}

func TestASilentNodeIsBuriedOnlyByOneThatWasListening(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), pgtest.URL(t)
	silent, witness := withStillHeart(t, address), withStillHeart(t, address)
	// The outage takes both nodes' connections, and the witness is back first.
	silent.hangUp()
	witness.hangUp()
	must(witness.pool.Exec(ctx, "UPDATE mailpool.node SET seen_at = pg_postmaster_start_time(), backend = 0"))
	for range graceBeats {
		must(0, witness.beat(ctx))
	}
	if !silent.isListed(t) {
		t.Fatal("a node was buried before it had time to reconnect")
	}
	for silent.isListed(t) {
		must(0, witness.beat(ctx))
		must(witness.pool.Exec(ctx, "SELECT pg_sleep(0.05)"))
	}
}

// River's tables are not its API, so this fails if an upgrade changes what burySQL relies on.
func TestBurialFreesOnlyTheDeadNodesJobs(t *testing.T) {
	t.Parallel()
	ctx, address := t.Context(), pgtest.URL(t)
	withClaim := func(model string) *store {
		s := must(tryOpen(t, address))
		must(s.Add(ctx, &queue.Entry{
			Status:    queue.Status{ID: model, Model: model, State: queue.Queued, DueAt: time.Now()},
			ExpiresAt: time.Now().Add(time.Hour), Mail: &queue.Mail{},
		}, queue.Limits{}))
		for must(s.Claim(ctx, model, 1)) == nil {
			must(s.pool.Exec(ctx, "SELECT pg_sleep(0.02)"))
		}
		return s
	}
	dead, alive := withClaim("a"), withClaim("b")

	// Not committed, or the node that is only said to be dead would take its job again.
	tx := must(alive.pool.Begin(ctx))
	defer func() { must(0, tx.Rollback(ctx)) }()
	must(tx.Exec(ctx, burySQL, dead.node.id))
	got := map[string]rivertype.JobState{}
	for _, j := range must(alive.jobs.JobListTx(ctx, tx, river.NewJobListParams())).Jobs {
		got[strings.Join(j.AttemptedBy, " ")] = j.State
	}
	if len(got) != 2 || got[dead.node.id] != rivertype.JobStateAvailable || got[alive.node.id] != rivertype.JobStateRunning {
		t.Errorf("with %s buried, the jobs are %v", dead.node.id, got)
	}
}

func TestOneStatementTouchesRiversTables(t *testing.T) {
	var found []string
	for _, name := range append(must(filepath.Glob("*.go")), must(filepath.Glob("migrations/*.sql"))...) {
		if !strings.HasSuffix(name, "_test.go") {
			found = append(found, regexp.MustCompile(`.*\briver_\w+.*`).FindAllString(string(must(os.ReadFile(name))), -1)...)
		}
	}
	if len(found) != 1 || !strings.Contains(burySQL, found[0]) {
		t.Errorf("River's tables are named in %q", found)
	}
}
