package postgres

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"math"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivertype"

	"github.com/mailpool/mailpool/queue"
)

// A job is written in the same transaction as whatever makes its message
// queued. It is done once the message has been dealt with, or has a new job.
type job struct {
	ID string `json:"id"`
}

func (job) Kind() string { return "mailpool_message" }

// A rawJob is for ready-made mail. It has a kind and a queue that no node of version 1 takes.
type rawJob job

func (rawJob) Kind() string { return "mailpool_raw_message" }

const rawQueue = "_raw"

func jobFor(e *queue.Entry) river.InsertManyParams {
	if e.Raw {
		return river.InsertManyParams{Args: rawJob{e.ID}, InsertOpts: &river.InsertOpts{Queue: queueName(e.Model) + rawQueue, ScheduledAt: e.DueAt}}
	}
	return river.InsertManyParams{Args: job{e.ID}, InsertOpts: &river.InsertOpts{Queue: queueName(e.Model), ScheduledAt: e.DueAt}}
}

func (s *store) insertJobs(ctx context.Context, tx pgx.Tx, entries []*queue.Entry) (err error) {
	if len(entries) > 0 {
		_, err = s.jobs.InsertManyTx(ctx, tx, column(entries, jobFor))
	}
	return err
}

// queueName is a digest, since River takes only lower-case ASCII.
func queueName(model string) string {
	sum := sha256.Sum256([]byte(model))
	return "model_" + hex.EncodeToString(sum[:12])
}

// insertConfig is all that a client needs to insert jobs.
func insertConfig(log *slog.Logger) *river.Config {
	return &river.Config{
		Schema: schema, Logger: riverLogger(log),
		// The default of 100 ms starves the workers, and with none each job is fetched alone.
		FetchCooldown: 5 * time.Millisecond,
		// Only a rescue spends one of a job's attempts; the message counts its own.
		MaxAttempts: math.MaxInt16,
		// A fetch heeds scheduled_at, so no job need wait for River's scheduler.
		Hooks: []rivertype.Hook{river.HookInsertBeginFunc(func(_ context.Context, params *rivertype.JobInsertParams) error {
			params.State = rivertype.JobStateAvailable
			return nil
		})},
	}
}

func (s *store) newRiver() (*river.Client[pgx.Tx], error) {
	config := insertConfig(s.log)
	config.ID, config.Workers = s.node.id, river.NewWorkers()
	river.AddWorker(config.Workers, &worker[job]{store: s})
	river.AddWorker(config.Workers, &worker[rawJob]{store: s})
	// River wants a queue to start with. Each model's is added while it has mail.
	config.Queues = map[string]river.QueueConfig{"none": {MaxWorkers: 1, FetchPollInterval: time.Hour}}
	config.FetchPollInterval = 200 * time.Millisecond
	// The heartbeat frees a dead node's jobs. The rescuer is for those that a
	// live node lost track of, while the database was away.
	config.JobTimeout, config.RescueStuckJobsAfter = longestHold+10*time.Second, longestHold+15*time.Second
	config.CompletedJobRetentionPeriod = time.Minute
	return river.NewClient(riverpgxv5.New(s.pool), config)
}

type anyJob interface {
	job | rawJob
	river.JobArgs
}

type worker[J anyJob] struct {
	river.WorkerDefaults[J]
	store *store
}

func (w *worker[J]) Work(ctx context.Context, j *river.Job[J]) error {
	return w.store.work(ctx, job(j.Args).ID)
}

func (w *worker[J]) NextRetry(*river.Job[J]) time.Time { return time.Now().Add(time.Second) }

// riverLogger keeps River's running commentary out of the log.
func riverLogger(log *slog.Logger) *slog.Logger { return slog.New(warnings{log.Handler()}) }

type warnings struct{ slog.Handler }

func (w warnings) Enabled(ctx context.Context, level slog.Level) bool {
	return level >= slog.LevelWarn && w.Handler.Enabled(ctx, level)
}

func (w warnings) WithAttrs(attrs []slog.Attr) slog.Handler {
	return warnings{w.Handler.WithAttrs(attrs)}
}
func (w warnings) WithGroup(name string) slog.Handler { return warnings{w.Handler.WithGroup(name)} }
