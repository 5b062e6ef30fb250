package sqlite

import (
	"bytes"
	"context"
	"database/sql"
	"embed"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/gofrs/flock"
	codes "modernc.org/sqlite/lib"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate runs in one transaction, so one that is cut short leaves the file as it was.
func migrate(ctx context.Context, db *sql.DB, path string, opts store.Options) error {
	tx := &statements{db: db}
	err := tx.do("BEGIN IMMEDIATE")
	for resultCode(err) == codes.SQLITE_BUSY && ctx.Err() == nil {
		opts.Logger.Warn("waiting for another process, which may be migrating the store")
		err = tx.do("BEGIN IMMEDIATE")
	}
	if err != nil {
		return err
	}
	defer tx.do("ROLLBACK") //nolint:errcheck // it fails after a commit, as it should

	// Another process may have come first, and migrated the file or begun a copy into it.
	format, err := formatOf(tx)
	if err != nil || format == sqlstore.Format {
		return err
	}
	if err := sqlstore.CheckFormat(format, opts); err != nil {
		return err
	}
	if format > 0 {
		// While this is held, no older process can begin to deliver.
		deliveryLock := flock.New(path + ".lock")
		defer deliveryLock.Close()
		if err := refuseOlderProcesses(deliveryLock, format); err != nil {
			return err
		}
	}
	script := func(ctx context.Context, script string) error {
		_, err := db.ExecContext(ctx, script)
		return err
	}
	migration := sqlstore.Migration{Tx: tx, Script: script, Files: migrations, Log: opts.Logger}
	if err := migration.From(ctx, format); err != nil {
		return err
	}
	const finish = "PRAGMA application_id = %d; PRAGMA user_version = %d; COMMIT"
	return script(ctx, fmt.Sprintf(finish, applicationID, sqlstore.Format))
}

// refuseOlderProcesses takes the lock that every process of formats 1 and 2 holds while it may deliver.
func refuseOlderProcesses(deliveryLock *flock.Flock, format int) error {
	free, err := deliveryLock.TryLock()
	if free || err != nil {
		return err
	}
	processes := lockHolders(deliveryLock.Path())
	if len(processes) == 0 {
		processes = []string{"the process that holds the lock on " + deliveryLock.Path()}
	}
	return sqlstore.StillInUse(format, processes)
}

// lockHolders names the processes that have a file open, where the system tells that as Linux does.
func lockHolders(path string) (processes []string) {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*") // the pattern is sound
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor) // another user's cannot be read
		folder := filepath.Dir(filepath.Dir(descriptor))
		pid := filepath.Base(folder)
		if target != path || pid == strconv.Itoa(os.Getpid()) {
			continue
		}
		name, _ := os.ReadFile(filepath.Join(folder, "comm")) // the id is enough
		processes = append(processes, fmt.Sprintf("process %s (%s)", pid, bytes.TrimSpace(name)))
	}
	return slices.Compact(processes)
}
