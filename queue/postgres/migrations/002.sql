-- A node of the release before may still be running. It rewrites entry, and
-- knows none of these columns, so each may be null.
ALTER TABLE mailpool.message
    ADD COLUMN retry_of   text,
    ADD COLUMN retried_as text,
    ADD COLUMN owner      text, -- the command whose own message it is
    ADD COLUMN held       boolean; -- it has no job, since its owner delivers it
CREATE INDEX ON mailpool.message (owner, model, due_at) WHERE owner IS NOT NULL AND finished_at IS NULL;
CREATE INDEX ON mailpool.message (model)                WHERE held AND finished_at IS NULL;

-- These indexes are replaced, so that a search by model reads only its page,
-- and mail that never expires costs no entry.
DROP INDEX mailpool.message_state_id_idx, mailpool.message_expires_at_idx;
CREATE INDEX ON mailpool.message (state, model, id);
CREATE INDEX ON mailpool.message (expires_at) WHERE finished_at IS NULL AND expires_at IS NOT NULL;

-- To compress an everyday body costs more than all else that its row does.
ALTER TABLE mailpool.mail SET (toast_tuple_target = 8160);

CREATE TABLE mailpool.document (
    name  text PRIMARY KEY,
    value bytea NOT NULL
);

-- A node without a role is of the release before: it takes any job of models unknown.
ALTER TABLE mailpool.node
    ADD COLUMN role   text,
    ADD COLUMN models text[]; -- null for every model
