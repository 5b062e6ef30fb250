package sqlstore

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"log/slog"
	"strings"
	"time"

	"github.com/mailpool/mailpool/internal/store"
)

// Format is the version of both schemas.
const Format = 3

// CheckFormat refuses an unfinished copy, a store that is newer than this release, and an
// older one if it may not be migrated.
func CheckFormat(format int, opts store.Options) error {
	switch {
	case format == UnfinishedCopy:
		return errUnfinishedCopy
	case format > Format:
		return fmt.Errorf("it has format %d, from a newer mailpool; this one reads up to format %d", format, Format)
	case format > 0 && format < Format && opts.NoMigration:
		return fmt.Errorf(`it has format %d, and a command that only reads does not migrate it to format %d: `+
			`stop the older mailpool, and start "mailpool serve" or "mailpool send --drain" first`, format, Format)
	}
	return nil
}

// StillInUse is the refusal to migrate a store under the processes that it names.
func StillInUse(format int, processes []string) error {
	return fmt.Errorf("it must be migrated from format %d to %d, but an older mailpool is using it: stop %s",
		format, Format, strings.Join(processes, ", and "))
}

const (
	migrationPage = 1000
	progressEvery = 2 * time.Second

	// unknownRetention is how long events are held after a migration, at most,
	// until a service says how long it wants them.
	unknownRetention = 7 * 24 * time.Hour
)

// Migration takes a schema to the present format, within one transaction.
type Migration struct {
	Tx Tx
	// Script runs SQL of several statements.
	Script func(ctx context.Context, script string) error
	// Files has, in migrations/, the script for each format. That of format 3 is in three parts.
	Files fs.FS
	Log   *slog.Logger
}

// From migrates from a format, which is 0 for an empty database.
func (m Migration) From(ctx context.Context, format int) error {
	if format == 0 {
		m.Log = slog.New(slog.DiscardHandler)
	}
	m.Log.Warn("migrating the store", "from_format", format, "to_format", Format)
	// steps[n] takes a store from format n to the next.
	steps := [Format]func() error{
		func() error { return m.run(ctx, "001.sql") },
		func() error { return m.run(ctx, "002.sql") },
		func() error { return m.toFormat3(ctx) },
	}
	for _, step := range steps[format:] {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (m Migration) toFormat3(ctx context.Context) error {
	if err := m.run(ctx, "003_begin.sql"); err != nil {
		return err
	}
	if err := m.convertMessages(ctx); err != nil {
		return err
	}
	m.Log.Warn("migrating the store: building its indexes")
	if err := m.run(ctx, "003_end.sql"); err != nil {
		return err
	}
	if err := m.moveSending(ctx); err != nil {
		return err
	}
	return m.keepEvents(ctx)
}

// moveSending has the table progress, and not message, say which mail was being sent.
func (m Migration) moveSending(ctx context.Context) error {
	const (
		addStep = `INSERT INTO progress (id, revision, model, state, due_at, status)
			SELECT id, revision + 1, model, state, due_at, CAST($2 AS text) FROM message WHERE id = $1`
		requeue = "UPDATE message SET state = 'queued' WHERE state = 'sending'"
	)
	var id string
	var text []byte
	var rows [][]any
	err := m.Tx.Query(ctx, "SELECT id, status FROM message WHERE state = 'sending'", nil, []any{&id, &text}, func() {
		var e store.Entry
		decodeOptional(text, &e) // a damaged row stays damaged
		rows = append(rows, []any{id, toJSON(stepOf(&e, storedLists{}))})
	})
	if err != nil {
		return err
	}
	return execAll(ctx, m.Tx, repeated{addStep, rows}, repeated{requeue, [][]any{nil}})
}

func (m Migration) run(ctx context.Context, name string) error {
	script, err := fs.ReadFile(m.Files, "migrations/"+name)
	if err == nil {
		err = m.Script(ctx, string(script))
	}
	if err != nil {
		return fmt.Errorf("migration %s: %w", name, err)
	}
	return nil
}

// convertMessages converts the messages a page at a time, which bounds its memory and lets it log its progress.
func (m Migration) convertMessages(ctx context.Context) error {
	const nextPage = `SELECT count(*), coalesce(max(id), '')
		FROM (SELECT id FROM message WHERE id > $1 ORDER BY id LIMIT $2) AS page`
	convertPage, err := fs.ReadFile(m.Files, "migrations/003_page.sql")
	if err != nil {
		return err
	}
	var total, done int
	if _, err := Get(ctx, m.Tx, "SELECT count(*) FROM message", nil, &total); err != nil {
		return err
	}
	for after, logged := "", time.Now(); ; {
		var count int
		var last string
		_, err := Get(ctx, m.Tx, nextPage, []any{after, migrationPage}, &count, &last)
		if count == 0 || err != nil {
			return err
		}
		if err := m.convertLegacyText(ctx, after, last); err != nil {
			return err
		}
		if _, err := m.Tx.Exec(ctx, string(convertPage), after, last); err != nil {
			return fmt.Errorf("migration 003_page.sql: %w", err)
		}
		after = last
		done += count
		if time.Since(logged) >= progressEvery {
			m.Log.Warn("migrating the store", "messages_done", done, "messages", total)
			logged = time.Now()
		}
	}
}

// Before format 3, these phrases in a status were the only record of the facts that they state.
const (
	legacyUnfit      = "this server cannot carry the message: "
	legacyComposing  = "putting the message together"
	legacyCrashed    = "the process stopped while " + legacyComposing
	legacyRedirected = " (the sandbox redirected it to "
)

// convertLegacyText fills in the fields that older formats recorded only as text, or not at all.
func (m Migration) convertLegacyText(ctx context.Context, after, last string) error {
	const query = `SELECT id, entry FROM message WHERE id > $1 AND id <= $2 AND (
		strpos(entry, $3) > 0 OR strpos(entry, $4) > 0 OR strpos(entry, $5) > 0 OR
		finished_at IS NOT NULL AND state <> 'sent' AND strpos(entry, '"reason":') = 0) IS TRUE`
	var id string
	var text []byte
	var rows [][]any
	args := []any{after, last, legacyUnfit, legacyComposing, legacyRedirected}
	err := m.Tx.Query(ctx, query, args, []any{&id, &text}, func() {
		var e store.Entry
		if json.Unmarshal(text, &e) == nil { // a damaged row stays as it is
			parseLegacyText(&e)
			rows = append(rows, []any{id, toJSON(&e)})
		}
	})
	if err != nil {
		return err
	}
	return execAll(ctx, m.Tx, repeated{"UPDATE message SET entry = $2 WHERE id = $1", rows})
}

func parseLegacyText(entry *store.Entry) {
	n := len(entry.History)
	if n > 0 && entry.History[n-1].Reply == legacyComposing {
		entry.Composing = true
		entry.History = entry.History[:n-1]
	}
	for _, attempt := range entry.History {
		if attempt.Reply == legacyCrashed {
			entry.Crashes++
		}
		if strings.HasPrefix(attempt.Reply, legacyUnfit) {
			entry.Reroute(func(r *store.Routing) { r.UnfitServers = append(r.UnfitServers, attempt.Server) })
		}
	}
	for i, recipient := range entry.Recipients {
		if strings.Contains(recipient.Reply, legacyRedirected) {
			entry.Reroute(func(r *store.Routing) { r.Redirected = append(r.Redirected, i) })
		}
	}
	if entry.Reason == "" && entry.State.Final() {
		entry.Reason = store.ReasonFor(entry.Recipients)
	}
}

// keepEvents subscribes to events for a store that had them in use. It then goes on recording them, and prunes none,
// until its service is back.
func (m Migration) keepEvents(ctx context.Context) error {
	names, err := Column[string](ctx, m.Tx, "SELECT name FROM document WHERE strpos(name, $1) = 1", store.WebhookPrefix)
	if err != nil {
		return err
	}
	hasEvents, err := Get(ctx, m.Tx, "SELECT 1 FROM event LIMIT 1", nil, new(int))
	if err != nil {
		return err
	}
	if hasEvents {
		names = append(names, unknownSubscriber)
	}
	var rows [][]any
	for _, name := range names {
		rows = append(rows, []any{name, time.Now().Add(unknownRetention)})
	}
	return execAll(ctx, m.Tx, repeated{"INSERT INTO subscription (name, until) VALUES ($1, $2)", rows})
}
