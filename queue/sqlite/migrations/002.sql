-- A process of the release before may still be running. It rewrites entry, and
-- inserts into every table but message by position, so only message gains columns.
ALTER TABLE message ADD COLUMN retry_of   TEXT;
ALTER TABLE message ADD COLUMN retried_as TEXT;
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
