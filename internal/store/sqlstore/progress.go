package sqlstore

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

// A row of message is wide, and is in many indexes. So an update does not write
// it: it appends a row to the small table progress. That row's key is the message's
// id and next revision, so that of two rival updates only one is stored.
//
// A message's rows in progress are later merged into message, and deleted:
//
//   - While it is being sent, they stay. No row of message is in the state sending.
//   - If it has simply been sent, they wait to be merged with those of many others.
//   - After any other update, they are merged in the same transaction.
//
// Whatever reads a message's state or revision therefore looks at progress too.
const (
	// NoProgress is a condition on message: its own row is up to date.
	NoProgress = "(SELECT true FROM progress WHERE id = message.id LIMIT 1) IS NULL"

	// noOutcome is a condition on message: progress does not have it as final.
	noOutcome = "(SELECT true FROM progress WHERE id = message.id AND finished_at IS NOT NULL) IS NULL"

	// isLatest is a condition on progress: the row says how its message stands now.
	isLatest = "(SELECT true FROM progress AS later " +
		"WHERE later.id = progress.id AND later.revision = progress.revision + 1) IS NULL"

	// beingSent is a table with a row for each message that is being sent. The order makes PostgreSQL walk
	// the key. Otherwise it would read every page of progress, which keeps the size of its largest burst.
	beingSent = "(SELECT id, model, member FROM progress WHERE state = 'sending' AND " + isLatest +
		" ORDER BY id) AS being_sent"
)

// latest is an expression for the present value of a column that message and progress both have.
func latest(column string) string {
	const expression = "coalesce(" +
		"(SELECT %[1]s FROM progress WHERE id = message.id ORDER BY revision DESC LIMIT 1), %[1]s)"
	return fmt.Sprintf(expression, column)
}

// Change is an update of one entry, as its row of progress.
type Change struct {
	*store.Entry
	// JSON is the column status: a [step] while the entry is being sent, and otherwise all of its status.
	JSON string
	// Won is true if the row was stored, and false if a rival update came first.
	Won bool
}

// EncodeChanges makes the rows for an update.
func (s *Store) EncodeChanges(entries []*store.Entry) (changes []*Change, err error) {
	for _, entry := range entries {
		change := &Change{Entry: entry}
		if entry.State == queue.Sending {
			change.JSON, err = s.steps.encode(entry)
		} else {
			change.JSON, err = encodeStatus(entry)
		}
		if err != nil {
			return nil, err
		}
		changes = append(changes, change)
	}
	return changes, nil
}

// FinishTime is the column finished_at: zero unless the entry is final.
func (c *Change) FinishTime() time.Time {
	if !c.State.Final() {
		return time.Time{}
	}
	return c.FinishedAt
}

func (c *Change) isSimplySent() bool { return c.State == queue.Sent && !c.MaybeDuplicate }

// ToMergeAtOnce returns the ids that must be merged in the transaction that stores these changes.
func ToMergeAtOnce(changes []*Change) (ids []string) {
	for _, c := range changes {
		if c.State != queue.Sending && !c.isSimplySent() {
			ids = append(ids, c.ID)
		}
	}
	return ids
}

const (
	// mergeBatch is how many sent messages are merged together. More would
	// make each cheaper, but would hold up SQLite's other writes for longer.
	mergeBatch = 256
	// mergeTimeout is short, since a process that is closing waits for a merge.
	mergeTimeout = 2 * time.Second
)

// Committed is called after the commit of some changes. It raises the revisions of those that were stored, and returns
// the entries of the others.
func (s *Store) Committed(changes []*Change) (stale []*store.Entry) {
	var sent []string
	for _, change := range changes {
		if change.Won {
			change.Revision++
		} else {
			stale = append(stale, change.Entry)
		}
		s.steps.remember(change)
		if change.Won && change.isSimplySent() {
			sent = append(sent, change.ID)
		}
	}
	unmerged := s.noteUnmerged(sent)
	if unmerged >= mergeBatch {
		s.mergeInBackground()
	}
	return stale
}

// mergeInBackground starts a merge, unless one is under way.
func (s *Store) mergeInBackground() {
	locked := s.merging.TryLock()
	if !locked {
		return
	}
	go func() {
		defer s.merging.Unlock()
		s.mergeOwn()
	}()
}

// noteUnmerged adds to the messages that this process has yet to merge, and returns how many there are.
func (s *Store) noteUnmerged(sent []string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unmerged = append(s.unmerged, sent...)
	return len(s.unmerged)
}

func (s *Store) takeUnmerged() (ids []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	ids = s.unmerged
	s.unmerged = nil
	return ids
}

// mergeOwn merges the mail that this process has sent. The caller holds s.merging.
func (s *Store) mergeOwn() {
	ctx, cancel := context.WithTimeout(context.Background(), mergeTimeout)
	defer cancel()
	_ = s.mergeAvailable(ctx, s.takeUnmerged()) // the next Prune of any process tries again, and reports a failure
}

// MergeBeforeClosing erases the content of the mail that this process has lately sent.
func (s *Store) MergeBeforeClosing() {
	s.merging.Lock()
	defer s.merging.Unlock()
	s.mergeOwn()
}

// mergeAll merges the mail that any process has sent, even one that has since died.
func (s *Store) mergeAll(ctx context.Context) (err error) {
	own := s.takeUnmerged()
	defer func() {
		if err != nil { // if that is because the process is stopping, MergeBeforeClosing must still find them
			s.noteUnmerged(own)
		}
	}()
	sent, err := Column[string](ctx, s.db, "SELECT id FROM progress WHERE finished_at IS NOT NULL ORDER BY id")
	if err != nil {
		return err
	}
	for ids := range slices.Chunk(sent, mergeBatch) {
		if err := s.mergeAvailable(ctx, ids); err != nil {
			return err
		}
	}
	return nil
}

// mergeAvailable merges some messages, but passes over those that another transaction has locked.
func (s *Store) mergeAvailable(ctx context.Context, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	return s.db.Write(ctx, func(tx Tx) error {
		locked, err := s.lock(ctx, tx, ids)
		if len(locked) == 0 || err != nil {
			return err
		}
		return s.Merge(ctx, tx, locked)
	})
}

// lock returns those of some messages that it could lock without waiting.
func (s *Store) lock(ctx context.Context, tx Tx, ids []string) ([]string, error) {
	return Column[string](ctx, tx, "SELECT id FROM message WHERE id = ANY ($1) FOR UPDATE SKIP LOCKED", ids)
}

// mergeForEdit merges final messages that are about to be edited, because an edit changes only their rows of message.
func (s *Store) mergeForEdit(ctx context.Context, ids ...string) error {
	const query = "SELECT id FROM progress WHERE id = ANY ($1) AND finished_at IS NOT NULL"
	unmerged, err := Column[string](ctx, s.db, query, slices.DeleteFunc(ids, unstorable))
	if len(unmerged) == 0 || err != nil {
		return err
	}
	return s.db.Write(ctx, func(tx Tx) error {
		// With rows locked in one order, two processes cannot wait for each other.
		const lockInOrder = "SELECT id FROM message WHERE id = ANY ($1) ORDER BY id FOR UPDATE"
		locked, err := Column[string](ctx, tx, lockInOrder, unmerged)
		if len(locked) == 0 || err != nil {
			return err
		}
		return s.Merge(ctx, tx, locked)
	})
}

// Merge brings some messages' rows up to date, unless they are being sent.
func (s *Store) Merge(ctx context.Context, tx Tx, ids []string) error {
	for _, statement := range s.MergeStatements() {
		if _, err := tx.Exec(ctx, statement, ids); err != nil {
			return err
		}
	}
	return nil
}

// notRetryable is a condition on message: it is final, and no retry will need its content.
const notRetryable = "(state = 'sent' OR state = 'cancelled')"

// MergeStatements are those of [Store.Merge]. Each takes the ids as $1.
func (s *Store) MergeStatements() []string {
	const (
		toMerge = "FROM progress WHERE id = message.id AND state <> 'sending'"
		update  = "UPDATE message " +
			`SET (revision, state, member, due_at, finished_at, in_doubt, status, prune_at, keep_until) = (
				SELECT revision, state, member, due_at, finished_at, in_doubt, status,
					finished_at + CASE WHEN keep > retention THEN keep ELSE retention END * interval '1 microsecond',
					finished_at + CASE WHEN keep < retention THEN keep END * interval '1 microsecond' ` + toMerge + `)
			WHERE id = ANY ($1) AND revision < (SELECT revision ` + toMerge + ")"
		eraseContent = `DELETE FROM mail WHERE message = ANY (ARRAY(SELECT %s FROM message
			WHERE id = ANY ($1) AND (` + notRetryable + ` AND keep IS NULL) IS TRUE))`
		deleteMerged = `DELETE FROM progress
			WHERE id = ANY ($1) AND revision <= (SELECT revision FROM message WHERE id = progress.id)`
	)
	return []string{update, fmt.Sprintf(eraseContent, s.dialect.MailKey), deleteMerged}
}
