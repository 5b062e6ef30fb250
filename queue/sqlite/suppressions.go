package sqlite

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue/internal/record"
)

func (s *store) SuppressionsOf(_ context.Context, addresses []string) ([]shared.Suppression, error) {
	if len(addresses) == 2 { // one recipient's two spellings, which is most mail
		return s.suppressions(context.Background(), s.readers, "address IN (?, ?)", addresses[0], addresses[1])
	}
	return s.suppressions(context.Background(), s.readers, "address IN (SELECT value FROM json_each(?))", jsonList(addresses))
}

func (s *store) FindSuppressions(ctx context.Context, f shared.SuppressionFilter, limit int) ([]shared.Suppression, error) {
	return s.suppressions(ctx, s.listings, `seq < ? AND ? IN ('', reason) AND ? IN ('', list) AND (?4 = '' OR instr(address, ?4) AND instr(address, '@'))
		ORDER BY seq DESC`+limited, cmp.Or(f.Before, math.MaxInt64), f.Reason, f.List, f.Part, limit)
}

func (s *store) suppressions(ctx context.Context, pool *statements, where string, args ...any) (found []shared.Suppression, _ error) {
	var row shared.Suppression
	var since int64
	err := pool.each(ctx, "SELECT seq, "+record.SuppressionColumns+" FROM suppression WHERE "+where, args,
		[]any{&row.Seq, &row.Address, &row.Reason, &row.List, &since, &row.Detail, &row.Message}, func() {
			row.Since = time.UnixMicro(since)
			found = append(found, row)
		})
	return found, s.explain(err)
}

func (s *store) AddSuppressions(ctx context.Context, list []shared.Suppression) (added int, _ error) {
	err := s.writer.do(ctx, write{change: func(tx *statements) (err error) {
		added, err = addSuppressions(tx, list...)
		return err
	}})
	return added, s.explain(err)
}

func addSuppressions(tx *statements, list ...shared.Suppression) (added int, _ error) {
	for _, row := range list {
		rows, err := tx.count("INSERT OR IGNORE INTO suppression ("+record.SuppressionColumns+") VALUES (?, ?, ?, ?, ?, ?)",
			row.Address, row.Reason, row.List, row.Since.UnixMicro(), row.Detail, row.Message)
		if added += rows; err != nil {
			return 0, err
		}
	}
	return added, nil
}

func (s *store) RemoveSuppression(ctx context.Context, seq int64) (removed bool, _ error) {
	err := s.writer.do(ctx, write{change: func(tx *statements) error {
		rows, err := tx.count("DELETE FROM suppression WHERE seq = ?", seq)
		removed = rows > 0
		return err
	}})
	return removed && err == nil, s.explain(err)
}

func (s *store) AddReport(ctx context.Context, r shared.Report) (added bool, _ error) {
	err := s.writer.do(ctx, write{change: func(tx *statements) (err error) {
		added, err = addReport(tx, r)
		return err
	}})
	return added && err == nil, s.explain(err)
}

func addReport(tx *statements, r shared.Report) (added bool, _ error) {
	for _, key := range r.Keys {
		if rows, err := tx.count("INSERT OR IGNORE INTO report VALUES (?)", key); rows == 0 {
			return false, err
		}
	}
	if r.Suppression != nil {
		if rows, err := addSuppressions(tx, *r.Suppression); err != nil || rows+len(r.Keys) == 0 {
			return false, err
		}
	}
	if r.Event != nil {
		if err := addEvent(tx, *r.Event); err != nil {
			return false, err
		}
	}
	return true, tx.do(`UPDATE message SET feedback = iif(?1 IS NULL, feedback, json_insert(coalesce(feedback, '[]'), '$[#]', json(?1))),
		bounced = iif(?2, true, bounced), complained = iif(?3, true, complained) WHERE id = ?4 AND `+record.NotErased,
		record.EncodeFeedback(r.Feedback), r.Bounced, r.Complained, r.Message)
}

func (s *store) Anonymize(ctx context.Context, address, digest string) error {
	defer s.erased.Store(true)
	return s.explain(s.writer.do(ctx, write{change: func(tx *statements) error {
		return errors.Join(
			tx.do("UPDATE OR REPLACE suppression SET address = ?, detail = '', message = '' WHERE address = ?", digest, address),
			tx.do("UPDATE event SET address = '', data = '' WHERE address = ? AND address <> ''", address))
	}}))
}
