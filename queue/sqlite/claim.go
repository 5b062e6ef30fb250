package sqlite

import (
	"context"
	"encoding/json"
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

func (s *store) listQueued(_ context.Context, model string, limit int, visit func(id string, due time.Time)) error {
	return s.listShare(model, " AND state = 'queued'", limit, visit)
}

func (s *store) Owed(ctx context.Context, model string) (first time.Time, err error) {
	if _, err = s.joined(ctx); err == nil {
		err = s.listShare(model, "", 1, func(_ string, due time.Time) { first = due })
	}
	return first, err
}

// listShare visits this node's share of a model's live messages, the first due first.
func (s *store) listShare(model, condition string, limit int, visit func(id string, due time.Time)) error {
	r := s.node.roster.Load()
	from, owners := "message_due WHERE (owner IS NULL OR instr(?, owner) = 0)", strings.Join(r.Owners(), " ")
	if share := r.Share(model); share == roster.None {
		return nil
	} else if share == roster.Own {
		from, owners = "message_owner WHERE owner = ?", r.Self.ID
	}
	var id string
	var due int64
	return s.explain(s.readers.each(context.Background(),
		"SELECT id, due_at FROM message INDEXED BY "+from+" AND model = ? AND finished_at IS NULL"+condition+" ORDER BY due_at LIMIT ?",
		[]any{owners, model, limit}, []any{&id, &due}, func() { visit(id, time.UnixMicro(due)) }))
}

func (s *store) fetch(ctx context.Context, id string) (*queue.Entry, error) {
	return record.Fetch(func() ([]*queue.Entry, error) {
		return s.entries(context.Background(), s.readers, nil,
			"SELECT "+record.Columns+" FROM message WHERE id = ? AND state = 'queued' AND due_at <= ?", id, time.Now().UnixMicro())
	}, func() (*queue.Mail, error) { return s.Load(ctx, id) })
}

func (s *store) Adopt(ctx context.Context, ids ...string) error {
	list, _ := json.Marshal(ids) // strings cannot fail
	defer s.claims.Wake(true)
	return s.explain(s.writer.do(ctx, write{change: func(tx *statements) error {
		return tx.do("UPDATE message SET owner = ? WHERE id IN (SELECT value FROM json_each(?)) AND finished_at IS NULL", s.node.id, string(list))
	}}))
}
