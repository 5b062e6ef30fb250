-- A message is live until it has a finished_at.
CREATE TABLE mailpool.message (
    id          text COLLATE "C" PRIMARY KEY,
    model       text NOT NULL,
    key         text,
    fingerprint bigint NOT NULL,
    bytes       bigint NOT NULL,      -- what it counts for against queue_bytes
    since       timestamptz NOT NULL, -- when its wait begins
    expires_at  timestamptz,
    revision    integer NOT NULL DEFAULT 0,
    state       text NOT NULL,
    node        text,                 -- who wrote it last
    due_at      timestamptz NOT NULL,
    finished_at timestamptz,
    entry       json NOT NULL         -- the whole status
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE UNIQUE INDEX ON mailpool.message (model, key) WHERE key IS NOT NULL;
CREATE INDEX ON mailpool.message (state, id);
CREATE INDEX ON mailpool.message (model, due_at) WHERE finished_at IS NULL;
CREATE INDEX ON mailpool.message (model, since)  WHERE finished_at IS NULL;
CREATE INDEX ON mailpool.message (expires_at)    WHERE finished_at IS NULL;
CREATE INDEX ON mailpool.message (finished_at)   WHERE finished_at IS NOT NULL;

CREATE TABLE mailpool.recipient (
    message text COLLATE "C" NOT NULL REFERENCES mailpool.message ON DELETE CASCADE,
    address text NOT NULL, -- in lower case
    PRIMARY KEY (message, address)
);
CREATE INDEX ON mailpool.recipient (address, message);

-- Content lies apart, so that an update does not rewrite it and erasure is a delete.
CREATE TABLE mailpool.mail (
    message text COLLATE "C" PRIMARY KEY REFERENCES mailpool.message ON DELETE CASCADE,
    head    json NOT NULL,
    body    bytea
);
CREATE TABLE mailpool.file (
    digest  text PRIMARY KEY,
    content bytea NOT NULL
);
CREATE TABLE mailpool.attachment (
    message text COLLATE "C" NOT NULL REFERENCES mailpool.mail ON DELETE CASCADE,
    digest  text NOT NULL REFERENCES mailpool.file,
    PRIMARY KEY (message, digest)
);
CREATE INDEX ON mailpool.attachment (digest);

-- The live messages, counted. A model's figure is the sum of its rows: there
-- are several, so that an application's open transaction holds up no one.
CREATE TABLE mailpool.backlog (
    id      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    model   text NOT NULL,
    entries bigint NOT NULL,
    bytes   bigint NOT NULL
) WITH (fillfactor = 20);

-- Costs against rates. account names a bucket, and total is its running sum, with this cost in it.
CREATE TABLE mailpool.charge (
    account text NOT NULL,
    total   bigint NOT NULL,
    cost    integer NOT NULL,
    until   timestamptz NOT NULL,
    PRIMARY KEY (account, total)
);
CREATE INDEX ON mailpool.charge (until);

-- Whoever spends locks the bucket's row. Advisory locks would overflow the
-- server's lock table in a transaction that sends to thousands.
CREATE TABLE mailpool.account (name text PRIMARY KEY);

-- A node is a running mailer. A seat is one of its connections to an SMTP server.
CREATE TABLE mailpool.node (
    id      text PRIMARY KEY,
    backend integer NOT NULL, -- the process that serves its heartbeat
    seen_at timestamptz NOT NULL
);
CREATE TABLE mailpool.seat (
    id       text PRIMARY KEY,
    server   text NOT NULL,
    node     text NOT NULL REFERENCES mailpool.node ON DELETE CASCADE,
    taken_at timestamptz NOT NULL
);
CREATE TABLE mailpool.seat_request (
    server   text NOT NULL,
    node     text NOT NULL REFERENCES mailpool.node ON DELETE CASCADE,
    since    timestamptz NOT NULL,
    asked_at timestamptz NOT NULL,
    PRIMARY KEY (server, node)
);

CREATE FUNCTION mailpool.tally(of_model text, more_entries bigint, more_bytes bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    -- At a stricter level, to touch a row that others update would abort the caller.
    IF current_setting('transaction_isolation') = 'read committed' THEN
        UPDATE mailpool.backlog SET entries = entries + more_entries, bytes = bytes + more_bytes
        WHERE id = (SELECT id FROM mailpool.backlog WHERE model = of_model LIMIT 1 FOR UPDATE SKIP LOCKED);
        IF FOUND THEN RETURN; END IF;
    END IF;
    INSERT INTO mailpool.backlog (model, entries, bytes) VALUES (of_model, more_entries, more_bytes);
END $$;

CREATE FUNCTION mailpool.finish() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    PERFORM mailpool.tally(new.model, -1, -new.bytes);
    IF new.state IN ('sent', 'expired', 'cancelled') THEN
        DELETE FROM mailpool.mail WHERE message = new.id;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER finish AFTER UPDATE ON mailpool.message
    FOR EACH ROW WHEN (old.finished_at IS NULL AND new.finished_at IS NOT NULL) EXECUTE FUNCTION mailpool.finish();

-- spend records every charge and returns 0, or none and the seconds until they
-- may fit. With a rate of n, unit number u may be spent once unit number u-n has expired.
CREATE FUNCTION mailpool.spend(charges json) RETURNS float8 LANGUAGE plpgsql AS $$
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

-- enqueue stores a message, or says why not. A refusal is a result and not an
-- error, so that it leaves the caller's transaction usable. On 'again' the
-- caller stores the attachments in mailpool.file, and calls once more.
CREATE FUNCTION mailpool.enqueue(request json, entry json, head json, body bytea, OUT outcome text, OUT stored_id text) LANGUAGE plpgsql AS $$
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
