package postgres

import (
	"context"
	"log/slog"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"
)

// insertConfig is all that a client needs to insert jobs.
func insertConfig(log *slog.Logger) *river.Config {
	// A fetch heeds scheduled_at, so no job need wait for River's scheduler.
	makeAvailable := func(_ context.Context, params *rivertype.JobInsertParams) error {
		params.State = rivertype.JobStateAvailable
		return nil
	}
	return &river.Config{
		Schema: schema,
		Logger: riverLogger(log),
		// The default of 100 ms starves the workers, and with none each job is fetched alone.
		FetchCooldown: 10 * time.Millisecond,
		// Only a rescue spends one of a job's attempts; the message counts its own.
		MaxAttempts: math.MaxInt16,
		Hooks:       []rivertype.Hook{river.HookInsertBeginFunc(makeAvailable)},
	}
}

// newRiver returns a client that only a service starts.
func (s *postgresStore) newRiver() (*river.Client[pgx.Tx], error) {
	config := insertConfig(s.log)
	config.ID = s.membership.Self
	config.Workers = river.NewWorkers()
	river.AddWorker(config.Workers, &worker{store: s})
	// River wants a queue to start with. Each model's is added while it has mail.
	config.Queues = map[string]river.QueueConfig{"none": {MaxWorkers: 1, FetchPollInterval: time.Hour}}
	config.FetchPollInterval = 200 * time.Millisecond
	// An eviction frees a dead node's jobs. The rescuer is for those that a
	// live node lost track of, while the database was away.
	config.JobTimeout = longestOffer + 25*time.Second
	config.RescueStuckJobsAfter = config.JobTimeout + 5*time.Second
	config.CompletedJobRetentionPeriod = time.Minute
	return river.NewClient(riverpgxv5.New(s.db.pool), config)
}

type worker struct {
	river.WorkerDefaults[jobArgs]
	store *postgresStore
}

func (w *worker) Work(ctx context.Context, j *river.Job[jobArgs]) error {
	return w.store.work(ctx, j.ID)
}

func (w *worker) NextRetry(*river.Job[jobArgs]) time.Time { return time.Now().Add(time.Second) }

// riverLogger returns a logger that passes on only River's warnings and errors.
func riverLogger(log *slog.Logger) *slog.Logger { return slog.New(warnings{log.Handler()}) }

type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.Handler.WithAttrs(attrs)}
}

func (w warnings) WithGroup(name string) slog.Handler { return warnings{w.Handler.WithGroup(name)} }
