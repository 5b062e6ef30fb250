package sqlstore

import (
	"context"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// Subscribed is a query that has a row if events are to be recorded at the time $1.
const Subscribed = "SELECT 1 FROM subscription WHERE until > $1 LIMIT 1"

// unknownSubscriber stands, after a migration, for the config that had turned events on.
const unknownSubscriber = "before the migration"

func (s *Store) Subscribe(ctx context.Context, subscription store.Subscription) error {
	const (
		insert = "INSERT INTO subscription (name, retention, until) VALUES ($1, $2, $3) " +
			"ON CONFLICT (name) DO UPDATE SET "
		replace = "retention = excluded.retention, until = excluded.until"
		// A retention that is not known stays so, until a service comes that knows it.
		lengthen = `until = greatest(subscription.until, excluded.until), retention = CASE
			WHEN subscription.retention < excluded.retention THEN excluded.retention ELSE subscription.retention END`
	)
	until := subscription.Until()
	var rows [][]any
	for _, name := range slices.Sorted(slices.Values(subscription.Names)) {
		rows = append(rows, []any{name, subscription.Retention.Microseconds(), until})
	}
	return s.db.Write(ctx, func(tx Tx) error {
		if !subscription.Service {
			return execAll(ctx, tx, repeated{insert + lengthen, rows})
		}
		return execAll(ctx, tx,
			repeated{"DELETE FROM subscription WHERE name = $1", [][]any{{unknownSubscriber}}},
			repeated{insert + replace, rows},
		)
	})
}

func (s *Store) AddEvent(ctx context.Context, e store.Event) error {
	return s.db.Write(ctx, func(tx Tx) error { return addEventsIfSubscribed(ctx, tx, e) })
}

const insertEvent = "INSERT INTO event (id, type, at, model, message, address, data) " +
	"VALUES ($1, $2, $3, $4, $5, $6, $7)"

func eventArgs(e store.Event) []any {
	return []any{e.ID, e.Type, e.At, e.Model, e.Message, e.Address, e.Data}
}

func addEventsIfSubscribed(ctx context.Context, tx Tx, events ...store.Event) error {
	if len(events) == 0 {
		return nil
	}
	subscribed, err := Get(ctx, tx, Subscribed, []any{time.Now()}, new(int))
	if !subscribed {
		return err
	}
	rows := make([][]any, len(events))
	for i, e := range events {
		rows[i] = eventArgs(e)
	}
	_, err = tx.ExecEach(ctx, insertEvent, rows)
	return err
}

// InsertEvent stores an event. The caller has asked [Subscribed].
func InsertEvent(ctx context.Context, tx Tx, e store.Event) error {
	_, err := tx.Exec(ctx, insertEvent, eventArgs(e)...)
	return err
}

func (s *Store) EventsAfter(ctx context.Context, seq int64, limit int) (events []store.Event, newest int64, _ error) {
	const query = `SELECT seq, id, type, at, model, message, address, data, status FROM event
		WHERE seq > $1 ORDER BY seq LIMIT $2`
	if err := s.numberEvents(ctx); err != nil {
		return nil, 0, err
	}
	var event store.Event
	var status []byte
	into := []any{
		&event.Seq, &event.ID, &event.Type, timeColumn{&event.At},
		&event.Model, &event.Message, &event.Address, &event.Data, &status,
	}
	err := s.db.Scan(ctx, query, []any{seq, limit}, into, func() {
		event.Status = nil
		decodeOptional(status, &event.Status)
		events = append(events, event)
	})
	if err != nil {
		return nil, 0, err
	}
	_, err = Get(ctx, s.db, "SELECT coalesce(max(seq), 0) FROM event", nil, &newest)
	return events, newest, err
}

// numberEvents gives committed events their seq. It is a transaction of its own, so that a process which stalls while
// it reads the events holds no lock.
func (s *Store) numberEvents(ctx context.Context) error {
	if s.dialect.NumberEvents == "" {
		return nil
	}
	_, err := s.db.Exec(ctx, s.dialect.NumberEvents)
	return err
}

// statusesForEvents returns, as arguments for keepStatus, the statuses of those messages whose outcomes have an event.
func (s *Store) statusesForEvents(ctx context.Context, ids []string) (rows [][]any, _ error) {
	withEvent, err := Column[string](ctx, s.db, "SELECT id FROM event WHERE id = ANY ($1)", ids)
	if len(withEvent) == 0 || err != nil {
		return nil, err
	}
	entries, err := s.Entries(ctx, withEvent)
	for _, e := range entries {
		rows = append(rows, []any{e.ID, toJSON(e.Status), e.Revision})
	}
	return rows, err
}

// keepStatus lets an outcome's event outlive its message. If the message has
// been erased since it was read, the event goes without.
const keepStatus = `UPDATE event SET status = $2, addresses = (SELECT addresses FROM message WHERE id = $1)
	WHERE id = $1 AND (SELECT revision FROM message WHERE id = $1) = $3`

// eraseEvents removes a folded address from the events that speak of it.
func eraseEvents(ctx context.Context, tx Tx, address string) error {
	const (
		aboutRecipient = "UPDATE event SET address = '', data = '' WHERE address = $1 AND address <> ''"
		withStatus     = `SELECT id, status FROM event /*INDEXED BY event_status*/
			WHERE addresses IS NOT NULL AND strpos(addresses, $1) > 0`
	)
	if _, err := tx.Exec(ctx, aboutRecipient, address); err != nil {
		return err
	}
	var id string
	var text []byte
	var rows [][]any
	toAddress := store.Filter{To: address}
	err := tx.Query(ctx, withStatus, []any{address}, []any{&id, &text}, func() {
		var status queue.Status
		decodeOptional(text, &status)
		if toAddress.Matches(&status) {
			rows = append(rows, []any{id, toJSON(store.ErasedStatus(&status))})
		}
	})
	if err != nil {
		return err
	}
	return execAll(ctx, tx, repeated{"UPDATE event SET status = $2, addresses = NULL WHERE id = $1", rows})
}
