-- Times are microseconds since 1970. A message is unfinished until it has a finished_at.
-- The table is built anew, and takes the old one's name in 003_end.sql. Two columns
-- have new names, so that no statement of an older process can write to it.
CREATE TABLE new_message (
    seq            INTEGER PRIMARY KEY,
    id             TEXT NOT NULL UNIQUE,
    model          TEXT NOT NULL,
    key            TEXT,
    request_digest INTEGER NOT NULL, -- tells whether a send with the same key is the same request
    bytes          INTEGER NOT NULL, -- what it counts for against queue_bytes
    since          INTEGER NOT NULL, -- when its wait begins
    expires_at     INTEGER,
    retention      INTEGER,          -- null for mail from before format 3: see migrated_model
    revision       INTEGER NOT NULL DEFAULT 0,
    state          TEXT NOT NULL,
    member         TEXT,             -- the process that wrote it last
    due_at         INTEGER NOT NULL,
    finished_at    INTEGER,
    prune_at       INTEGER,
    keep           INTEGER,          -- how long its content stays once it is final, or null
    keep_until     INTEGER,          -- when that ends, if that is before prune_at
    retry_of       TEXT,
    retried_as     TEXT,
    replaced_by    TEXT NOT NULL DEFAULT '', -- empty, or the message that has taken over its key
    -- These six are true or null.
    scheduled      INTEGER,          -- it counts against its model's scheduled, and not its queue
    dismissed      INTEGER,
    erased         INTEGER,
    in_doubt       INTEGER,          -- it is final, and an attempt at it may have arrived unheard
    bounced        INTEGER,
    complained     INTEGER,
    addresses      TEXT NOT NULL,    -- in lower case, one to a line
    -- These four are JSON.
    tags           TEXT,
    metadata       TEXT,
    feedback       TEXT,
    status         TEXT NOT NULL
);
