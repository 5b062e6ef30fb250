package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	codes "modernc.org/sqlite/lib"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

const (
	// applicationID is "mpol". It tells our files from other databases.
	applicationID = 0x6d706f6c
	// These are the largest files that are read through when they are opened, at about 2 ms a megabyte.
	checkedBytes        = 64 << 20
	brieflyCheckedBytes = 4 << 20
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
	if err != nil {
		return "", err
	}
	return truePath(path)
}

// truePath returns the absolute path of a file that exists, with no link in it.
func truePath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(path)
}

// makePrivate lets only the owner read the store. That matters for a file that something else made,
// such as a restored backup.
func makePrivate(path string, log *slog.Logger) {
	for _, suffix := range []string{"", "-wal", "-shm"} {
		if err := os.Chmod(path+suffix, 0o600); err != nil && !errors.Is(err, fs.ErrNotExist) {
			log.Warn("others may be able to read the store", "error", err)
		}
	}
}

// prepareFile brings a file up to date. It changes nothing in one that it refuses.
func prepareFile(ctx context.Context, db *sql.DB, path string, opts store.Options) error {
	format, err := formatOf(&statements{db: db})
	if err != nil {
		return err
	}
	if err := sqlstore.CheckFormat(format, opts); err != nil {
		return err
	}
	if err := checkIfSmall(ctx, db, path, opts); err != nil {
		return err
	}
	settings := "PRAGMA journal_mode = WAL"
	if format == 0 {
		settings = "PRAGMA auto_vacuum = INCREMENTAL; " + settings
	}
	// Two processes that switch to WAL at once are not made to wait for each other.
	_, err = db.ExecContext(ctx, settings)
	for resultCode(err) == codes.SQLITE_BUSY {
		time.Sleep(10 * time.Millisecond)
		_, err = db.ExecContext(ctx, settings)
	}
	if err != nil || format == sqlstore.Format {
		return err
	}
	return migrate(ctx, db, path, opts)
}

// checkIfSmall looks for damage in a file that is quickly read through.
func checkIfSmall(ctx context.Context, db *sql.DB, path string, opts store.Options) error {
	largest := int64(checkedBytes)
	if opts.Brief {
		largest = brieflyCheckedBytes
	}
	info, err := os.Stat(path)
	if err != nil || info.Size() > largest {
		return err
	}
	var verdict string
	err = db.QueryRowContext(ctx, "PRAGMA quick_check(1)").Scan(&verdict)
	if err != nil || verdict == "ok" {
		return err
	}
	oneLine := strings.Join(strings.Fields(verdict), " ")
	return fmt.Errorf("the file is damaged; restore it, or move it aside: %s", oneLine)
}

// formatOf returns a store's format, which is 0 for an empty file. It refuses another program's database.
func formatOf(db *statements) (format int, _ error) {
	const query = `SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`
	var application, tables int
	if _, err := db.get(query, nil, &application, &format, &tables); err != nil {
		return 0, err
	}
	if application != applicationID && (tables > 0 || format != 0) {
		return 0, errors.New("the file is some other program's database; give mailpool one of its own")
	}
	return format, nil
}
