// Package postgres keeps mailpool's queue in PostgreSQL, where any number of
// machines can share it. Import it to allow "store: postgres://…":
//
//	import _ "github.com/mailpool/mailpool/queue/postgres"
//
// [SendTx] queues mail within the application's own transaction.
//
// River hands out the work. A job says only "look at the messages that name
// me"; each message's row decides what is to be done, so a job that runs twice
// is harmless. All tables, River's too, lie in the schema "mailpool".
package postgres

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"golang.org/x/sync/semaphore"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

const schema = "mailpool"

func init() {
	for _, scheme := range []string{"postgres", "postgresql"} {
		store.Register(scheme, store.Driver{Open: open, Peek: peek, OpenSource: openSource, OpenTarget: openTarget})
	}
}

type postgresStore struct {
	*sqlstore.Store
	db    database
	log   *slog.Logger
	ready func(model string)
	river *river.Client[pgx.Tx]

	membership membership
	// adding leaves half the pool to delivery, which a burst of sends would starve.
	adding  *semaphore.Weighted
	adds    *combiner[*addition]
	fetches *combiner[*fetch]
	updates *combiner[*update]

	running context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup

	mu     sync.Mutex // guards the rest
	queues map[string]*modelQueue
	offers map[string]*offer // by message id
	// unanswered has, by message id, the revision of an update that may or may not have been committed.
	unanswered map[string]int
	// suspectJobs have lost a message without running here, and may have none left.
	suspectJobs map[int64]bool
	tidiedAt    time.Time
}

var _ store.Shared = (*postgresStore)(nil)

func open(ctx context.Context, address string, opts store.Options) (store.Store, error) {
	db, err := openDatabase(ctx, address)
	if err != nil {
		return nil, err
	}
	s := &postgresStore{
		Store:       sqlstore.New(db, dialect),
		db:          db,
		log:         opts.Logger,
		ready:       opts.Ready,
		adding:      semaphore.NewWeighted(int64(max(1, db.pool.Config().MaxConns/2))),
		queues:      map[string]*modelQueue{},
		offers:      map[string]*offer{},
		unanswered:  map[string]int{},
		suspectJobs: map[int64]bool{},
	}
	s.adds = newCombiner(s.addGroup)
	s.fetches = newCombiner(s.fetchGroup)
	s.updates = newCombiner(s.updateGroup)
	s.updates.gathers = true
	s.membership.Self = rand.Text()
	s.membership.heartbeat.Trust = lateAfter
	if err := s.prepare(ctx, opts); err != nil {
		db.pool.Close()
		return nil, explain(err)
	}
	s.running, s.stop = context.WithCancel(context.Background())
	s.tasks.Go(s.deleteEmptyJobsUntilClosed)
	return s, nil
}

func (s *postgresStore) prepare(ctx context.Context, opts store.Options) (err error) {
	if err := requireSessions(ctx, s.db.pool.Config().ConnConfig); err != nil {
		return err
	}
	s.river, err = s.newRiver()
	if err != nil {
		return err
	}
	return s.migrate(ctx, opts)
}

// Close hands this process's jobs and leases back. If the database is away, the
// other members take them once they miss its heartbeat.
func (s *postgresStore) Close() error {
	s.MergeBeforeClosing()
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.tasks.Wait()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	if err := errors.Join(s.leave(ctx), s.deleteEmptyJobs(ctx)); err != nil {
		s.log.Warn("left the store without handing back its work; other nodes will take it over", "error", err)
		go s.db.pool.Close() // it waits for queries that may hang
		return nil
	}
	s.db.pool.Close()
	return nil
}

// BetweenWrites need not wait: the server ends a transaction that its process leaves open.
func (s *postgresStore) BetweenWrites(f func()) { f() }

func peek(ctx context.Context, address, prefix string) (map[string][]byte, error) {
	db, err := openDatabase(ctx, address)
	if err != nil {
		return nil, err
	}
	defer db.pool.Close()
	var exists bool
	_, err = sqlstore.Get(ctx, db, "SELECT to_regclass('mailpool.document') IS NOT NULL", nil, &exists)
	if !exists {
		return nil, err
	}
	return sqlstore.DocumentsUnder(ctx, db, prefix)
}
