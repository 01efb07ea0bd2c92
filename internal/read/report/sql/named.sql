-- The jobs with an id, an array task's id or a whole key. Each has an index.
SELECT * FROM jobs
WHERE (job_id = $1
        OR array_id = $1
        OR job_key = substring($1 FROM '^[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$')::uuid)
    AND cluster = coalesce(nullif($2, ''), cluster)
ORDER BY started_at DESC NULLS LAST, attempt DESC LIMIT 10
