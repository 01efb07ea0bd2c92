-- A job's findings depend on how much of it was watched, and a heartbeat can come after its end.
-- One that runs is judged again with each window of samples, so only a longer stretch counts for it.
INSERT INTO cache.stale_job (job_key, since)
SELECT job_key, min(since)
FROM host, unnest(rules.difference(covered, was_covered)) news, LATERAL (
    SELECT job_key FROM cache.job_host WHERE host_key = host.host_key AND ended_at > lower(news) AND started_at < upper(news)
    UNION ALL
    SELECT job_key FROM cache.job_host WHERE host_key = host.host_key AND ended_at IS NULL AND upper(news) - lower(news) > interval '3 minutes'
) watched
GROUP BY job_key
ON CONFLICT DO NOTHING;
