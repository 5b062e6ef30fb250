DROP TABLE recipient;
DROP TABLE message;
ALTER TABLE new_message RENAME TO message;

CREATE UNIQUE INDEX message_key ON message (key, model, replaced_by) WHERE key IS NOT NULL;
CREATE INDEX message_state    ON message (state, model, id);
CREATE INDEX message_due      ON message (model, due_at)      WHERE finished_at IS NULL;
CREATE INDEX message_since    ON message (model, since)       WHERE finished_at IS NULL;
CREATE INDEX message_expiry   ON message (expires_at)         WHERE finished_at IS NULL;
CREATE INDEX message_prune    ON message (prune_at)           WHERE prune_at IS NOT NULL;
CREATE INDEX message_kept     ON message (keep_until)         WHERE keep_until IS NOT NULL;
CREATE INDEX message_migrated ON message (model, finished_at) WHERE retention IS NULL;

-- The few messages that an operator should look at. An IN of over two values would build a table at every write.
CREATE INDEX message_undelivered ON message (model, finished_at)
    WHERE finished_at IS NOT NULL AND state <> 'sent' AND state <> 'cancelled'
        AND retried_as IS NULL AND replaced_by = '' AND dismissed IS NULL;
CREATE INDEX message_duplicate ON message (id, model) WHERE in_doubt AND (state = 'sent' OR state = 'partial');
CREATE INDEX message_reported  ON message (model, bounced, complained) WHERE bounced OR complained;

-- Of a backlog's entries, those that were scheduled for later.
ALTER TABLE backlog ADD COLUMN scheduled INTEGER NOT NULL DEFAULT 0;
UPDATE backlog SET scheduled = (
    SELECT count(*) FROM message WHERE model = backlog.model AND finished_at IS NULL AND message.scheduled);

-- The updates of messages that have yet to be merged into their rows. It stays small.
CREATE TABLE progress (
    id          TEXT NOT NULL,
    revision    INTEGER NOT NULL,
    model       TEXT NOT NULL,
    state       TEXT NOT NULL,
    member      TEXT,
    due_at      INTEGER NOT NULL,
    finished_at INTEGER,
    in_doubt    INTEGER,
    status      TEXT NOT NULL, -- JSON: in the state sending, only what has changed
    UNIQUE (id, revision)
);

CREATE TRIGGER message_finishes AFTER INSERT ON progress WHEN new.finished_at IS NOT NULL BEGIN
    UPDATE backlog SET (entries, bytes, scheduled) = (
        SELECT backlog.entries - 1, backlog.bytes - bytes, backlog.scheduled - (scheduled IS TRUE)
        FROM message WHERE id = new.id)
    WHERE model = new.model;
END;

CREATE TRIGGER message_goes AFTER DELETE ON message BEGIN
    DELETE FROM mail WHERE message = old.seq;
END;

-- Format 2 put the head of ready-made mail in brackets.
UPDATE mail SET head = substr(head, 2, length(head) - 2) WHERE substr(head, 1, 1) = '[';

-- The retention of a model's mail from before format 3. The model's first service sets it.
CREATE TABLE migrated_model (
    model     TEXT PRIMARY KEY,
    retention INTEGER
) WITHOUT ROWID;

INSERT INTO migrated_model (model) SELECT DISTINCT model FROM message;

-- Outcomes and refusals, counted. A step is ten seconds, and is named by its start in
-- seconds since 1970. Step 0 has all the older ones, less the messages that have gone.
-- The backend is -1 in such a total, and otherwise 0.
CREATE TABLE new_counter (
    step    INTEGER NOT NULL,
    model   TEXT NOT NULL,
    what    TEXT NOT NULL,
    backend INTEGER NOT NULL,
    count   INTEGER NOT NULL,
    PRIMARY KEY (step, model, what, backend)
) WITHOUT ROWID;

INSERT INTO new_counter SELECT step, model, what, 0, count FROM counter;
DROP TABLE counter;
ALTER TABLE new_counter RENAME TO counter;

-- An outcome's event gets these two if it outlives its message.
ALTER TABLE event ADD COLUMN status    TEXT; -- JSON
ALTER TABLE event ADD COLUMN addresses TEXT;

CREATE INDEX event_id     ON event (id);
CREATE INDEX event_status ON event (addresses) WHERE addresses IS NOT NULL;

-- Events are recorded while any row's until is yet to come. A null retention is not known yet.
CREATE TABLE subscription (
    name      TEXT PRIMARY KEY,
    retention INTEGER,
    until     INTEGER NOT NULL
) WITHOUT ROWID;

DROP TABLE node;
DROP TABLE seat;
DROP TABLE seat_request;
DELETE FROM document WHERE name = 'served';

-- A member is a process that may deliver. It holds the lock on a file of its own, which it keeps touching.
CREATE TABLE member (
    seq            INTEGER PRIMARY KEY,
    id             TEXT NOT NULL UNIQUE,
    profile_digest TEXT NOT NULL,
    profile        TEXT NOT NULL -- JSON: its models and webhooks
);

-- A lease is a member's hold on a resource: a connection under a cap, or a webhook.
CREATE TABLE lease (
    id       TEXT PRIMARY KEY,
    resource TEXT NOT NULL,
    member   TEXT NOT NULL,
    taken_at INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE lease_request (
    resource TEXT NOT NULL,
    member   TEXT NOT NULL,
    since    INTEGER NOT NULL,
    asked_at INTEGER NOT NULL,
    PRIMARY KEY (resource, member)
) WITHOUT ROWID;

CREATE TRIGGER member_goes AFTER DELETE ON member BEGIN
    DELETE FROM lease WHERE member = old.id;
    DELETE FROM lease_request WHERE member = old.id;
END;
