package postgres

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue/internal/record"
)

const addSuppressionSQL = "INSERT INTO mailpool.suppression (" + record.SuppressionColumns + ") VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT DO NOTHING"

func suppressionArgs(s shared.Suppression) []any {
	return []any{s.Address, s.Reason, s.List, s.Since, s.Detail, s.Message}
}

func (s *store) SuppressionsOf(ctx context.Context, addresses []string) ([]shared.Suppression, error) {
	return s.suppressions(ctx, "address = ANY ($1)", addresses)
}

func (s *store) FindSuppressions(ctx context.Context, f shared.SuppressionFilter, limit int) ([]shared.Suppression, error) {
	if unstorable(f.Part + f.Reason + f.List) {
		return nil, nil
	}
	return s.suppressions(ctx, `seq < $1 AND $2 IN ('', reason) AND $3 IN ('', list) AND ($4 = '' OR strpos(address, $4) > 0 AND strpos(address, '@') > 0)
		ORDER BY seq DESC LIMIT $5`, cmp.Or(f.Before, math.MaxInt64), f.Reason, f.List, f.Part, limit)
}

func (s *store) suppressions(ctx context.Context, where string, args ...any) ([]shared.Suppression, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	rows, _ := s.pool.Query(ctx, "SELECT seq, "+record.SuppressionColumns+" FROM mailpool.suppression WHERE "+where, args...) // the rows hold any error
	found, err := pgx.CollectRows(rows, pgx.RowToStructByPos[shared.Suppression])
	return found, explain(err)
}

func (s *store) AddSuppressions(ctx context.Context, list []shared.Suppression) (added int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var batch pgx.Batch
	// With rows locked in one order, two imports cannot wait for each other.
	for _, row := range slices.SortedStableFunc(slices.Values(list), func(a, b shared.Suppression) int { return cmp.Compare(a.Address, b.Address) }) {
		batch.Queue(addSuppressionSQL, suppressionArgs(row)...).Exec(func(tag pgconn.CommandTag) error {
			added += int(tag.RowsAffected())
			return nil
		})
	}
	if err := s.pool.SendBatch(ctx, &batch).Close(); err != nil {
		return 0, explain(err)
	}
	return added, nil
}

func (s *store) RemoveSuppression(ctx context.Context, seq int64) (removed bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	tag, err := s.pool.Exec(ctx, "DELETE FROM mailpool.suppression WHERE seq = $1", seq)
	return tag.RowsAffected() > 0, explain(err)
}

func (s *store) AddReport(ctx context.Context, r shared.Report) (added bool, _ error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := pgx.BeginFunc(ctx, s.pool, func(tx pgx.Tx) (err error) {
		added, err = addReport(ctx, tx, r)
		return err
	})
	return added && err == nil, explain(err)
}

func addReport(ctx context.Context, tx pgx.Tx, r shared.Report) (added bool, _ error) {
	for _, key := range r.Keys {
		if tag, err := tx.Exec(ctx, "INSERT INTO mailpool.report VALUES ($1) ON CONFLICT DO NOTHING", key); tag.RowsAffected() == 0 {
			return false, err
		}
	}
	if r.Suppression != nil {
		if tag, err := tx.Exec(ctx, addSuppressionSQL, suppressionArgs(*r.Suppression)...); err != nil || int(tag.RowsAffected())+len(r.Keys) == 0 {
			return false, err
		}
	}
	if r.Event != nil {
		if _, err := tx.Exec(ctx, addEventSQL, eventArgs(*r.Event)...); err != nil {
			return false, err
		}
	}
	_, err := tx.Exec(ctx, `UPDATE mailpool.message SET feedback = coalesce(coalesce(feedback, '[]') || $1::text::jsonb, feedback),
		bounced = bounced OR nullif($2, false), complained = complained OR nullif($3, false) WHERE id = $4 AND `+record.NotErased,
		record.EncodeFeedback(r.Feedback), r.Bounced, r.Complained, r.Message)
	return true, err
}

func (s *store) Anonymize(ctx context.Context, address, digest string) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var batch pgx.Batch
	batch.Queue("DELETE FROM mailpool.suppression WHERE address = $2 AND (reason, list) IN (SELECT reason, list FROM mailpool.suppression WHERE address = $1)", address, digest)
	batch.Queue("UPDATE mailpool.suppression SET address = $2, detail = '', message = '' WHERE address = $1", address, digest)
	batch.Queue(numberEventsSQL) // for its lock, since it too updates events
	batch.Queue("UPDATE mailpool.event SET address = '', data = '' WHERE address = $1 AND address <> ''", address)
	return explain(s.pool.SendBatch(ctx, &batch).Close())
}
