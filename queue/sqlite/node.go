package sqlite

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue/internal/roster"
)

// watchEvery is how soon a process sees another's mail, arrival or death.
const watchEvery = 50 * time.Millisecond

// node is this process's presence among those that share the file.
type node struct {
	id     string
	roster atomic.Pointer[roster.Roster] // nil until it has joined
	seats  roster.Seats

	mu   sync.Mutex // guards the rest, and orders the rosters
	self roster.Node
	// alive is held for as long as the process lives: the system frees it at its death.
	alive *flock.Flock
	// turn is shared by the nodes that deliver. A process that knows only schema
	// version 1 holds it alone, and then delivers everything.
	turn *flock.Flock
}

func (s *store) lockPath(id string) string { return s.file + ".node-" + id }

func (s *store) Join(ctx context.Context, role shared.Role, models []string) error {
	s.node.mu.Lock()
	defer s.node.mu.Unlock()
	s.node.self = roster.Node{ID: s.node.id, Role: role, Models: models}
	if role == shared.Producer {
		s.node.roster.Store(&roster.Roster{Self: s.node.self})
		return nil
	}
	if err := s.registerLocked(ctx); err != nil {
		return s.explain(err)
	}
	return s.explain(s.readRosterLocked(ctx))
}

// joined returns the roster, and first joins as a service if need be.
func (s *store) joined(ctx context.Context) (*roster.Roster, error) {
	if s.node.roster.Load() == nil {
		if err := s.Join(ctx, shared.Service, nil); err != nil {
			return nil, err
		}
	}
	return s.node.roster.Load(), nil
}

// registerLocked locks before it writes the row, so that no one takes the node for dead.
func (s *store) registerLocked(ctx context.Context) error {
	n := &s.node
	if _, err := os.Stat(s.lockPath(n.id)); err != nil {
		if n.alive != nil { // someone has removed the file
			_ = n.alive.Close()
		}
		// Another user, such as root, may share the store.
		n.alive = flock.New(s.lockPath(n.id), flock.SetPermissions(0o644))
		if err := n.alive.Lock(); err != nil {
			return err
		}
	}
	models, _ := json.Marshal(n.self.Models) // strings cannot fail
	return s.writer.do(ctx, write{change: func(tx *statements) error {
		err := tx.do("INSERT INTO node (id, role, models) VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET role = excluded.role, models = excluded.models",
			n.id, string(n.self.Role), string(models))
		if err == nil && n.self.Role == shared.Service {
			err = tx.do("INSERT OR IGNORE INTO document VALUES (?, x'')", roster.ServedDocument)
		}
		return err
	}})
}

// readRosterLocked removes the dead, and wakes the workers if anything has changed.
func (s *store) readRosterLocked(ctx context.Context) (err error) {
	n, listed := &s.node, false
	next := &roster.Roster{Self: n.self}
	var other roster.Node
	var models []byte
	var dead []string
	if err := s.readers.each(context.Background(), "SELECT id, role, models FROM node ORDER BY seq", nil, []any{&other.ID, &other.Role, &models}, func() {
		if other.ID == n.id {
			listed, next.Seniors = true, len(next.Others)
		} else if other.Models = nil; json.Unmarshal(models, &other.Models) == nil && s.lives(other.ID) {
			next.Others = append(next.Others, other)
		} else {
			dead = append(dead, other.ID)
		}
	}); err != nil {
		return err
	}
	for _, id := range dead {
		if err := s.remove(ctx, id); err != nil {
			return err
		}
	}
	if !listed {
		n.seats.Recall(n.seats.IDs(false)...)
		return s.registerLocked(ctx)
	}
	if next.Served, err = s.readers.get("SELECT 1 FROM document WHERE name = ?", []any{roster.ServedDocument}, new(int)); err != nil {
		return err
	}
	if ours, err := n.turn.TryRLock(); err != nil {
		return err
	} else if !ours {
		next.Others, next.Seniors, next.Served = slices.Insert(next.Others, 0, roster.Node{Role: shared.Service}), next.Seniors+1, true
	}
	if last := n.roster.Swap(next); !reflect.DeepEqual(last, next) {
		s.claims.Wake()
	}
	return nil
}

func (s *store) HasOldNode() bool { return isHeld(s.file + ".lock") }

// parked is the due_at, in the year 8307, of ready-made mail that must not be handed to an old node.
const parked = 200_000_000_000_000_000

// mayHaveOldNode remembers a no, since an old node cannot start on this schema.
func (s *store) mayHaveOldNode() bool {
	if !s.noOldNode.Load() && !s.HasOldNode() {
		s.noOldNode.Store(true)
	}
	return !s.noOldNode.Load()
}

// unpark looks first, so that an idle store writes nothing.
func (s *store) unpark(ctx context.Context) error {
	const where = " WHERE model IN (SELECT model FROM backlog AS b WHERE entries > 0) AND finished_at IS NULL AND due_at = ?"
	if some, err := s.readers.get("SELECT 1 FROM message INDEXED BY message_due"+where+" LIMIT 1", []any{parked}, new(int)); !some || s.mayHaveOldNode() {
		return err
	}
	defer s.claims.Wake()
	return s.writer.do(ctx, write{change: func(tx *statements) error {
		return tx.do("UPDATE message INDEXED BY message_due SET due_at = since"+where, parked)
	}})
}

// lives errs towards life, which sends nothing twice.
func (s *store) lives(id string) bool { return isHeld(s.lockPath(id)) }

// isHeld reports whether a process has a file's lock to itself, or may have.
func isHeld(path string) bool {
	probe := flock.New(path, flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	return !free && !errors.Is(err, fs.ErrNotExist)
}

func (s *store) remove(ctx context.Context, id string) error {
	_ = os.Remove(s.lockPath(id)) // an empty file does no harm
	return s.writer.do(ctx, write{change: func(tx *statements) error { return tx.do("DELETE FROM node WHERE id = ?", id) }})
}

// leave follows the last write, so that a successor finds all written. It is the successor who deletes the row.
func (s *store) leave() (err error) {
	if n := &s.node; n.alive != nil {
		err = errors.Join(n.alive.Close(), n.turn.Close())
		_ = os.Remove(n.alive.Path()) // another node may have been quicker
	}
	return err
}

// watch wakes the workers whenever another process may have left them something.
// Claim and Sweep report a failing file.
func (s *store) watch(ctx context.Context) {
	ticker := time.NewTicker(watchEvery)
	defer ticker.Stop()
	seen := int64(-1)
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		r := s.node.roster.Load()
		if r == nil || r.Self.Role == shared.Producer {
			continue
		}
		// On the connection that writes, data_version counts only the others' commits.
		version := seen
		_ = s.writer.do(ctx, write{bare: true, change: func(tx *statements) error {
			_, err := tx.get("PRAGMA data_version", nil, &version)
			return err
		}})
		if version != seen || len(r.Others) > 0 {
			s.node.mu.Lock()
			_ = s.readRosterLocked(ctx)
			s.node.mu.Unlock()
			_ = s.reviewSeats(ctx)
		}
		if version != seen {
			seen = version
			s.erased.Store(true) // by a cancel there, or by a process that has since died
			var model string
			_ = s.readers.each(context.Background(), "SELECT model FROM backlog b WHERE entries > 0", nil, []any{&model}, func() { s.ready(model) })
		}
	}
}
