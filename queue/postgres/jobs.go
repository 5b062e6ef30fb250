package postgres

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/riverqueue/river"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// Every queued message names one job, which is inserted in the transaction that
// makes the message queued. A job stands for a few messages of one commit. It is
// done once each of them has been written again, or has been given another job.

// jobSize is the most messages of one job. Larger jobs would cost River less,
// but a node would hold more mail than it can send while others have none.
const jobSize = 16

// ofJobs is a condition on message, which picks the queued messages of the jobs $1.
// The subquery hides how many they are, or the server would plan anew each time.
const ofJobs = "job = ANY (ARRAY(SELECT unnest($1::bigint[]))) AND " + isQueued

const isQueued = "(state = 'queued') IS TRUE AND " + sqlstore.NoProgress

type jobArgs struct{}

func (jobArgs) Kind() string { return "mailpool_messages" }

// queued is what a job needs to know of a message.
type queued struct {
	ID, Model string
	DueAt     time.Time
}

func queuedOf(e *store.Entry) queued { return queued{e.ID, e.Model, e.DueAt} }

func selectQueued(ctx context.Context, tx pgx.Tx, query string, args ...any) ([]queued, error) {
	rows, _ := tx.Query(ctx, query, args...) // the rows hold any error
	return pgx.CollectRows(rows, pgx.RowToStructByPos[queued])
}

func jobOptions(first queued) *river.InsertOpts {
	return &river.InsertOpts{Queue: queueName(first.Model), ScheduledAt: first.DueAt}
}

// insertJobs returns the job for each of some messages, by its id. Messages
// share a job if they have one model, and none holds up another or comes early.
func (s *postgresStore) insertJobs(ctx context.Context, tx pgx.Tx, messages []queued) (map[string]int64, error) {
	messages = slices.SortedFunc(slices.Values(messages), func(a, b queued) int {
		return cmp.Or(cmp.Compare(a.Model, b.Model), a.DueAt.Compare(b.DueAt))
	})
	now := time.Now()
	var groups [][]queued
	for len(messages) > 0 {
		first := messages[0]
		n := 1
		for n < min(len(messages), jobSize) && messages[n].Model == first.Model &&
			(messages[n].DueAt.Before(now) || messages[n].DueAt.Equal(first.DueAt)) {
			n++
		}
		groups = append(groups, messages[:n])
		messages = messages[n:]
	}
	results, err := s.river.InsertManyTx(ctx, tx, column(groups, func(group []queued) river.InsertManyParams {
		return river.InsertManyParams{Args: jobArgs{}, InsertOpts: jobOptions(group[0])}
	}))
	if err != nil {
		return nil, err
	}
	jobs := map[string]int64{}
	for i, group := range groups {
		for _, m := range group {
			jobs[m.ID] = results[i].Job.ID
		}
	}
	return jobs, nil
}

// assignJobs gives new jobs to messages that are stored already, and whose rows tx has locked.
func (s *postgresStore) assignJobs(ctx context.Context, tx pgx.Tx, messages []queued) error {
	const assign = `UPDATE message SET job = ($2::bigint[])[array_position($1::text[], id)] WHERE id = ANY ($1)`
	for some := range slices.Chunk(messages, maxGroup) {
		jobs, err := s.insertJobs(ctx, tx, some)
		if err != nil {
			return err
		}
		ids := column(some, func(m queued) string { return m.ID })
		if _, err := tx.Exec(ctx, assign, ids, column(ids, func(id string) int64 { return jobs[id] })); err != nil {
			return err
		}
	}
	return nil
}

// handBack moves what is left of some jobs to new ones, which any node may take.
// A snooze would send the mail to the back of the queue, where a new job keeps its place.
func (s *postgresStore) handBack(ctx context.Context, tx pgx.Tx, jobs ...int64) error {
	const left = "SELECT id, model, due_at FROM message WHERE " + ofJobs + " ORDER BY id || '' FOR NO KEY UPDATE"
	messages, err := selectQueued(ctx, tx, left, jobs)
	if err != nil {
		return err
	}
	return s.assignJobs(ctx, tx, messages)
}

// queueName returns the name of a model's River queue. It is a digest, since River takes only lower-case ASCII.
func queueName(model string) string {
	sum := sha256.Sum256([]byte(model))
	return "mail_" + hex.EncodeToString(sum[:12])
}
