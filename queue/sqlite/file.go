package sqlite

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	codes "modernc.org/sqlite/lib"
)

// The nth file takes a schema from version n-1 to n.
//
//go:embed migrations/*.sql
var migrations embed.FS

const (
	// applicationID is "mpol". It tells our files from other databases.
	applicationID = 0x6d706f6c
	// checkedBytes is the largest file that is read through when it is opened.
	checkedBytes = 64 << 20
)

// createFile makes the file private if it is new, and returns its true path.
// It never opens one that exists: closing it would drop this process's locks on it.
func createFile(path string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return "", err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		err = file.Close()
	} else if _, statErr := os.Stat(path); statErr == nil {
		err = nil
	}
	if err == nil {
		path, err = filepath.Abs(path)
	}
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// makePrivate is for a file that something else made, such as a restored backup.
func (s *store) makePrivate(path string) {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Chmod(path+suffix, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
			s.log.Warn("others may be able to read the store", "error", err)
		}
	}
}

func (s *store) openPool(path string, size int, pragmas ...string) (*sql.DB, error) {
	query := url.Values{"_pragma": append(pragmas, fmt.Sprintf("busy_timeout(%d)", lockTimeout.Milliseconds())), "_txlock": {"immediate"}}
	address := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: query.Encode()}
	db, err := sql.Open("sqlite", address.String())
	if err == nil {
		db.SetMaxOpenConns(size)
		db.SetMaxIdleConns(size)
		s.pools = append(s.pools, db)
	}
	return db, err
}

// prepareFile brings a file up to date. It changes nothing in one that it refuses.
func prepareFile(ctx context.Context, db *sql.DB, path string) error {
	steps, _ := fs.Glob(migrations, "migrations/*.sql") // the pattern is sound
	version, err := schemaVersion(ctx, db, len(steps))
	if err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.Size() <= checkedBytes {
		var verdict string
		if err := db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict); err != nil {
			return err
		} else if verdict != "ok" {
			return fmt.Errorf("the file is damaged; restore it, or move it aside: %s", strings.Join(strings.Fields(verdict), " "))
		}
	}
	settings := "PRAGMA journal_mode = WAL"
	if version == 0 {
		settings = "PRAGMA auto_vacuum = INCREMENTAL; " + settings
	}
	// Two processes that switch to WAL at once are not made to wait for each other.
	for _, err = db.ExecContext(ctx, settings); resultCode(err) == codes.SQLITE_BUSY; _, err = db.ExecContext(ctx, settings) {
		time.Sleep(10 * time.Millisecond)
	}
	if err != nil || version == len(steps) {
		return err
	}
	return migrate(ctx, db, steps)
}

type rowQuerier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func schemaVersion(ctx context.Context, db rowQuerier, newest int) (version int, _ error) {
	var application, tables int
	err := db.QueryRowContext(ctx, `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&application, &version, &tables)
	switch {
	case err != nil:
		return 0, err
	case application != applicationID && (tables > 0 || version != 0):
		return 0, errors.New("the file is some other program's database; give mailpool one of its own")
	case version > newest:
		return 0, fmt.Errorf("the file has schema version %d, from a newer mailpool; this one reads up to version %d", version, newest)
	}
	return version, nil
}

func migrate(ctx context.Context, db *sql.DB, steps []string) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback()                                //nolint:errcheck // it fails after a commit, as it should
	version, err := schemaVersion(ctx, tx, len(steps)) // another process may have come first
	if err != nil {
		return err
	}
	for _, step := range steps[version:] {
		script, _ := migrations.ReadFile(step) // it was just listed
		if _, err := tx.ExecContext(ctx, string(script)); err != nil {
			return fmt.Errorf("%s: %w", step, err)
		}
	}
	if _, err := tx.ExecContext(ctx, fmt.Sprintf("PRAGMA application_id = %d; PRAGMA user_version = %d", applicationID, len(steps))); err != nil {
		return err
	}
	return tx.Commit()
}
