SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA mailpool;
CREATE TYPE mailpool.river_job_state AS ENUM (
    'available',
    'cancelled',
    'completed',
    'discarded',
    'pending',
    'retryable',
    'running',
    'scheduled'
);
CREATE FUNCTION mailpool.enqueue(request json, entry json, head json, body bytea, OUT outcome text, OUT stored_id text) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE
    m record;
    earlier record;
    held record;
BEGIN
    SELECT * INTO m FROM json_to_record(request) AS (
        id text, model text, key text, fingerprint bigint, bytes bigint, since timestamptz, due_at timestamptz, expires_at timestamptz,
        addresses text[], digests text[], max_entries bigint, max_bytes bigint, charges json);
    stored_id := m.id;
    SELECT sum(entries) AS entries, sum(bytes) AS bytes INTO held FROM mailpool.backlog
    WHERE model = m.model AND (m.max_entries > 0 OR m.max_bytes > 0);
    IF m.max_entries > 0 AND held.entries >= m.max_entries OR m.max_bytes > 0 AND held.entries > 0 AND held.bytes + m.bytes > m.max_bytes THEN
        outcome := 'full';
    ELSIF m.digests IS NOT NULL AND cardinality(m.digests) > (
        SELECT count(*) FROM (SELECT FROM mailpool.file WHERE digest = ANY (m.digests) FOR KEY SHARE) AS stored) THEN
        outcome := 'again';
    ELSE
        -- This waits for any open transaction that has used the key.
        INSERT INTO mailpool.message (id, model, key, fingerprint, bytes, since, expires_at, state, due_at, entry)
        VALUES (m.id, m.model, m.key, m.fingerprint, m.bytes, m.since, m.expires_at, 'queued', m.due_at, enqueue.entry)
        ON CONFLICT (model, key) WHERE key IS NOT NULL DO NOTHING;
        outcome := CASE WHEN FOUND THEN 'added' ELSE 'again' END;
    END IF;
    IF outcome <> 'added' THEN
        SELECT id, fingerprint INTO earlier FROM mailpool.message WHERE model = m.model AND key = m.key;
        IF FOUND THEN
            outcome := CASE WHEN earlier.fingerprint = m.fingerprint THEN 'repeat' ELSE 'conflict' END;
            stored_id := earlier.id;
        END IF;
    ELSIF m.charges IS NOT NULL AND mailpool.spend(m.charges) > 0 THEN
        DELETE FROM mailpool.message WHERE id = m.id;
        outcome := 'limited';
    ELSE
        INSERT INTO mailpool.mail VALUES (m.id, enqueue.head, enqueue.body);
        INSERT INTO mailpool.recipient SELECT m.id, unnest(m.addresses);
        INSERT INTO mailpool.attachment SELECT m.id, unnest(m.digests);
        PERFORM mailpool.tally(m.model, 1, m.bytes);
    END IF;
END $$;
CREATE FUNCTION mailpool.finish() RETURNS trigger
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET jit TO 'off'
    AS $$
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
CREATE FUNCTION mailpool.forget() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- An application's refused send deletes a row too, perhaps with no right to this table.
    IF EXISTS (SELECT FROM gone WHERE finished_at IS NOT NULL) THEN
        INSERT INTO mailpool.counter AS t SELECT 0, model, state, pg_backend_pid(), -count(*) FROM gone WHERE finished_at IS NOT NULL GROUP BY model, state
            ON CONFLICT (step, model, what, backend) DO UPDATE SET count = t.count + excluded.count;
    END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION mailpool.index_tags() RETURNS trigger
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF TG_OP = 'DELETE' THEN
        DELETE FROM mailpool.tagged WHERE message = old.id AND tag = ANY (ARRAY(SELECT json_array_elements_text(old.tags)));
    ELSE
        INSERT INTO mailpool.tagged SELECT DISTINCT json_array_elements_text(new.tags), new.id;
    END IF;
    RETURN NULL;
END $$;
CREATE FUNCTION mailpool.number_events() RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    IF EXISTS (SELECT FROM mailpool.event WHERE seq IS NULL) THEN
        PERFORM pg_advisory_xact_lock(hashtextextended('mailpool events', 0));
        UPDATE mailpool.event e SET seq = (SELECT coalesce(max(seq), 0) FROM mailpool.event) + fresh.n
        FROM (SELECT arrival, row_number() OVER (ORDER BY arrival) AS n FROM mailpool.event WHERE seq IS NULL ORDER BY arrival LIMIT 50000) AS fresh
        WHERE e.arrival = fresh.arrival;
    END IF;
END $$;
CREATE FUNCTION mailpool.river_job_state_in_bitmask(bitmask bit, state mailpool.river_job_state) RETURNS boolean
    LANGUAGE sql IMMUTABLE
    AS $$
    SELECT CASE state
        WHEN 'available' THEN get_bit(bitmask, 7)
        WHEN 'cancelled' THEN get_bit(bitmask, 6)
        WHEN 'completed' THEN get_bit(bitmask, 5)
        WHEN 'discarded' THEN get_bit(bitmask, 4)
        WHEN 'pending'   THEN get_bit(bitmask, 3)
        WHEN 'retryable' THEN get_bit(bitmask, 2)
        WHEN 'running'   THEN get_bit(bitmask, 1)
        WHEN 'scheduled' THEN get_bit(bitmask, 0)
        ELSE 0
    END = 1;
$$;
CREATE FUNCTION mailpool.spend(charges json) RETURNS double precision
    LANGUAGE plpgsql
    AS $$
DECLARE
    c record;
    unit bigint;
    free_at timestamptz;
BEGIN
    FOR c IN SELECT * FROM json_to_recordset(charges) AS (account text, count integer, cost integer) ORDER BY account LOOP
        INSERT INTO mailpool.account VALUES (c.account) ON CONFLICT (name) DO UPDATE SET name = excluded.name;
        unit := coalesce((SELECT max(total) FROM mailpool.charge WHERE account = c.account), 0) + c.cost - c.count;
        free_at := greatest(free_at, (SELECT until FROM (
            SELECT * FROM mailpool.charge WHERE account = c.account AND total >= unit ORDER BY total LIMIT 1
        ) AS blocker WHERE total - cost < unit));
    END LOOP;
    IF free_at > clock_timestamp() THEN
        RETURN greatest(extract(epoch FROM free_at - clock_timestamp()), 0.001);
    END IF;
    INSERT INTO mailpool.charge
    SELECT n.account, coalesce(last.total, 0) + n.cost, n.cost, greatest(last.until, clock_timestamp() + n.seconds * interval '1 second')
    FROM json_to_recordset(charges) AS n (account text, cost integer, seconds float8)
    LEFT JOIN LATERAL (SELECT * FROM mailpool.charge WHERE account = n.account ORDER BY total DESC LIMIT 1) AS last ON true;
    RETURN 0;
END $$;
CREATE FUNCTION mailpool.tally(of_model text, more_entries bigint, more_bytes bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    -- At a stricter level, to touch a row that others update would abort the caller.
    IF current_setting('transaction_isolation') = 'read committed' THEN
        UPDATE mailpool.backlog SET entries = entries + more_entries, bytes = bytes + more_bytes
        WHERE id = (SELECT id FROM mailpool.backlog WHERE model = of_model LIMIT 1 FOR UPDATE SKIP LOCKED);
        IF FOUND THEN RETURN; END IF;
    END IF;
    INSERT INTO mailpool.backlog (model, entries, bytes) VALUES (of_model, more_entries, more_bytes);
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE mailpool.account (
    name text NOT NULL
);
CREATE TABLE mailpool.attachment (
    message text NOT NULL COLLATE pg_catalog."C",
    digest text NOT NULL
);
CREATE TABLE mailpool.backlog (
    id bigint NOT NULL,
    model text NOT NULL,
    entries bigint NOT NULL,
    bytes bigint NOT NULL
)
WITH (fillfactor='20');
ALTER TABLE mailpool.backlog ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME mailpool.backlog_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE mailpool.charge (
    account text NOT NULL,
    total bigint NOT NULL,
    cost integer NOT NULL,
    until timestamp with time zone NOT NULL
);
CREATE TABLE mailpool.counter (
    step bigint NOT NULL,
    model text NOT NULL,
    what text NOT NULL,
    backend integer NOT NULL,
    count bigint NOT NULL
)
WITH (fillfactor='20');
CREATE TABLE mailpool.document (
    name text NOT NULL,
    value bytea NOT NULL
);
CREATE TABLE mailpool.event (
    arrival bigint NOT NULL,
    seq bigint,
    id text NOT NULL,
    type text NOT NULL,
    at timestamp with time zone NOT NULL,
    model text NOT NULL,
    message text NOT NULL,
    address text NOT NULL,
    data text NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02');
ALTER TABLE mailpool.event ALTER COLUMN arrival ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME mailpool.event_arrival_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE mailpool.file (
    digest text NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE mailpool.mail (
    message text NOT NULL COLLATE pg_catalog."C",
    head json NOT NULL,
    body bytea
)
WITH (toast_tuple_target='8160');
CREATE TABLE mailpool.message (
    id text NOT NULL COLLATE pg_catalog."C",
    model text NOT NULL,
    key text,
    fingerprint bigint NOT NULL,
    bytes bigint NOT NULL,
    since timestamp with time zone NOT NULL,
    expires_at timestamp with time zone,
    revision integer DEFAULT 0 NOT NULL,
    state text NOT NULL,
    node text,
    due_at timestamp with time zone NOT NULL,
    finished_at timestamp with time zone,
    entry json NOT NULL,
    retry_of text,
    retried_as text,
    tags json,
    metadata json,
    dismissed boolean,
    owner text,
    held boolean,
    feedback jsonb,
    bounced boolean,
    complained boolean
)
WITH (autovacuum_vacuum_scale_factor='0.02');
CREATE TABLE mailpool.node (
    id text NOT NULL,
    backend integer NOT NULL,
    seen_at timestamp with time zone NOT NULL,
    role text,
    models text[]
);
CREATE TABLE mailpool.recipient (
    message text NOT NULL COLLATE pg_catalog."C",
    address text NOT NULL
);
CREATE TABLE mailpool.report (
    key text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE mailpool.river_job (
    id bigint NOT NULL,
    state mailpool.river_job_state DEFAULT 'available'::mailpool.river_job_state NOT NULL,
    attempt smallint DEFAULT 0 NOT NULL,
    max_attempts smallint DEFAULT 25 NOT NULL,
    attempted_at timestamp with time zone,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    finalized_at timestamp with time zone,
    scheduled_at timestamp with time zone DEFAULT now() NOT NULL,
    priority smallint DEFAULT 1 NOT NULL,
    args jsonb NOT NULL,
    attempted_by text[],
    errors jsonb[],
    kind text NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    queue text DEFAULT 'default'::text NOT NULL,
    tags character varying(255)[] DEFAULT '{}'::character varying[] NOT NULL,
    unique_key bytea,
    unique_states bit(8),
    CONSTRAINT finalized_or_finalized_at_null CHECK ((((finalized_at IS NULL) AND (state <> ALL (ARRAY['cancelled'::mailpool.river_job_state, 'completed'::mailpool.river_job_state, 'discarded'::mailpool.river_job_state]))) OR ((finalized_at IS NOT NULL) AND (state = ANY (ARRAY['cancelled'::mailpool.river_job_state, 'completed'::mailpool.river_job_state, 'discarded'::mailpool.river_job_state]))))),
    CONSTRAINT kind_length CHECK (((char_length(kind) > 0) AND (char_length(kind) < 128))),
    CONSTRAINT max_attempts_is_positive CHECK ((max_attempts > 0)),
    CONSTRAINT priority_in_range CHECK (((priority >= 1) AND (priority <= 4))),
    CONSTRAINT queue_length CHECK (((char_length(queue) > 0) AND (char_length(queue) < 128)))
);
CREATE SEQUENCE mailpool.river_job_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE mailpool.river_job_id_seq OWNED BY mailpool.river_job.id;
CREATE UNLOGGED TABLE mailpool.river_leader (
    elected_at timestamp with time zone NOT NULL,
    expires_at timestamp with time zone NOT NULL,
    leader_id text NOT NULL,
    name text DEFAULT 'default'::text NOT NULL,
    CONSTRAINT leader_id_length CHECK (((char_length(leader_id) > 0) AND (char_length(leader_id) < 128))),
    CONSTRAINT name_length CHECK ((name = 'default'::text))
);
CREATE TABLE mailpool.river_migration (
    line text NOT NULL,
    version bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    CONSTRAINT line_length CHECK (((char_length(line) > 0) AND (char_length(line) < 128))),
    CONSTRAINT version_gte_1 CHECK ((version >= 1))
);
CREATE TABLE mailpool.river_notification (
    id bigint NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    payload text NOT NULL,
    topic text NOT NULL,
    CONSTRAINT topic_length CHECK (((length(topic) > 0) AND (length(topic) < 128)))
);
CREATE SEQUENCE mailpool.river_notification_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
ALTER SEQUENCE mailpool.river_notification_id_seq OWNED BY mailpool.river_notification.id;
CREATE TABLE mailpool.river_queue (
    name text NOT NULL,
    created_at timestamp with time zone DEFAULT now() NOT NULL,
    metadata jsonb DEFAULT '{}'::jsonb NOT NULL,
    paused_at timestamp with time zone,
    updated_at timestamp with time zone DEFAULT CURRENT_TIMESTAMP NOT NULL
);
CREATE TABLE mailpool.schema_version (
    version integer NOT NULL
);
CREATE TABLE mailpool.seat (
    id text NOT NULL,
    server text NOT NULL,
    node text NOT NULL,
    taken_at timestamp with time zone NOT NULL
);
CREATE TABLE mailpool.seat_request (
    server text NOT NULL,
    node text NOT NULL,
    since timestamp with time zone NOT NULL,
    asked_at timestamp with time zone NOT NULL
);
CREATE TABLE mailpool.suppression (
    seq bigint NOT NULL,
    address text NOT NULL COLLATE pg_catalog."C",
    reason text NOT NULL,
    list text NOT NULL,
    since timestamp with time zone NOT NULL,
    detail text NOT NULL,
    message text NOT NULL
);
ALTER TABLE mailpool.suppression ALTER COLUMN seq ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME mailpool.suppression_seq_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE mailpool.tagged (
    tag text NOT NULL COLLATE pg_catalog."C",
    message text NOT NULL COLLATE pg_catalog."C"
);
ALTER TABLE ONLY mailpool.river_job ALTER COLUMN id SET DEFAULT nextval('mailpool.river_job_id_seq'::regclass);
ALTER TABLE ONLY mailpool.river_notification ALTER COLUMN id SET DEFAULT nextval('mailpool.river_notification_id_seq'::regclass);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (1, 'bulk', 5, 60);
INSERT INTO mailpool.counter VALUES (1798765590, 'bulk', 'failed', 30418, 1);
INSERT INTO mailpool.counter VALUES (1798765590, 'bulk', 'sent', 30418, 3);
INSERT INTO mailpool.mail VALUES ('33v7zhsye770e3ft5sc1qsnpcc', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703e48656c6c6f3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhsye95c2st1rab1tj7gz4', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703e48656c6c6f3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhsyeb4hy6a6kpxxdvj3sr', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703e48656c6c6f3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhsyecvmmem0nsexcwp9s0', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703e48656c6c6f3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhsyee06b5z6vced3vac0g', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703e48656c6c6f3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhsyefar840tawxrgxx4z0', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703e48656c6c6f3c2f703e');
INSERT INTO mailpool.message VALUES ('33v7zhsyee06b5z6vced3vac0g', 'bulk', NULL, 0, 12, '2027-01-01 01:06:34.904068+00', '2076-12-19 01:06:34.904068+00', 0, 'queued', NULL, '2027-01-01 01:06:34.904068+00', NULL, '{"id":"33v7zhsyee06b5z6vced3vac0g","model":"bulk","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"","message_id":"\u003c33v7zhsyee06b5z6vced3vac0g@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:34.904068197Z","due_at":"2027-01-01T01:06:34.904068197Z","recipients":[{"address":"later@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"later@example.com","expires_at":"2076-12-19T01:06:34.904068197Z"}', NULL, NULL, '["rows.csv"]', NULL, NULL, '22SLM4AKJ46GS6MRL47JVRO4X7', true, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhsyefar840tawxrgxx4z0', 'bulk', NULL, 0, 12, '2027-01-01 01:06:34.904089+00', '2076-12-19 01:06:34.904089+00', 0, 'queued', NULL, '2027-01-01 01:06:34.904089+00', NULL, '{"id":"33v7zhsyefar840tawxrgxx4z0","model":"bulk","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"","message_id":"\u003c33v7zhsyefar840tawxrgxx4z0@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:34.904089988Z","due_at":"2027-01-01T01:06:34.904089988Z","recipients":[{"address":"last@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"last@example.com","expires_at":"2076-12-19T01:06:34.904089988Z"}', NULL, NULL, '["rows.csv"]', NULL, NULL, '22SLM4AKJ46GS6MRL47JVRO4X7', true, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhsydyzm42g9regd6frmmw', 'bulk', NULL, 0, 12, '2027-01-01 01:06:34.903822+00', '2076-12-19 01:06:34.903822+00', 2, 'sent', '22SLM4AKJ46GS6MRL47JVRO4X7', '2027-01-01 01:06:34.903822+00', '2027-01-01 01:06:34.931505+00', '{"id":"33v7zhsydyzm42g9regd6frmmw","model":"bulk","state":"sent","attempts":1,"maybe_duplicate":false,"error":"","reason":"","key":"","message_id":"\u003c33v7zhsydyzm42g9regd6frmmw@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:34.903822146Z","due_at":"2027-01-01T01:06:34.903822146Z","finished_at":"2027-01-01T01:06:34.931505436Z","recipients":[{"address":"first@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 1","attempts":1}],"history":[{"at":"2027-01-01T01:06:34.931505436Z","server":"main","code":250,"reply":"2.0.0 queued as 1"}],"to":"first@example.com","expires_at":"2076-12-19T01:06:34.903822146Z"}', NULL, NULL, '["rows.csv"]', NULL, NULL, '22SLM4AKJ46GS6MRL47JVRO4X7', true, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhsye3zydcq6k18ctb790g', 'bulk', NULL, 0, 12, '2027-01-01 01:06:34.903904+00', '2076-12-19 01:06:34.903904+00', 2, 'sent', '22SLM4AKJ46GS6MRL47JVRO4X7', '2027-01-01 01:06:34.903904+00', '2027-01-01 01:06:34.931592+00', '{"id":"33v7zhsye3zydcq6k18ctb790g","model":"bulk","state":"sent","attempts":1,"maybe_duplicate":false,"error":"","reason":"","key":"","message_id":"\u003c33v7zhsye3zydcq6k18ctb790g@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:34.90390423Z","due_at":"2027-01-01T01:06:34.90390423Z","finished_at":"2027-01-01T01:06:34.931592339Z","recipients":[{"address":"second@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 2","attempts":1}],"history":[{"at":"2027-01-01T01:06:34.931592339Z","server":"main","code":250,"reply":"2.0.0 queued as 2"}],"to":"second@example.com","expires_at":"2076-12-19T01:06:34.90390423Z"}', NULL, NULL, '["rows.csv"]', NULL, NULL, '22SLM4AKJ46GS6MRL47JVRO4X7', true, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhsye5ja49r9y9wxj21pa0', 'bulk', NULL, 0, 12, '2027-01-01 01:06:34.90393+00', '2076-12-19 01:06:34.90393+00', 2, 'sent', '22SLM4AKJ46GS6MRL47JVRO4X7', '2027-01-01 01:06:34.90393+00', '2027-01-01 01:06:34.935214+00', '{"id":"33v7zhsye5ja49r9y9wxj21pa0","model":"bulk","state":"sent","attempts":1,"maybe_duplicate":false,"error":"","reason":"","key":"","message_id":"\u003c33v7zhsye5ja49r9y9wxj21pa0@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:34.903930018Z","due_at":"2027-01-01T01:06:34.903930018Z","finished_at":"2027-01-01T01:06:34.935214924Z","recipients":[{"address":"third@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 3","attempts":1}],"history":[{"at":"2027-01-01T01:06:34.935214924Z","server":"main","code":250,"reply":"2.0.0 queued as 3"}],"to":"third@example.com","expires_at":"2076-12-19T01:06:34.903930018Z"}', NULL, NULL, '["rows.csv"]', NULL, NULL, '22SLM4AKJ46GS6MRL47JVRO4X7', true, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhsyeb4hy6a6kpxxdvj3sr', 'bulk', NULL, 0, 12, '2027-01-01 01:06:34.904021+00', '2076-12-19 01:06:34.904021+00', 1, 'sending', '22SLM4AKJ46GS6MRL47JVRO4X7', '2027-01-01 01:06:34.904021+00', NULL, '{"id":"33v7zhsyeb4hy6a6kpxxdvj3sr","model":"bulk","state":"sending","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"","message_id":"\u003c33v7zhsyeb4hy6a6kpxxdvj3sr@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:34.904021279Z","due_at":"2027-01-01T01:06:34.904021279Z","recipients":[{"address":"stall.row@example.com","state":"sending","code":0,"reply":"","attempts":0}],"to":"stall.row@example.com","expires_at":"2076-12-19T01:06:34.904021279Z"}', NULL, NULL, '["rows.csv"]', NULL, NULL, '22SLM4AKJ46GS6MRL47JVRO4X7', true, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhsyecvmmem0nsexcwp9s0', 'bulk', NULL, 0, 12, '2027-01-01 01:06:34.904049+00', '2076-12-19 01:06:34.904049+00', 1, 'sending', '22SLM4AKJ46GS6MRL47JVRO4X7', '2027-01-01 01:06:34.904049+00', NULL, '{"id":"33v7zhsyecvmmem0nsexcwp9s0","model":"bulk","state":"sending","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"","message_id":"\u003c33v7zhsyecvmmem0nsexcwp9s0@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:34.904049482Z","due_at":"2027-01-01T01:06:34.904049482Z","recipients":[{"address":"next@example.com","state":"sending","code":0,"reply":"","attempts":0}],"to":"next@example.com","expires_at":"2076-12-19T01:06:34.904049482Z"}', NULL, NULL, '["rows.csv"]', NULL, NULL, '22SLM4AKJ46GS6MRL47JVRO4X7', true, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhsye770e3ft5sc1qsnpcc', 'bulk', NULL, 0, 12, '2027-01-01 01:06:34.903956+00', '2076-12-19 01:06:34.903956+00', 2, 'failed', '22SLM4AKJ46GS6MRL47JVRO4X7', '2027-01-01 01:06:34.903956+00', '2027-01-01 01:06:34.939119+00', '{"id":"33v7zhsye770e3ft5sc1qsnpcc","model":"bulk","state":"failed","attempts":1,"maybe_duplicate":false,"error":"550 5.7.1 not today","reason":"refused","key":"","message_id":"\u003c33v7zhsye770e3ft5sc1qsnpcc@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:34.903956999Z","due_at":"2027-01-01T01:06:34.903956999Z","finished_at":"2027-01-01T01:06:34.939119789Z","recipients":[{"address":"refuse.row@example.com","state":"failed","code":550,"reply":"5.7.1 not today","attempts":1}],"history":[{"at":"2027-01-01T01:06:34.939119789Z","server":"main","code":550,"reply":"5.7.1 not today"}],"to":"refuse.row@example.com","expires_at":"2076-12-19T01:06:34.903956999Z"}', NULL, NULL, '["rows.csv"]', NULL, NULL, '22SLM4AKJ46GS6MRL47JVRO4X7', true, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhsye95c2st1rab1tj7gz4', 'bulk', NULL, 0, 12, '2027-01-01 01:06:34.903988+00', '2076-12-19 01:06:34.903988+00', 2, 'queued', '22SLM4AKJ46GS6MRL47JVRO4X7', '2027-01-01 01:06:54.939396+00', NULL, '{"id":"33v7zhsye95c2st1rab1tj7gz4","model":"bulk","state":"queued","attempts":1,"maybe_duplicate":false,"error":"450 4.2.0 later","reason":"","key":"","message_id":"\u003c33v7zhsye95c2st1rab1tj7gz4@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:34.903988929Z","due_at":"2027-01-01T01:06:54.939396398Z","recipients":[{"address":"defer.row@example.com","state":"queued","code":450,"reply":"4.2.0 later","attempts":1}],"history":[{"at":"2027-01-01T01:06:34.939396398Z","server":"main","code":450,"reply":"4.2.0 later"}],"to":"defer.row@example.com","expires_at":"2076-12-19T01:06:34.903988929Z"}', NULL, NULL, '["rows.csv"]', NULL, NULL, '22SLM4AKJ46GS6MRL47JVRO4X7', true, NULL, NULL, NULL);
INSERT INTO mailpool.node VALUES ('22SLM4AKJ46GS6MRL47JVRO4X7', 30412, '2027-01-01 01:06:34.850364+00', 'command', '{bulk}');
INSERT INTO mailpool.recipient VALUES ('33v7zhsydyzm42g9regd6frmmw', 'first@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhsye3zydcq6k18ctb790g', 'second@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhsye5ja49r9y9wxj21pa0', 'third@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhsye770e3ft5sc1qsnpcc', 'refuse.row@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhsye95c2st1rab1tj7gz4', 'defer.row@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhsyeb4hy6a6kpxxdvj3sr', 'stall.row@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhsyecvmmem0nsexcwp9s0', 'next@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhsyee06b5z6vced3vac0g', 'later@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhsyefar840tawxrgxx4z0', 'last@example.com');
INSERT INTO mailpool.river_leader VALUES ('2027-01-01 01:06:34.885548+00', '2027-01-01 01:06:49.885548+00', '22SLM4AKJ46GS6MRL47JVRO4X7', 'default');
INSERT INTO mailpool.river_migration VALUES ('main', 1, '2027-01-01 01:06:34.757501+00');
INSERT INTO mailpool.river_migration VALUES ('main', 2, '2027-01-01 01:06:34.763778+00');
INSERT INTO mailpool.river_migration VALUES ('main', 3, '2027-01-01 01:06:34.775443+00');
INSERT INTO mailpool.river_migration VALUES ('main', 4, '2027-01-01 01:06:34.779598+00');
INSERT INTO mailpool.river_migration VALUES ('main', 5, '2027-01-01 01:06:34.78868+00');
INSERT INTO mailpool.river_migration VALUES ('main', 6, '2027-01-01 01:06:34.808997+00');
INSERT INTO mailpool.river_migration VALUES ('main', 7, '2027-01-01 01:06:34.816634+00');
INSERT INTO mailpool.river_migration VALUES ('main', 8, '2027-01-01 01:06:34.833937+00');
INSERT INTO mailpool.river_queue VALUES ('none', '2027-01-01 01:06:34.872813+00', '{}', NULL, '2027-01-01 01:06:34.872813+00');
INSERT INTO mailpool.river_queue VALUES ('model_bf8348b4107daaacf154ae78', '2027-01-01 01:06:34.92138+00', '{}', NULL, '2027-01-01 01:06:34.92138+00');
INSERT INTO mailpool.river_queue VALUES ('model_bf8348b4107daaacf154ae78_raw', '2027-01-01 01:06:34.921784+00', '{}', NULL, '2027-01-01 01:06:34.921784+00');
INSERT INTO mailpool.schema_version VALUES (1);
INSERT INTO mailpool.schema_version VALUES (2);
INSERT INTO mailpool.tagged VALUES ('rows.csv', '33v7zhsydyzm42g9regd6frmmw');
INSERT INTO mailpool.tagged VALUES ('rows.csv', '33v7zhsye3zydcq6k18ctb790g');
INSERT INTO mailpool.tagged VALUES ('rows.csv', '33v7zhsye5ja49r9y9wxj21pa0');
INSERT INTO mailpool.tagged VALUES ('rows.csv', '33v7zhsye770e3ft5sc1qsnpcc');
INSERT INTO mailpool.tagged VALUES ('rows.csv', '33v7zhsye95c2st1rab1tj7gz4');
INSERT INTO mailpool.tagged VALUES ('rows.csv', '33v7zhsyeb4hy6a6kpxxdvj3sr');
INSERT INTO mailpool.tagged VALUES ('rows.csv', '33v7zhsyecvmmem0nsexcwp9s0');
INSERT INTO mailpool.tagged VALUES ('rows.csv', '33v7zhsyee06b5z6vced3vac0g');
INSERT INTO mailpool.tagged VALUES ('rows.csv', '33v7zhsyefar840tawxrgxx4z0');
SELECT pg_catalog.setval('mailpool.backlog_id_seq', 1, true);
SELECT pg_catalog.setval('mailpool.event_arrival_seq', 1, false);
SELECT pg_catalog.setval('mailpool.river_job_id_seq', 1, false);
SELECT pg_catalog.setval('mailpool.river_notification_id_seq', 1, false);
SELECT pg_catalog.setval('mailpool.suppression_seq_seq', 1, false);
ALTER TABLE ONLY mailpool.account
    ADD CONSTRAINT account_pkey PRIMARY KEY (name);
ALTER TABLE ONLY mailpool.attachment
    ADD CONSTRAINT attachment_pkey PRIMARY KEY (message, digest);
ALTER TABLE ONLY mailpool.backlog
    ADD CONSTRAINT backlog_pkey PRIMARY KEY (id);
ALTER TABLE ONLY mailpool.charge
    ADD CONSTRAINT charge_pkey PRIMARY KEY (account, total);
ALTER TABLE ONLY mailpool.counter
    ADD CONSTRAINT counter_pkey PRIMARY KEY (step, model, what, backend);
ALTER TABLE ONLY mailpool.document
    ADD CONSTRAINT document_pkey PRIMARY KEY (name);
ALTER TABLE ONLY mailpool.event
    ADD CONSTRAINT event_pkey PRIMARY KEY (arrival);
ALTER TABLE ONLY mailpool.event
    ADD CONSTRAINT event_seq_key UNIQUE (seq);
ALTER TABLE ONLY mailpool.file
    ADD CONSTRAINT file_pkey PRIMARY KEY (digest);
ALTER TABLE ONLY mailpool.mail
    ADD CONSTRAINT mail_pkey PRIMARY KEY (message);
ALTER TABLE ONLY mailpool.message
    ADD CONSTRAINT message_pkey PRIMARY KEY (id);
ALTER TABLE ONLY mailpool.node
    ADD CONSTRAINT node_pkey PRIMARY KEY (id);
ALTER TABLE ONLY mailpool.recipient
    ADD CONSTRAINT recipient_pkey PRIMARY KEY (message, address);
ALTER TABLE ONLY mailpool.report
    ADD CONSTRAINT report_pkey PRIMARY KEY (key);
ALTER TABLE ONLY mailpool.river_job
    ADD CONSTRAINT river_job_pkey PRIMARY KEY (id);
ALTER TABLE ONLY mailpool.river_leader
    ADD CONSTRAINT river_leader_pkey PRIMARY KEY (name);
ALTER TABLE ONLY mailpool.river_migration
    ADD CONSTRAINT river_migration_pkey1 PRIMARY KEY (line, version);
ALTER TABLE ONLY mailpool.river_notification
    ADD CONSTRAINT river_notification_pkey PRIMARY KEY (id);
ALTER TABLE ONLY mailpool.river_queue
    ADD CONSTRAINT river_queue_pkey PRIMARY KEY (name);
ALTER TABLE ONLY mailpool.schema_version
    ADD CONSTRAINT schema_version_pkey PRIMARY KEY (version);
ALTER TABLE ONLY mailpool.seat
    ADD CONSTRAINT seat_pkey PRIMARY KEY (id);
ALTER TABLE ONLY mailpool.seat_request
    ADD CONSTRAINT seat_request_pkey PRIMARY KEY (server, node);
ALTER TABLE ONLY mailpool.suppression
    ADD CONSTRAINT suppression_address_reason_list_key UNIQUE (address, reason, list);
ALTER TABLE ONLY mailpool.suppression
    ADD CONSTRAINT suppression_pkey PRIMARY KEY (seq);
ALTER TABLE ONLY mailpool.tagged
    ADD CONSTRAINT tagged_pkey PRIMARY KEY (tag, message);
CREATE INDEX attachment_digest_idx ON mailpool.attachment USING btree (digest);
CREATE INDEX charge_until_idx ON mailpool.charge USING btree (until);
CREATE INDEX event_address_idx ON mailpool.event USING btree (address) WHERE (address <> ''::text);
CREATE INDEX event_arrival_idx ON mailpool.event USING btree (arrival) WHERE (seq IS NULL);
CREATE INDEX message_expires_at_idx ON mailpool.message USING btree (expires_at) WHERE ((finished_at IS NULL) AND (expires_at IS NOT NULL));
CREATE INDEX message_finished_at_idx ON mailpool.message USING btree (finished_at) WHERE (finished_at IS NOT NULL);
CREATE INDEX message_id_model_idx ON mailpool.message USING btree (id, model) WHERE ((state = ANY (ARRAY['sent'::text, 'partial'::text])) AND (strpos((entry)::text, '"maybe_duplicate":true'::text) > 0));
CREATE INDEX message_model_bounced_complained_idx ON mailpool.message USING btree (model, bounced, complained) WHERE (bounced OR complained);
CREATE INDEX message_model_due_at_idx ON mailpool.message USING btree (model, due_at) WHERE (finished_at IS NULL);
CREATE INDEX message_model_finished_at_idx ON mailpool.message USING btree (model, finished_at) WHERE ((finished_at IS NOT NULL) AND (state <> 'sent'::text) AND (state <> 'cancelled'::text) AND (retried_as IS NULL) AND (dismissed IS NULL));
CREATE INDEX message_model_idx ON mailpool.message USING btree (model) WHERE (held AND (finished_at IS NULL));
CREATE UNIQUE INDEX message_model_key_idx ON mailpool.message USING btree (model, key) WHERE (key IS NOT NULL);
CREATE INDEX message_model_since_idx ON mailpool.message USING btree (model, since) WHERE (finished_at IS NULL);
CREATE INDEX message_owner_model_due_at_idx ON mailpool.message USING btree (owner, model, due_at) WHERE ((owner IS NOT NULL) AND (finished_at IS NULL));
CREATE INDEX message_state_model_id_idx ON mailpool.message USING btree (state, model, id) WHERE (state IS NOT NULL);
CREATE INDEX recipient_address_message_idx ON mailpool.recipient USING btree (address, message);
CREATE INDEX river_job_args_index ON mailpool.river_job USING gin (args);
CREATE INDEX river_job_kind ON mailpool.river_job USING btree (kind);
CREATE INDEX river_job_metadata_index ON mailpool.river_job USING gin (metadata);
CREATE INDEX river_job_prioritized_fetching_index ON mailpool.river_job USING btree (state, queue, priority, scheduled_at, id);
CREATE INDEX river_job_state_and_finalized_at_index ON mailpool.river_job USING btree (state, finalized_at) WHERE (finalized_at IS NOT NULL);
CREATE UNIQUE INDEX river_job_unique_idx ON mailpool.river_job USING btree (unique_key) WHERE ((unique_key IS NOT NULL) AND (unique_states IS NOT NULL) AND mailpool.river_job_state_in_bitmask(unique_states, state));
CREATE INDEX river_notification_created_at_idx ON mailpool.river_notification USING btree (created_at);
CREATE INDEX river_notification_topic_id_idx ON mailpool.river_notification USING btree (topic, id);
CREATE TRIGGER finish AFTER UPDATE ON mailpool.message REFERENCING OLD TABLE AS old_rows NEW TABLE AS new_rows FOR EACH STATEMENT EXECUTE FUNCTION mailpool.finish();
CREATE TRIGGER forget AFTER DELETE ON mailpool.message REFERENCING OLD TABLE AS gone FOR EACH STATEMENT EXECUTE FUNCTION mailpool.forget();
CREATE TRIGGER tags_come AFTER INSERT OR UPDATE OF tags ON mailpool.message FOR EACH ROW WHEN ((new.tags IS NOT NULL)) EXECUTE FUNCTION mailpool.index_tags();
CREATE TRIGGER tags_go AFTER DELETE ON mailpool.message FOR EACH ROW WHEN ((old.tags IS NOT NULL)) EXECUTE FUNCTION mailpool.index_tags();
ALTER TABLE ONLY mailpool.attachment
    ADD CONSTRAINT attachment_digest_fkey FOREIGN KEY (digest) REFERENCES mailpool.file(digest);
ALTER TABLE ONLY mailpool.attachment
    ADD CONSTRAINT attachment_message_fkey FOREIGN KEY (message) REFERENCES mailpool.mail(message) ON DELETE CASCADE;
ALTER TABLE ONLY mailpool.mail
    ADD CONSTRAINT mail_message_fkey FOREIGN KEY (message) REFERENCES mailpool.message(id) ON DELETE CASCADE;
ALTER TABLE ONLY mailpool.recipient
    ADD CONSTRAINT recipient_message_fkey FOREIGN KEY (message) REFERENCES mailpool.message(id) ON DELETE CASCADE;
ALTER TABLE ONLY mailpool.seat
    ADD CONSTRAINT seat_node_fkey FOREIGN KEY (node) REFERENCES mailpool.node(id) ON DELETE CASCADE;
ALTER TABLE ONLY mailpool.seat_request
    ADD CONSTRAINT seat_request_node_fkey FOREIGN KEY (node) REFERENCES mailpool.node(id) ON DELETE CASCADE;
