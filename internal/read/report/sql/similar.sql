-- What may have been meant: the id in another cluster, the task's array, ids and names that hold the text,
-- and then the nearest ids.
SELECT * FROM jobs
ORDER BY job_id <> $1, job_id <> split_part($1, '_', 1),
    strpos(lower(job_id || ' ' || coalesce(job_name, '')), lower($1)) = 0,
    CASE WHEN $1 ~ '^[0-9]{1,18}$' AND job_id ~ '^[0-9]{1,18}$' THEN abs(job_id::bigint - $1::bigint) END,
    started_at DESC NULLS LAST
LIMIT 5
