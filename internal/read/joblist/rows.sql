-- The jobs with some keys, in that order.
SELECT label AS job, array_id AS task, attempt, job_name AS name, user_name AS user, account, state, scheduler_state,
    date_trunc('second', started_at) AS started_at, date_trunc('second', last_seen_at - started_at) AS ran_for,
    gpu_count AS gpus, verdict, coalesce(headline, doubt, '') AS why, cluster, left(job_key::text, 8) AS key
FROM jobs j
CROSS JOIN LATERAL (
    SELECT verdict, headline, doubt FROM job_verdicts WHERE job_key = j.job_key
    OFFSET 0 -- so that each is looked up by its key
) judged
WHERE job_key = ANY ($1::uuid[])
ORDER BY array_position($1::uuid[], job_key)
