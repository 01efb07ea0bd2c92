-- Works out the stretches of those processes and grants, and of the hosts' topologies. See cache.stretch.
-- Reads:  taken_host, stale_process, stale_share, rules.process_group, cache.job, cache.job_host,
--         cache.topology_span, cache.card
-- Writes: either_stretch
INSERT INTO either_stretch (
    host_key, owner_key, kind, topology_key, nodes, process_key, pid, start_ticks, holder, account, user_name, during)
SELECT host_key, job_key, 'use', topology_key, used, process_key, pid, start_ticks,
    rules.holder(scheduler, job_id, attempt), account, user_name, rules.seconds_between(p.started_at, holds_until)
FROM stale_process p, LATERAL (
    SELECT scheduler, job_id, attempt, account, user_name FROM cache.job WHERE job_key = p.job_key
    OFFSET 0 -- so that it is looked up by its key
) job
WHERE used <> '{}' AND p.started_at IS NOT NULL AND scheduler <> 'import' AND rules.has_gpus(topology_key);

-- Until all of a job has ended, it holds a host for as long as it is seen there.
INSERT INTO either_stretch (host_key, owner_key, kind, topology_key, nodes, holder, account, user_name, during)
SELECT host_key, job_key, part.kind, topology_key, part.nodes, rules.holder(scheduler, job_id, attempt),
    account, user_name, rules.seconds_between(share.started_at, coalesce(ended_at, seen.holds_until))
FROM (
    SELECT job_key, host_key, max(holds_until) AS holds_until
    FROM rules.process_group
    -- As an array, the keys reach each table inside the view, and a wide job is read once for all its hosts.
    WHERE job_key = ANY (ARRAY(SELECT job_key FROM stale_share))
    GROUP BY job_key, host_key
) seen
JOIN stale_share USING (job_key, host_key)
JOIN cache.job_host share USING (job_key, host_key)
JOIN cache.job USING (job_key)
CROSS JOIN LATERAL (
    SELECT CASE WHEN node = ANY (used) THEN 'grant' ELSE 'unused' END AS kind, array_agg(node ORDER BY node) AS nodes
    FROM unnest(granted) node
    GROUP BY kind
) part
WHERE share.started_at IS NOT NULL AND scheduler <> 'import' AND rules.has_gpus(topology_key);

-- A span can be known a turn before its cards, and counts as a change only once they are.
INSERT INTO either_stretch (host_key, owner_key, kind, topology_key, during)
SELECT host_key, host_key, 'topology', topology_key, rules.seconds_between(valid_from, coalesce(valid_to, 'infinity'))
FROM taken_host JOIN cache.topology_span span USING (host_key)
WHERE valid_from IS NOT NULL AND (SELECT true FROM cache.card WHERE topology_key = span.topology_key LIMIT 1);
