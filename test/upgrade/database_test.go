package upgrade

import (
	"bytes"
	"compress/gzip"
	"database/sql"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"

	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/mailpool/mailpool/internal/testenv"
	"github.com/mailpool/mailpool/test/internal/harness"
)

// The names of a store's copy in a fixture.
const (
	sqliteCopy   = "mail.db.gz"
	postgresCopy = "dump.sql"
)

func (s *site) openDatabase() *sql.DB {
	if s.kind == sqlite {
		return must(sql.Open("sqlite", s.path("mail.db")))
	}
	return must(sql.Open("pgx", s.store))
}

// execute runs SQL on a store that is in a released format.
func (s *site) execute(script string) {
	s.tb.Helper()
	db := s.openDatabase()
	defer db.Close()
	_, err := db.Exec(script)
	if err != nil {
		s.tb.Fatal(err)
	}
}

// awaitNoSessions waits for PostgreSQL to notice that its clients have gone, which takes a moment after they exit.
func (s *site) awaitNoSessions() {
	s.tb.Helper()
	if s.kind != postgres {
		return
	}
	db := s.openDatabase()
	defer db.Close()
	const countOtherSessions = `
		SELECT count(*) FROM pg_stat_activity
		WHERE datname = current_database() AND backend_type = 'client backend' AND pid <> pg_backend_pid()`
	harness.Eventually(s.tb, "the database's sessions to end", func() bool {
		var others int
		check(db.QueryRow(countOtherSessions).Scan(&others))
		return others == 0
	})
}

// dumpClutter matches comments, blank lines, psql's own commands, and a setting that older servers do not know.
var dumpClutter = regexp.MustCompile(`(?m)^(--.*|\\.*|SET transaction_timeout.*|)\n`)

// saveStore copies the store into a fixture's folder. No process may be using it.
func (s *site) saveStore(folder string) {
	s.tb.Helper()
	switch s.kind {
	case sqlite:
		// A killed process leaves its last commits in the log, which is many times the size of the data.
		s.execute("PRAGMA wal_checkpoint(TRUNCATE)")
		var packed bytes.Buffer
		packer := gzip.NewWriter(&packed)
		must(packer.Write(must(os.ReadFile(s.path("mail.db")))))
		check(packer.Close())
		check(os.WriteFile(filepath.Join(folder, sqliteCopy), packed.Bytes(), 0o644))
	case postgres:
		s.awaitNoSessions()
		dump := must(exec.Command(testenv.Program(s.tb, "pg_dump"), "--inserts", "--no-owner", s.store).Output())
		check(os.WriteFile(filepath.Join(folder, postgresCopy), dumpClutter.ReplaceAll(dump, nil), 0o644))
	}
}

// restoreStore fills the site's empty store from a fixture's folder.
func (s *site) restoreStore(folder string) {
	s.tb.Helper()
	switch s.kind {
	case sqlite:
		packed := must(os.ReadFile(filepath.Join(folder, sqliteCopy)))
		unpacker := must(gzip.NewReader(bytes.NewReader(packed)))
		s.write("mail.db", string(must(io.ReadAll(unpacker))))
	case postgres:
		s.execute(string(must(os.ReadFile(filepath.Join(folder, postgresCopy)))))
		s.awaitNoSessions()
	}
}
