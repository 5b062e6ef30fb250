-- A process of the release before may still be running. It rewrites entry, and
-- inserts into every table but message by position, so only message gains columns.
ALTER TABLE message ADD COLUMN retry_of   TEXT;
ALTER TABLE message ADD COLUMN retried_as TEXT;
ALTER TABLE message ADD COLUMN tags       TEXT; -- JSON
ALTER TABLE message ADD COLUMN metadata   TEXT; -- JSON
ALTER TABLE message ADD COLUMN dismissed  INTEGER; -- true or null
ALTER TABLE message ADD COLUMN duplicate  INTEGER; -- true if it has reached someone, perhaps twice
ALTER TABLE message ADD COLUMN node       TEXT; -- the process that wrote it last
ALTER TABLE message ADD COLUMN owner      TEXT; -- the command whose own message it is
CREATE INDEX message_owner ON message (owner, model, due_at) WHERE owner IS NOT NULL AND finished_at IS NULL;

-- These two indexes are replaced, so that a search by model or by address reads only its page.
DROP INDEX message_state;
CREATE INDEX message_state ON message (state, model, id);
DROP INDEX recipient_address;
CREATE TABLE addressed (
    address TEXT NOT NULL,
    id      TEXT NOT NULL,
    PRIMARY KEY (address, id)
) WITHOUT ROWID;
INSERT INTO addressed SELECT address, id FROM recipient JOIN message ON seq = recipient.message ORDER BY 1, 2;
CREATE TRIGGER recipient_comes AFTER INSERT ON recipient BEGIN
    INSERT OR FAIL INTO addressed VALUES (new.address, (SELECT id FROM message WHERE seq = new.message));
END;
CREATE TRIGGER recipients_go BEFORE DELETE ON message BEGIN
    DELETE FROM addressed WHERE id = old.id AND address IN (SELECT address FROM recipient WHERE message = old.seq);
END;

CREATE TABLE document (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
) WITHOUT ROWID;

-- A node is a process that may deliver. It lives while it holds the lock on a file of its own.
CREATE TABLE node (
    seq    INTEGER PRIMARY KEY,
    id     TEXT NOT NULL UNIQUE,
    role   TEXT NOT NULL,
    models TEXT NOT NULL -- JSON; null for every model
);

-- A seat is a node's connection to a server that caps them.
CREATE TABLE seat (
    id     TEXT PRIMARY KEY,
    server TEXT NOT NULL,
    node   TEXT NOT NULL,
    since  INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE seat_request (
    server   TEXT NOT NULL,
    node     TEXT NOT NULL,
    since    INTEGER NOT NULL,
    asked_at INTEGER NOT NULL,
    PRIMARY KEY (server, node)
) WITHOUT ROWID;

CREATE TRIGGER node_goes AFTER DELETE ON node BEGIN
    DELETE FROM seat WHERE node = old.id;
    DELETE FROM seat_request WHERE node = old.id;
END;

CREATE TABLE tagged (
    tag TEXT NOT NULL,
    id  TEXT NOT NULL,
    PRIMARY KEY (tag, id)
) WITHOUT ROWID;
CREATE TRIGGER tags_go AFTER DELETE ON message WHEN json_valid(old.tags) BEGIN
    DELETE FROM tagged WHERE id = old.id AND tag IN (SELECT value FROM json_each(old.tags));
END;

-- The few messages that an operator should look at. An IN of over two values would build a table at every write.
CREATE INDEX message_undelivered ON message (model, finished_at)
    WHERE finished_at IS NOT NULL AND state <> 'sent' AND state <> 'cancelled' AND retried_as IS NULL AND dismissed IS NULL;
CREATE INDEX message_duplicate ON message (id, model) WHERE duplicate;
UPDATE message SET duplicate = true WHERE state IN ('sent', 'partial') AND instr(entry, '"maybe_duplicate":true') > 0;

-- Outcomes and refusals, counted. A step is ten seconds, and is named by its
-- start in seconds since 1970. Step 0 has all the older ones, less the messages that have gone.
CREATE TABLE counter (
    step  INTEGER NOT NULL,
    model TEXT NOT NULL,
    what  TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (step, model, what)
) WITHOUT ROWID;
INSERT INTO counter SELECT finished_at / 10000000 * 10, model, state, count(*) FROM message WHERE finished_at IS NOT NULL GROUP BY 1, 2, 3;
-- These two are no upsert, which would make SQLite copy every page that the statement changes.
CREATE TRIGGER step_begins BEFORE UPDATE OF finished_at ON message WHEN new.finished_at IS NOT NULL AND NOT EXISTS (
    SELECT 1 FROM counter WHERE step = new.finished_at / 10000000 * 10 AND model = new.model AND what = new.state) BEGIN
    INSERT INTO counter VALUES (new.finished_at / 10000000 * 10, new.model, new.state, 0);
END;
CREATE TRIGGER outcome_comes AFTER UPDATE OF finished_at ON message WHEN new.finished_at IS NOT NULL BEGIN
    UPDATE counter SET count = count + 1 WHERE step = new.finished_at / 10000000 * 10 AND model = new.model AND what = new.state;
END;
CREATE TRIGGER outcome_goes AFTER DELETE ON message WHEN old.finished_at IS NOT NULL BEGIN
    INSERT INTO counter VALUES (0, old.model, old.state, -1) ON CONFLICT DO UPDATE SET count = count - 1;
END;

-- What has come back about a message.
ALTER TABLE message ADD COLUMN feedback   TEXT;    -- JSON
ALTER TABLE message ADD COLUMN bounced    INTEGER; -- true or null
ALTER TABLE message ADD COLUMN complained INTEGER;
CREATE INDEX message_reported ON message (model, bounced, complained) WHERE bounced OR complained;

-- The newest is never deleted, so that seq is never given out twice.
CREATE TABLE event (
    seq     INTEGER PRIMARY KEY,
    id      TEXT NOT NULL,
    type    TEXT NOT NULL,
    at      INTEGER NOT NULL,
    model   TEXT NOT NULL,
    message TEXT NOT NULL,
    address TEXT NOT NULL,
    data    TEXT NOT NULL -- JSON, or empty
);
CREATE INDEX event_address ON event (address) WHERE address <> '';

CREATE TABLE suppression (
    seq     INTEGER PRIMARY KEY AUTOINCREMENT,
    address TEXT NOT NULL, -- in lower case; once erased, a keyed hash
    reason  TEXT NOT NULL,
    list    TEXT NOT NULL,
    since   INTEGER NOT NULL,
    detail  TEXT NOT NULL,
    message TEXT NOT NULL,
    UNIQUE (address, reason, list)
);

-- A keyed hash of each report that has been counted.
CREATE TABLE report (key TEXT PRIMARY KEY) WITHOUT ROWID;
