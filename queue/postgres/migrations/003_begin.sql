-- Tables are altered rather than built anew, so that what an application's user has been granted on them stays.

DROP FUNCTION mailpool.enqueue;
DROP FUNCTION mailpool.finish, mailpool.forget, mailpool.index_tags CASCADE;

-- 003_end.sql builds the indexes anew, once every row has been written.
DO $$
DECLARE
    name regclass;
BEGIN
    FOR name IN SELECT indexrelid FROM pg_index WHERE indrelid = 'mailpool.message'::regclass AND NOT indisprimary LOOP
        EXECUTE 'DROP INDEX ' || name;
    END LOOP;
END $$;

-- JSON is kept as text: only mailpool reads it, and the server need not parse it at every write.
ALTER TABLE mailpool.message
    DROP COLUMN owner,
    DROP COLUMN held,
    ALTER COLUMN entry    TYPE text,
    ALTER COLUMN tags     TYPE text,
    ALTER COLUMN metadata TYPE text,
    ALTER COLUMN feedback TYPE text,
    ADD COLUMN retention bigint,      -- in microseconds; null for mail from before format 3: see migrated_model
    ADD COLUMN prune_at  timestamptz,
    ADD COLUMN keep       bigint,      -- how many microseconds its content stays once it is final, or null
    ADD COLUMN keep_until timestamptz, -- when that ends, if that is before prune_at
    ADD COLUMN replaced_by text NOT NULL DEFAULT '', -- empty, or the message that has taken over its key
    ADD COLUMN erased    boolean,     -- true or null
    ADD COLUMN in_doubt  boolean,     -- true if it is final, and an attempt at it may have arrived unheard
    ADD COLUMN scheduled boolean,     -- true if it counts against its model's scheduled, and not its queue
    ADD COLUMN addresses text,        -- in lower case, one to a line
    ADD COLUMN job       bigint;      -- the River job that stands for it while it is queued

TRUNCATE mailpool.river_job;
