-- With these new names, no statement of an older process can write to the table.
ALTER TABLE mailpool.message RENAME COLUMN entry       TO status;
ALTER TABLE mailpool.message RENAME COLUMN fingerprint TO request_digest;
ALTER TABLE mailpool.message RENAME COLUMN node        TO member;
ALTER TABLE mailpool.message ALTER COLUMN addresses SET NOT NULL;

CREATE UNIQUE INDEX message_key ON mailpool.message (key, model, replaced_by) WHERE key IS NOT NULL;
-- The condition always holds. It keeps out a look-up by id alone, which would
-- walk this whole index if it was planned while the table was empty.
CREATE INDEX message_state    ON mailpool.message (state, model, id)   WHERE state IS NOT NULL;
CREATE INDEX message_due      ON mailpool.message (model, due_at)      WHERE finished_at IS NULL;
CREATE INDEX message_since    ON mailpool.message (model, since)       WHERE finished_at IS NULL;
CREATE INDEX message_expiry   ON mailpool.message (expires_at)         WHERE finished_at IS NULL AND expires_at IS NOT NULL;
CREATE INDEX message_job      ON mailpool.message (job)                WHERE (state = 'queued') IS TRUE AND job IS NOT NULL;
CREATE INDEX message_prune    ON mailpool.message (prune_at)           WHERE prune_at IS NOT NULL;
CREATE INDEX message_kept     ON mailpool.message (keep_until)         WHERE keep_until IS NOT NULL;
CREATE INDEX message_migrated ON mailpool.message (model, finished_at) WHERE retention IS NULL;

-- The few messages that an operator should look at.
CREATE INDEX message_undelivered ON mailpool.message (model, finished_at)
    WHERE finished_at IS NOT NULL AND state <> 'sent' AND state <> 'cancelled'
        AND retried_as IS NULL AND replaced_by = '' AND dismissed IS NULL;
CREATE INDEX message_duplicate ON mailpool.message (id, model) WHERE in_doubt AND (state = 'sent' OR state = 'partial');
CREATE INDEX message_reported  ON mailpool.message (model, bounced, complained) WHERE bounced OR complained;

ALTER TABLE mailpool.recipient RENAME TO addressed;
ALTER TABLE mailpool.addressed RENAME COLUMN message TO id;
ALTER TABLE mailpool.addressed DROP CONSTRAINT recipient_message_fkey, DROP CONSTRAINT recipient_pkey;
DROP INDEX mailpool.recipient_address_message_idx;
ALTER TABLE mailpool.addressed ADD PRIMARY KEY (address, id);
ALTER TABLE mailpool.tagged RENAME COLUMN message TO id;

-- Format 2 put the head of ready-made mail in brackets.
UPDATE mailpool.mail SET head = substr(head::text, 2, length(head::text) - 2)::json WHERE starts_with(head::text, '[');

-- The retention of a model's mail from before format 3. The model's first service sets it.
CREATE TABLE mailpool.migrated_model (
    model     text PRIMARY KEY,
    retention bigint
);

INSERT INTO mailpool.migrated_model (model) SELECT DISTINCT model FROM mailpool.message;

-- An outcome's event gets these two if it outlives its message.
ALTER TABLE mailpool.event ADD COLUMN status text, ADD COLUMN addresses text;
CREATE INDEX event_id     ON mailpool.event (id);
CREATE INDEX event_status ON mailpool.event (arrival) WHERE addresses IS NOT NULL;

-- Events are recorded while any row's until is yet to come. A null retention is not known yet.
CREATE TABLE mailpool.subscription (
    name      text PRIMARY KEY,
    retention bigint,
    until     timestamptz NOT NULL
);

DROP TABLE mailpool.seat, mailpool.seat_request, mailpool.node;
DELETE FROM mailpool.document WHERE name = 'served';

-- A member is a process that may deliver.
CREATE TABLE mailpool.member (
    id             text PRIMARY KEY,
    seq            bigint GENERATED ALWAYS AS IDENTITY,
    seen_at        timestamptz NOT NULL,
    profile_digest text NOT NULL,
    profile        text NOT NULL -- JSON: its models and webhooks
);

-- A lease is a member's hold on a resource: a connection under a cap, or a webhook.
CREATE TABLE mailpool.lease (
    id       text PRIMARY KEY,
    resource text NOT NULL,
    member   text NOT NULL REFERENCES mailpool.member ON DELETE CASCADE,
    taken_at timestamptz NOT NULL
);

CREATE TABLE mailpool.lease_request (
    resource text NOT NULL,
    member   text NOT NULL REFERENCES mailpool.member ON DELETE CASCADE,
    since    timestamptz NOT NULL,
    asked_at timestamptz NOT NULL,
    PRIMARY KEY (resource, member)
);

-- Of a backlog's entries, those that were scheduled for later.
ALTER TABLE mailpool.backlog ADD COLUMN scheduled bigint NOT NULL DEFAULT 0;
INSERT INTO mailpool.backlog (model, entries, bytes, scheduled)
SELECT model, 0, 0, count(*) FROM mailpool.message WHERE finished_at IS NULL AND scheduled GROUP BY model;

DROP FUNCTION mailpool.tally;
CREATE FUNCTION mailpool.tally(of_model text, more_entries bigint, more_bytes bigint, more_scheduled bigint) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    -- At a stricter level, to touch a row that others update would abort the caller.
    IF current_setting('transaction_isolation') = 'read committed' THEN
        UPDATE mailpool.backlog
        SET entries = entries + more_entries, bytes = bytes + more_bytes, scheduled = scheduled + more_scheduled
        WHERE id = (SELECT id FROM mailpool.backlog WHERE model = of_model LIMIT 1 FOR UPDATE SKIP LOCKED);
        IF FOUND THEN RETURN; END IF;
    END IF;
    INSERT INTO mailpool.backlog (model, entries, bytes, scheduled) VALUES (of_model, more_entries, more_bytes, more_scheduled);
END $$;

-- The updates of messages that have yet to be merged into their rows. It stays small, and so is vacuumed often.
CREATE TABLE mailpool.progress (
    id          text COLLATE "C" NOT NULL,
    revision    integer NOT NULL,
    model       text NOT NULL,
    state       text NOT NULL,
    member      text,
    due_at      timestamptz NOT NULL,
    finished_at timestamptz,
    in_doubt    boolean,
    status      text NOT NULL, -- JSON: in the state sending, only what has changed
    -- These three are copies from message.
    bytes       bigint,
    scheduled   boolean,
    job         bigint,
    PRIMARY KEY (id, revision)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 1000, vacuum_truncate = false);

-- Messages that finish in one statement are counted and given their events together.
CREATE FUNCTION mailpool.finish() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    f record;
BEGIN
    FOR f IN SELECT floor(date_part('epoch', finished_at) / 10) * 10 AS step, model, state, count(*),
            count(scheduled) AS scheduled, sum(bytes)::bigint AS bytes, array_agg(id) AS ids, array_agg(finished_at) AS times
        FROM new_rows WHERE finished_at IS NOT NULL GROUP BY 1, 2, 3
    LOOP
        PERFORM mailpool.tally(f.model, -f.count, -f.bytes, -f.scheduled);
        INSERT INTO mailpool.counter AS t VALUES (f.step, f.model, f.state, pg_backend_pid(), f.count)
            ON CONFLICT (step, model, what, backend) DO UPDATE SET count = t.count + excluded.count;
        IF EXISTS (SELECT FROM mailpool.subscription WHERE until > now()) THEN
            INSERT INTO mailpool.event (id, type, at, model, message, address, data)
            SELECT id, 'message.' || f.state, at, f.model, id, '', '' FROM unnest(f.ids, f.times) AS outcome (id, at);
        END IF;
    END LOOP;
    RETURN NULL;
END $$;

CREATE TRIGGER finish AFTER INSERT ON mailpool.progress REFERENCING NEW TABLE AS new_rows
    FOR EACH STATEMENT EXECUTE FUNCTION mailpool.finish();

-- A body is compressed before it gets here.
ALTER TABLE mailpool.mail ALTER COLUMN body SET STORAGE EXTERNAL;

-- enqueue stores a message, or says why not. A refusal is a result and not an
-- error, so that it leaves the caller's transaction usable. On 'again' the
-- caller stores the attachments in mailpool.file, and calls once more.
-- The caller gives an added message its job.
CREATE FUNCTION mailpool.enqueue(request json, status text, head json, body bytea,
    OUT outcome text, OUT stored_id text, OUT replaced text)
LANGUAGE plpgsql AS $$
DECLARE
    m record;
    earlier record;
    held record;
    replaces text;
    retry text;
BEGIN
    SELECT * INTO m FROM json_to_record(request) AS (
        id text, model text, key text, request_digest bigint, bytes bigint, retention bigint, keep bigint,
        since timestamptz, due_at timestamptz, expires_at timestamptz, addresses text[], tags json, metadata json,
        digests text[], scheduled boolean, max_entries bigint, max_bytes bigint, charges json, replace boolean);
    stored_id := m.id;
    replaced := '';

    IF m.replace THEN
        SELECT id, request_digest, state, erased, addresses, scheduled INTO earlier FROM mailpool.message
        WHERE key = m.key AND model = m.model AND replaced_by = '' FOR NO KEY UPDATE;
        IF FOUND AND (mailpool.kept_until(earlier.id) <= now()) IS NOT TRUE THEN
            IF earlier.request_digest = m.request_digest AND (earlier.state <> 'cancelled' OR earlier.erased IS TRUE) THEN
                outcome := 'repeat';
                stored_id := earlier.id;
                RETURN;
            END IF;
            replaces := earlier.id;
            IF earlier.addresses = array_to_string(m.addresses, E'\n') AND mailpool.is_untried(earlier.id) THEN
                -- The new message takes its place within the limits.
                IF (earlier.scheduled IS TRUE) = (m.scheduled IS TRUE) THEN
                    m.max_entries := 0;
                END IF;
                m.max_bytes := 0;
                m.charges := NULL;
            END IF;
        END IF;
    END IF;

    SELECT sum(entries) AS entries, sum(bytes) AS bytes,
        sum(CASE WHEN m.scheduled THEN scheduled ELSE entries - scheduled END) AS alike
    INTO held FROM mailpool.backlog WHERE model = m.model AND (m.max_entries > 0 OR m.max_bytes > 0);

    IF m.max_entries > 0 AND held.alike >= m.max_entries
        OR m.max_bytes > 0 AND held.entries > 0 AND held.bytes + m.bytes > m.max_bytes THEN
        outcome := 'full';
    ELSIF m.digests IS NOT NULL AND cardinality(m.digests) > (
        SELECT count(*) FROM (SELECT FROM mailpool.file WHERE digest = ANY (m.digests) FOR KEY SHARE) AS stored) THEN
        outcome := 'again';
    ELSE
        IF replaces IS NOT NULL THEN
            UPDATE mailpool.message SET replaced_by = m.id WHERE id = replaces;
        END IF;
        -- This waits for any open transaction that has used the key.
        INSERT INTO mailpool.message (id, model, key, request_digest, bytes, retention, keep, since, expires_at,
            state, due_at, addresses, tags, metadata, status, scheduled)
        VALUES (m.id, m.model, m.key, m.request_digest, m.bytes, m.retention, m.keep, m.since, m.expires_at,
            'queued', m.due_at, array_to_string(m.addresses, E'\n'), m.tags, m.metadata, enqueue.status, m.scheduled)
        ON CONFLICT (key, model, replaced_by) WHERE key IS NOT NULL DO NOTHING;
        outcome := CASE WHEN FOUND THEN 'added' ELSE 'again' END;
    END IF;

    IF outcome <> 'added' THEN
        SELECT id, request_digest, mailpool.kept_until(id) <= now() AS past
        INTO earlier FROM mailpool.message WHERE key = m.key AND model = m.model AND replaced_by = '';
        IF earlier.past THEN
            -- It only waits to be pruned, and so gives up its key.
            UPDATE mailpool.message SET key = NULL WHERE id = earlier.id;
        ELSIF FOUND AND m.replace IS NOT TRUE THEN
            outcome := CASE WHEN earlier.request_digest = m.request_digest THEN 'repeat' ELSE 'conflict' END;
            stored_id := earlier.id;
        ELSIF FOUND AND earlier.id IS DISTINCT FROM replaces THEN
            -- A rival has just taken the key, and this request may fit in that message's place.
            outcome := 'again';
        END IF;
    ELSIF m.charges IS NOT NULL AND mailpool.spend(m.charges) > 0 THEN
        DELETE FROM mailpool.message WHERE id = m.id;
        UPDATE mailpool.message SET replaced_by = '' WHERE id = replaces;
        outcome := 'limited';
    ELSE
        -- With its expires_at past, the next sweep finds what has been replaced, and cancels it.
        WHILE replaces IS NOT NULL LOOP
            UPDATE mailpool.message SET replaced_by = m.id, expires_at = now() WHERE id = replaces
            RETURNING retried_as INTO retry;
            replaced := replaces;
            replaces := retry;
        END LOOP;
        INSERT INTO mailpool.mail VALUES (m.id, enqueue.head, enqueue.body);
        INSERT INTO mailpool.addressed (id, address) SELECT m.id, unnest(m.addresses);
        IF m.tags IS NOT NULL THEN
            INSERT INTO mailpool.tagged (id, tag) SELECT DISTINCT m.id, json_array_elements_text(m.tags);
        END IF;
        INSERT INTO mailpool.attachment SELECT m.id, unnest(m.digests);
        PERFORM mailpool.tally(m.model, 1, m.bytes, (m.scheduled IS TRUE)::integer);
    END IF;
END $$;

-- is_untried is true of a message that nothing has happened to. It runs with its owner's rights, as kept_until does.
CREATE FUNCTION mailpool.is_untried(of_id text) RETURNS boolean
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog AS $$
BEGIN
    RETURN (SELECT revision = 0 FROM mailpool.message WHERE id = of_id COLLATE "C")
        AND NOT EXISTS (SELECT FROM mailpool.progress WHERE id = of_id COLLATE "C");
END $$;

-- kept_until is when a message's retention ends, or null. It runs with its owner's
-- rights, since an application's user was granted none on the newer tables.
CREATE FUNCTION mailpool.kept_until(of_id text) RETURNS timestamptz
LANGUAGE plpgsql STABLE SECURITY DEFINER SET search_path = pg_catalog AS $$
BEGIN
    RETURN (SELECT coalesce(finished_at, (SELECT max(finished_at) FROM mailpool.progress WHERE id = m.id))
        + coalesce(retention, (SELECT retention FROM mailpool.migrated_model WHERE model = m.model)) * interval '1 microsecond'
        FROM mailpool.message m WHERE id = of_id COLLATE "C");
END $$;
