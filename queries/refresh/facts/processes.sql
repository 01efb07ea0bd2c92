-- Works out each marked process's rank, times and environment. What the probe saw replaces the environment at exec.
-- Reads:  mark, changed_process, ledger.process, ledger.runtime, ledger.import_completion, cache.process,
--         cache.stage
-- Writes: changed_process
INSERT INTO changed_process (
    process_key, host_key, has_news, topology_key, accessible, used, rocm_release, visibility_env, rank, started_at,
    ended_at, runtime_env, hip_seen, opencl_seen, was_job_key, was_group_key, was_started_at, was_ended_at)
SELECT process_key, p.host_key, has_news, p.topology_key, p.accessible, p.used, rules.release_of(p.rocm_release),
    rules.visibility_env(coalesce(seen.env, p.env), seen.env_cut),
    rules.rank(p.env || coalesce(seen.env, '{}'), p.task),
    rules.wall_time(clock.started_ns, p.uptime_ns, clock.read_at) AS started_at,
    CASE WHEN p.ended_ns IS NOT NULL
        THEN rules.wall_time(greatest(p.ended_ns, clock.started_ns), p.uptime_ns, clock.read_at) END AS ended_at,
    seen.env, hip.node_ids, opencl.node_ids, was.job_key, was.group_key, was.started_at, was.ended_at
FROM (
    SELECT process_key, bool_or(kind IN ('process', 'runtime', 'history')) AS is_itself,
        bool_or(kind <> 'history') AS has_news
    FROM mark WHERE process_key IS NOT NULL GROUP BY process_key
) marked
JOIN ledger.process p USING (process_key)
LEFT JOIN cache.process was USING (process_key)
LEFT JOIN (SELECT * FROM ledger.runtime WHERE api = 'hip') hip USING (process_key)
LEFT JOIN (SELECT * FROM ledger.runtime WHERE api = 'opencl') opencl USING (process_key)
CROSS JOIN LATERAL (
    SELECT p.start_ticks * 10000000 AS started_ns, coalesce(p.read_at, rules.traced_until(p)) AS read_at
    OFFSET 0 -- so that a trace is dated once, and not at each use
) clock
CROSS JOIN LATERAL (
    SELECT coalesce(hip.env, opencl.env) AS env,
        CASE WHEN hip.env IS NOT NULL THEN hip.env_cut
            WHEN opencl.env IS NOT NULL THEN opencl.env_cut
            ELSE p.env_cut END AS env_cut
) seen
-- Its binaries, kernels and engines change a process here only by changing its group.
WHERE (is_itself OR was.group_key IS NOT NULL)
  -- A process from a trace, whose boot id is its import's, counts once that is complete.
  AND (p.boot_id <> p.run_id
    OR EXISTS (SELECT FROM ledger.import_completion WHERE import_id = p.run_id AND repeats IS NULL));

-- Processes that agree in all that bears on visibility share one derivation, under each version of the rules.
-- So do those of hosts whose GPUs differ only in their UUIDs, unless a list may name one: each begins with a G.
WITH host AS MATERIALIZED ( -- so that each topology is read once
    SELECT topology_key, rules.gpu_layout(topology_key) AS layout
    FROM (SELECT DISTINCT topology_key FROM changed_process) changed
    WHERE rules.has_gpus(topology_key)
)
UPDATE changed_process p
SET derivation_key = md5(ROW(
    CASE WHEN (SELECT bool_or(value ~ '[Gg]') FROM jsonb_each_text(visibility_env)) THEN p.topology_key END,
    layout, accessible, visibility_env, rocm_release,
    (SELECT version FROM cache.stage WHERE stage = 'facts'))::text)::uuid
FROM host
WHERE p.topology_key = host.topology_key;
