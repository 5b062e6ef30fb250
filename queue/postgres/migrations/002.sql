-- A node of the release before may still be running. It rewrites entry, and
-- knows none of these columns, so each may be null.
ALTER TABLE mailpool.message
    ADD COLUMN retry_of   text,
    ADD COLUMN retried_as text,
    ADD COLUMN tags       json,
    ADD COLUMN metadata   json,
    ADD COLUMN dismissed  boolean, -- true or null
    ADD COLUMN owner      text, -- the command whose own message it is
    ADD COLUMN held       boolean; -- it has no job, since its owner delivers it
CREATE INDEX ON mailpool.message (owner, model, due_at) WHERE owner IS NOT NULL AND finished_at IS NULL;
CREATE INDEX ON mailpool.message (model)                WHERE held AND finished_at IS NULL;

-- These indexes are replaced, so that a search by model reads only its page,
-- and mail that never expires costs no entry.
DROP INDEX mailpool.message_state_id_idx, mailpool.message_expires_at_idx;
-- The condition always holds. It keeps out a look-up by id alone, which would
-- walk this whole index if it was planned while the table was empty.
CREATE INDEX ON mailpool.message (state, model, id) WHERE state IS NOT NULL;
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

CREATE TABLE mailpool.tagged (
    tag     text COLLATE "C" NOT NULL,
    message text COLLATE "C" NOT NULL,
    PRIMARY KEY (tag, message)
);
CREATE FUNCTION mailpool.index_tags() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        DELETE FROM mailpool.tagged WHERE message = old.id AND tag = ANY (ARRAY(SELECT json_array_elements_text(old.tags)));
    ELSE
        INSERT INTO mailpool.tagged SELECT DISTINCT json_array_elements_text(new.tags), new.id;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER tags_come AFTER INSERT OR UPDATE OF tags ON mailpool.message FOR EACH ROW WHEN (new.tags IS NOT NULL) EXECUTE FUNCTION mailpool.index_tags();
CREATE TRIGGER tags_go   AFTER DELETE                   ON mailpool.message FOR EACH ROW WHEN (old.tags IS NOT NULL) EXECUTE FUNCTION mailpool.index_tags();

-- The few messages that an operator should look at.
CREATE INDEX ON mailpool.message (model, finished_at)
    WHERE finished_at IS NOT NULL AND state <> 'sent' AND state <> 'cancelled' AND retried_as IS NULL AND dismissed IS NULL;
CREATE INDEX ON mailpool.message (id, model)
    WHERE state IN ('sent', 'partial') AND strpos(entry::text, '"maybe_duplicate":true') > 0;

-- Outcomes and refusals, counted. A step is ten seconds, and is named by its
-- start in seconds since 1970. Step 0 has all the older ones, less the messages that have gone.
-- Each session has rows of its own, so that none waits for another.
CREATE TABLE mailpool.counter (
    step    bigint NOT NULL,
    model   text NOT NULL,
    what    text NOT NULL,
    backend integer NOT NULL,
    count   bigint NOT NULL,
    PRIMARY KEY (step, model, what, backend)
) WITH (fillfactor = 20);
INSERT INTO mailpool.counter SELECT floor(extract(epoch FROM finished_at) / 10) * 10, model, state, pg_backend_pid(), count(*)
    FROM mailpool.message WHERE finished_at IS NOT NULL GROUP BY 1, 2, 3;

-- Messages that finish in one statement are counted, and erased, together.
-- The settings are those of this release's sessions, which an older node lacks.
DROP TRIGGER finish ON mailpool.message;
CREATE OR REPLACE FUNCTION mailpool.finish() RETURNS trigger LANGUAGE plpgsql SET enable_seqscan = off SET jit = off AS $$
DECLARE
    f record;
BEGIN
    FOR f IN SELECT floor(date_part('epoch', finished_at) / 10) * 10 AS step, model, state, count(*), sum(bytes)::bigint AS bytes, array_agg(id) AS ids
        FROM new_rows WHERE finished_at IS NOT NULL AND id NOT IN (SELECT id FROM old_rows WHERE finished_at IS NOT NULL) GROUP BY 1, 2, 3
    LOOP
        PERFORM mailpool.tally(f.model, -f.count, -f.bytes);
        INSERT INTO mailpool.counter AS t VALUES (f.step, f.model, f.state, pg_backend_pid(), f.count)
            ON CONFLICT (step, model, what, backend) DO UPDATE SET count = t.count + excluded.count;
        IF f.state IN ('sent', 'expired', 'cancelled') THEN
            DELETE FROM mailpool.mail WHERE message = ANY (f.ids);
        END IF;
    END LOOP;
    RETURN NULL;
END $$;
CREATE TRIGGER finish AFTER UPDATE ON mailpool.message REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION mailpool.finish();

CREATE FUNCTION mailpool.forget() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    -- An application's refused send deletes a row too, perhaps with no right to this table.
    IF EXISTS (SELECT FROM gone WHERE finished_at IS NOT NULL) THEN
        INSERT INTO mailpool.counter AS t SELECT 0, model, state, pg_backend_pid(), -count(*) FROM gone WHERE finished_at IS NOT NULL GROUP BY model, state
            ON CONFLICT (step, model, what, backend) DO UPDATE SET count = t.count + excluded.count;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER forget AFTER DELETE ON mailpool.message REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION mailpool.forget();

-- What has come back about a message.
ALTER TABLE mailpool.message
    ADD COLUMN feedback   jsonb,
    ADD COLUMN bounced    boolean, -- true or null
    ADD COLUMN complained boolean;
CREATE INDEX ON mailpool.message (model, bounced, complained) WHERE bounced OR complained;

-- Nodes commit in any order, so an event gets its seq only once it has been
-- committed. The newest is never deleted, so that none is given out twice.
CREATE TABLE mailpool.event (
    arrival bigint GENERATED ALWAYS AS IDENTITY,
    seq     bigint UNIQUE,
    id      text NOT NULL,
    type    text NOT NULL,
    at      timestamptz NOT NULL,
    model   text NOT NULL,
    message text NOT NULL,
    address text NOT NULL,
    data    text NOT NULL, -- JSON, or empty
    PRIMARY KEY (arrival)
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE INDEX ON mailpool.event (arrival) WHERE seq IS NULL;
CREATE INDEX ON mailpool.event (address) WHERE address <> '';

CREATE FUNCTION mailpool.number_events() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM mailpool.event WHERE seq IS NULL) THEN
        PERFORM pg_advisory_xact_lock(hashtextextended('mailpool events', 0));
        UPDATE mailpool.event e SET seq = (SELECT coalesce(max(seq), 0) FROM mailpool.event) + fresh.n
        FROM (SELECT arrival, row_number() OVER (ORDER BY arrival) AS n FROM mailpool.event WHERE seq IS NULL ORDER BY arrival LIMIT 50000) AS fresh
        WHERE e.arrival = fresh.arrival;
    END IF;
END $$;

CREATE TABLE mailpool.suppression (
    seq     bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    address text COLLATE "C" NOT NULL, -- in lower case; once erased, a keyed hash
    reason  text NOT NULL,
    list    text NOT NULL,
    since   timestamptz NOT NULL,
    detail  text NOT NULL,
    message text NOT NULL,
    UNIQUE (address, reason, list)
);

-- A keyed hash of each report that has been counted.
CREATE TABLE mailpool.report (key text COLLATE "C" PRIMARY KEY);
