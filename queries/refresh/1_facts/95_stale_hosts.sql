-- Queues hosts for the rollups. Only new samples and new rules name a time here:
-- of runs, topologies and jobs, that stage works out itself what has changed.
INSERT INTO cache.stale_host AS old (host_key, since, during, jobs)
SELECT host_key, (SELECT min(since) FROM mark), coalesce(range_agg(during), '{}'), array_remove(array_agg(DISTINCT job_key), NULL)
FROM (
    SELECT host_key, during, NULL AS job_key FROM mark WHERE kind IN ('heartbeat', 'failure', 'topology', 'agent', 'samples')
    UNION ALL
    SELECT host_key, NULL, job_key FROM held
) news
GROUP BY host_key
ON CONFLICT (host_key) DO UPDATE
SET during = old.during + excluded.during, jobs = ARRAY(SELECT DISTINCT unnest(old.jobs || excluded.jobs))
WHERE NOT (old.during @> excluded.during AND old.jobs @> excluded.jobs);
