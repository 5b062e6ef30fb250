package postgres

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/rivertype"

	"github.com/mailpool/mailpool"
	"github.com/mailpool/mailpool/internal/engine"
	"github.com/mailpool/mailpool/internal/store"
)

// SendTx is [mailpool.Mailer.Send] within the application's transaction: the mail goes out if and only if tx commits.
// tx is a [pgx.Tx] or a [*sql.Tx] on the mailer's database. SendTx neither commits nor rolls it back. Until it commits,
// the mailer does not know the returned id.
//
// A send that is refused, for a full queue or a key in use, leaves tx usable. SendTx fails if the mailer has any other
// store, as it does in a rehearsal.
func SendTx[Tx any](ctx context.Context, m *mailpool.Mailer, tx Tx, msg mailpool.Message) (id string, err error) {
	return (*engine.Engine)(m).SendWithin(ctx, tx, (*engine.Request)(&msg))
}

var _ store.Transactional = (*postgresStore)(nil)

func (s *postgresStore) AddWithin(ctx context.Context, tx any, result *store.Addition) {
	var within session
	switch tx := tx.(type) {
	case pgx.Tx:
		within = s.pgxSession(tx)
	case *sql.Tx:
		within = s.sqlSession(tx)
	default:
		result.Err = fmt.Errorf("postgres.SendTx takes a pgx.Tx or a *sql.Tx, not a %T", tx)
		return
	}
	a := s.encode(result)
	if a != nil {
		a.Err = explain(within.add(ctx, a))
	}
	if result.Err != nil {
		result.ID = ""
	}
}

func (s *postgresStore) sqlSession(tx *sql.Tx) session {
	return session{
		queryRow: func(ctx context.Context, query string, args ...any) pgx.Row {
			return tx.QueryRowContext(ctx, query, args...)
		},
		insertJob: func(ctx context.Context, opts *river.InsertOpts) (*rivertype.JobInsertResult, error) {
			client, err := river.NewClient(riverdatabasesql.New(nil), insertConfig(s.log))
			if err != nil {
				return nil, err
			}
			return client.InsertTx(ctx, tx, jobArgs{}, opts)
		},
	}
}
