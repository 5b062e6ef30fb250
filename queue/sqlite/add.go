package sqlite

import (
	"cmp"
	"context"

	shared "github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
	"github.com/mailpool/mailpool/queue/internal/measure"
	"github.com/mailpool/mailpool/queue/internal/record"
)

// addition is an entry, encoded by its caller so that the one writer has less to do.
type addition struct {
	*queue.Entry
	result         *shared.Addition
	limits         queue.Limits
	owner          string
	due            int64
	text           string
	tags, metadata string
	mail           record.Mail
	// storedID is the entry's, or that of an earlier one with its key.
	storedID string
}

func (s *store) Add(ctx context.Context, e *queue.Entry, limits queue.Limits) (string, error) {
	a := &shared.Addition{Entry: e, Limits: limits}
	s.AddAll(ctx, a)
	return a.ID, a.Err
}

func (s *store) AddRetry(ctx context.Context, e *queue.Entry, limits queue.Limits) (string, error) {
	return s.Add(ctx, e, limits)
}

func (s *store) AddAll(ctx context.Context, additions ...*shared.Addition) {
	encoded := make([]*addition, 0, len(additions))
	for _, result := range additions {
		a := &addition{Entry: result.Entry, limits: result.Limits, result: result}
		if result.Err = s.encode(a); result.Err == nil {
			encoded = append(encoded, a)
		}
	}
	err := s.writer.do(ctx, write{change: func(tx *statements) error {
		for _, a := range encoded {
			if a.result.Err = a.apply(tx); a.result.Err != nil && !isRefusal(a.result.Err) {
				return a.result.Err
			}
		}
		return nil
	}})
	for _, a := range encoded {
		if a.result.Err = s.explain(cmp.Or(err, a.result.Err)); a.result.Err == nil {
			a.result.ID = a.storedID
			s.ready(a.Model)
		}
	}
}

func (s *store) encode(a *addition) (err error) {
	if r := s.node.roster.Load(); r != nil {
		a.owner = r.Self.Owner()
	}
	if a.due = a.DueAt.UnixMicro(); a.Raw && s.mayHaveOldNode() {
		a.due = parked
	}
	a.tags, a.metadata = record.EncodeLabels(a.Entry)
	if a.text, err = record.EncodeEntry(a.Entry); err == nil {
		a.mail, err = s.codec.Encode(a.Mail)
	}
	return err
}

func (a *addition) apply(tx *statements) error {
	if a.RetryOf == "" {
		return a.add(tx)
	}
	found, err := tx.get("SELECT coalesce(retried_as, '') FROM message WHERE id = ? AND "+record.NotErased, []any{a.RetryOf}, &a.storedID)
	if !found {
		return cmp.Or(err, queue.ErrNotFound)
	} else if a.storedID != "" {
		return nil
	}
	if err := a.add(tx); err != nil {
		return err
	}
	return tx.do("UPDATE OR FAIL message SET retried_as = ? WHERE id = ?", a.storedID, a.RetryOf)
}

func (a *addition) add(tx *statements) error {
	if a.storedID = a.ID; a.Key != "" {
		var fingerprint int64
		found, err := tx.get("SELECT id, fingerprint FROM message WHERE model = ? AND key = ?", []any{a.Model, a.Key}, &a.storedID, &fingerprint)
		if found && fingerprint != a.Fingerprint {
			return queue.ErrKeyConflict
		} else if found || err != nil {
			return err
		}
	}
	bytes := measure.Bytes(a.Mail)
	var newFiles []record.File
	for _, file := range a.mail.Files {
		if stored, err := tx.get("SELECT 1 FROM file WHERE digest = ?", []any{file.Digest}, new(int)); err != nil {
			return err
		} else if !stored {
			newFiles, bytes = append(newFiles, file), bytes+int64(len(file.Blob.Data()))
		}
	}
	if err := a.admit(tx, bytes); err != nil {
		return err
	}
	return a.insert(tx, bytes, newFiles)
}

func (a *addition) admit(tx *statements, bytes int64) error {
	if a.limits.Entries > 0 || a.limits.Bytes > 0 {
		var held queue.Limits
		if _, err := tx.get("SELECT entries, bytes FROM backlog WHERE model = ?", []any{a.Model}, &held.Entries, &held.Bytes); err != nil {
			return err
		}
		if a.limits.Entries > 0 && held.Entries >= a.limits.Entries || a.limits.Bytes > 0 && held.Entries > 0 && held.Bytes+bytes > a.limits.Bytes {
			return queue.ErrFull
		}
	}
	wait, err := spend(tx, measure.FloodCharges(a.Entry, a.limits.PerRecipient))
	if wait > 0 {
		return queue.ErrRateLimited
	}
	return err
}

// insert says OR FAIL because any failure rolls the group back: SQLite then
// need not keep a journal to undo each statement.
func (a *addition) insert(tx *statements, bytes int64, newFiles []record.File) error {
	result, err := tx.exec(`INSERT OR FAIL INTO message (id, model, key, fingerprint, bytes, since, expires_at, state, due_at, entry, retry_of, owner, tags, metadata)
		VALUES (?, ?, ?, ?, ?, ?, ?, 'queued', ?, ?, ?, ?, ?, ?)`, a.ID, a.Model, orNull(a.Key), a.Fingerprint, bytes,
		measure.Since(&a.Status).UnixMicro(), micros(a.ExpiresAt), a.due, a.text, orNull(a.RetryOf), orNull(a.owner), orNull(a.tags), orNull(a.metadata))
	if err != nil {
		return err
	}
	seq, err := result.LastInsertId()
	then := func(query string, args ...any) {
		if err == nil {
			err = tx.do(query, args...)
		}
	}
	then(`INSERT OR FAIL INTO backlog VALUES (?, 1, ?) ON CONFLICT DO UPDATE SET entries = entries + 1, bytes = bytes + excluded.bytes`, a.Model, bytes)
	then("INSERT OR FAIL INTO mail VALUES (?, ?, ?)", seq, a.mail.Head, a.mail.Body)
	for _, address := range measure.Addresses(a.Recipients) {
		then("INSERT OR FAIL INTO recipient VALUES (?, ?)", seq, address)
	}
	for _, tag := range a.Tags {
		then("INSERT OR IGNORE INTO tagged VALUES (?, ?)", tag, a.ID)
	}
	for _, file := range newFiles {
		then("INSERT OR FAIL INTO file VALUES (?, ?)", file.Digest, file.Content())
	}
	for _, file := range a.mail.Files {
		then("INSERT OR FAIL INTO attachment VALUES (?, ?)", seq, file.Digest)
	}
	return err
}
