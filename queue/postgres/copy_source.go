package postgres

import (
	"context"
	"errors"
	"iter"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// source is a [store.Source]. It reads in one transaction, which sees the store as it was when that began.
type source struct {
	exclusiveSession
	// messages is how many the transaction sees.
	messages int
}

const countMessages = "SELECT count(*) FROM message"

func openSource(ctx context.Context, address string) (store.Source, error) {
	s := &source{}
	if err := s.open(ctx, address); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *source) open(ctx context.Context, address string) error {
	if err := s.connect(ctx, address); err != nil {
		return err
	}
	if err := s.lock(ctx); err != nil {
		return err
	}
	var exists bool
	err := s.conn.QueryRow(ctx, "SELECT to_regclass('mailpool.schema_version') IS NOT NULL").Scan(&exists)
	format := 0
	if exists {
		err = s.conn.QueryRow(ctx, selectFormat).Scan(&format)
	}
	if err != nil {
		return explain(err)
	}
	if err := sqlstore.CheckSourceFormat(format); err != nil {
		return refusal(err)
	}
	if _, err := s.conn.Exec(ctx, "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"); err != nil {
		return explain(err)
	}
	return explain(s.conn.QueryRow(ctx, countMessages).Scan(&s.messages))
}

func (s *source) Count(ctx context.Context, table store.Table) (count int, _ error) {
	err := s.conn.QueryRow(ctx, dialect.CountForCopy(table)).Scan(&count)
	return count, explain(err)
}

func (s *source) Read(ctx context.Context, table store.Table) iter.Seq2[store.Row, error] {
	return func(yield func(store.Row, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		rows, _ := s.conn.Query(ctx, dialect.SelectForCopy(table)) // the rows hold any error
		defer rows.Close()
		defer cancel() // or else, if the caller stops early, Close would read the rest of the table
		err := sqlstore.ScanRows(rows, table, func(row store.Row) bool { return yield(row, nil) })
		if err != nil {
			yield(nil, explain(err))
		}
	}
}

func (s *source) LastSuppression(ctx context.Context) (seq int64, _ error) {
	const query = "SELECT coalesce(pg_sequence_last_value(pg_get_serial_sequence('suppression', 'seq')), 0)"
	err := s.conn.QueryRow(ctx, query).Scan(&seq)
	return seq, explain(err)
}

// ConfirmUnused finds the mail of [SendTx], which comes on the application's own connection and so needs no lock.
// It looks for open transactions first, so that one which commits in between is counted.
func (s *source) ConfirmUnused(ctx context.Context) error {
	if _, err := s.conn.Exec(ctx, "COMMIT"); err != nil {
		return explain(err)
	}
	if err := s.refuseOthers(ctx); err != nil {
		return err
	}
	var messages int
	if err := s.conn.QueryRow(ctx, countMessages).Scan(&messages); err != nil {
		return explain(err)
	}
	if messages != s.messages {
		return refusal(errors.New("mail was queued during the copy: stop the program that calls SendTx"))
	}
	return nil
}
