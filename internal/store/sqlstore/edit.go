package sqlstore

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/mailpool/mailpool/internal/store"
	"github.com/mailpool/mailpool/queue"
)

func (s *Store) Dismiss(ctx context.Context, id string) error {
	if err := s.mergeForEdit(ctx, id); err != nil {
		return err
	}
	_, err := s.db.Exec(ctx, "UPDATE message SET dismissed = true WHERE id = $1 AND "+isFinal, id)
	return err
}

func (s *Store) Reopen(ctx context.Context, retries ...*store.Entry) error {
	const reopen = `UPDATE message SET retried_as = nullif(retried_as, $2),
			dismissed = CASE WHEN $3 AND erased IS NULL THEN NULL ELSE dismissed END
		WHERE id = $1`
	originalOf := func(retry *store.Entry) string { return cmp.Or(retry.RetryOf, retry.ResendOf) }
	// The originals' rows are the ones that get locked, so they set the order.
	byOriginal := func(a, b *store.Entry) int { return cmp.Compare(originalOf(a), originalOf(b)) }
	var rows [][]any
	for _, retry := range slices.SortedFunc(slices.Values(retries), byOriginal) {
		rows = append(rows, []any{originalOf(retry), retry.ID, retry.Route().DismissesOriginal})
	}
	return s.db.Write(ctx, func(tx Tx) error { return execAll(ctx, tx, repeated{reopen, rows}) })
}

const isFinal = "(finished_at IS NOT NULL) IS TRUE"

func (s *Store) Amend(ctx context.Context, entry *store.Entry) (written bool, _ error) {
	status, err := encodeStatus(entry)
	if err != nil {
		return false, err
	}
	if err := s.mergeForEdit(ctx, entry.ID); err != nil {
		return false, err
	}
	const amend = "UPDATE message SET revision = revision + 1, status = $3 WHERE id = $1 AND revision = $2 AND " +
		isFinal
	changed, err := s.db.Exec(ctx, amend, entry.ID, entry.Revision, status)
	return changed == 1, err
}

func (s *Store) Erase(ctx context.Context, address string, cleared ...*store.Entry) (stale []*store.Entry, _ error) {
	const erase = `UPDATE message SET revision = revision + 1, status = $4, addresses = $5,
			erased = true, dismissed = true, metadata = NULL, feedback = NULL, keep_until = NULL
		WHERE id = $1 AND revision = $2 AND coalesce(retried_as, '') = $3 AND ` + isFinal
	if err := s.mergeForEdit(ctx, idsOf(cleared)...); err != nil {
		return nil, err
	}
	cleared = inLockOrder(cleared)
	var rows [][]any
	for _, entry := range cleared {
		status, err := encodeStatus(entry)
		if err != nil {
			return nil, err
		}
		addresses := addressLines(entry.IndexedAddresses())
		rows = append(rows, []any{entry.ID, entry.Revision, entry.RetriedAs, status, addresses})
	}
	err := s.db.Write(ctx, func(tx Tx) error {
		changed, err := tx.ExecEach(ctx, erase, rows)
		if err != nil {
			return err
		}
		stale = nil
		var mails, addressed, accounts [][]any
		var labels []repeated
		written := []string{}
		for i, entry := range cleared {
			if changed[i] == 0 {
				stale = append(stale, entry)
				continue
			}
			mails = append(mails, []any{entry.ID})
			labels = append(labels, eraseKey(entry)...)
			written = append(written, entry.ID)
			addressed = append(addressed, []any{address, entry.ID})
			accounts = append(accounts, []any{store.RecipientAccount(entry.Model, address)})
		}
		if err := execAll(ctx, tx, labels...); err != nil {
			return err
		}
		if err := eraseTags(ctx, tx, written); err != nil {
			return err
		}
		return execAll(ctx, tx,
			repeated{"DELETE FROM mail WHERE " + s.mailOfMessage(), mails},
			repeated{deleteAddressed, addressed},
			repeated{"DELETE FROM charge WHERE account = $1", accounts},
		)
	})
	return stale, err
}

// eraseKey returns the statements that file an entry under the digest of its key, if it has one.
// An earlier message with that digest is past its retention, and gives it up.
func eraseKey(entry *store.Entry) []repeated {
	if !strings.HasPrefix(entry.Key, store.DigestPrefix) {
		return nil
	}
	const giveUp = `UPDATE message SET key = NULL WHERE key = $1 AND model = $2 AND id < $3
		AND replaced_by = (SELECT replaced_by FROM message WHERE id = $3)`
	return []repeated{
		{giveUp, [][]any{{entry.Key, entry.Model, entry.ID}}},
		{"UPDATE message SET key = $1 WHERE id = $2 AND (key IS NOT NULL) IS TRUE", [][]any{{entry.Key, entry.ID}}},
	}
}

// eraseTags leaves messages only their [store.ErasedTags].
func eraseTags(ctx context.Context, tx Tx, ids []string) error {
	var id string
	var tagList []byte
	var messages, tagged [][]any
	err := tx.Query(ctx, "SELECT id, tags FROM message WHERE id = ANY ($1)", []any{ids}, []any{&id, &tagList}, func() {
		var tags []string
		decodeOptional(tagList, &tags)
		left := store.ErasedTags(tags)
		if len(left) < len(tags) {
			messages = append(messages, []any{id, toJSON(left)})
		}
		for _, tag := range tags {
			if !slices.Contains(left, tag) {
				tagged = append(tagged, []any{tag, id})
			}
		}
	})
	if err != nil {
		return err
	}
	return execAll(ctx, tx,
		repeated{"UPDATE message SET tags = nullif($2, 'null') WHERE id = $1", messages},
		repeated{"DELETE FROM tagged WHERE tag = $1 AND id = $2", tagged},
	)
}

// lockQueued locks a queued message's row, with an update that changes nothing. Only a later statement is sure to see
// what the lock's previous holder wrote.
const lockQueued = "UPDATE message SET member = member WHERE id = $1 AND revision = $2 AND (state = 'queued') IS TRUE"

func (s *Store) Withdraw(ctx context.Context, entries ...*store.Entry) (stale []*store.Entry, _ error) {
	const inProgress = "SELECT id FROM progress WHERE id = ANY ($1)"
	const refund = "DELETE FROM charge WHERE account = $1 " +
		"AND total = (SELECT max(total) FROM charge WHERE account = $1)"
	entries = inLockOrder(entries)
	var rows [][]any
	for _, e := range entries {
		rows = append(rows, []any{e.ID, e.Revision})
	}
	err := s.db.Write(ctx, func(tx Tx) error {
		changed, err := tx.ExecEach(ctx, lockQueued, rows)
		if err != nil {
			return err
		}
		started, err := Column[string](ctx, tx, inProgress, idsOf(entries))
		if err != nil {
			return err
		}
		stale = nil
		taken := []string{}
		var accounts [][]any
		for i, entry := range entries {
			if changed[i] == 0 || slices.Contains(started, entry.ID) {
				stale = append(stale, entry)
				continue
			}
			taken = append(taken, entry.ID)
			for _, address := range store.Addresses(store.Named(&entry.Status)) {
				accounts = append(accounts, []any{store.RecipientAccount(entry.Model, address)})
			}
		}
		if err := s.deleteMessages(ctx, tx, taken); err != nil {
			return err
		}
		return execAll(ctx, tx, repeated{refund, accounts})
	})
	return stale, err
}

const deleteAddressed = "DELETE FROM addressed WHERE address = $1 AND id = $2"

// deleteMessages takes messages out of every table and figure. The schema itself deletes their mail.
func (s *Store) deleteMessages(ctx context.Context, tx Tx, ids []string) error {
	const statement = `DELETE FROM message WHERE id = ANY ($1)
		RETURNING id, model, state, bytes, CASE WHEN scheduled THEN 1 ELSE 0 END, addresses, tags`
	var id, model, state, addresses string
	var bytes, scheduled int64
	var tagList []byte
	var addressed, tagged, backlogs [][]any
	outcomes := map[store.Tally]int{}
	into := []any{&id, &model, &state, &bytes, &scheduled, &addresses, &tagList}
	err := tx.Query(ctx, statement, []any{ids}, into, func() {
		for _, address := range splitAddressLines(addresses) {
			addressed = append(addressed, []any{address, id})
		}
		var tags []string
		decodeOptional(tagList, &tags)
		for _, tag := range tags {
			tagged = append(tagged, []any{tag, id})
		}
		if queue.State(state).Final() {
			outcomes[store.Tally{Model: model, What: state}]--
		} else {
			backlogs = append(backlogs, []any{model, -1, -bytes, -scheduled})
		}
	})
	if err != nil {
		return err
	}
	if err := AddToTallies(ctx, tx, outcomes); err != nil {
		return err
	}
	return execAll(ctx, tx,
		repeated{deleteAddressed, addressed},
		repeated{"DELETE FROM tagged WHERE tag = $1 AND id = $2", tagged},
		repeated{s.dialect.AdjustBacklog, backlogs},
	)
}

func idsOf(entries []*store.Entry) []string {
	ids := make([]string, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return ids
}

// inLockOrder sorts entries by id. While all processes lock rows in one order, no two can wait for each other.
func inLockOrder(entries []*store.Entry) []*store.Entry {
	byID := func(a, b *store.Entry) int { return cmp.Compare(a.ID, b.ID) }
	return slices.SortedStableFunc(slices.Values(entries), byID)
}

// repeated is a statement, and its arguments for each time that it is to run.
type repeated struct {
	statement string
	args      [][]any
}

func execAll(ctx context.Context, tx Tx, statements ...repeated) error {
	for _, r := range statements {
		if _, err := tx.ExecEach(ctx, r.statement, r.args); err != nil {
			return err
		}
	}
	return nil
}
