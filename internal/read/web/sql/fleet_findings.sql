-- Errors and warnings on the fleet's hosts, and on jobs that are running. One that follows another is left out.
WITH open AS (
    SELECT host AS subject, '/hosts/' || host_key AS path, cluster, code, severity, priority, basis, evidence,
        NULL AS started_at
    FROM host_findings
    WHERE host_key NOT IN (SELECT host_key FROM hosts WHERE rules.is_retired(last_heartbeat_at))
    UNION ALL
    SELECT 'Job ' || label, '/jobs/' || job_key, cluster, code, severity, priority, basis, evidence, started_at
    FROM job_findings JOIN jobs USING (job_key, job_id)
    WHERE ended_at IS NULL AND state = 'running' AND follows IS NULL
)
SELECT subject, path, cluster, code, severity, basis, evidence,
    count(*) OVER () AS total, count(*) FILTER (WHERE severity = 'error') OVER () AS errors
FROM open
WHERE severity <> 'advice'
ORDER BY priority, started_at DESC, subject, code
LIMIT 8
