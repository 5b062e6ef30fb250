package sqlstore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// Selection is a query for entries.
type Selection struct {
	// From is what follows that word: the table message, and the conditions on it.
	From string
	Args []any
	// ToSend marks a query for mail that is about to be sent. Each entry comes with
	// its mail, if that is small. From must have the condition [NoProgress].
	ToSend bool
	// Column, unless it is empty, is one more to read. It is scanned into
	// Into before Visit is called with the row's entry.
	Column string
	Into   any
	Visit  func(*store.Entry)

	// slow marks a query that may read many rows, and so must not hold up look-ups.
	slow bool
}

// Select returns entries. A damaged one has the reason "damaged", and what could be saved of it.
func (s *Store) Select(ctx context.Context, selection Selection) (found []*store.Entry, _ error) {
	var row storedEntry
	var head, body []byte
	columns := entryColumns
	into := row.fields()
	if selection.ToSend {
		ofSmallMail := fmt.Sprintf("FROM mail WHERE mail.message = message.%s AND bytes <= %d",
			s.dialect.MailKey, store.SmallMail)
		columns += ", (SELECT head " + ofSmallMail + "), (SELECT body " + ofSmallMail + ")"
		into = append(into, &head, &body)
	} else {
		columns += ", " + progressColumn
		into = append(into, &row.progress)
	}
	if selection.Column != "" {
		columns += ", " + selection.Column
		into = append(into, selection.Into)
	}
	query := s.db.Query
	if selection.slow {
		query = s.db.Scan
	}

	var damaged []*store.Entry
	err := query(ctx, "SELECT "+columns+" FROM "+selection.From, selection.Args, into, func() {
		entry, whole := row.decode()
		found = append(found, entry)
		if !whole {
			damaged = append(damaged, entry)
		} else if head != nil {
			entry.Mail, _ = s.codec.decode(head, body, nil) // Load reads what is missing, and meets any damage again
		}
		if selection.Visit != nil {
			selection.Visit(entry)
		}
	})
	if err != nil {
		return nil, err
	}
	for _, e := range damaged {
		if err := s.salvage(ctx, e); err != nil {
			return nil, err
		}
	}
	return found, nil
}

func (s *Store) Entries(ctx context.Context, ids []string) ([]*store.Entry, error) {
	ids = slices.DeleteFunc(slices.Clone(ids), unstorable)
	if len(ids) == 1 { // a status must not wait behind listings
		return s.Select(ctx, Selection{From: "message WHERE id = $1", Args: []any{ids[0]}})
	}
	return s.Select(ctx, Selection{From: "message WHERE id = ANY ($1) ORDER BY id DESC", Args: []any{ids}, slow: true})
}

func (s *Store) WithKeys(ctx context.Context, model string, keys []string) ([]*store.Entry, error) {
	return s.Select(ctx, Selection{
		From: "message /*INDEXED BY message_key*/ WHERE key = ANY ($1) AND key IS NOT NULL " +
			"AND (model = $2 AND replaced_by = '') IS TRUE",
		Args: []any{slices.DeleteFunc(slices.Clone(keys), unstorable), model},
	})
}

func (s *Store) Load(ctx context.Context, id string) (*store.Mail, error) {
	const notSent = `(SELECT true FROM progress WHERE id = $1 AND state = 'sent') IS NULL`
	const kept = "(SELECT keep FROM message WHERE id = $1) IS NOT NULL"
	query := "SELECT head, body FROM mail WHERE " + s.mailOfMessage() + " AND (" + notSent + " OR " + kept + ")"
	var head, body []byte
	found, err := Get(ctx, s.db, query, []any{id}, &head, &body)
	if !found {
		return nil, cmp.Or(err, store.ErrNotFound)
	}
	return s.codec.decode(head, body, func(digest string) (content []byte, _ error) {
		_, err := Get(ctx, s.db, "SELECT content FROM file WHERE digest = $1", []any{digest}, &content)
		return content, err
	})
}

// mailOfMessage is a condition on mail, which picks that of the message with the id $1.
func (s *Store) mailOfMessage() string {
	return "message = (SELECT " + s.dialect.MailKey + " FROM message WHERE id = $1)"
}

func (s *Store) Revisions(ctx context.Context, ids []string) (map[string]int, error) {
	query := "SELECT id, " + latest("revision") +
		" FROM message WHERE id = ANY ($1) AND (finished_at IS NULL) IS TRUE AND " + noOutcome
	var id string
	var revision int
	revisions := map[string]int{}
	err := s.db.Query(ctx, query, []any{ids}, []any{&id, &revision}, func() { revisions[id] = revision })
	return revisions, err
}

func (s *Store) Backlogs(ctx context.Context) (map[string]store.Backlog, error) {
	const (
		ofModel = " WHERE model = b.model AND finished_at IS NULL AND " + noOutcome
		query   = `SELECT model, CAST(sum(entries) AS bigint), CAST(sum(sending) AS bigint),
				CAST(sum(scheduled) AS bigint),
				(SELECT since  FROM message /*INDEXED BY message_since*/` + ofModel + ` ORDER BY since LIMIT 1),
				(SELECT due_at FROM message /*INDEXED BY message_due*/` + ofModel + ` ORDER BY due_at LIMIT 1)
			FROM (SELECT model, entries, scheduled, 0 AS sending FROM backlog
				UNION ALL SELECT model, 0, 0, 1 FROM ` + beingSent + `) AS b
			GROUP BY model HAVING sum(entries) > 0`
	)
	var model string
	var unfinished int
	var backlog store.Backlog
	backlogs := map[string]store.Backlog{}
	into := []any{
		&model, &unfinished, &backlog.Sending, &backlog.Scheduled,
		timeColumn{&backlog.Oldest}, timeColumn{&backlog.NextDue},
	}
	err := s.db.Query(ctx, query, nil, into, func() {
		backlog.Queued = unfinished - backlog.Sending
		if backlog.Oldest.After(time.Now()) {
			backlog.Oldest = time.Time{}
		}
		backlogs[model] = backlog
	})
	return backlogs, err
}

func (s *Store) Expired(ctx context.Context, exceptModels []string) ([]*store.Entry, error) {
	return s.Select(ctx, Selection{
		From: `message /*INDEXED BY message_expiry*/
			WHERE finished_at IS NULL AND expires_at <= $1 AND (state = 'queued' AND model <> ALL ($2)) IS TRUE
			AND ` + NoProgress + ` ORDER BY expires_at LIMIT $3`,
		Args: []any{time.Now(), append([]string{}, exceptModels...), store.SweepBatch},
	})
}

func (s *Store) Abandoned(ctx context.Context) ([]*store.Entry, error) {
	return s.Select(ctx, Selection{
		From: `message WHERE id = ANY (ARRAY(SELECT id FROM ` + beingSent + `
			WHERE NOT EXISTS (SELECT 1 FROM member WHERE id = being_sent.member) LIMIT $1))`,
		Args: []any{store.SweepBatch},
	})
}
