-- Queues the slower work: the findings of jobs, and the rollups of hosts.
CREATE TEMP TABLE disturbed ON COMMIT DROP AS
SELECT host_key, range_agg(during) AS during
FROM (
    SELECT host_key, during FROM mark WHERE during IS NOT NULL
    UNION ALL
    SELECT host_key, tstzrange(valid_from, NULL) FROM cache.topology_span WHERE topology_key IN (SELECT topology_key FROM whole)
    UNION ALL
    SELECT host_key, tstzrange(started_at, CASE WHEN ended_at >= started_at THEN ended_at END, '[]') FROM held WHERE started_at IS NOT NULL
) stretch
GROUP BY host_key;
ANALYZE disturbed;

-- A job's findings also depend on its neighbours, and on the samples from just before it.
INSERT INTO cache.stale_job
SELECT job_key, (SELECT min(since) FROM mark) FROM (
    SELECT job_key FROM rebuilt
    UNION
    SELECT job_key FROM mark JOIN cache.process USING (process_key) WHERE job_key IS NOT NULL
    UNION
    SELECT job_key FROM disturbed d JOIN cache.job_host h USING (host_key)
    WHERE (h.ended_at IS NULL OR h.ended_at >= coalesce(lower(d.during), '-infinity'))
      AND h.started_at - interval '1 minute' <= coalesce(upper(d.during), 'infinity')
      -- A job whose end was never seen stays open, and must not be judged again for ever.
      AND (h.ended_at IS NOT NULL OR coalesce(lower(d.during) - interval '1 day', '-infinity') < h.started_at
        OR (SELECT last_seen_at FROM rules.job WHERE job_key = h.job_key) > lower(d.during) - interval '1 day')
) affected
ON CONFLICT DO NOTHING;
