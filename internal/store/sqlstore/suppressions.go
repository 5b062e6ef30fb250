package sqlstore

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/store"
)

// suppressionGroup is how many rows one statement of an import adds. A statement costs more than a row
// does, but SQLite's driver binds parameters in a time that grows with the square of their number.
const suppressionGroup = 20

var (
	addSuppression      = insertSuppressions(1)
	addSuppressionGroup = insertSuppressions(suppressionGroup)
)

// insertSuppressions returns a statement that takes the [suppressionArgs] of so many rows.
func insertSuppressions(rows int) string {
	values := make([]string, rows)
	for i := range values {
		n := 6 * i
		values[i] = fmt.Sprintf("($%d, $%d, $%d, $%d, $%d, $%d)", n+1, n+2, n+3, n+4, n+5, n+6)
	}
	return "INSERT INTO suppression (address, reason, list, since, detail, message) VALUES " +
		strings.Join(values, ", ") + " ON CONFLICT DO NOTHING"
}

func suppressionArgs(s store.Suppression) []any {
	return []any{s.Address, s.Reason, s.List, s.Since, s.Detail, s.Message}
}

func (s *Store) SuppressionsOf(ctx context.Context, addresses []string) ([]store.Suppression, error) {
	if len(addresses) == 3 { // one recipient's address, digest and domain, which is most mail
		return selectSuppressions(ctx, s.db.Query, "address IN ($1, $2, $3)", addresses[0], addresses[1], addresses[2])
	}
	return selectSuppressions(ctx, s.db.Query, "address = ANY ($1)", addresses)
}

func (s *Store) FindSuppressions(
	ctx context.Context, f store.SuppressionFilter, limit int,
) ([]store.Suppression, error) {
	const matching = `seq < $1 AND $2 IN ('', reason) AND $3 IN ('', list)
		AND ($4 = '' OR strpos(address, $4) > 0 AND strpos(address, '@') > 0) ORDER BY seq DESC LIMIT $5`
	if unstorable(f.Part + f.Reason + f.List) {
		return nil, nil
	}
	before := cmp.Or(f.Before, math.MaxInt64)
	return selectSuppressions(ctx, s.db.Scan, matching, before, f.Reason, f.List, f.Part, limit)
}

// queryFunc is [Database.Query] or [Database.Scan].
type queryFunc func(ctx context.Context, query string, args, into []any, visit func()) error

func selectSuppressions(ctx context.Context, query queryFunc, where string, args ...any) ([]store.Suppression, error) {
	const columns = "seq, address, reason, list, since, detail, message"
	var row store.Suppression
	var found []store.Suppression
	into := []any{&row.Seq, &row.Address, &row.Reason, &row.List, timeColumn{&row.Since}, &row.Detail, &row.Message}
	err := query(ctx, "SELECT "+columns+" FROM suppression WHERE "+where, args, into, func() {
		found = append(found, row)
	})
	return found, err
}

func (s *Store) AddSuppressions(ctx context.Context, list []store.Suppression) (added int, _ error) {
	// With rows locked in one order, two imports cannot wait for each other.
	byAddress := func(a, b store.Suppression) int { return cmp.Compare(a.Address, b.Address) }
	var rows [][]any
	for _, suppression := range slices.SortedStableFunc(slices.Values(list), byAddress) {
		rows = append(rows, suppressionArgs(suppression))
	}
	var groups [][]any
	for len(rows) >= suppressionGroup {
		groups = append(groups, slices.Concat(rows[:suppressionGroup]...))
		rows = rows[suppressionGroup:]
	}
	var changed []int
	err := s.db.Write(ctx, func(tx Tx) error {
		byGroups, err := tx.ExecEach(ctx, addSuppressionGroup, groups)
		if err != nil {
			return err
		}
		byRest, err := tx.ExecEach(ctx, addSuppression, rows)
		changed = slices.Concat(byGroups, byRest)
		return err
	})
	if err != nil {
		return 0, err
	}
	for _, n := range changed {
		added += n
	}
	return added, nil
}

func (s *Store) RemoveSuppression(ctx context.Context, seq int64, event *store.Event) (removed bool, _ error) {
	err := s.db.Write(ctx, func(tx Tx) error {
		count, err := tx.Exec(ctx, "DELETE FROM suppression WHERE seq = $1", seq)
		removed = count > 0
		if err != nil || !removed || event == nil {
			return err
		}
		return addEventsIfSubscribed(ctx, tx, *event)
	})
	return removed && err == nil, err
}

func (s *Store) Anonymize(ctx context.Context, address, digest string) error {
	const (
		deleteRepeats = `DELETE FROM suppression WHERE address = $2
			AND (reason, list) IN (SELECT reason, list FROM suppression WHERE address = $1)`
		anonymize = "UPDATE suppression SET address = $2, detail = '', message = '' WHERE address = $1"
	)
	// Numbering also updates events, in another order, so it is done beforehand.
	if err := s.numberEvents(ctx); err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx Tx) error {
		args := [][]any{{address, digest}}
		if err := execAll(ctx, tx, repeated{deleteRepeats, args}, repeated{anonymize, args}); err != nil {
			return err
		}
		return eraseEvents(ctx, tx, address)
	})
}
