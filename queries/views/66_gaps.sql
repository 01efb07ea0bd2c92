-- What was not recorded, of a host and of a job.

-- A live run has no end here: the time since its last heartbeat is no gap.
CREATE OR REPLACE VIEW host_gaps AS
SELECT h.cluster, h.host, h.host_key, during
FROM ledger.host h
CROSS JOIN LATERAL (
    SELECT range_agg(tstzrange(started_at, CASE WHEN is_alive IS NOT TRUE THEN read_at END, '[]')) AS watched
    FROM rules.run
    WHERE host_key = h.host_key
) runs
CROSS JOIN unnest('{(,)}'::tstzmultirange - watched) during;

CALL rules.describe('host_gaps',
    'The stretches in which a host''s collector was not reporting: before, between and after its collector_runs.', $$
    during: It has no start before the host's first run, and no end while the host is silent.
$$);

-- Each branch of the unions is one kind of gap.
CREATE OR REPLACE VIEW job_gaps AS
SELECT j.job_id, j.job_key, h.cluster, h.host, h.host_key, gap.kind, gap.started_at, gap.ended_at, gap.cause,
    gap.matters
FROM cache.job j
CROSS JOIN LATERAL (
    SELECT job_key, started_at, last_seen_at, ended_at, last_seen_at - started_at AS lasted
    FROM rules.job
    WHERE job_key = j.job_key
    OFFSET 0 -- a running job's last_seen_at reads all its processes, so it is worked out once
) job
JOIN cache.job_host share ON share.job_key = job.job_key -- not j, or the job could be worked out for each host
JOIN ledger.host h USING (host_key)
CROSS JOIN LATERAL (
    -- A collector's restart leaves a short gap, which casts no doubt on a long job.
    -- The kernel's log is not needed to call a job clean, or none could be on a host that keeps it from the collector.
    SELECT *, kind <> 'log_unread' AND (ended_at - started_at < interval '1 minute'
        AND sum(ended_at - started_at) FILTER (WHERE kind <> 'log_unread') OVER () < job.lasted / 10) IS NOT TRUE
        AS matters
    FROM (
        SELECT 'unwatched' AS kind, lower(missed) AS started_at, upper(missed) AS ended_at,
            'no collector was watching' AS cause
        FROM (
            -- A run of a single reading watched for no time, so the gaps on either side of it are one.
            SELECT unnest(range_agg(tstzrange(lower(during), upper(during), '[]'))) AS during
            FROM host_gaps
            WHERE host_key = h.host_key
        ) joined
        CROSS JOIN LATERAL (
            SELECT during * tstzrange(job.started_at, job.ended_at) WHERE job.started_at <= job.last_seen_at
        ) overlap (missed)
        WHERE coalesce(upper(missed), now()) - lower(missed) >= interval '5 seconds'
            -- A job whose end was not seen has the gap that began then, and none of the host's later ones.
            AND lower(missed) <= job.last_seen_at + interval '1 second'

        UNION ALL
        SELECT 'no_collector', job.started_at, job.last_seen_at, 'the host has no collector'
        WHERE NOT EXISTS (SELECT FROM cache.host WHERE host_key = h.host_key AND run_id IS NOT NULL)

        UNION ALL
        SELECT CASE WHEN f.is_blind THEN 'blind' WHEN f.source = 'kernel_log' THEN 'log_unread'
                ELSE 'source_failed' END,
            greatest(f.started_at, job.started_at), least(CASE WHEN NOT f.is_open THEN f.known_until END, job.ended_at),
            format('the collector could not read %s: %s', f.source, f.error)
        FROM source_failures f
        WHERE f.host_key = h.host_key
            AND f.started_at < job.last_seen_at AND (f.is_open OR f.known_until > job.started_at)

        UNION ALL
        SELECT 'log_unread', happened_at, happened_at, detail FROM gpu_events
        WHERE host_key = h.host_key AND event IN ('records_lost', 'events_left_out')
            AND happened_at BETWEEN job.started_at AND job.last_seen_at + rules.fault_delay()

        UNION ALL
        SELECT 'duplicate_host', job.started_at, job.last_seen_at, 'two machines reported under the host''s name'
        WHERE EXISTS (
            SELECT FROM rules.twin_run
            WHERE host_key = h.host_key AND during && rules.time_from(job.started_at, job.last_seen_at))

        UNION ALL
        SELECT 'messages_lost', greatest(r.started_at, job.started_at), least(r.last_heartbeat_at, job.last_seen_at),
            format('%s messages of the collector were dropped or have not landed', lost)
        -- What is missing from a run that ends in a gap is put down to that gap, and not to the months before it.
        FROM collector_runs r,
            greatest(r.dropped_facts + r.dropped_detail, CASE WHEN NOT r.ends_in_gap THEN r.missing_messages END) lost
        WHERE r.host_key = h.host_key
            AND r.started_at < job.last_seen_at AND r.last_heartbeat_at > job.started_at AND lost > 0
    ) of_each_kind
    OFFSET 0 -- by index for each of the job's hosts
) gap

UNION ALL
SELECT job_id, job_key, p.cluster, p.host, p.host_key, 'timings_lost', NULL, NULL,
    format('the probe lost %s timings and dropped %s launches; the counts are whole',
        sum(lost_timings), sum(dropped_launches)),
    true
FROM rules.process p JOIN ledger.probe_session USING (process_key)
GROUP BY job_id, job_key, p.cluster, p.host, p.host_key
HAVING sum(lost_timings) + sum(dropped_launches) > 0

UNION ALL
SELECT job_id, job_key, cluster, host, host_key, 'no_probe', NULL, NULL,
    'the job asked for the probe and used a GPU without it: a container lacks the probe''s library or socket, '
        || 'LD_PRELOAD was replaced, or the program is static or uses neither HIP nor OpenCL',
    true
FROM rules.process p
LEFT JOIN LATERAL (SELECT true AS was_probed FROM ledger.runtime WHERE process_key = p.process_key LIMIT 1) r ON true
CROSS JOIN LATERAL (
    SELECT used <> '{}' AND was_probed IS NULL AND NOT from_trace
        AND (ended_at IS NOT NULL OR last_seen_at > started_at + interval '1 minute') AS was_missed
) missed
GROUP BY job_id, job_key, cluster, host, host_key
-- A container can clear the environment, so that only the process which started it is seen to ask.
HAVING bool_or(was_missed AND asked_for_probe)
    OR (bool_or(was_missed) AND bool_or(asked_for_probe) AND count(was_probed) = 0);

CALL rules.describe('job_gaps', 'What was not recorded of each job, on each of its hosts. Filter it by job or host.', $$
    kind: unwatched (5 s or more between a collector's runs), no_collector, blind (it could not list processes), \
        source_failed, log_unread (all or part of the kernel's log), duplicate_host, messages_lost, timings_lost \
        or no_probe (it asked for the probe, and got none).
    started_at: When the gap began, within the job; NULL if that is unknown.
    ended_at: When it ended, within the job; NULL while it lasts, or if that is unknown.
    cause: The same in plain words.
    matters: False if it is shorter than a minute, and the host's gaps together are less than a tenth of the job. \
        It is also false for log_unread.
$$);
