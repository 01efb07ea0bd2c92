INSERT INTO cache.refresh_failure AS old
SELECT $1, 1, now(), $2, jsonb_strip_nulls(to_jsonb(item)) FROM %s item LIMIT 1
ON CONFLICT (script) DO UPDATE SET
    (items, last_at, error, last_item) = (old.items + 1, excluded.last_at, excluded.error, excluded.last_item)
