package upgrade

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// openGrownFixture returns a store of format 2 with so many copies of the fixture's messages "sent" and "paused".
// Each has an id, a key and an address of its own. They are written by SQL, since to send them would take too long.
func openGrownFixture(tb testing.TB, kind storeKind, sent, paused int) *fixture {
	tb.Helper()
	f := openServiceFixture(tb, format2, kind)
	f.addCopies("sent", sent)
	f.addCopies("paused", paused)
	f.awaitNoSessions()

	// A webhook would be owed an event for every copy.
	c := f.serviceConfig()
	c.more = unsubscribeKey + "\nevents: true"
	f.configure(c)
	return f
}

// A copy's id is the start of the original's, and then the copy's number in ten digits.
const idPrefixLength = 16

// copyOf returns the status that the ith copy of a message has, counting from 1.
func copyOf(original status, name string, i int) status {
	c := original
	c.ID = fmt.Sprintf("%s%010d", original.ID[:idPrefixLength], i)
	c.MessageID = strings.Replace(original.MessageID, original.ID, c.ID, 1)
	c.Key = fmt.Sprint(original.Key, i)
	c.Recipients = slices.Clone(original.Recipients)
	c.Recipients[0].Address = fmt.Sprint(name, i, "@example.com")
	return c
}

func (f *fixture) addCopies(name string, n int) {
	f.tb.Helper()
	script := sqliteCopies
	if f.kind == postgres {
		script = postgresCopies
	}
	id := f.IDs[name]
	script = strings.ReplaceAll(script, "{entry}", entryOfCopy)
	f.execute(strings.NewReplacer(
		"{id}", id,
		"{prefix}", id[:idPrefixLength],
		"{name}", name,
		"{n}", fmt.Sprint(n),
	).Replace(script))
}

const entryOfCopy = `replace(replace(replace(CAST(m.entry AS text),
	m.id, c.id), m.key, m.key || c.i), '{name}@example.com', c.address)`

const sqliteCopies = `
PRAGMA cache_size = -200000;
BEGIN;
CREATE TEMP TABLE c AS
	WITH RECURSIVE numbers (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < {n})
	SELECT i, (SELECT max(seq) FROM message) + i AS seq, printf('{prefix}%010d', i) AS id,
		'{name}' || i || '@example.com' AS address
	FROM numbers;
CREATE TEMP TABLE m AS SELECT * FROM message WHERE id = '{id}';

INSERT INTO message (seq, id, model, key, fingerprint, bytes, since, expires_at, revision, state, due_at, finished_at,
		tags, metadata, node, entry)
	SELECT c.seq, c.id, model, key || i, fingerprint, bytes, since, expires_at, revision, state, due_at, finished_at,
		tags, metadata, node, {entry}
	FROM m, c;
INSERT INTO recipient SELECT seq, address FROM c;
INSERT INTO tagged SELECT value, c.id FROM m, json_each(m.tags), c;
INSERT INTO mail SELECT c.seq, head, body FROM m JOIN mail ON mail.message = m.seq, c;
INSERT INTO event (id, type, at, model, message, address, data)
	SELECT c.id, type, at, model, c.id, e.address, data FROM event e, c WHERE message = '{id}';

UPDATE backlog SET entries = entries + {n}, bytes = backlog.bytes + {n} * m.bytes
	FROM m WHERE backlog.model = m.model AND m.finished_at IS NULL;
INSERT INTO counter SELECT 0, model, state, {n} FROM m WHERE finished_at IS NOT NULL
	ON CONFLICT DO UPDATE SET count = count + {n};
COMMIT;`

const postgresCopies = `
SET search_path = mailpool;
CREATE TEMP TABLE c AS
	SELECT i, '{prefix}' || lpad(i::text, 10, '0') AS id, '{name}' || i || '@example.com' AS address
	FROM generate_series(1, {n}) AS i;
CREATE TEMP TABLE m AS SELECT * FROM message WHERE id = '{id}';

INSERT INTO message (id, model, key, fingerprint, bytes, since, expires_at, revision, state, due_at, finished_at,
		tags, metadata, node, entry)
	SELECT c.id, model, key || i, fingerprint, bytes, since, expires_at, revision, state, due_at, finished_at,
		tags, metadata, node, {entry}::json
	FROM m, c;
ANALYZE message; -- or the foreign keys would be checked by a plan for a tiny table
INSERT INTO recipient SELECT id, address FROM c;
INSERT INTO mail SELECT c.id, head, body FROM mail, c WHERE message = '{id}';
INSERT INTO river_job (args, kind, queue, max_attempts, state, scheduled_at)
	SELECT jsonb_build_object('id', c.id), kind, queue, max_attempts, state, scheduled_at
	FROM river_job, c WHERE args ->> 'id' = '{id}' AND finalized_at IS NULL AND EXISTS (
		SELECT FROM m WHERE finished_at IS NULL);
INSERT INTO event (seq, id, type, at, model, message, address, data)
	SELECT (SELECT max(seq) FROM event) + i, c.id, type, at, model, c.id, e.address, data
	FROM event e, c WHERE message = '{id}';

SELECT tally(model, {n}, {n} * bytes) FROM m WHERE finished_at IS NULL;
INSERT INTO counter SELECT 0, model, state, 0, {n} FROM m WHERE finished_at IS NOT NULL;
ANALYZE;`
