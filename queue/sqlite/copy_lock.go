package sqlite

import (
	"os"

	"github.com/gofrs/flock"
	codes "modernc.org/sqlite/lib"

	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// A connection to a file in WAL mode holds a shared lock on it for as long as it is open. So a copy gets
// SQLite's exclusive lock only if no process uses the store, not even an idle one that only enqueues.
//
// A process that starts during the copy would wait for that lock, and then queue its mail in a store that
// has been left behind. So the copy also locks a file of its own, by which such a process knows to give up.

func (db *database) copyLockPath() string { return db.file + ".copy-lock" }

// refuseDuringCopy fails while a copy is using the file. It is called before a process opens the file.
func (db *database) refuseDuringCopy() error {
	if isLocked(db.copyLockPath()) {
		return sqlstore.ErrBeingCopied
	}
	return nil
}

// exclusiveFile is the source or the target of a copy.
type exclusiveFile struct {
	db       *database
	conn     *statements
	copyLock *flock.Flock // nil until it is held
}

// lock opens the file, and keeps all others out until Close. It runs the settings first, and returns the format.
func (f *exclusiveFile) lock(settings string) (format int, _ error) {
	pool, err := f.db.openPool(1, "synchronous(FULL)", "fullfsync(ON)")
	if err != nil {
		return 0, err
	}
	f.conn = &statements{db: pool}
	const exclusive = "PRAGMA busy_timeout = 500; PRAGMA locking_mode = EXCLUSIVE; "
	err = f.script(exclusive + settings + "BEGIN EXCLUSIVE; ROLLBACK")
	if resultCode(err) == codes.SQLITE_BUSY {
		processes := lockHolders(f.db.file)
		if len(processes) == 0 {
			processes = []string{"the process that has the file open"}
		}
		return 0, sqlstore.InUse(processes)
	}
	if err != nil {
		return 0, err
	}
	copyLock := flock.New(f.db.copyLockPath())
	if err := copyLock.Lock(); err != nil {
		return 0, err
	}
	f.copyLock = copyLock
	// If root's copy is killed, a service's user must still be able to try this lock.
	_ = os.Chmod(copyLock.Path(), 0o644) // some file systems have no modes
	return formatOf(f.conn)
}

// script runs SQL of several statements. It takes no context, since the pool would replace
// a connection that had been interrupted by one without the lock or the transaction.
func (f *exclusiveFile) script(script string) error {
	_, err := f.conn.db.Exec(script)
	return err
}

// Close rolls back what has not been committed.
func (f *exclusiveFile) Close() {
	if f.copyLock != nil {
		_ = f.copyLock.Close()
		_ = os.Remove(f.copyLock.Path()) // an empty file does no harm
	}
	_ = f.db.close() // the next connection finishes a rollback that fails here
}
