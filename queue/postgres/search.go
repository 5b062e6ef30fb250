package postgres

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jackc/pgx/v5"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/record"
)

const (
	newest = " id >= @from AND id < @before ORDER BY id DESC LIMIT @n"
	// knownModels are those that the filter allows. The backlog table lists every model.
	knownModels = "(SELECT DISTINCT model AS name FROM mailpool.backlog WHERE " + wantedModel + ") AS known"
	wantedModel = "(@any_model OR model = ANY (@models))"
	duplicate   = `state IN ('sent', 'partial') AND strpos(entry::text, '"maybe_duplicate":true') > 0`
)

// Bounds on pairs stand for an equals sign, which would let the server walk an index of ids instead.
var terms = map[shared.Term]record.Term{
	shared.ByID: {Index: "SELECT id FROM mailpool.message WHERE" + newest},
	shared.ByKey: {
		Index: "SELECT id FROM " + knownModels + ", LATERAL (SELECT id FROM mailpool.message WHERE model = name AND key = @key OFFSET 0) AS keyed WHERE" + newest,
		Check: "key = @key",
	},
	shared.ByTag: {
		Index: "SELECT message AS id FROM mailpool.tagged WHERE tag = @tag AND message >= @from AND message < @before ORDER BY message DESC LIMIT @n",
		Check: "EXISTS (SELECT FROM mailpool.tagged WHERE tag = @tag AND message = m.id OFFSET 0)",
	},
	shared.ByAddress: {
		Index: `SELECT message AS id FROM mailpool.recipient WHERE (address, message) >= (@to, @from) AND (address, message) < (@to, @before)
			ORDER BY address DESC, message DESC LIMIT @n`,
		Check: "EXISTS (SELECT FROM mailpool.recipient WHERE message = m.id AND address = @to OFFSET 0)",
	},
	// It takes the newest of each state and model, so that one index serves either filter and both.
	shared.ByState: {
		Index: "SELECT id FROM unnest(@states::text[]) AS wanted, " + knownModels + `, LATERAL (SELECT id FROM mailpool.message
			WHERE state = wanted AND (model, id) >= (name, @from) AND (model, id) < (name, @before) ORDER BY model DESC, id DESC LIMIT @n) AS each
			ORDER BY id DESC LIMIT @n`,
		Check: "state = ANY (@states) AND " + wantedModel,
	},
	shared.ByDuplicates: {Index: "SELECT id FROM mailpool.message WHERE " + duplicate + " AND" + newest, Check: duplicate},
	shared.ByPart:       {Check: "EXISTS (SELECT FROM mailpool.recipient WHERE message = m.id AND strpos(address, @part) > 0 OFFSET 0)"},
	shared.ByUndecided:  {Check: record.Undecided},
}

func (s *store) Scan(ctx context.Context, f shared.Filter, index shared.Term, n int) (stretch shared.Stretch, _ error) {
	texts := append([]string{f.Tag, f.Key, f.To, f.Part, f.From, f.Before}, f.Models...)
	if slices.ContainsFunc(texts, unstorable) || slices.ContainsFunc(f.States, unstorable) {
		return stretch, nil
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	// OFFSET keeps the server to one look-up for each, whatever it believes of the tables' sizes.
	err := s.pool.QueryRow(ctx, "SELECT array_agg(m.id) FILTER (WHERE "+record.Checks(terms, &f, index)+"), CASE WHEN count(*) = @n THEN min(scanned.id) ELSE '' END FROM ("+
		terms[index].Index+") AS scanned, LATERAL (SELECT * FROM mailpool.message WHERE id = scanned.id OFFSET 0) AS m",
		pgx.NamedArgs(record.Params(&f, n, slices.Clip[[]string]))).Scan(&stretch.IDs, &stretch.Last)
	return stretch, explain(err)
}

func unstorable[T ~string](text T) bool {
	return !utf8.ValidString(string(text)) || strings.Contains(string(text), "\x00")
}

func (s *store) Entries(ctx context.Context, ids []string) ([]*queue.Entry, error) {
	return s.entries(ctx, &record.Reader{}, "SELECT "+record.Columns+" FROM mailpool.message WHERE id = ANY ($1) ORDER BY id DESC",
		slices.DeleteFunc(slices.Clone(ids), unstorable))
}

func (s *store) Find(ctx context.Context, q queue.Query) ([]*queue.Entry, error) {
	return shared.Find(ctx, s, q)
}
