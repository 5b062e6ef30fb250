-- Times are microseconds since 1970. A message is live until it has a finished_at.
CREATE TABLE message (
    seq         INTEGER PRIMARY KEY,
    id          TEXT NOT NULL UNIQUE,
    model       TEXT NOT NULL,
    key         TEXT,
    fingerprint INTEGER NOT NULL,
    bytes       INTEGER NOT NULL, -- what it counts for against queue_bytes
    since       INTEGER NOT NULL, -- when its wait begins
    expires_at  INTEGER,
    revision    INTEGER NOT NULL DEFAULT 0,
    state       TEXT NOT NULL,
    due_at      INTEGER NOT NULL,
    finished_at INTEGER,
    entry       TEXT NOT NULL     -- JSON: the whole status
);
CREATE UNIQUE INDEX message_key ON message (model, key) WHERE key IS NOT NULL;
CREATE INDEX message_state    ON message (state, id);
CREATE INDEX message_due      ON message (model, due_at) WHERE finished_at IS NULL;
CREATE INDEX message_since    ON message (model, since)  WHERE finished_at IS NULL;
CREATE INDEX message_expiry   ON message (expires_at)    WHERE finished_at IS NULL;
CREATE INDEX message_finished ON message (finished_at)   WHERE finished_at IS NOT NULL;

CREATE TABLE recipient (
    message INTEGER NOT NULL,
    address TEXT NOT NULL, -- in lower case
    PRIMARY KEY (message, address)
) WITHOUT ROWID;
CREATE INDEX recipient_address ON recipient (address, message);

-- Content lies apart, so that an update does not rewrite it and erasure is a delete.
CREATE TABLE mail (
    message INTEGER PRIMARY KEY,
    head    TEXT NOT NULL, -- JSON
    body    BLOB
);
CREATE TABLE file (
    digest  TEXT NOT NULL UNIQUE,
    content BLOB NOT NULL
);
CREATE TABLE attachment (
    message INTEGER NOT NULL,
    digest  TEXT NOT NULL,
    PRIMARY KEY (message, digest)
) WITHOUT ROWID;
CREATE INDEX attachment_digest ON attachment (digest);

-- The live messages, counted.
CREATE TABLE backlog (
    model   TEXT PRIMARY KEY,
    entries INTEGER NOT NULL,
    bytes   INTEGER NOT NULL
) WITHOUT ROWID;

-- Costs against rates. account names a bucket, and total is its running sum, with this cost in it.
CREATE TABLE charge (
    account TEXT NOT NULL,
    total   INTEGER NOT NULL,
    cost    INTEGER NOT NULL,
    until   INTEGER NOT NULL,
    PRIMARY KEY (account, total)
) WITHOUT ROWID;
CREATE INDEX charge_until ON charge (until);

CREATE TRIGGER message_finishes AFTER UPDATE OF finished_at ON message BEGIN
    UPDATE backlog SET entries = entries - 1, bytes = bytes - new.bytes WHERE model = new.model;
END;
CREATE TRIGGER message_goes AFTER DELETE ON message BEGIN
    DELETE FROM recipient WHERE message = old.seq;
    DELETE FROM mail WHERE message = old.seq;
END;
CREATE TRIGGER mail_goes AFTER DELETE ON mail BEGIN
    DELETE FROM attachment WHERE message = old.message;
END;
CREATE TRIGGER attachment_goes AFTER DELETE ON attachment BEGIN
    DELETE FROM file WHERE digest = old.digest AND NOT EXISTS (SELECT 1 FROM attachment WHERE digest = old.digest);
END;
