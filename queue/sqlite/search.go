package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
)

const (
	newest = " id >= @from AND id < @before ORDER BY id DESC LIMIT @n + 0"
	// knownModels are those that the filter allows. The backlog table lists every model.
	knownModels = "(SELECT model AS name FROM backlog WHERE " + wantedModel + ")"
	wantedModel = "(@any_model OR model IN (SELECT value FROM json_each(@models)))"
)

var terms = map[shared.Term]record.Term{
	shared.ByID:  {Index: "SELECT id FROM message WHERE" + newest},
	shared.ByKey: {Index: "SELECT id FROM " + knownModels + " CROSS JOIN message INDEXED BY message_key WHERE model = name AND key = @key AND" + newest, Check: "key = @key"},
	shared.ByTag: {Index: "SELECT id FROM tagged WHERE tag = @tag AND" + newest, Check: "EXISTS (SELECT 1 FROM tagged WHERE tag = @tag AND id = m.id)"},
	shared.ByAddress: {
		Index: "SELECT id FROM addressed WHERE address = @to AND" + newest,
		Check: "EXISTS (SELECT 1 FROM recipient WHERE message = m.seq AND address = @to)",
	},
	// It takes the newest of each state and model, so that one index serves either filter and both.
	shared.ByState: {
		Index: "SELECT message.id FROM json_each(@states) AS wanted CROSS JOIN " + knownModels + ` CROSS JOIN message ON seq IN (
			SELECT seq FROM message INDEXED BY message_state WHERE state = wanted.value AND model = name AND` + newest + ") ORDER BY 1 DESC LIMIT @n + 0",
		Check: "state IN (SELECT value FROM json_each(@states)) AND " + wantedModel,
	},
	shared.ByDuplicates: {Index: "SELECT id FROM message INDEXED BY message_duplicate WHERE duplicate AND" + newest, Check: "duplicate"},
	shared.ByPart:       {Check: "EXISTS (SELECT 1 FROM recipient WHERE message = m.seq AND instr(address, @part) > 0)"},
	shared.ByUndecided:  {Check: record.Undecided},
}

func (s *store) Scan(ctx context.Context, f shared.Filter, index shared.Term, n int) (stretch shared.Stretch, _ error) {
	var args []any
	for name, value := range record.Params(&f, n, jsonList) {
		args = append(args, sql.Named(name, value))
	}
	var ids []byte
	err := s.listings.each(ctx, "SELECT json_group_array(m.id) FILTER (WHERE "+record.Checks(terms, &f, index)+"), iif(count(*) = @n, min(m.id), '') FROM ("+
		terms[index].Index+") AS scanned CROSS JOIN message AS m USING (id)", args, []any{&ids, &stretch.Last}, func() {})
	if err == nil {
		err = json.Unmarshal(ids, &stretch.IDs)
	}
	return stretch, s.explain(err)
}

func (s *store) Entries(ctx context.Context, ids []string) ([]*queue.Entry, error) {
	if len(ids) == 1 { // a status must not wait behind listings
		return s.entries(ctx, s.readers, &record.Reader{}, "SELECT "+record.Columns+" FROM message WHERE id = ?", ids[0])
	}
	return s.entries(ctx, s.listings, &record.Reader{}, "SELECT "+record.Columns+" FROM message WHERE id IN (SELECT value FROM json_each(?)) ORDER BY id DESC", jsonList(ids))
}

func (s *store) Find(ctx context.Context, q queue.Query) ([]*queue.Entry, error) {
	return shared.Find(ctx, s, q)
}
