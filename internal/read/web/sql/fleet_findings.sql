-- Errors and warnings on hosts, and on jobs that have not ended.
WITH open AS (
    SELECT host AS subject, '/hosts/' || host_key AS path, cluster, code, severity, priority, basis, evidence,
        NULL AS started_at
    FROM host_findings
    UNION ALL
    SELECT 'Job ' || job_id, '/jobs/' || job_key, cluster, code, severity, priority, basis, evidence, started_at
    FROM job_findings JOIN jobs USING (job_key, job_id)
    WHERE ended_at IS NULL
)
SELECT subject, path, cluster, code, severity, basis, evidence,
    count(*) OVER () AS total, count(*) FILTER (WHERE severity = 'error') OVER () AS errors
FROM open
WHERE severity <> 'advice'
ORDER BY priority, started_at DESC, subject, code
LIMIT 8
