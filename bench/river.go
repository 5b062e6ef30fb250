package main

import (
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/riverqueue/river"
	"github.com/riverqueue/river/riverdriver/riverpgxv5"
	"github.com/riverqueue/river/rivermigrate"
)

// riverWorkers are many more than the connections, so that a job is always at hand.
const riverWorkers = 100

// mailJob holds only the mail's number. Its worker renders the mail.
type mailJob struct{ Number int }

func (mailJob) Kind() string { return "mail" }

// openRiver inserts a job for each mail, which a worker sends with gomail.
func openRiver(j job, encoding string) (*sender, error) {
	url, err := newDatabase()
	if err != nil {
		return nil, err
	}
	ctx := context.Background()
	pool, err := pgxpool.New(ctx, url+"&pool_max_conns=12")
	if err != nil {
		return nil, err
	}
	mailer, err := openGomail(j, encoding)
	if err != nil {
		pool.Close()
		return nil, err
	}
	release := func() error {
		pool.Close()
		return mailer.close()
	}

	var unsent atomic.Int64
	free := make(chan func(int) error, connections)
	for _, send := range mailer.callers {
		free <- send
	}
	client, err := startRiver(ctx, pool, func(_ context.Context, j *river.Job[mailJob]) error {
		send := <-free
		defer func() {
			free <- send
			unsent.Add(-1)
		}()
		return send(j.Args.Number)
	})
	if err != nil {
		return nil, errors.Join(err, release())
	}
	s := &sender{
		flush: func() error { return await("River's jobs", func() bool { return unsent.Load() == 0 }) },
		close: func() error { return errors.Join(client.Stop(ctx), release()) },
	}
	for range handlers {
		s.callers = append(s.callers, func(n int) error {
			unsent.Add(1)
			_, err := client.Insert(ctx, mailJob{n}, nil)
			return err
		})
	}
	return s, nil
}

func startRiver(
	ctx context.Context, pool *pgxpool.Pool, work func(context.Context, *river.Job[mailJob]) error,
) (*river.Client[pgx.Tx], error) {
	driver := riverpgxv5.New(pool)
	quiet := slog.New(slog.DiscardHandler)
	workers := river.NewWorkers()
	migrator, err := rivermigrate.New(driver, &rivermigrate.Config{Logger: quiet})
	if err != nil {
		return nil, err
	}
	if _, err := migrator.Migrate(ctx, rivermigrate.DirectionUp, nil); err != nil {
		return nil, err
	}
	river.AddWorker(workers, river.WorkFunc(work))
	client, err := river.NewClient(driver, &river.Config{
		Logger: quiet, Workers: workers, FetchCooldown: time.Millisecond,
		Queues: map[string]river.QueueConfig{river.QueueDefault: {MaxWorkers: riverWorkers}},
	})
	if err != nil {
		return nil, err
	}
	return client, client.Start(ctx)
}
