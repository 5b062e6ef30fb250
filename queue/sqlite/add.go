package sqlite

import (
	"cmp"
	"context"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/internal/store/sqlstore"
)

// addition is an entry with its row. The caller of Add encodes it, so that the one writer has less to do.
type addition struct {
	*store.Addition
	row sqlstore.Row
}

func (s *sqliteStore) Add(ctx context.Context, additions ...*store.Addition) {
	encoded := make([]addition, 0, len(additions))
	for _, a := range additions {
		var row sqlstore.Row
		row, a.Err = s.Encode(a.Entry)
		if a.Err == nil {
			encoded = append(encoded, addition{a, row})
		}
	}
	err := s.db.write(ctx, func(tx *transaction) error {
		for _, a := range encoded {
			a.Replaced = ""
			a.ID, a.Err = a.apply(tx)
			if a.Err != nil && !store.IsRefusal(a.Err) {
				return a.Err
			}
		}
		return nil
	})
	for _, a := range encoded {
		a.Err = cmp.Or(err, a.Err)
		if a.Err != nil {
			a.ID = ""
		} else {
			s.ready(a.Entry.Model)
		}
	}
}

func (a addition) apply(tx *transaction) (id string, _ error) {
	switch {
	case a.Entry.RetryOf != "":
		return a.addRetry(tx)
	case a.Entry.ResendOf != "":
		return a.addResend(tx)
	}
	return a.add(tx)
}

func (a addition) addResend(tx *transaction) (id string, _ error) {
	found, err := tx.get("SELECT 1 FROM message WHERE id = ? AND erased IS NULL", []any{a.Entry.ResendOf}, new(int))
	if !found {
		return "", cmp.Or(err, store.ErrNotFound)
	}
	return a.add(tx)
}

func (a addition) addRetry(tx *transaction) (id string, _ error) {
	original := a.Entry.RetryOf
	const retryOf = "SELECT coalesce(retried_as, '') FROM message WHERE id = ? AND erased IS NULL AND replaced_by = ''"
	found, err := tx.get(retryOf, []any{original}, &id)
	if !found {
		return "", cmp.Or(err, store.ErrNotFound)
	}
	if id != "" {
		return id, nil
	}
	id, err = a.add(tx)
	if err != nil {
		return "", err
	}
	return id, tx.do("UPDATE OR FAIL message SET retried_as = ? WHERE id = ?", id, original)
}

func (a addition) add(tx *transaction) (id string, _ error) {
	earlier, err := a.earlierWithKey(tx)
	switch {
	case err != nil:
		return "", err
	case earlier == nil:
	case a.Repeats(earlier):
		return earlier.ID, nil
	case !a.Replace:
		return "", store.ErrKeyConflict
	}
	bytes := a.Entry.Mail.OwnBytes()
	var newFiles []sqlstore.File
	for _, file := range a.row.Mail.Files {
		stored, err := tx.get("SELECT 1 FROM file WHERE digest = ?", []any{file.Digest}, new(int))
		if err != nil {
			return "", err
		}
		if !stored {
			newFiles = append(newFiles, file)
			bytes += int64(len(file.Content()))
		}
	}
	if earlier == nil {
		err = a.checkLimits(tx, a.Limits, bytes)
	} else {
		err = a.replace(tx, earlier.ID, bytes)
	}
	if err != nil {
		return "", err
	}
	return a.Entry.ID, a.insert(tx, bytes, newFiles)
}

// earlierWithKey returns the message that has the entry's key, or nil. It has only what [store.Addition.Repeats] reads.
// A message that is past its retention, and only waits to be pruned, gives up its key.
func (a addition) earlierWithKey(tx *transaction) (*store.Entry, error) {
	entry := a.Entry
	if entry.Key == "" {
		return nil, nil
	}
	const query = `SELECT id, request_digest, state, erased IS NOT NULL,
			(coalesce(finished_at, (SELECT max(finished_at) FROM progress WHERE id = message.id))
				+ coalesce(message.retention, m.retention) <= ?) IS TRUE
		FROM message LEFT JOIN migrated_model AS m USING (model)
		WHERE key = ? AND message.model = ? AND replaced_by = ''`
	var earlier store.Entry
	var past bool
	found, err := tx.get(query, []any{time.Now(), entry.Key, entry.Model},
		&earlier.ID, &earlier.Fingerprint, &earlier.State, &earlier.Erased, &past)
	switch {
	case !found:
		return nil, err
	case past:
		return nil, tx.do("UPDATE OR FAIL message SET key = NULL WHERE id = ?", earlier.ID)
	}
	return &earlier, nil
}

// replace marks an earlier message and its retries as replaced, unless the limits refuse the new one.
func (a addition) replace(tx *transaction, earlier string, bytes int64) error {
	const (
		untried = "SELECT scheduled IS TRUE FROM message WHERE id = ? AND revision = 0 AND addresses = ? AND " +
			sqlstore.NoProgress
		// With its expires_at past, the next sweep finds it, should this process die before it can cancel it.
		mark = `UPDATE OR FAIL message SET replaced_by = ?, expires_at = ? WHERE id = ?
			RETURNING coalesce(retried_as, '')`
	)
	var wasScheduled bool
	takesItsPlace, err := tx.get(untried, []any{earlier, a.row.AddressLines()}, &wasScheduled)
	if err != nil {
		return err
	}
	limits := a.Limits
	if takesItsPlace {
		limits = limits.InPlaceOf(wasScheduled, a.Entry)
	}
	err = a.checkLimits(tx, limits, bytes)
	for id := earlier; id != "" && err == nil; {
		a.Replaced = id
		id = ""
		_, err = tx.get(mark, []any{a.Entry.ID, time.Now(), a.Replaced}, &id)
	}
	return err
}

// checkLimits refuses an entry that does not fit the limits. If it fits, its recipients are charged.
func (a addition) checkLimits(tx *transaction, limits store.Limits, bytes int64) error {
	bound := limits.Bound(a.Entry)
	if bound > 0 || limits.Bytes > 0 {
		held, err := tx.backlog(a.Entry.Model)
		if err != nil {
			return err
		}
		alike := held.entries - held.scheduled
		if a.Entry.IsScheduled() {
			alike = held.scheduled
		}
		tooMany := bound > 0 && alike >= bound
		tooLarge := limits.Bytes > 0 && held.entries > 0 && held.bytes+bytes > limits.Bytes // any one mail fits
		if tooMany || tooLarge {
			return store.ErrFull
		}
	}
	wait, err := spend(tx, limits.RecipientCharges(a.Entry))
	if wait > 0 {
		return store.ErrRateLimited
	}
	return err
}

// insert stores the entry's rows. It says OR FAIL because any failure rolls the whole group back, so SQLite need not
// keep a journal to undo each statement.
func (a addition) insert(tx *transaction, bytes int64, newFiles []sqlstore.File) error {
	const insertMessage = `INSERT OR FAIL INTO message (id, model, key, request_digest, bytes, since, expires_at,
			retention, keep, state, due_at, retry_of, addresses, tags, metadata, status, scheduled)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), 'queued', ?, ?, ?, ?, ?, ?, nullif(?, false))`
	entry := a.Entry
	row := &a.row
	result, err := tx.run(insertMessage, entry.ID, entry.Model, orNull(entry.Key), entry.Fingerprint, bytes,
		entry.WaitingSince(), entry.ExpiresAt, row.RetentionMicros, row.KeepMicros, entry.DueAt, orNull(entry.RetryOf),
		row.AddressLines(), orNull(row.Tags), orNull(row.Metadata), row.Status, entry.IsScheduled())
	if err != nil {
		return err
	}
	size := backlogSize{entries: 1, bytes: bytes}
	if entry.IsScheduled() {
		size.scheduled = 1
	}
	tx.added[entry.Model] = tx.added[entry.Model].plus(size)

	seq, err := result.LastInsertId()
	insert := func(statement string, args ...any) {
		if err == nil {
			err = tx.do(statement, args...)
		}
	}
	insert("INSERT OR FAIL INTO mail VALUES (?, ?, ?)", seq, row.Mail.Head, row.Mail.Body)
	for _, address := range row.Addresses {
		insert("INSERT OR FAIL INTO addressed VALUES (?, ?)", address, entry.ID)
	}
	for _, tag := range entry.Tags {
		insert("INSERT OR IGNORE INTO tagged VALUES (?, ?)", tag, entry.ID)
	}
	for _, file := range newFiles {
		insert("INSERT OR FAIL INTO file VALUES (?, ?)", file.Digest, file.Content())
	}
	for _, file := range row.Mail.Files {
		insert("INSERT OR FAIL INTO attachment VALUES (?, ?)", seq, file.Digest)
	}
	return err
}
