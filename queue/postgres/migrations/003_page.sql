UPDATE mailpool.message SET
    erased = nullif(strpos(entry, '"erased":true') > 0, false),
    scheduled = nullif(strpos(entry, '"send_at":"') > 0, false),
    in_doubt = nullif(finished_at IS NOT NULL AND strpos(entry, '"maybe_duplicate":true') > 0, false),
    addresses = coalesce((SELECT string_agg(address, E'\n' ORDER BY address) FROM mailpool.recipient WHERE message = id), '')
WHERE id > $1 AND id <= $2
