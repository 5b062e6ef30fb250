-- A due_at in the year 8307 kept ready-made mail from a process of format 1.
INSERT INTO new_message
SELECT seq, id, model, key, fingerprint, bytes, since, expires_at, NULL, revision, state, NULL,
    iif(due_at = 200000000000000000, since, due_at), finished_at, NULL, NULL, NULL, retry_of, retried_as, '',
    nullif(instr(entry, '"send_at":"') > 0, false),
    dismissed,
    nullif(instr(entry, '"erased":true') > 0, false),
    nullif(finished_at IS NOT NULL AND instr(entry, '"maybe_duplicate":true') > 0, false),
    bounced, complained,
    coalesce((SELECT group_concat(address, char(10)) FROM recipient WHERE recipient.message = seq), ''),
    tags, metadata, feedback, entry
FROM message WHERE id > $1 AND id <= $2
