-- The other jobs that were on its hosts at the same time. Those that used its GPUs come first.
SELECT own.host, j.job_id, j.label, j.job_key, j.job_name, j.user_name,
    CASE other.granted WHEN '{}' THEN 'none' ELSE number_list(other.granted) END AS granted,
    CASE WHEN other.used IS NULL THEN '?' ELSE coalesce(number_list(other.used), 'none') END AS used
FROM job_hosts own
CROSS JOIN LATERAL (
    SELECT * FROM job_hosts
    WHERE host_key = own.host_key AND job_key <> own.job_key AND (ended_at IS NULL OR ended_at > own.started_at)
    OFFSET 0 -- by index for each host, and not every job of the fleet
) other
CROSS JOIN LATERAL (
    SELECT job_id, label, job_key, job_name, user_name, started_at, last_seen_at FROM jobs WHERE job_key = other.job_key
    OFFSET 0 -- so that a hub asks for these jobs, and not for all
) j
WHERE own.job_key = $1 AND j.last_seen_at > own.started_at
    AND j.started_at < (SELECT last_seen_at FROM jobs WHERE job_key = $1)
ORDER BY NOT other.used && coalesce(own.granted, own.used), own.host, j.started_at, j.job_id
