// Package postgres keeps mailpool's queue in PostgreSQL, where any number of
// machines can share it. Import it to allow "store: postgres://…":
//
//	import _ "github.com/mailpool/mailpool/queue/postgres"
//
// [SendTx] queues mail within the application's own transaction.
//
// River hands out the work. A job says only "look at this message"; the
// message's row decides what is to be done, so a job that runs twice is
// harmless. All tables, River's too, lie in the schema "mailpool".
package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"golang.org/x/sync/semaphore"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/claim"
	"github.com/mailpool/mailpool/queue/internal/record"
)

const (
	schema = "mailpool"
	// timeout bounds one operation, for a database that has gone silent.
	timeout = 30 * time.Second
)

func init() {
	for _, scheme := range []string{"postgres", "postgresql"} {
		queue.Register(scheme, open)
		shared.RegisterPeeker(scheme, peek)
	}
}

type store struct {
	log   *slog.Logger
	ready func(model string)
	codec record.Codec
	pool  *pgxpool.Pool
	jobs  *river.Client[pgx.Tx]
	node  *node
	own   claim.Table // a command's claims on its own mail
	// adding leaves half the pool to delivery, which a burst of sends would starve.
	adding      *semaphore.Weighted
	lazy        atomic.Bool
	keepsEvents atomic.Bool

	adds    *combiner[*addition]
	fetches *combiner[*fetch]
	updates *combiner[*update]

	running context.Context
	stop    context.CancelFunc
	tasks   sync.WaitGroup

	mu       sync.Mutex // guards the rest, and the lanes
	lanes    map[string]*lane
	offers   map[string]*offer // by message id
	unheard  map[string]int    // by message id: the revision of an update that may have been committed
	tidiedAt time.Time
}

func open(ctx context.Context, address string, opts queue.Options) (queue.Store, error) {
	s := &store{
		log: cmp.Or(opts.Logger, slog.Default()), ready: opts.Ready,
		lanes: map[string]*lane{}, offers: map[string]*offer{}, unheard: map[string]int{},
	}
	if s.ready == nil {
		s.ready = func(string) {}
	}
	s.own.Fetch, s.own.NextDue, s.own.Ready = s.fetchOwn, s.nextOwn, s.ready
	s.adds, s.fetches = newCombiner(1, s.addGroup), newCombiner(1, s.fetchAll)
	s.updates = newCombiner(2, s.updateGroup) // one runs while the other waits for the disk
	config, err := parseAddress(address)
	if err != nil {
		return nil, explain(err)
	}
	if s.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), config); err != nil {
		return nil, explain(err)
	}
	s.adding = semaphore.NewWeighted(int64(max(1, config.MaxConns/2)))
	s.running, s.stop = context.WithCancel(context.Background())
	s.node = &node{id: rand.Text(), pool: s.pool, log: s.log, onArrival: s.rouse, afterBeat: s.afterBeat}
	if err := s.start(ctx); err != nil {
		s.stop()
		s.node.hangUp()
		s.pool.Close()
		return nil, explain(err)
	}
	return s, nil
}

func parseAddress(address string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(address)
	// The parser's error would quote the address. An @ or a / in a password can
	// also move the rest of it into the host or the database, which errors name.
	if err != nil || strings.Count(address, "@") > 1 || strings.Contains(config.ConnConfig.Database, "@") {
		return nil, errors.New("the address is not a valid URL; special characters, as in a password, must be percent-encoded")
	}
	if !strings.Contains(address, "pool_max_conns") {
		config.MaxConns = 12
	}
	config.ConnConfig.ConnectTimeout = cmp.Or(config.ConnConfig.ConnectTimeout, 10*time.Second)
	// A node that stalls within a transaction must not keep its locks from the others.
	// Plans are kept, so one made while the queue is short must not read a whole table.
	// Where there is no other way, the cost that this adds would set off the JIT compiler.
	config.AfterConnect = func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, "SET idle_in_transaction_session_timeout = '20s'; SET enable_seqscan = off; SET jit = off")
		return err
	}
	return config, nil
}

func (s *store) start(ctx context.Context) (err error) {
	if err := requireSessions(ctx, s.pool.Config().ConnConfig); err != nil {
		return err
	}
	if err := migrate(ctx, s.pool, s.log); err != nil {
		return err
	}
	if err := s.node.beat(ctx); err != nil {
		return err
	}
	if s.jobs, err = s.newRiver(); err != nil {
		return err
	}
	if err := s.jobs.Start(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	s.tasks.Go(func() { s.node.live(s.running) })
	return nil
}

// Close hands this node's jobs and seats back. If the database is away, the
// other nodes take them once they miss its heartbeat.
func (s *store) Close() error {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Second)
	defer cancel()
	s.tasks.Wait()
	s.own.Close()
	err := errors.Join(s.jobs.StopAndCancel(ctx), s.node.leave(ctx))
	if err != nil {
		s.log.Warn("left the store without handing back its work; other nodes will take it over", "error", err)
		go s.pool.Close() // it waits for queries that may hang
		return nil
	}
	s.pool.Close()
	return nil
}

// explain says where an error comes from. The queue's own errors pass as they are.
func explain(err error) error {
	for _, own := range []error{nil, queue.ErrFull, queue.ErrKeyConflict, queue.ErrRateLimited, queue.ErrNotFound} {
		if errors.Is(err, own) {
			return err
		}
	}
	return fmt.Errorf("postgres store: %w", err)
}
