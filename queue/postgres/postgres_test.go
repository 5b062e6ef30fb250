package postgres

import (
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/goleak"

	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/fixture"
	"github.com/mailpool/mailpool/queue/queuetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(pgtest.Main{M: m}) }

func TestConformance(t *testing.T) {
	queuetest.Run(t, queuetest.Config{
		Address: func(t *testing.T) string { return pgtest.URL(t) },
		Lag:     300 * time.Millisecond, RoughOrder: true, ApproximateBounds: true,
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var quiet = slog.New(slog.DiscardHandler)

func tryOpen(t *testing.T, address string) (*store, error) {
	s, err := open(t.Context(), address, queue.Options{Logger: quiet})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { s.Close() })
	return s.(*store), nil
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
	must(must(tryOpen(t, address)).pool.Exec(t.Context(), "INSERT INTO mailpool.schema_version VALUES (99)"))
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
	for _, password := range []string{"a@hunter2", "12/hunter2", "/hunter2", "a@b/hunter2", "12?hunter2", "12#hunter2", "a@hunter2/b", "a@hunter2?b=c"} {
		config, err := parseAddress("postgres://shop:" + password + "@db.example.com/mail")
		if err == nil && config.ConnConfig.Password != password {
			t.Errorf("with the password %s, the host is %s and the database %s", password, config.ConnConfig.Host, config.ConnConfig.Database)
		}
	}
}

func TestUpdateMayBeRepeatedAfterALostReply(t *testing.T) {
	t.Parallel()
	s := must(tryOpen(t, pgtest.URL(t)))
	fixture.Fill(t, s)
	e := must(s.Find(t.Context(), queue.Query{State: queue.Queued, Limit: 1}))[0]
	e.State = queue.Sending
	unheard, rival := *e, *e
	must(s.Update(t.Context(), e))
	if stale := must(s.Update(t.Context(), &rival)); len(stale) != 1 {
		t.Error("a rival update won too")
	}
	s.unheard[e.ID] = unheard.Revision
	if stale := must(s.Update(t.Context(), &unheard)); len(stale) != 0 || unheard.Revision != e.Revision {
		t.Errorf("the repeat is at revision %d, and stale: %v", unheard.Revision, stale)
	}
}

func TestAPlanMadeForAFewRowsSuitsABurst(t *testing.T) {
	t.Parallel()
	s := must(tryOpen(t, pgtest.URL(t)))
	check := func(table string) {
		for _, c := range []struct {
			query, index string
			params       int
		}{
			{updateSQL, "message_pkey", 8},
			{adoptSQL, "message_pkey", 2},
			{"SELECT FROM mailpool.message WHERE id = $1 FOR KEY SHARE", "message_pkey", 1}, // as a foreign key asks
			{"SELECT entry FROM mailpool.message WHERE state = $1", "message_state_model_id_idx", 1},
			{"SELECT model, count(*)" + undelivered + " GROUP BY model LIMIT $1", "message_model_finished_at_idx", 1},
			{"SELECT model, count(*) FROM mailpool.message WHERE " + duplicate + " GROUP BY model LIMIT $1", "message_id_model_idx", 1},
		} {
			if plan := keptPlan(t, s, c.query, c.params); !strings.Contains(plan, "Scan using "+c.index) {
				t.Errorf("on %s, %s\nhas the plan\n%s", table, c.query, plan)
			}
		}
	}
	check("a new table")
	must(s.pool.Exec(t.Context(), "VACUUM ANALYZE mailpool.message"))
	check("a table known to be empty")
	fixture.Fill(t, s)
	must(s.pool.Exec(t.Context(), "ANALYZE mailpool.message"))
	check("a few rows")
}

// keptPlan is what the server would go on using for a query, whatever its params.
func keptPlan(t *testing.T, s *store, query string, params int) string {
	tx := must(s.pool.Begin(t.Context()))
	must(tx.Exec(t.Context(), steadySQL+"; PREPARE kept AS "+query))
	rows := must(tx.Query(t.Context(), "EXPLAIN EXECUTE kept (NULL"+strings.Repeat(", NULL", params-1)+")", pgx.QueryExecModeSimpleProtocol))
	plan := must(pgx.CollectRows(rows, pgx.RowTo[string]))
	must(tx.Exec(t.Context(), "DEALLOCATE kept"))
	must(0, tx.Commit(t.Context()))
	return strings.Join(plan, "\n")
}

func TestAnOlderNodeErasesABodyWithoutReadingTheOthers(t *testing.T) {
	t.Parallel()
	address := pgtest.URL(t)
	s := must(tryOpen(t, address))
	fixture.Fill(t, s)
	must(s.pool.Exec(t.Context(), "ANALYZE mailpool.mail"))
	conn := must(pgx.Connect(t.Context(), address)) // with none of the pool's settings
	defer conn.Close(t.Context())
	must(conn.Exec(t.Context(), "BEGIN; UPDATE mailpool.message SET state = 'sent', finished_at = now() WHERE state = 'queued'"))
	var scans, erased int
	must(0, conn.QueryRow(t.Context(), "SELECT seq_scan, n_tup_del FROM pg_stat_xact_user_tables WHERE relname = 'mail'").Scan(&scans, &erased))
	if scans > 0 || erased == 0 {
		t.Errorf("%d bodies were erased, with %d scans of the table", erased, scans)
	}
}

func TestAnOutdatedUpdateHidesNoOtherInItsGroup(t *testing.T) {
	t.Parallel()
	s := must(tryOpen(t, pgtest.URL(t)))
	fixture.Fill(t, s)
	e := must(s.Find(t.Context(), queue.Query{State: queue.Queued, Limit: 1}))[0]
	e.State = queue.Sending
	outdated := *e
	must(s.Update(t.Context(), e))
	rival := *e
	if stale := must(s.Update(t.Context(), &outdated, e, &rival)); len(stale) != 2 || stale[0] != &outdated || stale[1] != &rival {
		t.Errorf("stale: %v", stale)
	}
}

func TestDamagedRowsAreHandedOut(t *testing.T) {
	t.Parallel()
	fixture.CheckDamage(t, func(t *testing.T) (string, func(string)) {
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
	versions := len(must(migrations.ReadDir("migrations")))
	if *fixture.Write {
		address := pgtest.URL(t)
		s := must(open(t.Context(), address, queue.Options{}))
		fixture.Fill(t, s.(*store))
		s.Close()
		dump := must(exec.Command(testenv.Program(t, "pg_dump"), "--inserts", "--no-owner", address).Output())
		dump = regexp.MustCompile(`(?m)^(--.*|\\.*|)\n`).ReplaceAll(dump, nil) // comments and psql's own commands
		must(0, os.WriteFile(fmt.Sprintf("testdata/v%d.sql", versions), dump, 0o644))
	}
	for version := range versions {
		address := pgtest.URL(t)
		conn := must(pgx.Connect(t.Context(), address))
		must(conn.Exec(t.Context(), string(must(os.ReadFile(fmt.Sprintf("testdata/v%d.sql", version+1))))))
		conn.Close(t.Context())
		fixture.Check(t, must(tryOpen(t, address)), version+1)
	}
}
