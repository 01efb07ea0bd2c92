-- The running jobs, and then those that were last seen. A job that a reboot cut off has no end, but is not running.
SELECT ARRAY(
    SELECT job_key
    FROM (
        SELECT job_key, job_id, CASE WHEN state = 'running' THEN 'infinity' ELSE last_seen_at END AS until, s.started_at
        FROM job_hosts s JOIN jobs USING (job_key, job_id)
        WHERE host_key = @host AND s.ended_at IS NULL
        UNION ALL
        SELECT job_key, job_id, ended_at, started_at FROM job_hosts WHERE host_key = @host AND ended_at IS NOT NULL
    ) all_jobs
    ORDER BY until DESC NULLS LAST, started_at DESC, job_id LIMIT 11 -- one more than is shown
) AS keys
