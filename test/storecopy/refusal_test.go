package storecopy

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/storetest"
	"github.com/mailpool/mailpool/internal/testenv/pgtest"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// wantRefusal runs the command, and wants the exit status 2 and an error with these words.
func wantRefusal(t *testing.T, from, to string, words ...string) {
	t.Helper()
	p := harness.Start(t, "store", "copy", from, to)
	status := p.Wait()
	for _, word := range words {
		if status != 2 || !strings.Contains(p.Stderr(), word) {
			t.Errorf("it exited with %d and said %q, want 2 and %q", status, p.Stderr(), word)
		}
	}
}

func wantNoStore(t *testing.T, address string) {
	t.Helper()
	var left []string
	if isSQLite(address) {
		left = must(filepath.Glob(pathOf(address) + "*"))
	} else {
		left = query(t, address, "SELECT nspname FROM pg_namespace WHERE nspname = 'mailpool'")
	}
	if len(left) > 0 {
		t.Errorf("%q has been created", left)
	}
}

// writeConfig returns the path of a config that only ever queues mail: its model is for no server that exists.
func writeConfig(t *testing.T, address string) string {
	path := filepath.Join(t.TempDir(), "mailpool.yaml")
	text := fmt.Sprintf(`store: %q
servers: [{name: main, host: 127.0.0.1, port: 1, security: none}]
models: [{name: hello, from: shop@example.com, subject: Hello, content: Hello}]`, address)
	check(os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestAStoreWithAServiceIsRefusedByName(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, busy string) {
		service := harness.Serve(t, writeConfig(t, busy))
		name := "it is in use"
		if runtime.GOOS == "linux" || !isSQLite(busy) {
			name = fmt.Sprintf("it is in use: stop process %d (mailpool", service.PID())
		}
		other := harness.NewSQLite(t)
		wantRefusal(t, busy, other, "the source", name)
		wantNoStore(t, other)
		createEmpty(t, other)
		wantRefusal(t, other, busy, "the target", name)

		service.Send(harness.Message{Model: "hello", To: "ada@example.com", SendAt: queuedAt.AddDate(2, 0, 0)})
		service.Kill()
		harness.Run(t, "store", "copy", busy, other)
		if len(query(t, other, "SELECT id FROM message")) != 1 {
			t.Error("the copy lacks the mail that the killed service had accepted")
		}
	})
}

func TestAnIdleProcessThatOnlyEnqueuesIsRefused(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, from string) {
		withStore(t, from, func(store.Store) { wantRefusal(t, from, harness.NewSQLite(t), "it is in use") })
	})
}

func TestAProcessThatStartsDuringTheCopyQueuesNothing(t *testing.T) {
	inEachDirection(t, func(t *testing.T, from, to string) {
		createEmpty(t, from)
		tried := 0
		err := copyWatched(t, from, to, func(p store.CopyProgress) {
			if p.Table != "" {
				return
			}
			for _, address := range []string{from, to} {
				tried++
				send := harness.Start(
					t,
					"send",
					"hello",
					"--to",
					"ada@example.com",
					"--enqueue",
					"-c",
					writeConfig(t, address),
				)
				if send.Wait() == 0 || !strings.Contains(send.Stderr(), `"mailpool store copy" is using it`) {
					t.Errorf("a send said %q", send.Stderr())
				}
			}
		})
		if err != nil || tried != 2 {
			t.Errorf("the copy gave %v, after %d sends", err, tried)
		}
	})
}

func TestMailFromAnApplicationsTransactionFailsTheCopy(t *testing.T) {
	t.Parallel()
	for words, commits := range map[string]bool{
		"mail was queued during the copy": true,
		"it is in use: stop shop":         false,
	} {
		t.Run(words, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			from, to := pgtest.URL(t), harness.NewSQLite(t)
			// The application's store has no session of its own left, as after a long idle time.
			closed := must(store.Open(ctx, from, storetest.Quiet))
			check(closed.Close())
			conn := must(pgx.Connect(ctx, from+"&application_name=shop"))
			defer conn.Close(ctx)

			err := copyWatched(t, from, to, func(p store.CopyProgress) {
				if p.Table != "" {
					return
				}
				tx := must(conn.Begin(ctx))
				addition := &store.Addition{Entry: newEntry("late", "order", "ada@example.com")}
				closed.(store.Transactional).AddWithin(ctx, tx, addition)
				check(addition.Err)
				if commits {
					check(tx.Commit(ctx))
				}
			})
			wantError(t, err, words)
			wantUnfinished(t, to)
		})
	}
}

func TestAMissingSourceIsNotCreated(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, from string) {
		to := newOfSameKind(t, from)
		wantRefusal(t, from, to, "the source", "there is no store")
		wantNoStore(t, from)
		wantNoStore(t, to)
	})
}

func TestATargetWithDataIsLeftAsItIs(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, to string) {
		from := harness.NewSQLite(t)
		fillWithEverything(t, from)
		withStore(t, to, func(s store.Store) { check(s.PutDocument(t.Context(), "pause", []byte("news"))) })
		before := dump(t, to)
		wantRefusal(t, from, to, "the target", "it holds data, in the table document")
		diff := cmp.Diff(before, dump(t, to))
		if diff != "" {
			t.Errorf("the target has changed (-before +after):\n%s", diff)
		}

		withStore(t, to, func(s store.Store) { check(s.PutDocument(t.Context(), "pause", nil)) })
		copyStore(t, from, to)
		wantSameAnswers(t, answersOf(t, from), answersOf(t, to))
	})
}

func TestTheSameStoreTwiceIsRefused(t *testing.T) {
	harness.OnEachStore(t, func(t *testing.T, from string) {
		createEmpty(t, from)
		alias := strings.Replace(from, "postgres://", "postgresql://", 1)
		if isSQLite(from) {
			alias = strings.Replace(from, "mail.db", "./mail.db", 1)
		}
		wantRefusal(t, from, alias, "the same store")
		createEmpty(t, from)
	})
}

func TestAnotherProgramsDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	ours, theirs := harness.NewSQLite(t), harness.NewSQLite(t)
	createEmpty(t, ours)
	execute(t, theirs, "CREATE TABLE booking (seat)")
	wantRefusal(t, ours, theirs, "the target", "some other program's")
	wantRefusal(t, theirs, ours, "the source", "some other program's")
}

func TestNoPasswordIsShown(t *testing.T) {
	t.Parallel()
	const password = "hunter2"
	from := harness.NewSQLite(t)
	createEmpty(t, from)
	good := strings.Replace(pgtest.URL(t), "postgres@", "postgres:"+password+"@", 1)
	for _, c := range []struct {
		status int
		args   []string
	}{
		{0, []string{"copy", from, good}},
		{2, []string{"copy", good, good}},
		{1, []string{"copy", from, strings.Replace(good, "/test", "/missing", 1)}},
		{2, []string{"copy", from, strings.Replace(good, password, "a@"+password, 1)}},
		{2, []string{"copy", strings.Replace(good, "postgres://", "pg://", 1), from}},
		{2, []string{"copy", "memory", good}},
		{2, []string{"copy", good}},
		{2, []string{good, from}},
	} {
		p := harness.StartCommand(t, exec.Command(harness.Binary(t), append([]string{"store", "-v"}, c.args...)...))
		status := p.Wait()
		if status != c.status || strings.Contains(p.Stdout()+p.Stderr(), password) {
			t.Errorf("%s exited with %d, and said %q", p, status, p.Stdout()+p.Stderr())
		}
	}
}
