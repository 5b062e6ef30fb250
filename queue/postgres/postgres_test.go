package postgres

import (
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"github.com/mailpool/mailpool/internal/store/sqlstore"
	"github.com/mailpool/mailpool/internal/store/storetest"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/queue"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(pgtest.Main{M: m}) }

func TestConformance(t *testing.T) {
	storetest.Run(t, storetest.Config{
		Address:           func(t *testing.T) string { return pgtest.URL(t) },
		Shared:            true,
		Lag:               300 * time.Millisecond,
		RoughOrder:        true,
		ApproximateBounds: true,
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var quiet = slog.New(slog.DiscardHandler)

func tryOpen(t *testing.T, address string) (*postgresStore, error) {
	s, err := open(t.Context(), address, storetest.Quiet)
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { s.Close() })
	return s.(*postgresStore), nil
}

func TestNodesStartTogether(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	var nodes sync.WaitGroup
	for range 5 {
		nodes.Go(func() {
			if _, err := tryOpen(t, address); err != nil {
				t.Error(err)
			}
		})
	}
	nodes.Wait()
}

func TestNewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	must(must(tryOpen(t, address)).db.pool.Exec(t.Context(), "INSERT INTO mailpool.schema_version VALUES (99)"))
	if _, err := tryOpen(t, address); err == nil || !strings.Contains(err.Error(), "from a newer mailpool") {
		t.Errorf("open: %v", err)
	}
}

func TestErrorsHoldNoPassword(t *testing.T) {
	t.Parallel()
	for _, address := range []string{
		"postgres://shop:hunter2/%zz@127.0.0.1:1/mail",
		strings.Replace(pgtest.URL(t), "postgres@", "nobody:hunter2@", 1),
	} {
		if _, err := tryOpen(t, address); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("open: %v", err)
		}
	}
}

func TestAPasswordIsNeverTakenForAHostOrADatabase(t *testing.T) {
	t.Parallel()
	for _, password := range []string{
		"a@hunter2", "12/hunter2", "/hunter2", "a@b/hunter2",
		"12?hunter2", "12#hunter2", "a@hunter2/b", "a@hunter2?b=c",
	} {
		config, err := parseAddress("postgres://shop:" + password + "@db.example.com/mail")
		if err == nil && config.ConnConfig.Password != password {
			t.Errorf("with the password %s, the host is %s and the database %s",
				password, config.ConnConfig.Host, config.ConnConfig.Database)
		}
	}
}

func TestUpdateMayBeRepeatedAfterALostReply(t *testing.T) {
	t.Parallel()
	s := must(tryOpen(t, pgtest.URL(t)))
	storetest.Fill(t, s)
	entry := must(s.Entries(t.Context(), []string{"id-queued"}))[0]
	entry.State = queue.Sending
	unheard, rival := *entry, *entry
	must(s.Update(t.Context(), entry))
	stale := must(s.Update(t.Context(), &rival))
	if len(stale) != 1 {
		t.Error("a rival update won too")
	}
	s.unanswered[entry.ID] = unheard.Revision
	stale = must(s.Update(t.Context(), &unheard))
	if len(stale) != 0 || unheard.Revision != entry.Revision {
		t.Errorf("the repeat is at revision %d, and stale: %v", unheard.Revision, stale)
	}
}

func TestAPlanMadeForAFewRowsSuitsABurst(t *testing.T) {
	t.Parallel()
	const (
		countDuplicates = `SELECT model, count(*) FROM message
			WHERE in_doubt AND (state = 'sent' OR state = 'partial') GROUP BY model LIMIT $1`
		countUndelivered = `SELECT model, count(*) FROM message
			WHERE finished_at IS NOT NULL AND state <> 'sent' AND state <> 'cancelled'
			AND retried_as IS NULL AND replaced_by = '' AND dismissed IS NULL GROUP BY model LIMIT $1`
	)
	s := must(tryOpen(t, pgtest.URL(t)))
	check := func(table string) {
		for _, c := range []struct {
			query, index string
			params       int
		}{
			{appendSQL, "message_pkey", 8},
			{appendSQL, "progress_pkey", 8},
			{"SELECT FROM message WHERE " + ofJobs, "message_job", 1},
			{"SELECT FROM message WHERE id = $1 FOR KEY SHARE", "message_pkey", 1}, // as a foreign key asks
			{"SELECT status FROM message WHERE state = $1", "message_state", 1},
			{countDuplicates, "message_duplicate", 1},
			{countUndelivered, "message_undelivered", 1},
		} {
			plan := keptPlan(t, s, c.query, c.params)
			if !strings.Contains(plan, "Scan using "+c.index) {
				t.Errorf("on %s, %s\nhas the plan\n%s", table, c.query, plan)
			}
		}
	}
	check("a new table")
	must(s.db.pool.Exec(t.Context(), "VACUUM ANALYZE mailpool.message"))
	check("a table known to be empty")
	storetest.Fill(t, s)
	must(s.db.pool.Exec(t.Context(), "ANALYZE mailpool.message"))
	check("a few rows")
}

// keptPlan is what the server would go on using for a query, whatever its params.
func keptPlan(t *testing.T, s *postgresStore, query string, params int) string {
	tx := must(s.db.pool.Begin(t.Context()))
	must(tx.Exec(t.Context(), genericPlanSQL+"; PREPARE kept AS "+query))
	statement := "EXPLAIN EXECUTE kept (NULL" + strings.Repeat(", NULL", params-1) + ")"
	rows := must(tx.Query(t.Context(), statement, pgx.QueryExecModeSimpleProtocol))
	plan := must(pgx.CollectRows(rows, pgx.RowTo[string]))
	must(tx.Exec(t.Context(), "DEALLOCATE kept"))
	must(0, tx.Commit(t.Context()))
	return strings.Join(plan, "\n")
}

func TestAnOutdatedUpdateHidesNoOtherInItsGroup(t *testing.T) {
	t.Parallel()
	s := must(tryOpen(t, pgtest.URL(t)))
	storetest.Fill(t, s)
	entry := must(s.Entries(t.Context(), []string{"id-queued"}))[0]
	entry.State = queue.Sending
	outdated := *entry
	must(s.Update(t.Context(), entry))
	rival := *entry
	stale := must(s.Update(t.Context(), &outdated, entry, &rival))
	if len(stale) != 2 || stale[0] != &outdated || stale[1] != &rival {
		t.Errorf("stale: %v", stale)
	}
}

func TestDamagedRowsAreHandedOut(t *testing.T) {
	t.Parallel()
	storetest.CheckDamage(t, func(t *testing.T) (string, func(string)) {
		address := pgtest.URL(t)
		return address, func(script string) {
			conn := must(pgx.Connect(t.Context(), address))
			defer conn.Close(t.Context())
			must(conn.Exec(t.Context(), "SET search_path = mailpool; "+script))
		}
	}, "'damaged'")
}

func TestEveryVersionOpensWhole(t *testing.T) {
	t.Parallel()
	for version := range sqlstore.Format - 1 {
		address := pgtest.URL(t)
		conn := must(pgx.Connect(t.Context(), address))
		must(conn.Exec(t.Context(), string(must(os.ReadFile(fmt.Sprintf("testdata/v%d.sql", version+1))))))
		conn.Close(t.Context())
		storetest.CheckFixture(t, must(tryOpen(t, address)), version+1)
	}
}
