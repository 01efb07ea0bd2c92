-- Queues the jobs whose findings may have changed.
-- Reads:  taken_host, host_coverage, disturbed_job, cache.job_host
-- Writes: disturbed_job, cache.stale_job

-- A job's findings depend on how much of it was watched, and a heartbeat can come after its end.
-- One that runs is judged again with each window of samples, so for it the next heartbeat of a run does not count.
INSERT INTO disturbed_job (job_key, since)
SELECT job_key, min(since)
FROM taken_host h JOIN host_coverage USING (host_key), unnest(rules.difference(covered, was_covered)) news, LATERAL (
    SELECT job_key FROM cache.job_host
    WHERE host_key = h.host_key AND ended_at > lower(news) AND started_at < upper(news)
    UNION ALL
    SELECT job_key FROM cache.job_host
    WHERE host_key = h.host_key AND ended_at IS NULL
      AND (upper(news) - lower(news) > interval '3 minutes' OR lower(news) IS DISTINCT FROM upper(was_covered))
    OFFSET 0 -- so that each host's recent jobs are looked up in the index
) watched
GROUP BY job_key;

-- This waits for a worker that has taken one of these jobs, so it comes before any total is locked.
INSERT INTO cache.stale_job AS old (job_key, since)
SELECT job_key, min(since) FROM disturbed_job
GROUP BY job_key
ORDER BY job_key -- as every worker locks them
ON CONFLICT (job_key) DO UPDATE SET since = excluded.since WHERE excluded.since < old.since;
