package sqlstore

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// AddReports runs each statement for all the reports at once, since on PostgreSQL a round trip costs more than a row.
func (s *Store) AddReports(ctx context.Context, reports ...store.Report) ([]bool, error) {
	if err := s.dropExpiredKeys(ctx); err != nil {
		return nil, err
	}
	var added []bool
	err := s.db.Write(ctx, func(tx Tx) error {
		added = slices.Repeat([]bool{true}, len(reports))
		if err := addKeys(ctx, tx, reports, added); err != nil {
			return err
		}
		if err := addReportedSuppressions(ctx, tx, reports, added); err != nil {
			return err
		}
		var events []store.Event
		byMessage := map[string][]store.Report{}
		for i, report := range reports {
			if added[i] && report.Event != nil {
				events = append(events, *report.Event)
			}
			if added[i] && report.Message != "" {
				byMessage[report.Message] = append(byMessage[report.Message], report)
			}
		}
		if err := addEventsIfSubscribed(ctx, tx, events...); err != nil {
			return err
		}
		return markMessages(ctx, tx, byMessage)
	})
	if err != nil {
		return nil, err
	}
	return added, nil
}

func (s *Store) dropExpiredKeys(ctx context.Context) error {
	now := time.Now()
	last := s.keysSweptAt.Load()
	if now.Sub(time.Unix(last, 0)) < store.KeySweepInterval {
		return nil
	}
	s.keysSweptAt.Store(now.Unix())
	after, before := store.ExpiredKeys(now)
	_, err := s.db.Exec(ctx, "DELETE FROM report WHERE key > $1 AND key < $2", after, before)
	return err
}

// addKeys stores every report's first key, then every second, and so on. At a key that has been seen before, it sets
// added to false for that report, and stores no more of its keys.
func addKeys(ctx context.Context, tx Tx, reports []store.Report, added []bool) error {
	for round := 0; ; round++ {
		var owners []int
		for i, r := range reports {
			if added[i] && round < len(r.Keys) {
				owners = append(owners, i)
			}
		}
		if len(owners) == 0 {
			return nil
		}
		// With rows locked in one order, two batches do not wait for each other.
		slices.SortStableFunc(owners, func(a, b int) int {
			return cmp.Compare(reports[a].Keys[round], reports[b].Keys[round])
		})
		rows := make([][]any, len(owners))
		for row, i := range owners {
			rows[row] = []any{reports[i].Keys[round]}
		}
		changed, err := tx.ExecEach(ctx, "INSERT INTO report VALUES ($1) ON CONFLICT DO NOTHING", rows)
		if err != nil {
			return err
		}
		for row, i := range owners {
			added[i] = changed[row] > 0
		}
	}
}

// addReportedSuppressions stores the reports' suppressions. It sets added to false for a report that has no keys, and
// whose suppression is not new.
func addReportedSuppressions(ctx context.Context, tx Tx, reports []store.Report, added []bool) error {
	var owners []int
	var rows [][]any
	for i, r := range reports {
		if added[i] && r.Suppression != nil {
			owners = append(owners, i)
			rows = append(rows, suppressionArgs(*r.Suppression))
		}
	}
	changed, err := tx.ExecEach(ctx, addSuppression, rows)
	if err != nil {
		return err
	}
	for row, i := range owners {
		added[i] = changed[row] > 0 || len(reports[i].Keys) > 0
	}
	return nil
}

// markMessages takes all the new reports on a message together, since each update writes its whole row again.
func markMessages(ctx context.Context, tx Tx, byMessage map[string][]store.Report) error {
	// The column feedback is a JSON list, which is added to as text.
	const mark = `UPDATE message
		SET bounced = bounced OR nullif($2, false), complained = complained OR nullif($3, false),
			feedback = CASE WHEN $4 = '' THEN feedback
				ELSE coalesce(substr(feedback, 1, length(feedback) - 1) || ',', '[') || $4 || ']' END
		WHERE id = $1 AND erased IS NULL`
	var rows [][]any
	for _, id := range slices.Sorted(maps.Keys(byMessage)) {
		var bounced, complained bool
		var feedback []string
		for _, report := range byMessage[id] {
			bounced = bounced || report.Bounced
			complained = complained || report.Complained
			if report.Feedback != nil {
				feedback = append(feedback, toJSON(report.Feedback))
			}
		}
		rows = append(rows, []any{id, bounced, complained, strings.Join(feedback, ",")})
	}
	_, err := tx.ExecEach(ctx, mark, rows)
	return err
}
