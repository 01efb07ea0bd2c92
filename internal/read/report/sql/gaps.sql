-- The stretches of the job of which something is not known. A running job's hosts are
-- up to a heartbeat apart, so the time since a reporting host's last one is no gap.
WITH job AS MATERIALIZED (
    SELECT started_at, last_seen_at, state FROM jobs WHERE job_key = $1
), host AS MATERIALIZED (
    SELECT host, host_key, h.state FROM job_hosts JOIN hosts h USING (host_key, host) WHERE job_key = $1
), run AS MATERIALIZED (
    SELECT r.*, host.state = 'reporting' AND r.started_at = max(r.started_at) OVER (PARTITION BY host.host_key) AS goes_on
    FROM host, LATERAL (SELECT * FROM collector_runs WHERE host_key = host.host_key OFFSET 0) r
), gap AS (
    SELECT host, lower(stretch) AS started_at, upper(stretch) AS ended_at, 'no collector was watching' AS cause
    FROM job, host, unnest(
        tstzmultirange(tstzrange(job.started_at, CASE WHEN job.state = 'ended' THEN job.last_seen_at END)) - coalesce((
            SELECT range_agg(tstzrange(started_at, CASE WHEN NOT goes_on THEN last_heartbeat_at END))
            FROM run WHERE host_key = host.host_key), '{}')) stretch
    WHERE job.started_at <= job.last_seen_at AND host.state <> 'no collector'
      AND coalesce(upper(stretch), now()) - lower(stretch) >= interval '5 seconds'
      AND (lower(stretch) <= job.last_seen_at + interval '1 second')
    UNION ALL
    SELECT host, job.started_at, job.last_seen_at, 'the host has no collector' FROM job, host WHERE host.state = 'no collector'
    UNION ALL
    SELECT host.host, greatest(f.started_at, job.started_at), CASE WHEN job.state = 'ended' THEN least(f.ended_at, job.last_seen_at) ELSE f.ended_at END,
        format('the collector could not read %s: %s', source, error)
    FROM job, host JOIN source_failures f USING (host_key)
    WHERE f.started_at < job.last_seen_at AND coalesce(f.ended_at > job.started_at, f.is_open)
    UNION ALL
    SELECT host, greatest(run.started_at, job.started_at), least(last_heartbeat_at, job.last_seen_at),
        format('%s messages of the collector were dropped or have not landed', greatest(dropped_facts + dropped_detail, missing_messages))
    FROM job, run
    WHERE run.started_at < job.last_seen_at AND last_heartbeat_at > job.started_at AND greatest(dropped_facts + dropped_detail, missing_messages) > 0
    UNION ALL
    SELECT host, NULL, NULL, format('the probe lost %s timings and dropped %s launches; the counts are whole', sum(lost_timings), sum(dropped_launches))
    FROM probe_sessions WHERE job_key = $1 GROUP BY host HAVING sum(lost_timings + dropped_launches) > 0
)
SELECT array_agg(DISTINCT host) AS hosts, min(started_at) AS started_at, max(ended_at) AS ended_at, cause
FROM gap
GROUP BY cause, date_trunc('minute', started_at), date_trunc('minute', ended_at)
ORDER BY 2, 1, cause
