package sqlite

import (
	"context"
	"time"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue/internal/record"
)

// pastEvents looks only at the first few, since their order is near enough that of their times, and never at the newest.
const pastEvents = "seq < min((SELECT min(seq) FROM event) + 500, (SELECT max(seq) FROM event)) AND at < ?"

func (s *store) KeepEvents(on bool) { s.keepsEvents.Store(on) }

func (s *store) AddEvent(ctx context.Context, e shared.Event) error {
	return s.explain(s.writer.do(ctx, write{change: func(tx *statements) error { return addEvent(tx, e) }}))
}

func addEvent(tx *statements, e shared.Event) error {
	return tx.do("INSERT OR FAIL INTO event ("+record.EventColumns+") VALUES (?, ?, ?, ?, ?, ?, ?)", e.ID, e.Type, e.At.UnixMicro(), e.Model, e.Message, e.Address, e.Data)
}

func (s *store) EventsAfter(_ context.Context, seq int64, limit int) (events []shared.Event, newest int64, _ error) {
	var e shared.Event
	var at int64
	err := s.listings.each(context.Background(), "SELECT seq, "+record.EventColumns+" FROM event WHERE seq > ? ORDER BY seq"+limited, []any{seq, limit},
		[]any{&e.Seq, &e.ID, &e.Type, &at, &e.Model, &e.Message, &e.Address, &e.Data}, func() {
			e.At = time.UnixMicro(at)
			events = append(events, e)
		})
	if err == nil {
		_, err = s.readers.get("SELECT coalesce(max(seq), 0) FROM event", nil, &newest)
	}
	return events, newest, s.explain(err)
}
