-- The jobs with a name, a pod's NAMESPACE/NAME, or a key that starts so.
SELECT * FROM jobs
WHERE (lower(job_name) = lower($1)
        OR scheduler = 'kubernetes' AND account || '/' || job_name = $1
        OR starts_with(array_id, $1 || '_')
        -- The range spares writing out every key.
        OR job_key BETWEEN rpad(substring(lower($1) FROM '^[0-9a-f]{8}'), 32, '0')::uuid
                AND rpad(substring(lower($1) FROM '^[0-9a-f]{8}'), 32, 'f')::uuid
            AND starts_with(job_key::text, lower($1)))
    AND cluster = coalesce(nullif($2, ''), cluster)
ORDER BY started_at DESC NULLS LAST, job_id LIMIT 10
