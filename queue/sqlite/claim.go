package sqlite

import (
	"context"
	"database/sql"
	"strings"
	"time"

	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
	"github.com/mailpool/mailpool/queue/internal/roster"
)

func (s *store) Claim(ctx context.Context, model string, _ int) (*queue.Entry, error) {
	if _, err := s.joined(ctx); err != nil {
		return nil, err
	}
	return s.claims.Claim(ctx, model)
}

func (s *store) LoadLazily() { s.lazy.Store(true) }

// Rest has nothing to stop: only Claim reads.
func (s *store) Rest(string) {}

// share selects this node's share of a model's live messages. from is "" if it has none.
func (s *store) share(model string) (from, where string, args []any) {
	const live = " AND model = ? AND finished_at IS NULL"
	switch r := s.node.roster.Load(); r.Share(model) {
	case roster.None:
		return "", "", nil
	case roster.Own:
		return "message INDEXED BY message_owner", " WHERE owner = ?" + live, []any{r.Self.ID, model}
	default:
		return "message INDEXED BY message_due", " WHERE (owner IS NULL OR instr(?, owner) = 0)" + live, []any{strings.Join(r.Owners(), " "), model}
	}
}

func (s *store) fetch(ctx context.Context, model string, now time.Time, claimed []string, limit int) ([]*queue.Entry, error) {
	from, where, args := s.share(model)
	if from == "" {
		return nil, nil
	}
	found, err := s.entries(context.Background(), s.readers, &record.Reader{Codec: &s.codec},
		"SELECT "+record.Columns+", head, body FROM "+from+" LEFT JOIN mail ON mail.message = seq AND bytes <= "+record.SmallMail+
			where+" AND due_at <= ? AND state = 'queued' AND id NOT IN (SELECT value FROM json_each(?)) ORDER BY due_at"+limited,
		append(args, now.UnixMicro(), jsonList(claimed), limit)...)
	if err != nil || s.lazy.Load() {
		return found, err
	}
	return record.LoadAll(ctx, s, found)
}

func (s *store) Owed(ctx context.Context, model string) (time.Time, error) {
	if _, err := s.joined(ctx); err != nil {
		return time.Time{}, err
	}
	return s.firstDue(ctx, model, time.Time{})
}

func (s *store) firstDue(_ context.Context, model string, after time.Time) (time.Time, error) {
	from, where, args := s.share(model)
	if from == "" {
		return time.Time{}, nil
	}
	var due sql.NullInt64
	_, err := s.readers.get("SELECT due_at FROM "+from+where+" AND due_at > ? ORDER BY due_at LIMIT 1", append(args, after.UnixMicro()), &due)
	return fromMicros(due), s.explain(err)
}

func (s *store) Adopt(ctx context.Context, ids ...string) error {
	defer s.claims.Wake()
	return s.explain(s.writer.do(ctx, write{change: func(tx *statements) error {
		return tx.do("UPDATE message SET owner = ? WHERE id IN (SELECT value FROM json_each(?)) AND finished_at IS NULL", s.node.id, jsonList(ids))
	}}))
}
