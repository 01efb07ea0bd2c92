-- Queues the jobs whose findings may have changed. These also depend on a job's neighbours on its hosts,
-- on their samples, and on the health of their cards.
-- Reads:  mark, changed_process, changed_share, new_share, rebuilt_job, disturbed_host, cache.process,
--         cache.job_host, cache.stranded, cache.booking, cache.judgement, rules.job
-- Writes: disturbed_host, cache.stale_job
INSERT INTO disturbed_host (host_key, during)
SELECT host_key, unnest(range_agg(during))
FROM (
    -- A reset's end bears on the jobs that its start killed, and it counts against the host from then on.
    SELECT host_key, tstzrange(lower(during) - rules.longest_reset(), NULL) AS during
    FROM mark WHERE kind = 'card_event'
    UNION ALL
    -- A link is judged by its peers', so a reading of one bears on those before it.
    SELECT host_key, tstzrange(read_at - interval '1 hour', NULL) FROM mark WHERE kind = 'card_links'
    UNION ALL
    -- A fault may be first read after the job that it ended, and a card that is soon back may not have been at fault.
    -- What later readings mean depends on this one, so it bears on all the jobs since.
    SELECT host_key, tstzrange(read_at - rules.fault_delay() - rules.driver_reload(), NULL)
    FROM mark WHERE kind IN ('error_counts', 'topology', 'agent') AND read_at IS NOT NULL
    UNION ALL
    SELECT host_key, tstzrange(read_at - interval '1 minute', NULL)
    FROM mark WHERE kind = 'failure' AND read_at IS NOT NULL
    UNION ALL
    -- A process bears on others from its start until its job ends. One that was running may have seemed to last longer.
    SELECT changed.host_key, rules.time_from(
        least(changed.started_at, was_started_at),
        CASE WHEN share.ended_at IS NOT NULL AND (was_job_key IS NULL OR was_ended_at IS NOT NULL)
            THEN greatest(share.ended_at, was_ended_at) END)
    FROM changed_process changed
    CROSS JOIN LATERAL (
        SELECT job_key FROM cache.process WHERE process_key = changed.process_key
        OFFSET 0 -- so that it is looked up by its key
    ) c
    JOIN new_share share ON (share.job_key, share.host_key) = (c.job_key, changed.host_key)
    WHERE has_news
       OR (changed.started_at, changed.ended_at, c.job_key) IS DISTINCT FROM (was_started_at, was_ended_at, was_job_key)
    UNION ALL
    SELECT host_key, rules.time_from(started_at, ended_at)
    FROM changed_share JOIN new_share USING (job_key, host_key)
    WHERE grant_changed AND topology_key IS NOT NULL
) change
GROUP BY host_key;

INSERT INTO disturbed_host (host_key, during, is_only_sampled)
SELECT host_key, unnest(range_agg(during)), true FROM mark WHERE kind = 'samples' GROUP BY host_key;

-- What happened as memory was stranded decides who left it, and so bears on all the jobs that found it.
INSERT INTO disturbed_host (host_key, during)
SELECT DISTINCT d.host_key, tstzrange(first_at, seen_until, '[]')
FROM disturbed_host d, LATERAL (
    SELECT before_at, first_at, seen_until FROM cache.stranded
    WHERE host_key = d.host_key AND cleared_at >= coalesce(lower(d.during), '-infinity')
    OFFSET 0 -- so that each host's recent stretches are looked up in the index
) stranded
WHERE d.during && tstzrange(coalesce(before_at, first_at) - interval '2 seconds', first_at, '[]');

INSERT INTO cache.stale_job AS old (job_key, since)
SELECT job_key, (SELECT min(since) FROM mark)
FROM (
    -- There is nothing to judge of a job that has only ever waited.
    SELECT job_key FROM rebuilt_job j
    WHERE started_at IS NOT NULL
       OR (SELECT is_waiting FROM cache.booking WHERE job_key = j.job_key) IS NOT true
       OR (SELECT true FROM cache.judgement WHERE job_key = j.job_key)
    UNION
    -- As an array, the keys are looked up one by one.
    SELECT job_key FROM cache.process
    WHERE process_key = ANY (ARRAY(SELECT process_key FROM mark WHERE process_key IS NOT NULL)) AND job_key IS NOT NULL
    UNION
    SELECT job_key
    FROM (
        SELECT host_key, is_only_sampled,
            coalesce(lower(during), '-infinity') AS since, coalesce(upper(during), 'infinity') AS until
        FROM disturbed_host
    ) d, LATERAL (
        SELECT job_key, started_at FROM cache.job_host WHERE host_key = d.host_key AND ended_at >= d.since
        UNION ALL
        -- A job whose end was never seen stays open, and must not be judged again for ever.
        SELECT job_key, started_at FROM cache.job_host h
        WHERE host_key = d.host_key AND ended_at IS NULL
          AND (started_at > d.since - interval '1 day'
            OR (SELECT last_seen_at FROM rules.job WHERE job_key = h.job_key) > d.since - interval '1 day')
          AND (is_only_sampled AND d.since > started_at + rules.sample_gap()
            AND rules.is_routine_window(job_key, host_key, d.since, d.until)) IS NOT TRUE
        OFFSET 0 -- so that each host's recent jobs are looked up in the index
    ) neighbour
    WHERE started_at - interval '1 minute' <= d.until
) affected
ON CONFLICT (job_key) DO UPDATE SET since = excluded.since WHERE excluded.since < old.since;
