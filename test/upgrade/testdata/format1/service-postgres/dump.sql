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
    AS $$
BEGIN
    PERFORM mailpool.tally(new.model, -1, -new.bytes);
    IF new.state IN ('sent', 'expired', 'cancelled') THEN
        DELETE FROM mailpool.mail WHERE message = new.id;
    END IF;
    RETURN NULL;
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
CREATE TABLE mailpool.file (
    digest text NOT NULL,
    content bytea NOT NULL
);
CREATE TABLE mailpool.mail (
    message text NOT NULL COLLATE pg_catalog."C",
    head json NOT NULL,
    body bytea
);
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
    entry json NOT NULL
)
WITH (autovacuum_vacuum_scale_factor='0.02');
CREATE TABLE mailpool.node (
    id text NOT NULL,
    backend integer NOT NULL,
    seen_at timestamp with time zone NOT NULL
);
CREATE TABLE mailpool.recipient (
    message text NOT NULL COLLATE pg_catalog."C",
    address text NOT NULL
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
ALTER TABLE ONLY mailpool.river_job ALTER COLUMN id SET DEFAULT nextval('mailpool.river_job_id_seq'::regclass);
ALTER TABLE ONLY mailpool.river_notification ALTER COLUMN id SET DEFAULT nextval('mailpool.river_notification_id_seq'::regclass);
INSERT INTO mailpool.account VALUES ('to/limited/limited@example.com');
INSERT INTO mailpool.attachment VALUES ('33v7zgf26pwb5qm1sx2g4feb60', 'f9a12dd8da9a6bb4c6a776c5dafd9aab32685c865f93f51bf975de9904e446d3');
INSERT INTO mailpool.attachment VALUES ('33v7zgf5bhrr0ex6z3v97774s4', 'f9a12dd8da9a6bb4c6a776c5dafd9aab32685c865f93f51bf975de9904e446d3');
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (2, 'limited', 0, 0);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (3, 'brief', 0, 0);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (1, 'order', 4, 134);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (4, 'once', 1, 33);
INSERT INTO mailpool.backlog OVERRIDING SYSTEM VALUE VALUES (5, 'narrow', 4, 129);
INSERT INTO mailpool.charge VALUES ('to/limited/limited@example.com', 1, 1, '2076-12-19 01:06:11.839511+00');
INSERT INTO mailpool.file VALUES ('f9a12dd8da9a6bb4c6a776c5dafd9aab32685c865f93f51bf975de9904e446d3', '\x2550444600ff0d0a');
INSERT INTO mailpool.mail VALUES ('33v7zgf26pwb5qm1sx2g4feb60', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true,"attachments":[{"filename":"账单.pdf","sha256":"f9a12dd8da9a6bb4c6a776c5dafd9aab32685c865f93f51bf975de9904e446d3"}]}', '\x3c703ee887b4207265667573652e6661696c6564406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zgf3eeej2rg57ejd7sd0yw', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207265667573652e7061727469616c406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zgf4965m7gghrf56hq9at0', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b42068616e6775702e756e6b6e6f776e406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zgf50mdh6q7q2bw0bxen48', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207363686564756c6564406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zgf55v70yt2x440pmmh0sg', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b420736f6f6e406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zgf5bhrr0ex6z3v97774s4', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true,"attachments":[{"filename":"账单.pdf","sha256":"f9a12dd8da9a6bb4c6a776c5dafd9aab32685c865f93f51bf975de9904e446d3"}]}', '\x3c703ee887b42064656665722e6465666572726564406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zgf6fgd42m90q7xdd9wrpc', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b42064656665722e68616c662d73656e74406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zgf7fan207vz2bqt9wf130', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207374616c6c2e6f6e6365406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zgf7ne73kg004vrrj9qr0m', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207374616c6c2e73656e64696e67406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zgf8fn9r5gvtc1ndcm01zw', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207175657565642d30406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zgf8txcwjjb5haeps4d920', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207175657565642d31406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.mail VALUES ('33v7zgf90767a059gszd450z1c', '{"from":"shop@example.com","envelope_from":"shop@example.com","content_type":"text/html","auto_text":true}', '\x3c703ee887b4207175657565642d32406578616d706c652e636f6d3c2f703e');
INSERT INTO mailpool.message VALUES ('33v7zgexbm2kejmsr2yvzdnpar', 'order', 'key-sent', -6246205592329426520, 27, '2027-01-01 01:06:11.800368+00', '2076-12-19 01:06:11.800368+00', 2, 'sent', 'E2X7RFSR5GQP4WITPW56JA4HFL', '2027-01-01 01:06:11.800368+00', '2027-01-01 01:06:11.831524+00', '{"id":"33v7zgexbm2kejmsr2yvzdnpar","model":"order","state":"sent","attempts":1,"maybe_duplicate":false,"error":"","key":"key-sent","message_id":"\u003c33v7zgexbm2kejmsr2yvzdnpar@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:11.800368439Z","due_at":"2027-01-01T01:06:11.800368439Z","finished_at":"2027-01-01T01:06:11.831524684Z","recipients":[{"address":"sent@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 1","attempts":1}],"history":[{"at":"2027-01-01T01:06:11.831524684Z","server":"main","code":250,"reply":"2.0.0 queued as 1"}],"to":"sent@example.com","expires_at":"2076-12-19T01:06:11.800368439Z","fingerprint":-6246205592329426520}');
INSERT INTO mailpool.message VALUES ('33v7zgezctmnw1gxx7ca9scwrc', 'limited', 'key-limited', 4381588011383715843, 30, '2027-01-01 01:06:11.834555+00', '2076-12-19 01:06:11.834555+00', 2, 'sent', 'E2X7RFSR5GQP4WITPW56JA4HFL', '2027-01-01 01:06:11.834554+00', '2027-01-01 01:06:11.875648+00', '{"id":"33v7zgezctmnw1gxx7ca9scwrc","model":"limited","state":"sent","attempts":1,"maybe_duplicate":false,"error":"","key":"key-limited","message_id":"\u003c33v7zgezctmnw1gxx7ca9scwrc@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:11.834554718Z","due_at":"2027-01-01T01:06:11.834554718Z","finished_at":"2027-01-01T01:06:11.875648103Z","recipients":[{"address":"limited@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 2","attempts":1}],"history":[{"at":"2027-01-01T01:06:11.875648103Z","server":"main","code":250,"reply":"2.0.0 queued as 2"}],"to":"limited@example.com","expires_at":"2076-12-19T01:06:11.834554718Z","fingerprint":4381588011383715843}');
INSERT INTO mailpool.message VALUES ('33v7zgf26pwb5qm1sx2g4feb60', 'order', 'key-failed', -7760826416537039669, 44, '2027-01-01 01:06:11.881679+00', '2076-12-19 01:06:11.881679+00', 2, 'failed', 'E2X7RFSR5GQP4WITPW56JA4HFL', '2027-01-01 01:06:11.881679+00', '2027-01-01 01:06:11.900215+00', '{"id":"33v7zgf26pwb5qm1sx2g4feb60","model":"order","state":"failed","attempts":1,"maybe_duplicate":false,"error":"550 5.7.1 not today","key":"key-failed","message_id":"\u003c33v7zgf26pwb5qm1sx2g4feb60@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:11.881679026Z","due_at":"2027-01-01T01:06:11.881679026Z","finished_at":"2027-01-01T01:06:11.900215268Z","recipients":[{"address":"refuse.failed@example.com","state":"failed","code":550,"reply":"5.7.1 not today","attempts":1}],"history":[{"at":"2027-01-01T01:06:11.900215268Z","server":"main","code":550,"reply":"5.7.1 not today"}],"to":"refuse.failed@example.com","expires_at":"2076-12-19T01:06:11.881679026Z","fingerprint":-7760826416537039669}');
INSERT INTO mailpool.message VALUES ('33v7zgf3eeej2rg57ejd7sd0yw', 'order', 'key-partial', -130503510152750191, 37, '2027-01-01 01:06:11.902512+00', '2076-12-19 01:06:11.902512+00', 2, 'partial', 'E2X7RFSR5GQP4WITPW56JA4HFL', '2027-01-01 01:06:11.902512+00', '2027-01-01 01:06:11.909163+00', '{"id":"33v7zgf3eeej2rg57ejd7sd0yw","model":"order","state":"partial","attempts":1,"maybe_duplicate":false,"error":"1 of 2 recipients not reached; refuse.partial@example.com: 550 5.7.1 not today","key":"key-partial","message_id":"\u003c33v7zgf3eeej2rg57ejd7sd0yw@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:11.902512417Z","due_at":"2027-01-01T01:06:11.902512417Z","finished_at":"2027-01-01T01:06:11.909163534Z","recipients":[{"address":"refuse.partial@example.com","state":"failed","code":550,"reply":"5.7.1 not today","attempts":1},{"address":"reached@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 3","attempts":1}],"history":[{"at":"2027-01-01T01:06:11.909163534Z","server":"main","code":550,"reply":"5.7.1 not today"}],"to":"refuse.partial@example.com","cc":"reached@example.com","expires_at":"2076-12-19T01:06:11.902512417Z","fingerprint":-130503510152750191}');
INSERT INTO mailpool.message VALUES ('33v7zgf3xwcj029dx01jyaszf0', 'brief', 'key-expired', -8553965394878964235, 36, '2027-01-01 01:06:11.910605+00', '2027-01-01 01:06:11.911605+00', 1, 'expired', 'E2X7RFSR5GQP4WITPW56JA4HFL', '2027-01-01 01:06:11.910605+00', '2027-01-01 01:06:11.915215+00', '{"id":"33v7zgf3xwcj029dx01jyaszf0","model":"brief","state":"expired","attempts":0,"maybe_duplicate":false,"error":"expired before it could be sent","key":"key-expired","message_id":"\u003c33v7zgf3xwcj029dx01jyaszf0@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:11.910605088Z","due_at":"2027-01-01T01:06:11.910605088Z","finished_at":"2027-01-01T01:06:11.915215847Z","recipients":[{"address":"defer.expired@example.com","state":"expired","code":0,"reply":"","attempts":0}],"to":"defer.expired@example.com","expires_at":"2027-01-01T01:06:11.911605088Z","fingerprint":-8553965394878964235}');
INSERT INTO mailpool.message VALUES ('33v7zgf4965m7gghrf56hq9at0', 'once', 'key-unknown', -4793384718858861945, 37, '2027-01-01 01:06:11.916533+00', '2076-12-19 01:06:11.916533+00', 2, 'unknown', 'E2X7RFSR5GQP4WITPW56JA4HFL', '2027-01-01 01:06:11.916532+00', '2027-01-01 01:06:11.921601+00', '{"id":"33v7zgf4965m7gghrf56hq9at0","model":"once","state":"unknown","attempts":1,"maybe_duplicate":true,"error":"the server may have accepted the message, but its reply was lost: content: the server closed the connection","key":"key-unknown","message_id":"\u003c33v7zgf4965m7gghrf56hq9at0@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:11.916532547Z","due_at":"2027-01-01T01:06:11.916532547Z","finished_at":"2027-01-01T01:06:11.921601285Z","recipients":[{"address":"hangup.unknown@example.com","state":"unknown","code":0,"reply":"the server may have accepted the message, but its reply was lost: content: the server closed the connection","attempts":1}],"history":[{"at":"2027-01-01T01:06:11.921601285Z","server":"main","code":0,"reply":"the server may have accepted the message, but its reply was lost: content: the server closed the connection"}],"to":"hangup.unknown@example.com","expires_at":"2076-12-19T01:06:11.916532547Z","fingerprint":-4793384718858861945}');
INSERT INTO mailpool.message VALUES ('33v7zgf4mxk8apvw0xf12hhqs8', 'order', 'key-cancelled', 1067267824613054013, 32, '2100-01-01 09:00:00+00', '2149-12-20 09:00:00+00', 1, 'cancelled', 'E2X7RFSR5GQP4WITPW56JA4HFL', '2100-01-01 09:00:00+00', '2027-01-01 01:06:11.927246+00', '{"id":"33v7zgf4mxk8apvw0xf12hhqs8","model":"order","state":"cancelled","attempts":0,"maybe_duplicate":false,"error":"cancelled","key":"key-cancelled","message_id":"\u003c33v7zgf4mxk8apvw0xf12hhqs8@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:11.922683525Z","send_at":"2100-01-01T09:00:00Z","due_at":"2100-01-01T09:00:00Z","finished_at":"2027-01-01T01:06:11.927246104Z","recipients":[{"address":"cancelled@example.com","state":"cancelled","code":0,"reply":"","attempts":0}],"to":"cancelled@example.com","expires_at":"2149-12-20T09:00:00Z","fingerprint":1067267824613054013}');
INSERT INTO mailpool.message VALUES ('33v7zgf50mdh6q7q2bw0bxen48', 'order', 'key-scheduled', -1910028775989544568, 32, '2100-01-01 09:00:00+00', '2149-12-20 09:00:00+00', 0, 'queued', NULL, '2100-01-01 09:00:00+00', NULL, '{"id":"33v7zgf50mdh6q7q2bw0bxen48","model":"order","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","key":"key-scheduled","message_id":"\u003c33v7zgf50mdh6q7q2bw0bxen48@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:11.928824595Z","send_at":"2100-01-01T09:00:00Z","due_at":"2100-01-01T09:00:00Z","recipients":[{"address":"scheduled@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"scheduled@example.com","expires_at":"2149-12-20T09:00:00Z","fingerprint":-1910028775989544568}');
INSERT INTO mailpool.message VALUES ('33v7zgf55v70yt2x440pmmh0sg', 'order', 'key-scheduled-soon', 5569417707525292989, 27, '2027-01-01 01:06:31.931289+00', '2076-12-19 01:06:31.931289+00', 0, 'queued', NULL, '2027-01-01 01:06:31.931289+00', NULL, '{"id":"33v7zgf55v70yt2x440pmmh0sg","model":"order","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","key":"key-scheduled-soon","message_id":"\u003c33v7zgf55v70yt2x440pmmh0sg@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:11.931557391Z","send_at":"2027-01-01T01:06:31.931289298Z","due_at":"2027-01-01T01:06:31.931289298Z","recipients":[{"address":"soon@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"soon@example.com","expires_at":"2076-12-19T01:06:31.931289298Z","fingerprint":5569417707525292989}');
INSERT INTO mailpool.message VALUES ('33v7zgf5bhrr0ex6z3v97774s4', 'order', 'key-deferred', 1947804463085539750, 37, '2027-01-01 01:06:11.934548+00', '2076-12-19 01:06:11.934548+00', 2, 'queued', 'E2X7RFSR5GQP4WITPW56JA4HFL', '2027-01-01 01:06:31.94096+00', NULL, '{"id":"33v7zgf5bhrr0ex6z3v97774s4","model":"order","state":"queued","attempts":1,"maybe_duplicate":false,"error":"450 4.2.0 later","key":"key-deferred","message_id":"\u003c33v7zgf5bhrr0ex6z3v97774s4@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:11.934548352Z","due_at":"2027-01-01T01:06:31.94096051Z","recipients":[{"address":"defer.deferred@example.com","state":"queued","code":450,"reply":"4.2.0 later","attempts":1}],"history":[{"at":"2027-01-01T01:06:11.94096051Z","server":"main","code":450,"reply":"4.2.0 later"}],"to":"defer.deferred@example.com","expires_at":"2076-12-19T01:06:11.934548352Z","fingerprint":1947804463085539750}');
INSERT INTO mailpool.message VALUES ('33v7zgf6fgd42m90q7xdd9wrpc', 'order', 'key-half-sent', 2933826814712924572, 38, '2027-01-01 01:06:11.9534+00', '2076-12-19 01:06:11.9534+00', 2, 'queued', 'E2X7RFSR5GQP4WITPW56JA4HFL', '2027-01-01 01:06:31.959219+00', NULL, '{"id":"33v7zgf6fgd42m90q7xdd9wrpc","model":"order","state":"queued","attempts":1,"maybe_duplicate":false,"error":"450 4.2.0 later","key":"key-half-sent","message_id":"\u003c33v7zgf6fgd42m90q7xdd9wrpc@example.com\u003e","subject":"News","server":"main","queued_at":"2027-01-01T01:06:11.953400385Z","due_at":"2027-01-01T01:06:31.959219341Z","recipients":[{"address":"defer.half-sent@example.com","state":"queued","code":450,"reply":"4.2.0 later","attempts":1},{"address":"has-it@example.com","state":"sent","code":250,"reply":"2.0.0 queued as 4","attempts":1}],"history":[{"at":"2027-01-01T01:06:11.959219341Z","server":"main","code":450,"reply":"4.2.0 later"}],"to":"defer.half-sent@example.com","cc":"has-it@example.com","expires_at":"2076-12-19T01:06:11.953400385Z","fingerprint":2933826814712924572}');
INSERT INTO mailpool.message VALUES ('33v7zgf7fan207vz2bqt9wf130', 'once', 'key-sending-once', 8369332530120228499, 33, '2027-01-01 01:06:11.970083+00', '2076-12-19 01:06:11.970083+00', 1, 'sending', 'E2X7RFSR5GQP4WITPW56JA4HFL', '2027-01-01 01:06:11.970083+00', NULL, '{"id":"33v7zgf7fan207vz2bqt9wf130","model":"once","state":"sending","attempts":0,"maybe_duplicate":false,"error":"","key":"key-sending-once","message_id":"\u003c33v7zgf7fan207vz2bqt9wf130@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:11.97008336Z","due_at":"2027-01-01T01:06:11.97008336Z","recipients":[{"address":"stall.once@example.com","state":"sending","code":0,"reply":"","attempts":0}],"to":"stall.once@example.com","expires_at":"2076-12-19T01:06:11.97008336Z","fingerprint":8369332530120228499}');
INSERT INTO mailpool.message VALUES ('33v7zgf7ne73kg004vrrj9qr0m', 'narrow', 'key-sending', -2840992015991045746, 36, '2027-01-01 01:06:11.973287+00', '2076-12-19 01:06:11.973287+00', 1, 'sending', 'E2X7RFSR5GQP4WITPW56JA4HFL', '2027-01-01 01:06:11.973287+00', NULL, '{"id":"33v7zgf7ne73kg004vrrj9qr0m","model":"narrow","state":"sending","attempts":0,"maybe_duplicate":false,"error":"","key":"key-sending","message_id":"\u003c33v7zgf7ne73kg004vrrj9qr0m@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:11.973287481Z","due_at":"2027-01-01T01:06:11.973287481Z","recipients":[{"address":"stall.sending@example.com","state":"sending","code":0,"reply":"","attempts":0}],"to":"stall.sending@example.com","expires_at":"2076-12-19T01:06:11.973287481Z","fingerprint":-2840992015991045746}');
INSERT INTO mailpool.message VALUES ('33v7zgf8fn9r5gvtc1ndcm01zw', 'narrow', 'key-queued-0', 1776631759208043270, 31, '2027-01-01 01:06:11.987035+00', '2076-12-19 01:06:11.987035+00', 0, 'queued', NULL, '2027-01-01 01:06:11.987035+00', NULL, '{"id":"33v7zgf8fn9r5gvtc1ndcm01zw","model":"narrow","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","key":"key-queued-0","message_id":"\u003c33v7zgf8fn9r5gvtc1ndcm01zw@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:11.98703501Z","due_at":"2027-01-01T01:06:11.98703501Z","recipients":[{"address":"queued-0@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"queued-0@example.com","expires_at":"2076-12-19T01:06:11.98703501Z","fingerprint":1776631759208043270}');
INSERT INTO mailpool.message VALUES ('33v7zgf8txcwjjb5haeps4d920', 'narrow', 'key-queued-1', 7552899299733061732, 31, '2027-01-01 01:06:11.992935+00', '2076-12-19 01:06:11.992935+00', 0, 'queued', NULL, '2027-01-01 01:06:11.992935+00', NULL, '{"id":"33v7zgf8txcwjjb5haeps4d920","model":"narrow","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","key":"key-queued-1","message_id":"\u003c33v7zgf8txcwjjb5haeps4d920@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:11.992934857Z","due_at":"2027-01-01T01:06:11.992934857Z","recipients":[{"address":"queued-1@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"queued-1@example.com","expires_at":"2076-12-19T01:06:11.992934857Z","fingerprint":7552899299733061732}');
INSERT INTO mailpool.message VALUES ('33v7zgf90767a059gszd450z1c', 'narrow', 'key-queued-2', 7545750193931224380, 31, '2027-01-01 01:06:11.995717+00', '2076-12-19 01:06:11.995717+00', 0, 'queued', NULL, '2027-01-01 01:06:11.995717+00', NULL, '{"id":"33v7zgf90767a059gszd450z1c","model":"narrow","state":"queued","attempts":0,"maybe_duplicate":false,"error":"","key":"key-queued-2","message_id":"\u003c33v7zgf90767a059gszd450z1c@example.com\u003e","subject":"News","server":"","queued_at":"2027-01-01T01:06:11.995716725Z","due_at":"2027-01-01T01:06:11.995716725Z","recipients":[{"address":"queued-2@example.com","state":"queued","code":0,"reply":"","attempts":0}],"to":"queued-2@example.com","expires_at":"2076-12-19T01:06:11.995716725Z","fingerprint":7545750193931224380}');
INSERT INTO mailpool.node VALUES ('E2X7RFSR5GQP4WITPW56JA4HFL', 29982, '2027-01-01 01:06:11.673056+00');
INSERT INTO mailpool.recipient VALUES ('33v7zgexbm2kejmsr2yvzdnpar', 'sent@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgezctmnw1gxx7ca9scwrc', 'limited@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf26pwb5qm1sx2g4feb60', 'refuse.failed@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf3eeej2rg57ejd7sd0yw', 'reached@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf3eeej2rg57ejd7sd0yw', 'refuse.partial@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf3xwcj029dx01jyaszf0', 'defer.expired@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf4965m7gghrf56hq9at0', 'hangup.unknown@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf4mxk8apvw0xf12hhqs8', 'cancelled@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf50mdh6q7q2bw0bxen48', 'scheduled@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf55v70yt2x440pmmh0sg', 'soon@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf5bhrr0ex6z3v97774s4', 'defer.deferred@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf6fgd42m90q7xdd9wrpc', 'defer.half-sent@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf6fgd42m90q7xdd9wrpc', 'has-it@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf7fan207vz2bqt9wf130', 'stall.once@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf7ne73kg004vrrj9qr0m', 'stall.sending@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf8fn9r5gvtc1ndcm01zw', 'queued-0@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf8txcwjjb5haeps4d920', 'queued-1@example.com');
INSERT INTO mailpool.recipient VALUES ('33v7zgf90767a059gszd450z1c', 'queued-2@example.com');
INSERT INTO mailpool.river_job VALUES (7, 'available', 0, 32767, NULL, '2027-01-01 01:06:11.924188+00', NULL, '2100-01-01 09:00:00+00', 1, '{"id": "33v7zgf4mxk8apvw0xf12hhqs8"}', NULL, NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (8, 'available', 0, 32767, NULL, '2027-01-01 01:06:11.929866+00', NULL, '2100-01-01 09:00:00+00', 1, '{"id": "33v7zgf50mdh6q7q2bw0bxen48"}', NULL, NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (9, 'available', 0, 32767, NULL, '2027-01-01 01:06:11.932591+00', NULL, '2027-01-01 01:06:31.931289+00', 1, '{"id": "33v7zgf55v70yt2x440pmmh0sg"}', NULL, NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (11, 'available', 0, 32767, NULL, '2027-01-01 01:06:11.941414+00', NULL, '2027-01-01 01:06:31.94096+00', 1, '{"id": "33v7zgf5bhrr0ex6z3v97774s4"}', NULL, NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (13, 'available', 0, 32767, NULL, '2027-01-01 01:06:11.959906+00', NULL, '2027-01-01 01:06:31.959219+00', 1, '{"id": "33v7zgf6fgd42m90q7xdd9wrpc"}', NULL, NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (14, 'running', 1, 32767, '2027-01-01 01:06:11.972449+00', '2027-01-01 01:06:11.971157+00', NULL, '2027-01-01 01:06:11.970083+00', 1, '{"id": "33v7zgf7fan207vz2bqt9wf130"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_200651a8b2d5912f692db894', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (15, 'running', 1, 32767, '2027-01-01 01:06:11.976023+00', '2027-01-01 01:06:11.97421+00', NULL, '2027-01-01 01:06:11.973287+00', 1, '{"id": "33v7zgf7ne73kg004vrrj9qr0m"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_5eda958e9ddee7721fb71e7a', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (16, 'running', 1, 32767, '2027-01-01 01:06:11.9921+00', '2027-01-01 01:06:11.990093+00', NULL, '2027-01-01 01:06:11.987035+00', 1, '{"id": "33v7zgf8fn9r5gvtc1ndcm01zw"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_5eda958e9ddee7721fb71e7a', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (1, 'completed', 1, 32767, '2027-01-01 01:06:11.813055+00', '2027-01-01 01:06:11.807265+00', '2027-01-01 01:06:11.833555+00', '2027-01-01 01:06:11.800368+00', 1, '{"id": "33v7zgexbm2kejmsr2yvzdnpar"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (2, 'completed', 1, 32767, '2027-01-01 01:06:11.845716+00', '2027-01-01 01:06:11.843591+00', '2027-01-01 01:06:11.880859+00', '2027-01-01 01:06:11.834554+00', 1, '{"id": "33v7zgezctmnw1gxx7ca9scwrc"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_7b508dace774f8adc1b121c1', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (3, 'completed', 1, 32767, '2027-01-01 01:06:11.895557+00', '2027-01-01 01:06:11.890475+00', '2027-01-01 01:06:11.901298+00', '2027-01-01 01:06:11.881679+00', 1, '{"id": "33v7zgf26pwb5qm1sx2g4feb60"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (4, 'completed', 1, 32767, '2027-01-01 01:06:11.906114+00', '2027-01-01 01:06:11.904212+00', '2027-01-01 01:06:11.909842+00', '2027-01-01 01:06:11.902512+00', 1, '{"id": "33v7zgf3eeej2rg57ejd7sd0yw"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (5, 'completed', 1, 32767, '2027-01-01 01:06:11.913279+00', '2027-01-01 01:06:11.911725+00', '2027-01-01 01:06:11.916046+00', '2027-01-01 01:06:11.910605+00', 1, '{"id": "33v7zgf3xwcj029dx01jyaszf0"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_29a8825bd242f14386ee528d', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (6, 'completed', 1, 32767, '2027-01-01 01:06:11.919083+00', '2027-01-01 01:06:11.917649+00', '2027-01-01 01:06:11.92215+00', '2027-01-01 01:06:11.916532+00', 1, '{"id": "33v7zgf4965m7gghrf56hq9at0"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_200651a8b2d5912f692db894', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (10, 'completed', 1, 32767, '2027-01-01 01:06:11.936987+00', '2027-01-01 01:06:11.93601+00', '2027-01-01 01:06:11.942488+00', '2027-01-01 01:06:11.934548+00', 1, '{"id": "33v7zgf5bhrr0ex6z3v97774s4"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (12, 'completed', 1, 32767, '2027-01-01 01:06:11.956138+00', '2027-01-01 01:06:11.954619+00', '2027-01-01 01:06:11.960965+00', '2027-01-01 01:06:11.9534+00', 1, '{"id": "33v7zgf6fgd42m90q7xdd9wrpc"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_3eeb7e96e59ce40f9cb1a089', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (17, 'running', 1, 32767, '2027-01-01 01:06:11.997345+00', '2027-01-01 01:06:11.994072+00', NULL, '2027-01-01 01:06:11.992934+00', 1, '{"id": "33v7zgf8txcwjjb5haeps4d920"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_5eda958e9ddee7721fb71e7a', '{}', NULL, NULL);
INSERT INTO mailpool.river_job VALUES (18, 'running', 1, 32767, '2027-01-01 01:06:11.999725+00', '2027-01-01 01:06:11.996505+00', NULL, '2027-01-01 01:06:11.995716+00', 1, '{"id": "33v7zgf90767a059gszd450z1c"}', '{E2X7RFSR5GQP4WITPW56JA4HFL}', NULL, 'mailpool_message', '{}', 'model_5eda958e9ddee7721fb71e7a', '{}', NULL, NULL);
INSERT INTO mailpool.river_leader VALUES ('2027-01-01 01:06:11.698159+00', '2027-01-01 01:06:26.698159+00', 'E2X7RFSR5GQP4WITPW56JA4HFL', 'default');
INSERT INTO mailpool.river_migration VALUES ('main', 1, '2027-01-01 01:06:11.552533+00');
INSERT INTO mailpool.river_migration VALUES ('main', 2, '2027-01-01 01:06:11.565843+00');
INSERT INTO mailpool.river_migration VALUES ('main', 3, '2027-01-01 01:06:11.596159+00');
INSERT INTO mailpool.river_migration VALUES ('main', 4, '2027-01-01 01:06:11.599161+00');
INSERT INTO mailpool.river_migration VALUES ('main', 5, '2027-01-01 01:06:11.608609+00');
INSERT INTO mailpool.river_migration VALUES ('main', 6, '2027-01-01 01:06:11.626633+00');
INSERT INTO mailpool.river_migration VALUES ('main', 7, '2027-01-01 01:06:11.633845+00');
INSERT INTO mailpool.river_migration VALUES ('main', 8, '2027-01-01 01:06:11.649081+00');
INSERT INTO mailpool.river_queue VALUES ('none', '2027-01-01 01:06:11.704365+00', '{}', NULL, '2027-01-01 01:06:11.704365+00');
INSERT INTO mailpool.river_queue VALUES ('model_7b508dace774f8adc1b121c1', '2027-01-01 01:06:11.708118+00', '{}', NULL, '2027-01-01 01:06:11.708118+00');
INSERT INTO mailpool.river_queue VALUES ('model_3eeb7e96e59ce40f9cb1a089', '2027-01-01 01:06:11.715234+00', '{}', NULL, '2027-01-01 01:06:11.715234+00');
INSERT INTO mailpool.river_queue VALUES ('model_200651a8b2d5912f692db894', '2027-01-01 01:06:11.780657+00', '{}', NULL, '2027-01-01 01:06:11.780657+00');
INSERT INTO mailpool.river_queue VALUES ('model_29a8825bd242f14386ee528d', '2027-01-01 01:06:11.78678+00', '{}', NULL, '2027-01-01 01:06:11.78678+00');
INSERT INTO mailpool.river_queue VALUES ('model_5eda958e9ddee7721fb71e7a', '2027-01-01 01:06:11.791021+00', '{}', NULL, '2027-01-01 01:06:11.791021+00');
INSERT INTO mailpool.schema_version VALUES (1);
SELECT pg_catalog.setval('mailpool.backlog_id_seq', 5, true);
SELECT pg_catalog.setval('mailpool.river_job_id_seq', 18, true);
SELECT pg_catalog.setval('mailpool.river_notification_id_seq', 1, false);
ALTER TABLE ONLY mailpool.account
    ADD CONSTRAINT account_pkey PRIMARY KEY (name);
ALTER TABLE ONLY mailpool.attachment
    ADD CONSTRAINT attachment_pkey PRIMARY KEY (message, digest);
ALTER TABLE ONLY mailpool.backlog
    ADD CONSTRAINT backlog_pkey PRIMARY KEY (id);
ALTER TABLE ONLY mailpool.charge
    ADD CONSTRAINT charge_pkey PRIMARY KEY (account, total);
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
CREATE INDEX attachment_digest_idx ON mailpool.attachment USING btree (digest);
CREATE INDEX charge_until_idx ON mailpool.charge USING btree (until);
CREATE INDEX message_expires_at_idx ON mailpool.message USING btree (expires_at) WHERE (finished_at IS NULL);
CREATE INDEX message_finished_at_idx ON mailpool.message USING btree (finished_at) WHERE (finished_at IS NOT NULL);
CREATE INDEX message_model_due_at_idx ON mailpool.message USING btree (model, due_at) WHERE (finished_at IS NULL);
CREATE UNIQUE INDEX message_model_key_idx ON mailpool.message USING btree (model, key) WHERE (key IS NOT NULL);
CREATE INDEX message_model_since_idx ON mailpool.message USING btree (model, since) WHERE (finished_at IS NULL);
CREATE INDEX message_state_id_idx ON mailpool.message USING btree (state, id);
CREATE INDEX recipient_address_message_idx ON mailpool.recipient USING btree (address, message);
CREATE INDEX river_job_args_index ON mailpool.river_job USING gin (args);
CREATE INDEX river_job_kind ON mailpool.river_job USING btree (kind);
CREATE INDEX river_job_metadata_index ON mailpool.river_job USING gin (metadata);
CREATE INDEX river_job_prioritized_fetching_index ON mailpool.river_job USING btree (state, queue, priority, scheduled_at, id);
CREATE INDEX river_job_state_and_finalized_at_index ON mailpool.river_job USING btree (state, finalized_at) WHERE (finalized_at IS NOT NULL);
CREATE UNIQUE INDEX river_job_unique_idx ON mailpool.river_job USING btree (unique_key) WHERE ((unique_key IS NOT NULL) AND (unique_states IS NOT NULL) AND mailpool.river_job_state_in_bitmask(unique_states, state));
CREATE INDEX river_notification_created_at_idx ON mailpool.river_notification USING btree (created_at);
CREATE INDEX river_notification_topic_id_idx ON mailpool.river_notification USING btree (topic, id);
CREATE TRIGGER finish AFTER UPDATE ON mailpool.message FOR EACH ROW WHEN (((old.finished_at IS NULL) AND (new.finished_at IS NOT NULL))) EXECUTE FUNCTION mailpool.finish();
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
