package sqlite

import (
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"time"

	"github.com/mailpool/mailpool/queue/internal/roster"
)

// waitingSQL is the nodes that have asked for a seat since a time, and how many each has.
const waitingSQL = `SELECT server, node, since, (SELECT count(*) FROM seat WHERE server = r.server AND node = r.node) AS held
	FROM seat_request r WHERE asked_at > ?`

func (s *store) Seat(ctx context.Context, name string, limit int, recall func()) (release func(), _ error) {
	if _, err := s.joined(ctx); err != nil {
		return nil, err
	}
	id, seats, taken := rand.Text(), &s.node.seats, false
	seats.Set(id, nil)
	err := s.writer.do(ctx, write{change: func(tx *statements) (err error) {
		taken, err = s.takeSeat(tx, id, name, limit)
		return err
	}})
	if err != nil || !taken {
		seats.Forget(id)
		return nil, s.explain(err)
	}
	seats.Set(id, sync.OnceFunc(recall))
	return func() {
		seats.Forget(id)
		_ = s.freeSeat(context.Background(), id) // or else reviewSeats does, once another node asks
	}, nil
}

func (s *store) takeSeat(tx *statements, id, name string, limit int) (taken bool, err error) {
	now := time.Now()
	lately := now.Add(-roster.RequestLife).UnixMicro()
	if err := tx.do(`INSERT INTO seat_request VALUES (?, ?, ?3, ?3)
		ON CONFLICT DO UPDATE SET asked_at = ?3, since = iif(asked_at > ?4, since, ?3)`, name, s.node.id, now.UnixMicro(), lately); err != nil {
		return false, err
	}
	if _, err := tx.get(`SELECT node = ? AND (SELECT count(*) FROM seat WHERE server = w.server) < ?
		FROM (`+waitingSQL+`) w WHERE server = ? ORDER BY held, since LIMIT 1`, []any{s.node.id, limit, lately, name}, &taken); !taken {
		return false, err
	}
	if err := tx.do("INSERT INTO seat VALUES (?, ?, ?, ?)", id, name, s.node.id, now.UnixMicro()); err != nil {
		return false, err
	}
	return true, tx.do("DELETE FROM seat_request WHERE server = ? AND node = ?", name, s.node.id)
}

func (s *store) freeSeat(ctx context.Context, id string) error {
	return s.writer.do(ctx, write{change: func(tx *statements) error { return tx.do("DELETE FROM seat WHERE id = ?", id) }})
}

// reviewSeats recalls the seats that other nodes should have.
func (s *store) reviewSeats(ctx context.Context) error {
	var id string
	var wanted []string
	now := time.Now()
	err := s.readers.each(context.Background(), `SELECT mine.id
		FROM (SELECT id, server, node, min(since) AS since, count(*) AS held FROM seat WHERE node = ? GROUP BY server) mine
		JOIN (`+waitingSQL+`) w ON w.server = mine.server AND w.node <> mine.node
		WHERE w.held + 1 < mine.held OR w.held = 0 AND mine.since < ?`,
		[]any{s.node.id, now.Add(-roster.RequestLife).UnixMicro(), now.Add(-roster.SeatTurn).UnixMicro()}, []any{&id},
		func() { wanted = append(wanted, id) })
	s.node.seats.Recall(wanted...)
	for _, id := range wanted {
		if err == nil && !slices.Contains(s.node.seats.IDs(true), id) {
			err = s.freeSeat(ctx, id)
		}
	}
	return err
}
