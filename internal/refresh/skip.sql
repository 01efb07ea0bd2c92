-- Records that script $1 of stage $2 failed with error $3 on the one item in the stage's table of taken work.
INSERT INTO cache.refresh_failure AS old (script, stage, items, last_at, error, last_item)
SELECT $1, $2, 1, now(), $3, jsonb_strip_nulls(to_jsonb(item)) FROM %s item LIMIT 1
ON CONFLICT (script) DO UPDATE
SET items = old.items + 1, last_at = excluded.last_at, error = excluded.error, last_item = excluded.last_item
