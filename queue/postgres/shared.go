package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/roster"
)

// Any node that has a model may be given its jobs. So a command that delivers
// its own mail holds it: it makes no job, and finds the rows by their owner.
// When it ends, or a service comes, a sweep gives them their jobs.

const (
	joinSQL = `WITH joined AS (UPDATE mailpool.node SET role = $2, models = $3 WHERE id = $1)
		INSERT INTO mailpool.document SELECT $4, '' WHERE $2 = 'service' ON CONFLICT DO NOTHING`

	releaseSQL = `UPDATE mailpool.message SET held = false WHERE id = ANY (ARRAY(
			SELECT id FROM mailpool.message m WHERE held AND finished_at IS NULL AND state = 'queued' IS TRUE
				AND ($1 AND coalesce(model = ANY ($2), true) OR NOT EXISTS (SELECT FROM mailpool.node WHERE id = m.owner))
			LIMIT 5000 FOR UPDATE SKIP LOCKED))
		RETURNING id, model, due_at, strpos(entry::text, '"raw":true') > 0`
)

func (s *store) Join(ctx context.Context, role shared.Role, models []string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	if _, err := s.pool.Exec(ctx, joinSQL, s.node.id, role, models, roster.ServedDocument); err != nil {
		return explain(err)
	}
	r, err := readRoster(ctx, s.pool, roster.Node{ID: s.node.id, Role: role, Models: models})
	if err == nil {
		s.node.roster.Store(r)
	}
	return explain(err)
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

type querier interface {
	Query(ctx context.Context, query string, args ...any) (pgx.Rows, error)
}

// readRoster asks only for a command: River shares the work out among services.
func readRoster(ctx context.Context, db querier, self roster.Node) (*roster.Roster, error) {
	r := &roster.Roster{Self: self, Served: true}
	if !self.Role.OwnsMail() {
		return r, nil
	}
	var other roster.Node
	rows, _ := db.Query(ctx, `SELECT id, coalesce(role, ''), models,
			bool_or(role IS NULL) OVER () OR EXISTS (SELECT FROM mailpool.document WHERE name = $1)
		FROM mailpool.node`, roster.ServedDocument) // the rows hold any error
	_, err := pgx.ForEachRow(rows, []any{&other.ID, &other.Role, &other.Models, &r.Served}, func() error {
		if other.ID != self.ID {
			r.Others = append(r.Others, other)
		}
		return nil
	})
	return r, err
}

// holds reports whether this node's own mail of a model goes without jobs. A
// node without a role may be a service, and knows of no other way to find it.
func (n *node) holds(model string) bool {
	r := n.roster.Load()
	return r != nil && r.Self.Role.OwnsMail() && r.Share(model) != roster.None &&
		!slices.ContainsFunc(r.Others, func(other roster.Node) bool { return other.Role == "" })
}

// owner is whom this node's new messages belong to, or "" if they are anyone's.
func (n *node) owner() string {
	if r := n.roster.Load(); r != nil {
		return r.Self.Owner()
	}
	return ""
}

func (s *store) fetchOwn(ctx context.Context, model string, now time.Time, claimed []string, limit int) ([]*queue.Entry, error) {
	if s.node.roster.Load().Share(model) == roster.None {
		return nil, nil
	}
	return s.claimable(ctx, nil, "owner = $1 AND model = $2 AND finished_at IS NULL AND due_at <= $3 AND id <> ALL ($4) ORDER BY due_at LIMIT $5",
		s.node.id, model, now, claimed, limit)
}

func (s *store) nextOwn(ctx context.Context, model string, now time.Time) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var due pgtype.Timestamptz
	err := s.pool.QueryRow(ctx, "SELECT min(due_at) FROM mailpool.message WHERE owner = $1 AND model = $2 AND finished_at IS NULL AND due_at > $3",
		s.node.id, model, now).Scan(&due)
	return due.Time, explain(err)
}

func (s *store) Owed(ctx context.Context, model string) (time.Time, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	r, err := s.joined(ctx)
	if err != nil || r.Share(model) == roster.None {
		return time.Time{}, err
	}
	condition, owners := "(owner IS NULL OR owner <> ALL ($2))", r.Owners()
	if r.Share(model) == roster.Own {
		condition, owners = "owner = ($2::text[])[1]", []string{r.Self.ID}
	}
	var due *time.Time
	err = s.pool.QueryRow(ctx, "SELECT min(due_at) FROM mailpool.message WHERE model = $1 AND finished_at IS NULL AND "+condition, model, owners).Scan(&due)
	if due == nil {
		return time.Time{}, explain(err)
	}
	return *due, nil
}

const adoptSQL = "UPDATE mailpool.message SET owner = $1 WHERE id = ANY ($2) AND finished_at IS NULL IS TRUE"

func (s *store) Adopt(ctx context.Context, ids ...string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer s.own.Wake()
	_, err := s.pool.Exec(ctx, adoptSQL, s.node.id, ids)
	return explain(err)
}

// release gives jobs to the held mail of commands that have ended, and of this service's models.
func (s *store) release(ctx context.Context, self roster.Node) error {
	return pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) error {
		rows, _ := tx.Query(ctx, releaseSQL, self.Role == shared.Service, self.Models) // the rows hold any error
		entries, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (*queue.Entry, error) {
			e := &queue.Entry{}
			return e, row.Scan(&e.ID, &e.Model, &e.DueAt, &e.Raw)
		})
		if err != nil {
			return err
		}
		return s.insertJobs(ctx, tx, entries)
	})
}
