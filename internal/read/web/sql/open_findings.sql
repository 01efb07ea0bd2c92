SELECT coalesce('Job ' || label, host) AS subject, coalesce('/jobs/' || job_key, '/hosts/' || host_key) AS path,
    cluster, code, severity, basis, evidence, fix, first_seen_at,
    count(*) OVER () AS total, count(*) FILTER (WHERE severity = 'error') OVER () AS errors
FROM open_findings
WHERE upper(@code) IN ('', code) AND lower(@severity) IN ('', severity) AND @cluster IN ('', cluster)
ORDER BY priority, CASE WHEN job_key IS NOT NULL THEN first_seen_at END DESC, subject, cluster, code, job_key
LIMIT @limit OFFSET @skip
