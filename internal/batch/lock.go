package batch

import (
	"errors"
	"fmt"
	"os"

	"github.com/gofrs/flock"
)

// A run holds the lock on a file beside its journal, and removes that file as it
// ends. Another run may have opened the file just before, and would then hold the
// lock on a file that no longer has the name. So the file is removed while it is
// still locked, and whoever gets a lock checks that the name still leads to it.

func lockJournal(journalPath string) (*flock.Flock, error) {
	for {
		lock := flock.New(journalPath + ".lock")
		locked, err := lock.TryLock()
		if err != nil {
			return nil, fmt.Errorf("cannot keep a journal (name another place with --journal): %w", err)
		}
		if !locked {
			return nil, fmt.Errorf("another run is sending this batch: it holds %s", lock.Path())
		}
		held, err := lock.Stat()
		if err != nil {
			return nil, errors.Join(err, lock.Unlock())
		}
		named, err := os.Stat(lock.Path())
		if err == nil && os.SameFile(held, named) {
			return lock, nil
		}
		if err := lock.Unlock(); err != nil {
			return nil, err
		}
	}
}

func unlockJournal(lock *flock.Flock) error {
	removed := os.Remove(lock.Path()) == nil
	err := lock.Unlock()
	if !removed {
		// Windows cannot remove a file that is open. For the same reason, this cannot remove another run's lock.
		_ = os.Remove(lock.Path())
	}
	return err
}
