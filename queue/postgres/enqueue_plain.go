package postgres

import (
	"context"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"
)

// A plain message has no attachment and no limit for each recipient, and replaces none.
// Many of those are stored by one statement, where any other takes a call of mailpool.enqueue.

// enqueuePlainSQL stores those of one model's messages that fit its limits and have a new key.
// $19 says whether they are scheduled for later.
const enqueuePlainSQL = `WITH given AS (
		SELECT *, sum(bytes) OVER (ORDER BY n) AS bytes_so_far
		FROM unnest($4::text[], $5::text[], $6::bigint[], $7::bigint[], $8::bigint[], $9::timestamptz[],
			$10::timestamptz[], $11::timestamptz[], $12::bigint[], $13::text[], $14::text[], $15::text[], $16::text[],
			$17::text[], $18::bytea[], $20::bigint[])
		WITH ORDINALITY AS given (id, key, request_digest, bytes, retention, since,
			due_at, expires_at, job, addresses, tags, metadata, status, head, body, keep, n)
	), held AS (
		SELECT coalesce(sum(CASE WHEN $19::boolean THEN scheduled ELSE entries - scheduled END), 0) AS entries,
			coalesce(sum(bytes), 0) AS bytes
		FROM backlog WHERE model = $1
	), added AS (
		INSERT INTO message (id, model, key, request_digest, bytes, retention, since, due_at, expires_at,
			state, job, addresses, tags, metadata, status, scheduled, keep)
		SELECT id, $1, nullif(key, ''), request_digest, given.bytes, retention, since, due_at, expires_at,
			'queued', job, addresses, nullif(tags, ''), nullif(metadata, ''), status,
			nullif($19, false), nullif(keep, 0)
		FROM given, held
		WHERE ($2::bigint = 0 OR held.entries + n <= $2) AND ($3::bigint = 0 OR held.bytes + bytes_so_far <= $3)
		ORDER BY n
		ON CONFLICT (key, model, replaced_by) WHERE key IS NOT NULL DO NOTHING
		RETURNING id, bytes, addresses, tags
	), mail AS (
		INSERT INTO mail SELECT id, head::json, body FROM given WHERE (id IN (SELECT id FROM added)) IS TRUE
	), addressed AS (
		INSERT INTO addressed (id, address) SELECT id, unnest(string_to_array(addresses, E'\n')) FROM added
	), tagged AS (
		INSERT INTO tagged (id, tag)
		SELECT DISTINCT id, json_array_elements_text(tags::json) FROM added WHERE tags IS NOT NULL
	)
	SELECT array_agg(id), tally($1, count(*), coalesce(sum(bytes), 0)::bigint, count(*) FILTER (WHERE $19)),
		pg_notify('` + arrivals + `', $1)
	FROM added`

// countPlain counts the first additions that enqueuePlain can take together.
func countPlain(additions []*addition) (n int) {
	first := additions[0]
	for _, a := range additions {
		plain := len(a.row.Mail.Files) == 0 && a.Limits.PerRecipient.Count == 0 && !a.Replace
		alike := a.Entry.Model == first.Entry.Model && a.Entry.IsScheduled() == first.Entry.IsScheduled()
		if !plain || !alike || a.Limits != first.Limits {
			break
		}
		n++
	}
	return n
}

// enqueuePlain stores plain messages with one statement. It returns the additions that it has not stored, so that
// enqueue can find out why, and the jobs that it had inserted for them.
func (s *postgresStore) enqueuePlain(ctx context.Context, tx pgx.Tx, plain []*addition) ([]*addition, []int64, error) {
	jobs, err := s.insertJobs(ctx, tx, column(plain, func(a *addition) queued { return queuedOf(a.Entry) }))
	if err != nil {
		return nil, nil, err
	}
	notNull := func(t time.Time) pgtype.Timestamptz { return pgtype.Timestamptz{Time: t, Valid: true} }
	first := plain[0]
	var added []string
	err = tx.QueryRow(ctx, enqueuePlainSQL, first.Entry.Model, first.Limits.Bound(first.Entry), first.Limits.Bytes,
		column(plain, func(a *addition) string { return a.Entry.ID }),
		column(plain, func(a *addition) string { return a.Entry.Key }),
		column(plain, func(a *addition) int64 { return a.Entry.Fingerprint }),
		column(plain, func(a *addition) int64 { return a.Entry.Mail.OwnBytes() }),
		column(plain, func(a *addition) int64 { return a.row.RetentionMicros }),
		column(plain, func(a *addition) pgtype.Timestamptz { return notNull(a.Entry.WaitingSince()) }),
		column(plain, func(a *addition) pgtype.Timestamptz { return notNull(a.Entry.DueAt) }),
		column(plain, func(a *addition) pgtype.Timestamptz { return timestamp(a.Entry.ExpiresAt) }),
		column(plain, func(a *addition) int64 { return jobs[a.Entry.ID] }),
		column(plain, func(a *addition) string { return a.row.AddressLines() }),
		column(plain, func(a *addition) string { return a.row.Tags }),
		column(plain, func(a *addition) string { return a.row.Metadata }),
		column(plain, func(a *addition) string { return a.row.Status }),
		column(plain, func(a *addition) string { return a.row.Mail.Head }),
		column(plain, func(a *addition) []byte { return a.row.Mail.Body }),
		first.Entry.IsScheduled(),
		column(plain, func(a *addition) int64 { return a.row.KeepMicros }),
	).Scan(&added, nil, nil)
	if err != nil {
		return nil, nil, err
	}

	slices.Sort(added)
	var passedOver []*addition
	var spareJobs []int64
	for _, a := range plain {
		_, stored := slices.BinarySearch(added, a.Entry.ID)
		if stored {
			a.ID = a.Entry.ID
			continue
		}
		passedOver = append(passedOver, a)
		spareJobs = append(spareJobs, jobs[a.Entry.ID])
	}
	return passedOver, spareJobs, nil
}
