-- The job's gaps, folded over the hosts that had the same one in the same minutes.
SELECT array_agg(DISTINCT host) AS hosts, min(started_at) AS started_at, max(ended_at) AS ended_at,
    kind, cause, bool_or(matters) AS matters
FROM job_gaps
WHERE job_key = $1
GROUP BY kind, cause, date_trunc('minute', started_at), date_trunc('minute', ended_at)
ORDER BY min(started_at), hosts, cause
