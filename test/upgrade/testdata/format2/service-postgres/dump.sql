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
INSERT INTO mailpool.account VALUES ('to/limited/limited@example.com');
INSERT INTO mailpool.attachment VALUES ('33v7zhtj007vdzyv5jeybaqffc', 'f9a12dd8da9a6bb4c6a776c5dafd9aab32685c865f93f51bf975de9904e446d3');
INSERT INTO mailpool.attachment VALUES ('33v7zhvmjxe13p3k6b8319c6d4', 'f9a12dd8da9a6bb4c6a776c5dafd9aab32685c865f93f51bf975de9904e446d3');
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (2, 'limited', 0, 0);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (5, 'news', 0, 0);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (3, 'brief', 0, 0);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (6, 'held', 1, 29);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (7, 'large', 1, 1234);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (8, 'bulk', 4, 114);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (1, 'order', 5, 334);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (4, 'once', 1, 33);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (9, 'narrow', 4, 129);
INSERT INTO mailpool.charge VALUES ('to/limited/limited@example.com', 1, 1, '2076-12-19 01:06:35.216274+00');
INSERT INTO mailpool.counter VALUES (1798765590, 'order', 'sent', 30413, 1);
INSERT INTO mailpool.counter VALUES (1798765590, 'limited', 'sent', 30439, 1);
INSERT INTO mailpool.counter VALUES (1798765590, 'order', 'partial', 30439, 1);
INSERT INTO mailpool.counter VALUES (1798765590, 'brief', 'expired', 30438, 1);
INSERT INTO mailpool.counter VALUES (1798765590, 'once', 'unknown', 30437, 1);
INSERT INTO mailpool.counter VALUES (1798765590, 'order', 'cancelled', 30437, 1);
INSERT INTO mailpool.counter VALUES (1798765590, 'order', 'failed', 30437, 2);
INSERT INTO mailpool.counter VALUES (1798765590, 'order', 'failed', 30439, 4);
INSERT INTO mailpool.counter VALUES (1798765590, 'order', 'sent', 30439, 1);
INSERT INTO mailpool.counter VALUES (1798765590, 'order', 'sent', 30437, 2);
INSERT INTO mailpool.counter VALUES (1798765590, 'news', 'sent', 30438, 1);
INSERT INTO mailpool.counter VALUES (1798765590, 'news', 'sent', 30439, 1);
INSERT INTO mailpool.document VALUES ('served', '\x');
INSERT INTO mailpool.document VALUES ('suppression/key', '\x32574a4b353551455533554d3458545842585a58595057465455');
INSERT INTO mailpool.document VALUES ('content/text/3a8b7db73311b38404833d81a0f1f88796e75b4fcce9bd9f90443733a1419704', '\x3c703e466972737420656469742c20666f72207b7b2e6e616d657d7d3c2f703e3c6120687265663d227b7b2e756e7375627363726962655f75726c7d7d223e4c656176653c2f613e');
INSERT INTO mailpool.document VALUES ('content/text/2bc1ba6cf59426ef44e1e20e3a7485eaa0ab8aaf2253db3bd3a996a64c9551be', '\x3c703e46726f6d207468652066696c652c20666f72207b7b2e6e616d657d7d3c2f703e3c6120687265663d227b7b2e756e7375627363726962655f75726c7d7d223e4c656176653c2f613e');
INSERT INTO mailpool.document VALUES ('content/version/1', '\x7b22666f726d6174223a312c226e756d626572223a312c226174223a22323032372d30312d30315430313a30363a33352e33323330353037375a222c226279223a22222c226e6f7465223a2246697273742065646974222c226564697473223a7b226e6577732e68746d6c223a7b2276657273696f6e223a312c2274657874223a2233613862376462373333313162333834303438333364383161306631663838373936653735623466636365396264396639303434333733336131343139373034222c226265666f7265223a2232626331626136636635393432366566343465316532306533613734383565616130616238616166323235336462336264336139393661363463393535316265222c2266696c65223a2232626331626136636635393432366566343465316532306533613734383565616130616238616166323235336462336264336139393661363463393535316265222c226d6f64656c73223a5b226e657773225d7d7d2c2273636f706573223a7b226e657773223a7b22696e636c75646573223a5b5d2c22666f726569676e223a6e756c6c2c2274727573746564223a747275652c22686164223a5b226e6577732e68746d6c225d7d7d7d');
INSERT INTO mailpool.document VALUES ('content/text/ff0f016e9f1fe3187721d5fdb029cd58c24213a92ad4f0a7fe00f68c17743444', '\x3c703e5365636f6e6420656469742c20666f72207b7b2e6e616d657d7d3c2f703e3c6120687265663d227b7b2e756e7375627363726962655f75726c7d7d223e4c656176653c2f613e');
INSERT INTO mailpool.document VALUES ('content/version/2', '\x7b22666f726d6174223a312c226e756d626572223a322c226174223a22323032372d30312d30315430313a30363a33352e3332363633313137365a222c226279223a22222c226e6f7465223a225365636f6e642065646974222c226564697473223a7b226e6577732e68746d6c223a7b2276657273696f6e223a322c2274657874223a2266663066303136653966316665333138373732316435666462303239636435386332343231336139326164346630613766653030663638633137373433343434222c226265666f7265223a2233613862376462373333313162333834303438333364383161306631663838373936653735623466636365396264396639303434333733336131343139373034222c2266696c65223a2232626331626136636635393432366566343465316532306533613734383565616130616238616166323235336462336264336139393661363463393535316265222c226d6f64656c73223a5b226e657773225d7d7d2c2273636f706573223a7b226e657773223a7b22696e636c75646573223a5b5d2c22666f726569676e223a6e756c6c2c2274727573746564223a747275652c22686164223a5b226e6577732e68746d6c225d7d7d7d');
INSERT INTO mailpool.document VALUES ('events/epoch', '\x6d6a6d6d366b6632');
INSERT INTO mailpool.document VALUES ('order/pause/held', '\x7b226174223a22323032372d30312d30315430313a30363a33352e3631393139303033365a222c226279223a22227d');
INSERT INTO mailpool.document VALUES ('server/127.0.0.1:32851/main', '\x7b226174223a22323032372d30312d30315430313a30363a33352e3636383131303638345a222c22736572766572223a7b224e616d65223a226d61696e222c2241646472657373223a223132372e302e302e313a3332383531222c224865616c7468223a226f6b222c22556e7472696564223a66616c73652c2250726f626c656d223a22222c2252657472794174223a22303030312d30312d30315430303a30303a30305a222c22436f6e6e656374696f6e73223a302c224d6178436f6e6e656374696f6e73223a302c225265667573696e67223a6e756c6c7d7d');
INSERT INTO mailpool.document VALUES ('server/127.0.0.1:37453/spare', '\x7b226174223a22323032372d30312d30315430313a30363a33352e3636383636303436355a222c22736572766572223a7b224e616d65223a227370617265222c2241646472657373223a223132372e302e302e313a3337343533222c224865616c7468223a226f6b222c22556e7472696564223a66616c73652c2250726f626c656d223a22222c2252657472794174223a22303030312d30312d30315430303a30303a30305a222c22436f6e6e656374696f6e73223a302c224d6178436f6e6e656374696f6e73223a302c225265667573696e67223a6e756c6c7d7d');
INSERT INTO mailpool.document VALUES ('webhook/shop', '\x7b226166746572223a31352c226f776564223a5b7b22736571223a31332c227472696573223a312c226661696c6564223a22323032372d30312d30315430313a30363a33352e3537333631393839325a222c2272657472795f6174223a22323032372d30312d30315430313a30363a34312e3035313638373835345a227d2c7b22736571223a31352c227472696573223a312c226661696c6564223a22323032372d30312d30315430313a30363a33352e3738323630303931315a222c2272657472795f6174223a22323032372d30312d30315430313a30363a34312e3737313331313936365a227d5d2c226661696c75726573223a312c2270726f626c656d223a224854545020353033205365727669636520556e617661696c61626c65222c2272657472795f6174223a22323032372d30312d30315430313a30363a34312e3735363732353933325a222c22676f6e65223a66616c73652c2264656c697665726564223a22323032372d30312d30315430313a30363a33352e35373339343336395a222c227361766564223a22323032372d30312d30315430313a30363a33352e37383236383031315a227d');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (1, 1, '33v7zht1ysw6acg3g85qkr1kqw', 'message.sent', '2027-01-01 01:06:34.991213+00', 'order', '33v7zht1ysw6acg3g85qkr1kqw', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (2, 2, '33v7zhtfjmbcfj1g9pm07a20r0', 'message.sent', '2027-01-01 01:06:35.210741+00', 'order', '33v7zhtfjmbcfj1g9pm07a20r0', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (3, 3, '33v7zhtgw64gfc5m6v332g767w', 'message.sent', '2027-01-01 01:06:35.229168+00', 'limited', '33v7zhtgw64gfc5m6v332g767w', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (4, 4, '33v7zhtj007vdzyv5jeybaqffc', 'message.failed', '2027-01-01 01:06:35.246258+00', 'order', '33v7zhtj007vdzyv5jeybaqffc', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (5, 5, '33v7zhtjy3emz97k38s2sh76e8', 'message.partial', '2027-01-01 01:06:35.254508+00', 'order', '33v7zhtjy3emz97k38s2sh76e8', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (6, 6, '33v7zhtkdk3fdrp3hbrdtj8v8w', 'message.expired', '2027-01-01 01:06:35.264024+00', 'brief', '33v7zhtkdk3fdrp3hbrdtj8v8w', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (7, 7, '33v7zhtm3eg6x6t08r5eenptg4', 'message.unknown', '2027-01-01 01:06:35.274852+00', 'once', '33v7zhtm3eg6x6t08r5eenptg4', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (8, 8, '33v7zhtmmbdn1p3vmsvg78kme8', 'message.cancelled', '2027-01-01 01:06:35.280311+00', 'order', '33v7zhtmmbdn1p3vmsvg78kme8', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (9, 9, '33v7zhtmygw2eh7t89jre1wzxc', 'message.failed', '2027-01-01 01:06:35.288105+00', 'order', '33v7zhtmygw2eh7t89jre1wzxc', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (10, 10, '33v7zhtne82t84jsym5r89hra8', 'message.failed', '2027-01-01 01:06:35.296414+00', 'order', '33v7zhtne82t84jsym5r89hra8', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (11, 11, '33v7zhtnx2nqafgwcf1xptzmn0', 'message.failed', '2027-01-01 01:06:35.302518+00', 'order', '33v7zhtnx2nqafgwcf1xptzmn0', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (12, 12, '33v7zhtpc7132x41f4hsq03k88', 'message.failed', '2027-01-01 01:06:35.312889+00', 'order', '33v7zhtpc7132x41f4hsq03k88', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (13, 13, '33v7zhtv1m6m18s82yze1rvj9w', 'message.failed', '2027-01-01 01:06:35.390853+00', 'order', '33v7zhtv1m6m18s82yze1rvj9w', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (14, 14, '33v7zhtvh7vyjcc5q2tpg2f3v4', 'message.sent', '2027-01-01 01:06:35.398549+00', 'order', '33v7zhtvh7vyjcc5q2tpg2f3v4', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (15, 15, '33v7zhv71a05e20w0kpbcm1h9g', 'message.sent', '2027-01-01 01:06:35.59065+00', 'order', '33v7zhv71a05e20w0kpbcm1h9g', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (16, 16, 'ojf3ah2gljbx6gpf46p66ielqq', 'recipient.bounced', '2027-01-01 01:06:35.596575+00', 'order', '33v7zhv71a05e20w0kpbcm1h9g', 'bounced@example.com', '{"id":"33v7zhv71a05e20w0kpbcm1h9g","model":"order","address":"bounced@example.com","kind":"hard","status":"5.1.1","reason":"550 no such user"}');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (17, 17, '33v7zhv7y0jg804c3jmgxfnah0', 'message.sent', '2027-01-01 01:06:35.607124+00', 'news', '33v7zhv7y0jg804c3jmgxfnah0', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (18, 18, '33v7zhv8eeqtqpav6r28q498wc', 'message.sent', '2027-01-01 01:06:35.614203+00', 'news', '33v7zhv8eeqtqpav6r28q498wc', '', '');
INSERT INTO mailpool.event OVERRIDING SYSTEM VALUE VALUES (19, 19, 'exeajmsg5u37z7bjy3k2lxakwu', 'recipient.unsubscribed', '2027-01-01 01:06:35.615561+00', 'news', '33v7zhv8eeqtqpav6r28q498wc', 'unsubscribed@example.com', '{"id":"33v7zhv8eeqtqpav6r28q498wc","model":"news","address":"unsubscribed@example.com","list":"letter"}');
INSERT INTO mailpool.file VALUES ('f9a12dd8da9a6bb4c6a776c5dafd9aab32685c865f93f51bf975de9904e446d3', '\x2550444600ff0d0a');
INSERT INTO mailpool.mail VALUES ('33v7zhtj007vdzyv5jeybaqffc', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true,"attachments":[{"filename":"账单.pdf","sha256":"f9a12dd8da9a6bb4c6a776c5dafd9aab32685c865f93f51bf975de9904e446d3"}]}', '\x3c703ee887b4207265667573652e6661696c6564406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhtjy3emz97k38s2sh76e8', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207265667573652e7061727469616c406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhtm3eg6x6t08r5eenptg4', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b42068616e6775702e756e6b6e6f776e406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhtmygw2eh7t89jre1wzxc', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207265667573652e72657472696564406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhtne82t84jsym5r89hra8', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207265667573652e72657472696564406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhtnx2nqafgwcf1xptzmn0', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207265667573652e6469736d6973736564406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhtv1m6m18s82yze1rvj9w', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207265667573652e7365742d6173696465406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhv942m1wgypa5adg8n198', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b420706175736564406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhv9ar1d6qj7yf8a7f4ps4', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b42064656665722e6c61726765406578616d706c652e636f6d3c2f703e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e3c62723e');
INSERT INTO mailpool.mail VALUES ('33v7zhvafx91t369b6zsgybftw', '[{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"message/rfc822","raw":true}]', '\x546f3a2064656665722e726177406578616d706c652e636f6d0d0a5375626a6563743a2052656164792d6d6164650d0a436f6e74656e742d547970653a20746578742f68746d6c3b20636861727365743d7574662d380d0a46726f6d3a2073686f70406578616d706c652e636f6d0d0a4d494d452d56657273696f6e3a20312e300d0a436f6e74656e742d5472616e736665722d456e636f64696e673a20386269740d0a0d0a3c703ee887b42064656665722e726177406578616d706c652e636f6d3c2f703e0d0a');
INSERT INTO mailpool.mail VALUES ('33v7zhvjpkstxcknhd968drpnm', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207374616c6c2e726f77406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhvjppy91bp85w7tncszm0', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4206e657874406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhvjprcbqq8azggb0xw7y4', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4206c61746572406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhvjpsh7dmppw7jhfna940', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4206c617374406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhvm1s9y6jzmczqnmzps44', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207363686564756c6564406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhvmc6h29z8hjcr8jw74t4', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b420736f6f6e406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhvmjxe13p3k6b8319c6d4', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true,"attachments":[{"filename":"账单.pdf","sha256":"f9a12dd8da9a6bb4c6a776c5dafd9aab32685c865f93f51bf975de9904e446d3"}]}', '\x3c703ee887b42064656665722e6465666572726564406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhvnr7kkksk4m8hervm46w', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b42064656665722e68616c662d73656e74406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhvptmj2d7d88efs4tgvzc', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207374616c6c2e6f6e6365406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhvq2chbvy39v81x6jjafg', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207374616c6c2e73656e64696e67406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhvqwmtfftp7wsf70n9hkg', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207175657565642d30406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhvr2s8v1cq58a6rxrkntm', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207175657565642d31406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zhvr8pd4bded3xhv6cp2sc', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207175657565642d32406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.message VALUES ('33v7zht1ysw6acg3g85qkr1kqw', 'order', 'key-redirected', -9166607650238661960, 33, '2027-01-01 01:06:34.962983+00', '2076-12-19 01:06:34.962983+00', 2, 'sent', 'LSGR3L5KRK7FYG5ALSD4MMZT7A', '2027-01-01 01:06:34.962983+00', '2027-01-01 01:06:34.991213+00', '{"id":"33v7zht1ysw6acg3g85qkr1kqw","model":"order","state":"sent","attempts":1,"maybe_duplicate":false,"error":"","reason":"","key":"key-redirected","message_id":"\u003c33v7zht1ysw6acg3g85qkr1kqw@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:34.962983013Z","due_at":"2027-01-01T01:06:34.962983013Z","finished_at":"2027-01-01T01:06:34.991213069Z","recipients":[{"address":"redirected@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 1 (the sandbox redirected it to qa@example.org)","attempts":1}],"history":[{"at":"2027-01-01T01:06:34.991213069Z","server":"main","code":250,"reply":"2.0.0 queued as 1 (the sandbox redirected it to qa@example.org)"}],"to":"redirected@example.com","expires_at":"2076-12-19T01:06:34.962983013Z","fingerprint":-9166607650238661960}', NULL, NULL, '["fixture","tag-redirected"]', '{"name":"redirected","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtfjmbcfj1g9pm07a20r0', 'order', 'key-sent', 8479633182602647777, 27, '2027-01-01 01:06:35.191482+00', '2076-12-19 01:06:35.191482+00', 2, 'sent', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.191482+00', '2027-01-01 01:06:35.210741+00', '{"id":"33v7zhtfjmbcfj1g9pm07a20r0","model":"order","state":"sent","attempts":1,"maybe_duplicate":false,"error":"","reason":"","key":"key-sent","message_id":"\u003c33v7zhtfjmbcfj1g9pm07a20r0@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.191482055Z","due_at":"2027-01-01T01:06:35.191482055Z","finished_at":"2027-01-01T01:06:35.210741834Z","recipients":[{"address":"sent@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 2","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.210741834Z","server":"main","code":250,"reply":"2.0.0 queued as 2"}],"to":"sent@example.com","expires_at":"2076-12-19T01:06:35.191482055Z","fingerprint":8479633182602647777}', NULL, NULL, '["fixture","tag-sent"]', '{"name":"sent","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtgw64gfc5m6v332g767w', 'limited', 'key-limited', 83020095974783856, 30, '2027-01-01 01:06:35.213269+00', '2076-12-19 01:06:35.213269+00', 2, 'sent', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.213269+00', '2027-01-01 01:06:35.229168+00', '{"id":"33v7zhtgw64gfc5m6v332g767w","model":"limited","state":"sent","attempts":1,"maybe_duplicate":false,"error":"","reason":"","key":"key-limited","message_id":"\u003c33v7zhtgw64gfc5m6v332g767w@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.213269255Z","due_at":"2027-01-01T01:06:35.213269255Z","finished_at":"2027-01-01T01:06:35.229168259Z","recipients":[{"address":"limited@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 3","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.229168259Z","server":"main","code":250,"reply":"2.0.0 queued as 3"}],"to":"limited@example.com","expires_at":"2076-12-19T01:06:35.213269255Z","fingerprint":83020095974783856}', NULL, NULL, '["fixture","tag-limited"]', '{"name":"limited","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtj007vdzyv5jeybaqffc', 'order', 'key-failed', 4973500410851179106, 44, '2027-01-01 01:06:35.232047+00', '2076-12-19 01:06:35.232047+00', 2, 'failed', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.232047+00', '2027-01-01 01:06:35.246258+00', '{"id":"33v7zhtj007vdzyv5jeybaqffc","model":"order","state":"failed","attempts":1,"maybe_duplicate":false,"error":"550 5.7.1 not today","reason":"refused","key":"key-failed","message_id":"\u003c33v7zhtj007vdzyv5jeybaqffc@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.23204703Z","due_at":"2027-01-01T01:06:35.23204703Z","finished_at":"2027-01-01T01:06:35.246258769Z","recipients":[{"address":"refuse.failed@example.com","state":"failed","code":550,"reply":"5.7.1 not today","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.246258769Z","server":"main","code":550,"reply":"5.7.1 not today"}],"to":"refuse.failed@example.com","expires_at":"2076-12-19T01:06:35.23204703Z","fingerprint":4973500410851179106}', NULL, NULL, '["fixture","tag-failed"]', '{"name":"failed","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtjy3emz97k38s2sh76e8', 'order', 'key-partial', -2081465479200877102, 37, '2027-01-01 01:06:35.247828+00', '2076-12-19 01:06:35.247828+00', 2, 'partial', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.247828+00', '2027-01-01 01:06:35.254508+00', '{"id":"33v7zhtjy3emz97k38s2sh76e8","model":"order","state":"partial","attempts":1,"maybe_duplicate":false,"error":"1 of 2 recipients not reached; refuse.partial@example.com: 550 5.7.1 not today","reason":"refused","key":"key-partial","message_id":"\u003c33v7zhtjy3emz97k38s2sh76e8@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.247828303Z","due_at":"2027-01-01T01:06:35.247828303Z","finished_at":"2027-01-01T01:06:35.254508013Z","recipients":[{"address":"refuse.partial@example.com","state":"failed","code":550,"reply":"5.7.1 not today","attempts":1},{"address":"reached@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 4","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.254508013Z","server":"main","code":550,"reply":"5.7.1 not today"}],"to":"refuse.partial@example.com","cc":"reached@example.com","expires_at":"2076-12-19T01:06:35.247828303Z","fingerprint":-2081465479200877102}', NULL, NULL, '["fixture","tag-partial"]', '{"name":"partial","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtnx2nqafgwcf1xptzmn0', 'order', 'key-dismissed', 7454369664880117698, 39, '2027-01-01 01:06:35.297622+00', '2076-12-19 01:06:35.297622+00', 2, 'failed', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.297622+00', '2027-01-01 01:06:35.302518+00', '{"id":"33v7zhtnx2nqafgwcf1xptzmn0","model":"order","state":"failed","attempts":1,"maybe_duplicate":false,"error":"550 5.7.1 not today","reason":"refused","key":"key-dismissed","message_id":"\u003c33v7zhtnx2nqafgwcf1xptzmn0@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.297622901Z","due_at":"2027-01-01T01:06:35.297622901Z","finished_at":"2027-01-01T01:06:35.302518484Z","recipients":[{"address":"refuse.dismissed@example.com","state":"failed","code":550,"reply":"5.7.1 not today","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.302518484Z","server":"main","code":550,"reply":"5.7.1 not today"}],"to":"refuse.dismissed@example.com","expires_at":"2076-12-19T01:06:35.297622901Z","fingerprint":7454369664880117698}', NULL, NULL, '["fixture","tag-dismissed"]', '{"name":"dismissed","客户":"42"}', true, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtpc7132x41f4hsq03k88', 'order', 'key-erased', -3823271295060142765, 36, '2027-01-01 01:06:35.305558+00', '2076-12-19 01:06:35.305558+00', 3, 'failed', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.305558+00', '2027-01-01 01:06:35.312889+00', '{"id":"33v7zhtpc7132x41f4hsq03k88","model":"order","state":"failed","attempts":1,"maybe_duplicate":false,"erased":true,"error":"","reason":"refused","key":"key-erased","message_id":"\u003c33v7zhtpc7132x41f4hsq03k88@example.com\u003e","subject":"","server":"main","queued_at":"2027-01-01T01:06:35.305558577Z","due_at":"2027-01-01T01:06:35.305558577Z","finished_at":"2027-01-01T01:06:35.312889619Z","recipients":[{"address":"","state":"failed","code":550,"reply":"","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.312889619Z","server":"main","code":550,"reply":""}],"expires_at":"2076-12-19T01:06:35.305558577Z","fingerprint":-3823271295060142765}', NULL, NULL, '["fixture","tag-erased"]', NULL, true, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtvh7vyjcc5q2tpg2f3v4', 'order', 'key-posted', 5616008275856087066, 29, '2027-01-01 01:06:35.392079+00', '2076-12-19 01:06:35.392079+00', 2, 'sent', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.392079+00', '2027-01-01 01:06:35.398549+00', '{"id":"33v7zhtvh7vyjcc5q2tpg2f3v4","model":"order","state":"sent","attempts":1,"maybe_duplicate":false,"error":"","reason":"","key":"key-posted","message_id":"\u003c33v7zhtvh7vyjcc5q2tpg2f3v4@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.392079849Z","due_at":"2027-01-01T01:06:35.392079849Z","finished_at":"2027-01-01T01:06:35.398549976Z","recipients":[{"address":"posted@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 5","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.398549976Z","server":"main","code":250,"reply":"2.0.0 queued as 5"}],"to":"posted@example.com","expires_at":"2076-12-19T01:06:35.392079849Z","fingerprint":5616008275856087066}', NULL, NULL, '["fixture","tag-posted"]', '{"name":"posted","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhv942m1wgypa5adg8n198', 'held', 'key-paused', 4620420048542393581, 29, '2027-01-01 01:06:35.620059+00', '2076-12-19 01:06:35.620059+00', 0, 'queued', NULL, '2027-01-01 01:06:35.620059+00', NULL, '{"id":"33v7zhv942m1wgypa5adg8n198","model":"held","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"key-paused","message_id":"\u003c33v7zhv942m1wgypa5adg8n198@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:35.620059166Z","due_at":"2027-01-01T01:06:35.620059166Z","recipients":[{"address":"paused@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"paused@example.com","expires_at":"2076-12-19T01:06:35.620059166Z","fingerprint":4620420048542393581}', NULL, NULL, '["fixture","tag-paused"]', '{"name":"paused","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvr2s8v1cq58a6rxrkntm', 'narrow', 'key-queued-1', 6710426435248763172, 31, '2027-01-01 01:06:35.871039+00', '2076-12-19 01:06:35.871039+00', 0, 'queued', NULL, '2027-01-01 01:06:35.871039+00', NULL, '{"id":"33v7zhvr2s8v1cq58a6rxrkntm","model":"narrow","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"key-queued-1","message_id":"\u003c33v7zhvr2s8v1cq58a6rxrkntm@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:35.87103992Z","due_at":"2027-01-01T01:06:35.87103992Z","recipients":[{"address":"queued-1@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"queued-1@example.com","expires_at":"2076-12-19T01:06:35.87103992Z","fingerprint":6710426435248763172}', NULL, NULL, '["fixture","tag-queued-1"]', '{"name":"queued-1","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvr8pd4bded3xhv6cp2sc', 'narrow', 'key-queued-2', -3216778576153591041, 31, '2027-01-01 01:06:35.874138+00', '2076-12-19 01:06:35.874138+00', 0, 'queued', NULL, '2027-01-01 01:06:35.874138+00', NULL, '{"id":"33v7zhvr8pd4bded3xhv6cp2sc","model":"narrow","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"key-queued-2","message_id":"\u003c33v7zhvr8pd4bded3xhv6cp2sc@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:35.874138693Z","due_at":"2027-01-01T01:06:35.874138693Z","recipients":[{"address":"queued-2@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"queued-2@example.com","expires_at":"2076-12-19T01:06:35.874138693Z","fingerprint":-3216778576153591041}', NULL, NULL, '["fixture","tag-queued-2"]', '{"name":"queued-2","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtkdk3fdrp3hbrdtj8v8w', 'brief', 'key-expired', 2474188997917942863, 36, '2027-01-01 01:06:35.255949+00', '2027-01-01 01:06:35.256949+00', 1, 'expired', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.255949+00', '2027-01-01 01:06:35.264024+00', '{"id":"33v7zhtkdk3fdrp3hbrdtj8v8w","model":"brief","state":"expired","attempts":0,"maybe_duplicate":false,"error":"expired before it could be sent","reason":"expired","key":"key-expired","message_id":"\u003c33v7zhtkdk3fdrp3hbrdtj8v8w@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:35.255949046Z","due_at":"2027-01-01T01:06:35.255949046Z","finished_at":"2027-01-01T01:06:35.264024996Z","recipients":[{"address":"defer.expired@example.com","state":"expired","code":0,"reply":"","attempts":0}],"to":"defer.expired@example.com","expires_at":"2027-01-01T01:06:35.256949046Z","fingerprint":2474188997917942863}', NULL, NULL, '["fixture","tag-expired"]', '{"name":"expired","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtmmbdn1p3vmsvg78kme8', 'order', 'key-cancelled', 1826465301001643274, 32, '2100-01-01 09:00:00+00', '2149-12-20 09:00:00+00', 1, 'cancelled', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2100-01-01 09:00:00+00', '2027-01-01 01:06:35.280311+00', '{"id":"33v7zhtmmbdn1p3vmsvg78kme8","model":"order","state":"cancelled","attempts":0,"maybe_duplicate":false,"error":"cancelled","reason":"cancelled","key":"key-cancelled","message_id":"\u003c33v7zhtmmbdn1p3vmsvg78kme8@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:35.276270416Z","send_at":"2100-01-01T09:00:00Z","due_at":"2100-01-01T09:00:00Z","finished_at":"2027-01-01T01:06:35.280311687Z","recipients":[{"address":"cancelled@example.com","state":"cancelled","code":0,"reply":"","attempts":0}],"to":"cancelled@example.com","expires_at":"2149-12-20T09:00:00Z","fingerprint":1826465301001643274}', NULL, NULL, '["fixture","tag-cancelled"]', '{"name":"cancelled","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtmygw2eh7t89jre1wzxc', 'order', 'key-retried', 3650039287075494073, 37, '2027-01-01 01:06:35.281602+00', '2076-12-19 01:06:35.281602+00', 2, 'failed', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.281602+00', '2027-01-01 01:06:35.288105+00', '{"id":"33v7zhtmygw2eh7t89jre1wzxc","model":"order","state":"failed","attempts":1,"maybe_duplicate":false,"error":"550 5.7.1 not today","reason":"refused","key":"key-retried","message_id":"\u003c33v7zhtmygw2eh7t89jre1wzxc@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.281602599Z","due_at":"2027-01-01T01:06:35.281602599Z","finished_at":"2027-01-01T01:06:35.288105237Z","recipients":[{"address":"refuse.retried@example.com","state":"failed","code":550,"reply":"5.7.1 not today","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.288105237Z","server":"main","code":550,"reply":"5.7.1 not today"}],"to":"refuse.retried@example.com","expires_at":"2076-12-19T01:06:35.281602599Z","fingerprint":3650039287075494073}', NULL, '33v7zhtne82t84jsym5r89hra8', '["fixture","tag-retried"]', '{"name":"retried","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtm3eg6x6t08r5eenptg4', 'once', 'key-unknown', 3164340718619776412, 37, '2027-01-01 01:06:35.267407+00', '2076-12-19 01:06:35.267407+00', 2, 'unknown', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.267407+00', '2027-01-01 01:06:35.274852+00', '{"id":"33v7zhtm3eg6x6t08r5eenptg4","model":"once","state":"unknown","attempts":1,"maybe_duplicate":true,"error":"the server may have accepted the message, but its reply was lost: content: the server closed the connection","reason":"in_doubt","key":"key-unknown","message_id":"\u003c33v7zhtm3eg6x6t08r5eenptg4@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.267407982Z","due_at":"2027-01-01T01:06:35.267407982Z","finished_at":"2027-01-01T01:06:35.274852256Z","recipients":[{"address":"hangup.unknown@example.com","state":"unknown","code":0,"reply":"the server may have accepted the message, but its reply was lost: content: the server closed the connection","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.274852256Z","server":"main","code":0,"reply":"the server may have accepted the message, but its reply was lost: content: the server closed the connection"}],"to":"hangup.unknown@example.com","expires_at":"2076-12-19T01:06:35.267407982Z","fingerprint":3164340718619776412}', NULL, NULL, '["fixture","tag-unknown"]', '{"name":"unknown","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhv8eeqtqpav6r28q498wc', 'news', 'key-unsubscribed', 6249744547138435254, 428, '2027-01-01 01:06:35.608723+00', '2076-12-19 01:06:35.608723+00', 2, 'sent', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.608723+00', '2027-01-01 01:06:35.614203+00', '{"id":"33v7zhv8eeqtqpav6r28q498wc","model":"news","state":"sent","attempts":1,"maybe_duplicate":false,"error":"","reason":"","key":"key-unsubscribed","message_id":"\u003c33v7zhv8eeqtqpav6r28q498wc@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.608723371Z","due_at":"2027-01-01T01:06:35.608723371Z","finished_at":"2027-01-01T01:06:35.614203912Z","recipients":[{"address":"unsubscribed@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 8","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.614203912Z","server":"main","code":250,"reply":"2.0.0 queued as 8"}],"to":"unsubscribed@example.com","expires_at":"2076-12-19T01:06:35.608723371Z","fingerprint":6249744547138435254}', NULL, NULL, '["fixture","tag-unsubscribed"]', '{"name":"unsubscribed","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhv9ar1d6qj7yf8a7f4ps4', 'large', 'key-large', 2881917057742566250, 1234, '2027-01-01 01:06:35.623555+00', '2076-12-19 01:06:35.623555+00', 4, 'queued', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:55.634669+00', NULL, '{"id":"33v7zhv9ar1d6qj7yf8a7f4ps4","model":"large","state":"queued","attempts":1,"maybe_duplicate":false,"error":"450 4.2.0 later","reason":"","key":"key-large","message_id":"\u003c33v7zhv9ar1d6qj7yf8a7f4ps4@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.623555795Z","due_at":"2027-01-01T01:06:55.634669954Z","recipients":[{"address":"defer.large@example.com","state":"queued","code":450,"reply":"4.2.0 later","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.63102166Z","server":"spare","code":0,"reply":"this server cannot carry the message: the message is 2221 bytes, over the server''s SIZE limit of 1000"},{"at":"2027-01-01T01:06:35.634669954Z","server":"main","code":450,"reply":"4.2.0 later"}],"to":"defer.large@example.com","expires_at":"2076-12-19T01:06:35.623555795Z","fingerprint":2881917057742566250}', NULL, NULL, '["fixture","tag-large"]', '{"name":"large","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvafx91t369b6zsgybftw', 'order', 'key-raw', 5395512668934701918, 200, '2027-01-01 01:06:35.64304+00', '2076-12-19 01:06:35.64304+00', 2, 'queued', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:55.64825+00', NULL, '{"id":"33v7zhvafx91t369b6zsgybftw","model":"order","state":"queued","attempts":1,"maybe_duplicate":false,"error":"450 4.2.0 later","reason":"","key":"key-raw","message_id":"\u003c33v7zhvafx91t369b6zsgybftw@example.com\u003e","subject":"Ready-made","server":"main","queued_at":"2027-01-01T01:06:35.643040285Z","due_at":"2027-01-01T01:06:55.648250769Z","recipients":[{"address":"defer.raw@example.com","state":"queued","code":450,"reply":"4.2.0 later","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.648250769Z","server":"main","code":450,"reply":"4.2.0 later"}],"expires_at":"2076-12-19T01:06:35.643040285Z","fingerprint":5395512668934701918,"raw":true}', NULL, NULL, '["fixture","tag-raw"]', '{"name":"raw","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvm1s9y6jzmczqnmzps44', 'order', 'key-scheduled', -3084106460425145220, 32, '2100-01-01 09:00:00+00', '2149-12-20 09:00:00+00', 0, 'queued', NULL, '2100-01-01 09:00:00+00', NULL, '{"id":"33v7zhvm1s9y6jzmczqnmzps44","model":"order","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"key-scheduled","message_id":"\u003c33v7zhvm1s9y6jzmczqnmzps44@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:35.803407331Z","send_at":"2100-01-01T09:00:00Z","due_at":"2100-01-01T09:00:00Z","recipients":[{"address":"scheduled@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"scheduled@example.com","expires_at":"2149-12-20T09:00:00Z","fingerprint":-3084106460425145220}', NULL, NULL, '["fixture","tag-scheduled"]', '{"name":"scheduled","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvmc6h29z8hjcr8jw74t4', 'order', 'key-scheduled-soon', 1073945252589602008, 27, '2027-01-01 01:06:55.808134+00', '2076-12-19 01:06:55.808134+00', 0, 'queued', NULL, '2027-01-01 01:06:55.808134+00', NULL, '{"id":"33v7zhvmc6h29z8hjcr8jw74t4","model":"order","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"key-scheduled-soon","message_id":"\u003c33v7zhvmc6h29z8hjcr8jw74t4@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:35.808866852Z","send_at":"2027-01-01T01:06:55.808134318Z","due_at":"2027-01-01T01:06:55.808134318Z","recipients":[{"address":"soon@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"soon@example.com","expires_at":"2076-12-19T01:06:55.808134318Z","fingerprint":1073945252589602008}', NULL, NULL, '["fixture","tag-scheduled-soon"]', '{"name":"scheduled-soon","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvmjxe13p3k6b8319c6d4', 'order', 'key-deferred', 6839726020111181656, 37, '2027-01-01 01:06:35.812388+00', '2076-12-19 01:06:35.812388+00', 2, 'queued', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:55.820522+00', NULL, '{"id":"33v7zhvmjxe13p3k6b8319c6d4","model":"order","state":"queued","attempts":1,"maybe_duplicate":false,"error":"450 4.2.0 later","reason":"","key":"key-deferred","message_id":"\u003c33v7zhvmjxe13p3k6b8319c6d4@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.812387857Z","due_at":"2027-01-01T01:06:55.820522256Z","recipients":[{"address":"defer.deferred@example.com","state":"queued","code":450,"reply":"4.2.0 later","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.820522256Z","server":"main","code":450,"reply":"4.2.0 later"}],"to":"defer.deferred@example.com","expires_at":"2076-12-19T01:06:35.812387857Z","fingerprint":6839726020111181656}', NULL, NULL, '["fixture","tag-deferred"]', '{"name":"deferred","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtne82t84jsym5r89hra8', 'order', NULL, 0, 37, '2027-01-01 01:06:35.289847+00', '2076-12-19 01:06:35.289847+00', 2, 'failed', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.289847+00', '2027-01-01 01:06:35.296414+00', '{"id":"33v7zhtne82t84jsym5r89hra8","model":"order","state":"failed","attempts":1,"maybe_duplicate":false,"error":"550 5.7.1 not today","reason":"refused","key":"","message_id":"\u003c33v7zhtne82t84jsym5r89hra8@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.289847204Z","due_at":"2027-01-01T01:06:35.289847204Z","finished_at":"2027-01-01T01:06:35.296414634Z","recipients":[{"address":"refuse.retried@example.com","state":"failed","code":550,"reply":"5.7.1 not today","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.296414634Z","server":"main","code":550,"reply":"5.7.1 not today"}],"to":"refuse.retried@example.com","expires_at":"2076-12-19T01:06:35.289847204Z"}', '33v7zhtmygw2eh7t89jre1wzxc', NULL, '["fixture","tag-retried"]', '{"name":"retried","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhtv1m6m18s82yze1rvj9w', 'order', 'key-set-aside', 5772706376366576502, 39, '2027-01-01 01:06:35.383893+00', '2076-12-19 01:06:35.383893+00', 2, 'failed', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.383893+00', '2027-01-01 01:06:35.390853+00', '{"id":"33v7zhtv1m6m18s82yze1rvj9w","model":"order","state":"failed","attempts":1,"maybe_duplicate":false,"error":"550 5.7.1 not today","reason":"refused","key":"key-set-aside","message_id":"\u003c33v7zhtv1m6m18s82yze1rvj9w@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.383893312Z","due_at":"2027-01-01T01:06:35.383893312Z","finished_at":"2027-01-01T01:06:35.390853498Z","recipients":[{"address":"refuse.set-aside@example.com","state":"failed","code":550,"reply":"5.7.1 not today","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.390853498Z","server":"main","code":550,"reply":"5.7.1 not today"}],"to":"refuse.set-aside@example.com","expires_at":"2076-12-19T01:06:35.383893312Z","fingerprint":5772706376366576502}', NULL, NULL, '["fixture","tag-set-aside"]', '{"name":"set-aside","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhv71a05e20w0kpbcm1h9g', 'order', 'key-bounced', 1688786564970752181, 30, '2027-01-01 01:06:35.585052+00', '2076-12-19 01:06:35.585052+00', 2, 'sent', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.585052+00', '2027-01-01 01:06:35.59065+00', '{"id":"33v7zhv71a05e20w0kpbcm1h9g","model":"order","state":"sent","attempts":1,"maybe_duplicate":false,"error":"","reason":"","key":"key-bounced","message_id":"\u003c33v7zhv71a05e20w0kpbcm1h9g@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.585052759Z","due_at":"2027-01-01T01:06:35.585052759Z","finished_at":"2027-01-01T01:06:35.59065054Z","recipients":[{"address":"bounced@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 6","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.59065054Z","server":"main","code":250,"reply":"2.0.0 queued as 6"}],"to":"bounced@example.com","expires_at":"2076-12-19T01:06:35.585052759Z","fingerprint":1688786564970752181}', NULL, NULL, '["fixture","tag-bounced"]', '{"name":"bounced","客户":"42"}', NULL, NULL, false, '[{"at": "2027-01-01T01:06:35.596549525Z", "kind": "hard", "reason": "550 no such user", "status": "5.1.1", "address": "bounced@example.com"}]', true, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhv7y0jg804c3jmgxfnah0', 'news', 'key-newsletter', 730294593867548616, 422, '2027-01-01 01:06:35.600102+00', '2076-12-19 01:06:35.600102+00', 2, 'sent', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.600102+00', '2027-01-01 01:06:35.607124+00', '{"id":"33v7zhv7y0jg804c3jmgxfnah0","model":"news","state":"sent","attempts":1,"maybe_duplicate":false,"error":"","reason":"","key":"key-newsletter","message_id":"\u003c33v7zhv7y0jg804c3jmgxfnah0@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.60010266Z","due_at":"2027-01-01T01:06:35.60010266Z","finished_at":"2027-01-01T01:06:35.607124512Z","recipients":[{"address":"newsletter@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 7","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.607124512Z","server":"main","code":250,"reply":"2.0.0 queued as 7"}],"to":"newsletter@example.com","expires_at":"2076-12-19T01:06:35.60010266Z","fingerprint":730294593867548616}', NULL, NULL, '["fixture","tag-newsletter"]', '{"name":"newsletter","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvjpkstxcknhd968drpnm', 'bulk', NULL, 0, 32, '2027-01-01 01:06:35.780772+00', '2076-12-19 01:06:35.780772+00', 1, 'sending', 'L2DJKPFJG5NVTIW4VQQMYLH766', '2027-01-01 01:06:35.780772+00', NULL, '{"id":"33v7zhvjpkstxcknhd968drpnm","model":"bulk","state":"sending","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"","message_id":"\u003c33v7zhvjpkstxcknhd968drpnm@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.780772782Z","due_at":"2027-01-01T01:06:35.780772782Z","recipients":[{"address":"stall.row@example.com","state":"sending","code":0,"reply":"","attempts":0}],"to":"stall.row@example.com","expires_at":"2076-12-19T01:06:35.780772782Z"}', NULL, NULL, '["rows.jsonl"]', NULL, NULL, 'L2DJKPFJG5NVTIW4VQQMYLH766', true, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvjppy91bp85w7tncszm0', 'bulk', NULL, 0, 27, '2027-01-01 01:06:35.780824+00', '2076-12-19 01:06:35.780824+00', 1, 'sending', 'L2DJKPFJG5NVTIW4VQQMYLH766', '2027-01-01 01:06:35.780824+00', NULL, '{"id":"33v7zhvjppy91bp85w7tncszm0","model":"bulk","state":"sending","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"","message_id":"\u003c33v7zhvjppy91bp85w7tncszm0@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.780824208Z","due_at":"2027-01-01T01:06:35.780824208Z","recipients":[{"address":"next@example.com","state":"sending","code":0,"reply":"","attempts":0}],"to":"next@example.com","expires_at":"2076-12-19T01:06:35.780824208Z"}', NULL, NULL, '["rows.jsonl"]', NULL, NULL, 'L2DJKPFJG5NVTIW4VQQMYLH766', true, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvjpsh7dmppw7jhfna940', 'bulk', NULL, 0, 27, '2027-01-01 01:06:35.780866+00', '2076-12-19 01:06:35.780866+00', 0, 'queued', NULL, '2027-01-01 01:06:35.780866+00', NULL, '{"id":"33v7zhvjpsh7dmppw7jhfna940","model":"bulk","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"","message_id":"\u003c33v7zhvjpsh7dmppw7jhfna940@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:35.780866678Z","due_at":"2027-01-01T01:06:35.780866678Z","recipients":[{"address":"last@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"last@example.com","expires_at":"2076-12-19T01:06:35.780866678Z"}', NULL, NULL, '["rows.jsonl"]', NULL, NULL, 'L2DJKPFJG5NVTIW4VQQMYLH766', true, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvjprcbqq8azggb0xw7y4', 'bulk', NULL, 0, 28, '2027-01-01 01:06:35.780847+00', '2076-12-19 01:06:35.780847+00', 1, 'sending', 'L2DJKPFJG5NVTIW4VQQMYLH766', '2027-01-01 01:06:35.780847+00', NULL, '{"id":"33v7zhvjprcbqq8azggb0xw7y4","model":"bulk","state":"sending","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"","message_id":"\u003c33v7zhvjprcbqq8azggb0xw7y4@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.780847803Z","due_at":"2027-01-01T01:06:35.780847803Z","recipients":[{"address":"later@example.com","state":"sending","code":0,"reply":"","attempts":0}],"to":"later@example.com","expires_at":"2076-12-19T01:06:35.780847803Z"}', NULL, NULL, '["rows.jsonl"]', NULL, NULL, 'L2DJKPFJG5NVTIW4VQQMYLH766', true, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvnr7kkksk4m8hervm46w', 'order', 'key-half-sent', 3854808349166579702, 38, '2027-01-01 01:06:35.831953+00', '2076-12-19 01:06:35.831953+00', 2, 'queued', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:55.837932+00', NULL, '{"id":"33v7zhvnr7kkksk4m8hervm46w","model":"order","state":"queued","attempts":1,"maybe_duplicate":false,"error":"450 4.2.0 later","reason":"","key":"key-half-sent","message_id":"\u003c33v7zhvnr7kkksk4m8hervm46w@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.831953209Z","due_at":"2027-01-01T01:06:55.837932165Z","recipients":[{"address":"defer.half-sent@example.com","state":"queued","code":450,"reply":"4.2.0 later","attempts":1},{"address":"has-it@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 9","attempts":1}],"history":[{"at":"2027-01-01T01:06:35.837932165Z","server":"main","code":450,"reply":"4.2.0 later"}],"to":"defer.half-sent@example.com","cc":"has-it@example.com","expires_at":"2076-12-19T01:06:35.831953209Z","fingerprint":3854808349166579702}', NULL, NULL, '["fixture","tag-half-sent"]', '{"name":"half-sent","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvptmj2d7d88efs4tgvzc', 'once', 'key-sending-once', -1555819229871383240, 33, '2027-01-01 01:06:35.849991+00', '2076-12-19 01:06:35.849991+00', 1, 'sending', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.849991+00', NULL, '{"id":"33v7zhvptmj2d7d88efs4tgvzc","model":"once","state":"sending","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"key-sending-once","message_id":"\u003c33v7zhvptmj2d7d88efs4tgvzc@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.849991206Z","due_at":"2027-01-01T01:06:35.849991206Z","recipients":[{"address":"stall.once@example.com","state":"sending","code":0,"reply":"","attempts":0}],"to":"stall.once@example.com","expires_at":"2076-12-19T01:06:35.849991206Z","fingerprint":-1555819229871383240}', NULL, NULL, '["fixture","tag-sending-once"]', '{"name":"sending-once","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvq2chbvy39v81x6jjafg', 'narrow', 'key-sending', -2439624948309102743, 36, '2027-01-01 01:06:35.854054+00', '2076-12-19 01:06:35.854054+00', 1, 'sending', '5R6N4O7PMV5LP5CZYNZ24RM62V', '2027-01-01 01:06:35.854054+00', NULL, '{"id":"33v7zhvq2chbvy39v81x6jjafg","model":"narrow","state":"sending","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"key-sending","message_id":"\u003c33v7zhvq2chbvy39v81x6jjafg@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:35.854054077Z","due_at":"2027-01-01T01:06:35.854054077Z","recipients":[{"address":"stall.sending@example.com","state":"sending","code":0,"reply":"","attempts":0}],"to":"stall.sending@example.com","expires_at":"2076-12-19T01:06:35.854054077Z","fingerprint":-2439624948309102743}', NULL, NULL, '["fixture","tag-sending"]', '{"name":"sending","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.message VALUES ('33v7zhvqwmtfftp7wsf70n9hkg', 'narrow', 'key-queued-0', -4267119339886177506, 31, '2027-01-01 01:06:35.867821+00', '2076-12-19 01:06:35.867821+00', 0, 'queued', NULL, '2027-01-01 01:06:35.867821+00', NULL, '{"id":"33v7zhvqwmtfftp7wsf70n9hkg","model":"narrow","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","reason":"","key":"key-queued-0","message_id":"\u003c33v7zhvqwmtfftp7wsf70n9hkg@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:35.867821303Z","due_at":"2027-01-01T01:06:35.867821303Z","recipients":[{"address":"queued-0@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"queued-0@example.com","expires_at":"2076-12-19T01:06:35.867821303Z","fingerprint":-4267119339886177506}', NULL, NULL, '["fixture","tag-queued-0"]', '{"name":"queued-0","客户":"42"}', NULL, NULL, false, NULL, NULL, NULL);
INSERT INTO mailpool.node VALUES ('5R6N4O7PMV5LP5CZYNZ24RM62V', 30434, '2027-01-01 01:06:35.641177+00', 'service', '{order,once,brief,narrow,limited,news,held,large}');
INSERT INTO mailpool.node VALUES ('L2DJKPFJG5NVTIW4VQQMYLH766', 30461, '2027-01-01 01:06:35.749528+00', 'command', '{bulk}');
INSERT INTO mailpool.recipient VALUES ('33v7zht1ysw6acg3g85qkr1kqw', 'redirected@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtfjmbcfj1g9pm07a20r0', 'sent@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtgw64gfc5m6v332g767w', 'limited@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtj007vdzyv5jeybaqffc', 'refuse.failed@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtjy3emz97k38s2sh76e8', 'reached@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtjy3emz97k38s2sh76e8', 'refuse.partial@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtkdk3fdrp3hbrdtj8v8w', 'defer.expired@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtm3eg6x6t08r5eenptg4', 'hangup.unknown@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtmmbdn1p3vmsvg78kme8', 'cancelled@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtmygw2eh7t89jre1wzxc', 'refuse.retried@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtne82t84jsym5r89hra8', 'refuse.retried@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtnx2nqafgwcf1xptzmn0', 'refuse.dismissed@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtv1m6m18s82yze1rvj9w', 'refuse.set-aside@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhtvh7vyjcc5q2tpg2f3v4', 'posted@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhv71a05e20w0kpbcm1h9g', 'bounced@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhv7y0jg804c3jmgxfnah0', 'newsletter@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhv8eeqtqpav6r28q498wc', 'unsubscribed@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhv942m1wgypa5adg8n198', 'paused@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhv9ar1d6qj7yf8a7f4ps4', 'defer.large@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvafx91t369b6zsgybftw', 'defer.raw@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvjpkstxcknhd968drpnm', 'stall.row@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvjppy91bp85w7tncszm0', 'next@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvjprcbqq8azggb0xw7y4', 'later@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvjpsh7dmppw7jhfna940', 'last@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvm1s9y6jzmczqnmzps44', 'scheduled@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvmc6h29z8hjcr8jw74t4', 'soon@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvmjxe13p3k6b8319c6d4', 'defer.deferred@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvnr7kkksk4m8hervm46w', 'defer.half-sent@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvnr7kkksk4m8hervm46w', 'has-it@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvptmj2d7d88efs4tgvzc', 'stall.once@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvq2chbvy39v81x6jjafg', 'stall.sending@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvqwmtfftp7wsf70n9hkg', 'queued-0@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvr2s8v1cq58a6rxrkntm', 'queued-1@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zhvr8pd4bded3xhv6cp2sc', 'queued-2@example.com');
INSERT INTO mailpool.report VALUES ('evNddy8uuEelJ3WHGDnBLqE2');
INSERT INTO mailpool.report VALUES ('6ii2auxjomiO5PVHKFE5bQar');
INSERT INTO mailpool.river_job VALUES (1, 'completed', 1, 32767, '2027-01-01 01:06:34.979588+00', '2027-01-01 01:06:34.971642+00', '2027-01-01 01:06:34.995383+00', '2027-01-01 01:06:34.962983+00', 1, '{"id": "33v7zht1ysw6acg3g85qkr1kqw"}', '{LSGR3L5KRK7FYG5ALSD4MMZT7A}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (8, 'available', 0, 32767, NULL, '2027-01-01 01:06:35.277606+00', NULL, '2100-01-01 09:00:00+00', 1, '{"id": "33v7zhtmmbdn1p3vmsvg78kme8"}', NULL, NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (12, 'completed', 1, 32767, '2027-01-01 01:06:35.309568+00', '2027-01-01 01:06:35.306837+00', '2027-01-01 01:06:35.31345+00', '2027-01-01 01:06:35.305558+00', 1, '{"id": "33v7zhtpc7132x41f4hsq03k88"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (14, 'completed', 1, 32767, '2027-01-01 01:06:35.395569+00', '2027-01-01 01:06:35.39413+00', '2027-01-01 01:06:35.399387+00', '2027-01-01 01:06:35.392079+00', 1, '{"id": "33v7zhtvh7vyjcc5q2tpg2f3v4"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (2, 'completed', 1, 32767, '2027-01-01 01:06:35.202698+00', '2027-01-01 01:06:35.197164+00', '2027-01-01 01:06:35.212569+00', '2027-01-01 01:06:35.191482+00', 1, '{"id": "33v7zhtfjmbcfj1g9pm07a20r0"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (3, 'completed', 1, 32767, '2027-01-01 01:06:35.221998+00', '2027-01-01 01:06:35.218468+00', '2027-01-01 01:06:35.231416+00', '2027-01-01 01:06:35.213269+00', 1, '{"id": "33v7zhtgw64gfc5m6v332g767w"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_7b508dace774f8adc1b121c1', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (4, 'completed', 1, 32767, '2027-01-01 01:06:35.241085+00', '2027-01-01 01:06:35.238532+00', '2027-01-01 01:06:35.247148+00', '2027-01-01 01:06:35.232047+00', 1, '{"id": "33v7zhtj007vdzyv5jeybaqffc"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (7, 'completed', 1, 32767, '2027-01-01 01:06:35.271946+00', '2027-01-01 01:06:35.269515+00', '2027-01-01 01:06:35.275476+00', '2027-01-01 01:06:35.267407+00', 1, '{"id": "33v7zhtm3eg6x6t08r5eenptg4"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_200651a8b2d5912f692db894', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (9, 'completed', 1, 32767, '2027-01-01 01:06:35.284891+00', '2027-01-01 01:06:35.282742+00', '2027-01-01 01:06:35.288658+00', '2027-01-01 01:06:35.281602+00', 1, '{"id": "33v7zhtmygw2eh7t89jre1wzxc"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (11, 'completed', 1, 32767, '2027-01-01 01:06:35.300455+00', '2027-01-01 01:06:35.298918+00', '2027-01-01 01:06:35.303275+00', '2027-01-01 01:06:35.297622+00', 1, '{"id": "33v7zhtnx2nqafgwcf1xptzmn0"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (18, 'available', 0, 32767, NULL, '2027-01-01 01:06:35.621865+00', NULL, '2027-01-01 01:06:35.620059+00', 1, '{"id": "33v7zhv942m1wgypa5adg8n198"}', NULL, NULL, 'mailpool_message', '{}', 'model_c20dea4d876b5b8fb0a1814b', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (21, 'available', 0, 32767, NULL, '2027-01-01 01:06:35.635228+00', NULL, '2027-01-01 01:06:55.634669+00', 1, '{"id": "33v7zhv9ar1d6qj7yf8a7f4ps4"}', NULL, NULL, 'mailpool_message', '{}', 'model_d35c416a85b807e9b5384915', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (20, 'completed', 1, 32767, '2027-01-01 01:06:35.632866+00', '2027-01-01 01:06:35.63162+00', '2027-01-01 01:06:35.635746+00', '2027-01-01 01:06:35.623555+00', 1, '{"id": "33v7zhv9ar1d6qj7yf8a7f4ps4"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_d35c416a85b807e9b5384915', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (22, 'completed', 1, 32767, '2027-01-01 01:06:35.646282+00', '2027-01-01 01:06:35.64495+00', '2027-01-01 01:06:35.649349+00', '2027-01-01 01:06:35.64304+00', 1, '{"id": "33v7zhvafx91t369b6zsgybftw"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_raw_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089_raw', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (17, 'completed', 1, 32767, '2027-01-01 01:06:35.611669+00', '2027-01-01 01:06:35.610522+00', '2027-01-01 01:06:35.615007+00', '2027-01-01 01:06:35.608723+00', 1, '{"id": "33v7zhv8eeqtqpav6r28q498wc"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_19fba0e995b9794fc2c26217', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (19, 'completed', 1, 32767, '2027-01-01 01:06:35.627763+00', '2027-01-01 01:06:35.625746+00', '2027-01-01 01:06:35.632805+00', '2027-01-01 01:06:35.623555+00', 1, '{"id": "33v7zhv9ar1d6qj7yf8a7f4ps4"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_d35c416a85b807e9b5384915', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (24, 'available', 0, 32767, NULL, '2027-01-01 01:06:35.806485+00', NULL, '2100-01-01 09:00:00+00', 1, '{"id": "33v7zhvm1s9y6jzmczqnmzps44"}', NULL, NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (25, 'available', 0, 32767, NULL, '2027-01-01 01:06:35.81095+00', NULL, '2027-01-01 01:06:55.808134+00', 1, '{"id": "33v7zhvmc6h29z8hjcr8jw74t4"}', NULL, NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (26, 'running', 1, 32767, '2027-01-01 01:06:35.81844+00', '2027-01-01 01:06:35.816111+00', NULL, '2027-01-01 01:06:35.812387+00', 1, '{"id": "33v7zhvmjxe13p3k6b8319c6d4"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (27, 'available', 0, 32767, NULL, '2027-01-01 01:06:35.821154+00', NULL, '2027-01-01 01:06:55.820522+00', 1, '{"id": "33v7zhvmjxe13p3k6b8319c6d4"}', NULL, NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (28, 'running', 1, 32767, '2027-01-01 01:06:35.835275+00', '2027-01-01 01:06:35.833495+00', NULL, '2027-01-01 01:06:35.831953+00', 1, '{"id": "33v7zhvnr7kkksk4m8hervm46w"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (29, 'available', 0, 32767, NULL, '2027-01-01 01:06:35.838567+00', NULL, '2027-01-01 01:06:55.837932+00', 1, '{"id": "33v7zhvnr7kkksk4m8hervm46w"}', NULL, NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (30, 'running', 1, 32767, '2027-01-01 01:06:35.85295+00', '2027-01-01 01:06:35.851344+00', NULL, '2027-01-01 01:06:35.849991+00', 1, '{"id": "33v7zhvptmj2d7d88efs4tgvzc"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_200651a8b2d5912f692db894', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (31, 'running', 1, 32767, '2027-01-01 01:06:35.857177+00', '2027-01-01 01:06:35.855601+00', NULL, '2027-01-01 01:06:35.854054+00', 1, '{"id": "33v7zhvq2chbvy39v81x6jjafg"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_5eda958e9ddee7721fb71e7a', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (32, 'running', 1, 32767, '2027-01-01 01:06:35.870893+00', '2027-01-01 01:06:35.869278+00', NULL, '2027-01-01 01:06:35.867821+00', 1, '{"id": "33v7zhvqwmtfftp7wsf70n9hkg"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_5eda958e9ddee7721fb71e7a', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (33, 'running', 1, 32767, '2027-01-01 01:06:35.876443+00', '2027-01-01 01:06:35.872883+00', NULL, '2027-01-01 01:06:35.871039+00', 1, '{"id": "33v7zhvr2s8v1cq58a6rxrkntm"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_5eda958e9ddee7721fb71e7a', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (34, 'running', 1, 32767, '2027-01-01 01:06:35.876443+00', '2027-01-01 01:06:35.875447+00', NULL, '2027-01-01 01:06:35.874138+00', 1, '{"id": "33v7zhvr8pd4bded3xhv6cp2sc"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_5eda958e9ddee7721fb71e7a', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (13, 'completed', 1, 32767, '2027-01-01 01:06:35.38754+00', '2027-01-01 01:06:35.385947+00', '2027-01-01 01:06:35.391746+00', '2027-01-01 01:06:35.383893+00', 1, '{"id": "33v7zhtv1m6m18s82yze1rvj9w"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (5, 'completed', 1, 32767, '2027-01-01 01:06:35.251672+00', '2027-01-01 01:06:35.250492+00', '2027-01-01 01:06:35.255776+00', '2027-01-01 01:06:35.247828+00', 1, '{"id": "33v7zhtjy3emz97k38s2sh76e8"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (6, 'completed', 1, 32767, '2027-01-01 01:06:35.262503+00', '2027-01-01 01:06:35.258728+00', '2027-01-01 01:06:35.266965+00', '2027-01-01 01:06:35.255949+00', 1, '{"id": "33v7zhtkdk3fdrp3hbrdtj8v8w"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_29a8825bd242f14386ee528d', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (10, 'completed', 1, 32767, '2027-01-01 01:06:35.293639+00', '2027-01-01 01:06:35.291492+00', '2027-01-01 01:06:35.297161+00', '2027-01-01 01:06:35.289847+00', 1, '{"id": "33v7zhtne82t84jsym5r89hra8"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (23, 'available', 0, 32767, NULL, '2027-01-01 01:06:35.648801+00', NULL, '2027-01-01 01:06:55.64825+00', 1, '{"id": "33v7zhvafx91t369b6zsgybftw"}', NULL, NULL, 'mailpool_raw_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089_raw', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (15, 'completed', 1, 32767, '2027-01-01 01:06:35.58827+00', '2027-01-01 01:06:35.586941+00', '2027-01-01 01:06:35.591503+00', '2027-01-01 01:06:35.585052+00', 1, '{"id": "33v7zhv71a05e20w0kpbcm1h9g"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (16, 'completed', 1, 32767, '2027-01-01 01:06:35.603673+00', '2027-01-01 01:06:35.602006+00', '2027-01-01 01:06:35.60795+00', '2027-01-01 01:06:35.600102+00', 1, '{"id": "33v7zhv7y0jg804c3jmgxfnah0"}', '{5R6N4O7PMV5LP5CZYNZ24RM62V}', NULL, 'mailpool_message', '{}', 'model_19fba0e995b9794fc2c26217', '{}', NULL, NULL);
INSERT INTO mailpool.river_leader VALUES ('2027-01-01 01:06:35.139763+00', '2027-01-01 01:06:50.139763+00', '5R6N4O7PMV5LP5CZYNZ24RM62V', 'default');
INSERT INTO mailpool.river_migration VALUES ('main', 1, '2027-01-01 01:06:34.731062+00');
INSERT INTO mailpool.river_migration VALUES ('main', 2, '2027-01-01 01:06:34.738198+00');
INSERT INTO mailpool.river_migration VALUES ('main', 3, '2027-01-01 01:06:34.754579+00');
INSERT INTO mailpool.river_migration VALUES ('main', 4, '2027-01-01 01:06:34.757283+00');
INSERT INTO mailpool.river_migration VALUES ('main', 5, '2027-01-01 01:06:34.767393+00');
INSERT INTO mailpool.river_migration VALUES ('main', 6, '2027-01-01 01:06:34.787114+00');
INSERT INTO mailpool.river_migration VALUES ('main', 7, '2027-01-01 01:06:34.789528+00');
INSERT INTO mailpool.river_migration VALUES ('main', 8, '2027-01-01 01:06:34.799886+00');
INSERT INTO mailpool.river_queue VALUES ('model_3eeb7e96e59ce40f9cb1a089', '2027-01-01 01:06:34.976814+00', '{}', NULL, '2027-01-01 01:06:35.200454+00');
INSERT INTO mailpool.river_queue VALUES ('model_3eeb7e96e59ce40f9cb1a089_raw', '2027-01-01 01:06:34.978357+00', '{}', NULL, '2027-01-01 01:06:35.200907+00');
INSERT INTO mailpool.river_queue VALUES ('model_7b508dace774f8adc1b121c1', '2027-01-01 01:06:35.221406+00', '{}', NULL, '2027-01-01 01:06:35.221406+00');
INSERT INTO mailpool.river_queue VALUES ('model_7b508dace774f8adc1b121c1_raw', '2027-01-01 01:06:35.221887+00', '{}', NULL, '2027-01-01 01:06:35.221887+00');
INSERT INTO mailpool.river_queue VALUES ('model_29a8825bd242f14386ee528d', '2027-01-01 01:06:35.260438+00', '{}', NULL, '2027-01-01 01:06:35.260438+00');
INSERT INTO mailpool.river_queue VALUES ('model_29a8825bd242f14386ee528d_raw', '2027-01-01 01:06:35.261059+00', '{}', NULL, '2027-01-01 01:06:35.261059+00');
INSERT INTO mailpool.river_queue VALUES ('model_200651a8b2d5912f692db894', '2027-01-01 01:06:35.270505+00', '{}', NULL, '2027-01-01 01:06:35.270505+00');
INSERT INTO mailpool.river_queue VALUES ('model_200651a8b2d5912f692db894_raw', '2027-01-01 01:06:35.270954+00', '{}', NULL, '2027-01-01 01:06:35.270954+00');
INSERT INTO mailpool.river_queue VALUES ('model_19fba0e995b9794fc2c26217', '2027-01-01 01:06:35.603047+00', '{}', NULL, '2027-01-01 01:06:35.603047+00');
INSERT INTO mailpool.river_queue VALUES ('model_19fba0e995b9794fc2c26217_raw', '2027-01-01 01:06:35.603592+00', '{}', NULL, '2027-01-01 01:06:35.603592+00');
INSERT INTO mailpool.river_queue VALUES ('model_d35c416a85b807e9b5384915', '2027-01-01 01:06:35.627303+00', '{}', NULL, '2027-01-01 01:06:35.627303+00');
INSERT INTO mailpool.river_queue VALUES ('model_d35c416a85b807e9b5384915_raw', '2027-01-01 01:06:35.627614+00', '{}', NULL, '2027-01-01 01:06:35.627614+00');
INSERT INTO mailpool.river_queue VALUES ('none', '2027-01-01 01:06:34.835149+00', '{}', NULL, '2027-01-01 01:06:35.759639+00');
INSERT INTO mailpool.river_queue VALUES ('model_5eda958e9ddee7721fb71e7a', '2027-01-01 01:06:35.856781+00', '{}', NULL, '2027-01-01 01:06:35.856781+00');
INSERT INTO mailpool.river_queue VALUES ('model_5eda958e9ddee7721fb71e7a_raw', '2027-01-01 01:06:35.857528+00', '{}', NULL, '2027-01-01 01:06:35.857528+00');
INSERT INTO mailpool.schema_version VALUES (1);
INSERT INTO mailpool.schema_version VALUES (2);
INSERT INTO mailpool.suppression OVERRIDING SYSTEM VALUE VALUES (1, 'erased:NI4b9xlqhjYO5sDceLTY0t_N', 'manual', '', '2027-01-01 01:06:35.314034+00', '', '');
INSERT INTO mailpool.suppression OVERRIDING SYSTEM VALUE VALUES (2, 'bounced@example.com', 'bounced', '', '2027-01-01 01:06:35.596549+00', '550 no such user', '33v7zhv71a05e20w0kpbcm1h9g');
INSERT INTO mailpool.suppression OVERRIDING SYSTEM VALUE VALUES (3, 'unsubscribed@example.com', 'unsubscribed', 'letter', '2027-01-01 01:06:35.615568+00', '', '33v7zhv8eeqtqpav6r28q498wc');
INSERT INTO mailpool.suppression OVERRIDING SYSTEM VALUE VALUES (4, 'manual@example.com', 'manual', '', '2027-01-01 01:06:35.618539+00', 'asked by phone', '');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zht1ysw6acg3g85qkr1kqw');
INSERT INTO mailpool.tagged VALUES ('tag-redirected', '33v7zht1ysw6acg3g85qkr1kqw');
INSERT INTO mailpool.tagged VALUES ('tag-sent', '33v7zhtfjmbcfj1g9pm07a20r0');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtfjmbcfj1g9pm07a20r0');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtgw64gfc5m6v332g767w');
INSERT INTO mailpool.tagged VALUES ('tag-limited', '33v7zhtgw64gfc5m6v332g767w');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtj007vdzyv5jeybaqffc');
INSERT INTO mailpool.tagged VALUES ('tag-failed', '33v7zhtj007vdzyv5jeybaqffc');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtjy3emz97k38s2sh76e8');
INSERT INTO mailpool.tagged VALUES ('tag-partial', '33v7zhtjy3emz97k38s2sh76e8');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtkdk3fdrp3hbrdtj8v8w');
INSERT INTO mailpool.tagged VALUES ('tag-expired', '33v7zhtkdk3fdrp3hbrdtj8v8w');
INSERT INTO mailpool.tagged VALUES ('tag-unknown', '33v7zhtm3eg6x6t08r5eenptg4');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtm3eg6x6t08r5eenptg4');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtmmbdn1p3vmsvg78kme8');
INSERT INTO mailpool.tagged VALUES ('tag-cancelled', '33v7zhtmmbdn1p3vmsvg78kme8');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtmygw2eh7t89jre1wzxc');
INSERT INTO mailpool.tagged VALUES ('tag-retried', '33v7zhtmygw2eh7t89jre1wzxc');
INSERT INTO mailpool.tagged VALUES ('tag-retried', '33v7zhtne82t84jsym5r89hra8');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtne82t84jsym5r89hra8');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtnx2nqafgwcf1xptzmn0');
INSERT INTO mailpool.tagged VALUES ('tag-dismissed', '33v7zhtnx2nqafgwcf1xptzmn0');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtpc7132x41f4hsq03k88');
INSERT INTO mailpool.tagged VALUES ('tag-erased', '33v7zhtpc7132x41f4hsq03k88');
INSERT INTO mailpool.tagged VALUES ('tag-set-aside', '33v7zhtv1m6m18s82yze1rvj9w');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtv1m6m18s82yze1rvj9w');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhtvh7vyjcc5q2tpg2f3v4');
INSERT INTO mailpool.tagged VALUES ('tag-posted', '33v7zhtvh7vyjcc5q2tpg2f3v4');
INSERT INTO mailpool.tagged VALUES ('tag-bounced', '33v7zhv71a05e20w0kpbcm1h9g');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhv71a05e20w0kpbcm1h9g');
INSERT INTO mailpool.tagged VALUES ('tag-newsletter', '33v7zhv7y0jg804c3jmgxfnah0');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhv7y0jg804c3jmgxfnah0');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhv8eeqtqpav6r28q498wc');
INSERT INTO mailpool.tagged VALUES ('tag-unsubscribed', '33v7zhv8eeqtqpav6r28q498wc');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhv942m1wgypa5adg8n198');
INSERT INTO mailpool.tagged VALUES ('tag-paused', '33v7zhv942m1wgypa5adg8n198');
INSERT INTO mailpool.tagged VALUES ('tag-large', '33v7zhv9ar1d6qj7yf8a7f4ps4');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhv9ar1d6qj7yf8a7f4ps4');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhvafx91t369b6zsgybftw');
INSERT INTO mailpool.tagged VALUES ('tag-raw', '33v7zhvafx91t369b6zsgybftw');
INSERT INTO mailpool.tagged VALUES ('rows.jsonl', '33v7zhvjpkstxcknhd968drpnm');
INSERT INTO mailpool.tagged VALUES ('rows.jsonl', '33v7zhvjppy91bp85w7tncszm0');
INSERT INTO mailpool.tagged VALUES ('rows.jsonl', '33v7zhvjprcbqq8azggb0xw7y4');
INSERT INTO mailpool.tagged VALUES ('rows.jsonl', '33v7zhvjpsh7dmppw7jhfna940');
INSERT INTO mailpool.tagged VALUES ('tag-scheduled', '33v7zhvm1s9y6jzmczqnmzps44');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhvm1s9y6jzmczqnmzps44');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhvmc6h29z8hjcr8jw74t4');
INSERT INTO mailpool.tagged VALUES ('tag-scheduled-soon', '33v7zhvmc6h29z8hjcr8jw74t4');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhvmjxe13p3k6b8319c6d4');
INSERT INTO mailpool.tagged VALUES ('tag-deferred', '33v7zhvmjxe13p3k6b8319c6d4');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhvnr7kkksk4m8hervm46w');
INSERT INTO mailpool.tagged VALUES ('tag-half-sent', '33v7zhvnr7kkksk4m8hervm46w');
INSERT INTO mailpool.tagged VALUES ('tag-sending-once', '33v7zhvptmj2d7d88efs4tgvzc');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhvptmj2d7d88efs4tgvzc');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhvq2chbvy39v81x6jjafg');
INSERT INTO mailpool.tagged VALUES ('tag-sending', '33v7zhvq2chbvy39v81x6jjafg');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhvqwmtfftp7wsf70n9hkg');
INSERT INTO mailpool.tagged VALUES ('tag-queued-0', '33v7zhvqwmtfftp7wsf70n9hkg');
INSERT INTO mailpool.tagged VALUES ('tag-queued-1', '33v7zhvr2s8v1cq58a6rxrkntm');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhvr2s8v1cq58a6rxrkntm');
INSERT INTO mailpool.tagged VALUES ('tag-queued-2', '33v7zhvr8pd4bded3xhv6cp2sc');
INSERT INTO mailpool.tagged VALUES ('fixture', '33v7zhvr8pd4bded3xhv6cp2sc');
SELECT pg_catalog.setval('mailpool.backlog_id_seq', 9, true);
SELECT pg_catalog.setval('mailpool.event_arrival_seq', 19, true);
SELECT pg_catalog.setval('mailpool.river_job_id_seq', 34, true);
SELECT pg_catalog.setval('mailpool.river_notification_id_seq', 1, false);
SELECT pg_catalog.setval('mailpool.suppression_seq_seq', 4, true);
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
