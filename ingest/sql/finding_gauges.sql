-- As gauges.sql. A host's finding counts until it is known to have cleared, so an alert outlasts the host's silence.
SELECT 'open_findings', ARRAY[cluster, host, code, severity, 'host'], 1::float8
FROM ledger.host_finding_seen JOIN ledger.host USING (host_key)
WHERE cleared_at IS NULL AND severity <> 'advice'
UNION ALL
SELECT 'open_findings', ARRAY[f.cluster, h.host, code, severity, 'job'], count(*)
FROM open_findings f JOIN job_hosts h USING (job_key)
WHERE f.job_key IS NOT NULL
GROUP BY f.cluster, h.host, code, severity
