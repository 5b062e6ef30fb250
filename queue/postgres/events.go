package postgres

import (
	"context"

	"github.com/jackc/pgx/v5"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue/internal/record"
)

const (
	addEventSQL     = "INSERT INTO mailpool.event (" + record.EventColumns + ") VALUES ($1, $2, $3, $4, $5, $6, $7)"
	numberEventsSQL = "SELECT mailpool.number_events()"
	newestEventSQL  = "SELECT coalesce(max(seq), 0) FROM mailpool.event"

	// The order of events is near enough that of their times.
	forgetEventsSQL = `DELETE FROM mailpool.event WHERE seq = ANY (ARRAY(
		SELECT seq FROM mailpool.event WHERE seq < least((SELECT min(seq) + 5000 FROM mailpool.event), (` + newestEventSQL + `)) AND at < $1 FOR UPDATE SKIP LOCKED))`
	// oldEventsSQL says whether that is worth running.
	oldEventsSQL = "coalesce((SELECT at FROM mailpool.event WHERE seq < (" + newestEventSQL + ") ORDER BY seq LIMIT 1) < $1, false)"
)

func (s *store) KeepEvents(on bool) { s.keepsEvents.Store(on) }

func (s *store) AddEvent(ctx context.Context, e shared.Event) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	_, err := s.pool.Exec(ctx, addEventSQL, eventArgs(e)...)
	return explain(err)
}

func eventArgs(e shared.Event) []any {
	return []any{e.ID, e.Type, e.At, e.Model, e.Message, e.Address, e.Data}
}

func (s *store) EventsAfter(ctx context.Context, seq int64, limit int) (events []shared.Event, newest int64, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// It commits alone: a node that stalls in reading must not do so with its lock held.
	if _, err := s.pool.Exec(ctx, numberEventsSQL); err != nil {
		return nil, 0, explain(err)
	}
	var e shared.Event
	var batch pgx.Batch
	batch.Queue("SELECT seq, "+record.EventColumns+" FROM mailpool.event WHERE seq > $1 ORDER BY seq LIMIT $2", seq, limit).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, []any{&e.Seq, &e.ID, &e.Type, &e.At, &e.Model, &e.Message, &e.Address, &e.Data}, func() error {
			events = append(events, e)
			return nil
		})
		return err
	})
	batch.Queue(newestEventSQL).QueryRow(func(row pgx.Row) error { return row.Scan(&newest) })
	err := s.pool.SendBatch(ctx, &batch).Close()
	return events, newest, explain(err)
}
