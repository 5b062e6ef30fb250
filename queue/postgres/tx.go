package postgres

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"

	"github.com/mailpool/mailpool"
	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/txscope"
	"github.com/mailpool/mailpool/queue"
)

// SendTx is [mailpool.Mailer.Send] within tx, a [pgx.Tx] or a [*sql.Tx] on the
// mailer's database: the mail goes out if and only if tx commits. Until then,
// the id is unknown to the mailer.
//
// A send that is refused, for a full queue or a key in use, leaves tx usable.
// With any other store, a rehearsal's included, SendTx fails.
func SendTx[Tx any](ctx context.Context, m *mailpool.Mailer, tx Tx, msg mailpool.Message) (id string, err error) {
	return m.Send(txscope.With(ctx, func(ctx context.Context, target queue.Store, e *queue.Entry, limits queue.Limits) (string, error) {
		s, ok := target.(*store)
		if !ok {
			return "", errors.New("postgres.SendTx needs a mailer whose store is postgres://…")
		}
		switch tx := any(tx).(type) {
		case pgx.Tx:
			return s.addWithin(ctx, s.pgxSession(tx), e, limits)
		case *sql.Tx:
			return s.addWithin(ctx, s.sqlSession(tx), e, limits)
		}
		return "", fmt.Errorf("postgres.SendTx takes a pgx.Tx or a *sql.Tx, not a %T", tx)
	}), msg)
}

func (s *store) addWithin(ctx context.Context, tx session, e *queue.Entry, limits queue.Limits) (string, error) {
	a := s.encode(&shared.Addition{Entry: e, Limits: limits})
	if a.Err != nil {
		return "", a.Err
	}
	if err := s.add(ctx, tx, a); err != nil {
		return "", explain(err)
	}
	return a.ID, nil
}

func (s *store) sqlSession(tx *sql.Tx) session {
	return session{
		queryRow: func(ctx context.Context, query string, args ...any) pgx.Row {
			return tx.QueryRowContext(ctx, query, args...)
		},
		insertJob: func(ctx context.Context, e *queue.Entry) error {
			client, err := river.NewClient(riverdatabasesql.New(nil), insertConfig(s.log))
			if err == nil {
				j := jobFor(e)
				_, err = client.InsertTx(ctx, tx, j.Args, j.InsertOpts)
			}
			return err
		},
	}
}
