-- A node of the release before may still be running. It rewrites entry, and
-- knows none of these columns, so each may be null.
ALTER TABLE mailpool.message
    ADD COLUMN retry_of   text,
    ADD COLUMN retried_as text,
    ADD COLUMN owner      text, -- the command whose own message it is
    ADD COLUMN holder     text; -- the command in whose private queue its job is; null for its model's queue
CREATE INDEX ON mailpool.message (owner)  WHERE owner  IS NOT NULL AND finished_at IS NULL;
CREATE INDEX ON mailpool.message (holder) WHERE holder IS NOT NULL AND finished_at IS NULL;

CREATE TABLE mailpool.document (
    name  text PRIMARY KEY,
    value bytea NOT NULL
);

-- A node without a role is of the release before: a service with every model.
ALTER TABLE mailpool.node
    ADD COLUMN role   text,
    ADD COLUMN models text[];
