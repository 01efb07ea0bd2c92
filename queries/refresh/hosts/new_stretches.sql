-- Works out the stretches of those processes and grants, and of the hosts' topologies. See cache.stretch.
-- Reads:  taken_host, stale_process, stale_share, rules.process_group, cache.job, cache.job_host,
--         cache.topology_span, cache.card, source_failures
-- Writes: either_stretch

-- A process's use is unknown when it has a GPU that its topology lacks, as after a card has dropped out.
INSERT INTO either_stretch (
    host_key, owner_key, kind, topology_key, nodes, process_key, pid, start_ticks, holder, account, user_name, during)
SELECT host_key, job_key, CASE WHEN used IS NULL THEN 'unknown' ELSE 'use' END,
    CASE WHEN used IS NOT NULL THEN topology_key END, used, process_key, pid, start_ticks,
    rules.holder(scheduler, job_id, attempt), account, user_name, rules.seconds_between(p.started_at, holds_until)
FROM stale_process p, LATERAL (
    SELECT scheduler, job_id, attempt, account, user_name FROM cache.job WHERE job_key = p.job_key
    OFFSET 0 -- so that it is looked up by its key
) job
WHERE coalesce(used <> '{}', opened_kfd AND NOT from_trace)
  AND p.started_at IS NOT NULL AND scheduler <> 'import' AND rules.has_gpus(topology_key);

-- Until all of a job has ended, it holds a host for as long as it is seen there or a watcher lists it.
INSERT INTO either_stretch (host_key, owner_key, kind, topology_key, nodes, holder, account, user_name, during)
SELECT host_key, job_key, part.kind, CASE WHEN part.nodes IS NOT NULL THEN topology_key END, part.nodes,
    rules.holder(scheduler, job_id, attempt), account, user_name,
    rules.seconds_between(share.started_at, coalesce(ended_at, greatest(seen.holds_until, booked_until)))
FROM stale_share stale
LEFT JOIN (
    SELECT job_key, host_key, max(holds_until) AS holds_until, bool_and(from_trace) AS is_only_traced,
        bool_or(rules.is_script_without_gpus(step, env)) AS has_script_without_gpus
    FROM rules.process_group
    -- As an array, the keys reach each table inside the view, and a wide job is read once for all its hosts.
    WHERE job_key = ANY (ARRAY(SELECT job_key FROM stale_share))
    GROUP BY job_key, host_key
) seen USING (job_key, host_key)
CROSS JOIN LATERAL (
    SELECT topology_key, opened_kfd, granted, used, h.started_at, ended_at, h.booked_gpus, booked_until,
        scheduler, job_id, attempt, account, user_name
    FROM cache.job_host h JOIN cache.job USING (job_key)
    WHERE (job_key, host_key) = (stale.job_key, stale.host_key)
    OFFSET 0 -- so that it is looked up by its key
) share
CROSS JOIN LATERAL (
    SELECT CASE WHEN node = ANY (used) THEN 'grant' ELSE 'unused' END AS kind, array_agg(node ORDER BY node) AS nodes
    FROM unnest(granted) node
    GROUP BY kind
    UNION ALL
    -- Work outside a scheduler has no grant to know.
    SELECT 'unknown', NULL
    WHERE granted IS NULL AND rules.is_scheduled(scheduler) AND (share.booked_gpus > 0
        OR NOT is_only_traced AND (opened_kfd OR NOT has_script_without_gpus))
    UNION ALL
    -- What no collector knows of its hours there, the stage jobs takes from the scheduler.
    SELECT 'booked', NULL WHERE share.booked_gpus > 0
) part
WHERE share.started_at IS NOT NULL AND scheduler <> 'import' AND rules.has_gpus(topology_key);

-- A job that has not opened the driver is found only through its scheduler.
INSERT INTO either_stretch (host_key, owner_key, kind, during)
SELECT host_key, host_key, 'unknown', failure.during
FROM taken_host, LATERAL (
    SELECT rules.seconds_between(started_at, CASE WHEN is_open THEN 'infinity' ELSE known_until END) AS during
    FROM source_failures
    WHERE host_key = taken_host.host_key AND source IN ('slurm', 'kubernetes') AND started_at IS NOT NULL
    OFFSET 0 -- so that each host's failures are looked up in the index
) failure;

-- A span can be known a turn before its cards, and counts as a change only once they are.
INSERT INTO either_stretch (host_key, owner_key, kind, topology_key, during)
SELECT host_key, host_key, 'topology', topology_key, rules.seconds_between(valid_from, coalesce(valid_to, 'infinity'))
FROM taken_host JOIN cache.topology_span span USING (host_key)
WHERE valid_from IS NOT NULL AND (SELECT true FROM cache.card WHERE topology_key = span.topology_key LIMIT 1);
