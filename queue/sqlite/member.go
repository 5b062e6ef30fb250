package sqlite

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// A member holds the lock on a file of its own, and touches that file at every
// heartbeat. The system frees the lock when the process dies, so a death is known
// at once. A frozen process is known by the file's age. Neither takes a write to
// the store.
const (
	beatEvery  = 500 * time.Millisecond
	evictAfter = 10 * time.Second
	// watchEvery is how soon a member sees another's mail, arrival or death.
	watchEvery = 50 * time.Millisecond
)

// membership is this process's presence among those that share the file.
type membership struct {
	sqlstore.Members
	heartbeat store.Heartbeat
	leases    sqlstore.Leases

	mu      sync.Mutex // guards the rest, and is held for a heartbeat
	profile store.Profile
	lock    *flock.Flock // nil until the process has joined
}

func (s *sqliteStore) lockPath(member string) string { return s.db.file + ".member-" + member }

func (s *sqliteStore) Peers() *store.Peers { return s.membership.Peers() }

func (s *sqliteStore) Term() (int64, bool) { return s.membership.heartbeat.Term() }

func (s *sqliteStore) Join(ctx context.Context, profile store.Profile) error {
	member := &s.membership
	member.mu.Lock()
	defer member.mu.Unlock()
	first := member.lock == nil
	member.profile = profile
	if err := s.registerLocked(ctx); err != nil {
		return err
	}
	if first {
		s.tasks.Go(func() { s.every(beatEvery, s.beat) })
		s.tasks.Go(s.watch)
	}
	if err := s.SetMigratedRetention(ctx, profile); err != nil {
		return err
	}
	return s.readPeers(ctx)
}

// registerLocked takes the lock before it writes the row, so that nobody takes the member for dead.
func (s *sqliteStore) registerLocked(ctx context.Context) error {
	const register = `INSERT INTO member (id, profile_digest, profile) VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET profile_digest = excluded.profile_digest, profile = excluded.profile`
	member := &s.membership
	profile, digest := sqlstore.EncodeProfile(member.profile)
	var asked time.Time
	err := s.db.write(ctx, func(tx *transaction) error {
		asked = time.Now()
		if err := s.holdFileLocked(); err != nil {
			return err
		}
		return tx.do(register, member.Self, digest, profile)
	})
	if err != nil {
		return err
	}
	// The peers come first, since a member that was evicted may have lost its models to another.
	if _, _, err := member.Refresh(ctx, s.db); err != nil {
		return err
	}
	member.heartbeat.Confirm(asked)
	return nil
}

// holdFileLocked touches the member's file or, if that is missing, makes and locks it.
func (s *sqliteStore) holdFileLocked() error {
	member := &s.membership
	if member.lock != nil {
		if touch(member.lock.Path()) == nil {
			return nil
		}
		_ = member.lock.Close() // its file is gone
	}
	member.lock = flock.New(s.lockPath(member.Self))
	if err := member.lock.Lock(); err != nil {
		return err
	}
	// Root may share the store with a service's user, who must be able to try this lock whatever root's umask is.
	_ = os.Chmod(member.lock.Path(), 0o644) // some file systems have no modes
	return nil
}

func touch(path string) error {
	now := time.Now()
	return os.Chtimes(path, now, now)
}

// beat renews the membership. After a gap it registers anew: that takes a
// write, and so cannot overlap another's write that evicts it.
func (s *sqliteStore) beat() {
	member := &s.membership
	member.mu.Lock()
	defer member.mu.Unlock()
	asked := time.Now()
	_, sure := member.heartbeat.Term()
	if sure && touch(member.lock.Path()) == nil {
		listed, err := s.db.readers.get("SELECT 1 FROM member WHERE id = ?", []any{member.Self}, new(int))
		if err != nil { // Claim and Prune report a failing file
			return
		}
		if listed {
			member.heartbeat.Confirm(asked)
			return
		}
	}
	member.heartbeat.Interrupt()
	member.leases.RecallAll()
	if s.registerLocked(s.running) == nil {
		s.wakeWorkers()
	}
}

// readPeers refreshes the list of members, and evicts those that are dead or frozen.
func (s *sqliteStore) readPeers(ctx context.Context) error {
	_, changed, err := s.membership.Refresh(ctx, s.db)
	if err != nil {
		return err
	}
	evicted := false
	for _, other := range s.Peers().Others {
		if s.isAlive(other.ID) {
			continue
		}
		evicted = true
		if err := s.evict(ctx, other.ID); err != nil {
			return err
		}
	}
	if evicted {
		_, _, err = s.membership.Refresh(ctx, s.db)
	}
	if changed || evicted {
		s.wakeWorkers()
	}
	return err
}

func (s *sqliteStore) isAlive(member string) bool {
	info, err := os.Stat(s.lockPath(member))
	if err == nil && time.Since(info.ModTime()) > evictAfter {
		return false
	}
	return isLocked(s.lockPath(member))
}

// isLocked reports whether a process holds a file's exclusive lock. If it cannot tell, it says yes, so
// that no mail is sent twice.
func isLocked(path string) bool {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

func (s *sqliteStore) evict(ctx context.Context, member string) error {
	return s.db.write(ctx, func(tx *transaction) error {
		if s.isAlive(member) { // it has come back meanwhile
			return nil
		}
		_ = os.Remove(s.lockPath(member)) // an empty file does no harm
		return tx.do("DELETE FROM member WHERE id = ?", member)
	})
}

// leave gives up the member's lock. It comes after the last write, so that a successor finds everything written. The
// successor deletes the member's row.
func (s *sqliteStore) leave() error {
	lock := s.membership.lock
	if lock == nil {
		return nil
	}
	err := lock.Close()
	_ = os.Remove(lock.Path()) // another member may have been quicker
	return err
}

// watch wakes the workers whenever another process may have left them something. It ignores errors, because Claim and
// Prune report a failing file.
func (s *sqliteStore) watch() {
	seen := int64(-1)
	s.every(watchEvery, func() {
		// On the connection that writes, data_version counts only the others' commits.
		version := seen
		_ = s.db.outsideTransaction(s.running, func(conn *statements) error {
			_, err := conn.get("PRAGMA data_version", nil, &version)
			return err
		})
		othersWrote := version != seen
		seen = version
		if othersWrote || len(s.Peers().Others) > 0 {
			_ = s.readPeers(s.running)
			_ = s.reviewLeases(s.running)
		}
		if othersWrote {
			s.db.walHasErased.Store(true) // by a cancel there, or by a process that has since died
			s.wakeWorkers()
		}
	})
}

func (s *sqliteStore) wakeWorkers() {
	models, _ := sqlstore.Column[string](s.running, s.db, "SELECT model FROM backlog b WHERE entries > 0")
	for _, model := range models {
		s.ready(model)
	}
}

// every calls f at an interval, until the store is closed.
func (s *sqliteStore) every(interval time.Duration, f func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-s.running.Done():
			return
		case <-ticker.C:
			f()
		}
	}
}
