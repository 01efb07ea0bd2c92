-- Records that script $1 of stage $2 failed with error $3 on the one item in the stage's table of taken work.
-- If that is a record of a job, the job's verdict must know.
WITH failure AS (
    INSERT INTO cache.refresh_failure AS old (script, stage, items, last_at, error, last_item)
    SELECT $1, $2, 1, now(), $3, jsonb_strip_nulls(to_jsonb(item)) FROM %s item LIMIT 1
    ON CONFLICT (script) DO UPDATE
    SET items = old.items + 1, last_at = excluded.last_at, error = excluded.error, last_item = excluded.last_item
    RETURNING script, last_item
)
INSERT INTO cache.skipped_id (job_id, script)
SELECT job_id, script
FROM failure, coalesce(
    last_item ->> 'job_id',
    (SELECT job_id FROM ledger.process WHERE process_key = (last_item ->> 'process_key')::uuid)) job_id
WHERE job_id IS NOT NULL
ON CONFLICT DO NOTHING
