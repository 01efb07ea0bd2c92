-- What may have been meant: the id in another cluster, the task's array, and then, of the newest jobs,
-- the ids and names that hold the text, and the nearest ids.
WITH candidate AS (
    SELECT job_key, job_id, job_name, started_at FROM jobs WHERE job_id IN ($1, split_part($1, '_', 1))
    UNION
    (
        SELECT job_key, job_id, job_name, started_at FROM jobs
        ORDER BY coalesce(submitted_at, started_at, 'epoch') DESC LIMIT 20000
    )
), nearest AS MATERIALIZED ( -- so that only these five are read in full
    SELECT ARRAY(
        SELECT job_key FROM candidate
        ORDER BY job_id <> $1, job_id <> split_part($1, '_', 1),
            strpos(lower(job_id || ' ' || coalesce(job_name, '')), lower($1)) = 0,
            CASE WHEN $1 ~ '^[0-9]{1,18}$' AND job_id ~ '^[0-9]{1,18}$' THEN abs(job_id::bigint - $1::bigint) END,
            started_at DESC NULLS LAST
        LIMIT 5) AS keys
)
SELECT jobs.* FROM nearest JOIN jobs ON job_key = ANY (keys) ORDER BY array_position(keys, job_key)
