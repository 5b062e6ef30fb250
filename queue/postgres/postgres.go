// Package postgres keeps mailpool's queue in PostgreSQL, where any number of machines can share it. Import it to
// allow "store: postgres://…":
//
//	import _ "github.com/mailpool/mailpool/queue/postgres"
//
// A send returns once its message is committed. [SendTx] instead queues mail within the application's own transaction,
// so that the mail goes out only if that commits.
//
// # The address
//
// The address is a connection URL as pgx reads it, such as postgres://shop@db.example.com/shop. Special characters in a
// password must be percent-encoded. The pool has up to 12 connections, unless the URL sets pool_max_conns. A process
// that delivers mail has one more, for its heartbeat.
//
// The store needs locks and notifications, so it refuses a pooler in transaction mode. Connect
// directly, or use session mode.
//
// # The schema
//
// All tables lie in the schema "mailpool". The store creates it when it is first opened, and migrates one of an older
// format. It refuses a schema from a newer release.
//
// # Sharing the work
//
// Every process that has a model delivers its mail, and connection caps and rates hold over all of them. If a
// process is killed, the others take over its mail within a few seconds. If it is frozen or cut off, they do so
// after 25 seconds of silence.
//
// The job queue River hands out the work, and its tables are in the same schema. A job only points at a few messages.
// Each message's row decides what is to be done, so a job that runs twice is harmless.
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
	// adding limits additions to half the pool, so that a burst of sends cannot starve delivery of connections.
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
	// maybeEmptyJobs have lost a message without running here, and may have none left.
	maybeEmptyJobs map[int64]bool
	tidiedAt       time.Time
}

var _ store.Shared = (*postgresStore)(nil)

func open(ctx context.Context, address string, opts store.Options) (store.Store, error) {
	db, err := openDatabase(ctx, address)
	if err != nil {
		return nil, err
	}
	s := &postgresStore{
		Store:          sqlstore.New(db, dialect),
		db:             db,
		log:            opts.Logger,
		ready:          opts.Ready,
		adding:         semaphore.NewWeighted(int64(max(1, db.pool.Config().MaxConns/2))),
		queues:         map[string]*modelQueue{},
		offers:         map[string]*offer{},
		unanswered:     map[string]int{},
		maybeEmptyJobs: map[int64]bool{},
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
