-- Lays out the workers that may have shared a GPU while another had no work. Groups show where there is cause
-- to look, and only there are their members read.
-- Reads:  job_host, process
-- Writes: worker

-- Ranks, on the hosts where more of them keep to some GPUs than there are of those.
INSERT INTO worker (job_key, host_key, team, is_rank, rank, process_key, nodes, started_at, last_seen_at, fewest)
WITH ranked AS (
    SELECT job_key, host_key, process_key, group_key, rank, p.used
    FROM job_host h JOIN process p USING (job_key, host_key)
    WHERE rank IS NOT NULL AND p.used <> '{}' AND NOT coalesce(h.granted, p.hip_nodes) <@ h.used
), suspect AS (
    SELECT DISTINCT job_key, host_key
    FROM (SELECT DISTINCT job_key, host_key, used AS nodes FROM ranked) pile JOIN ranked USING (job_key, host_key)
    WHERE used <@ nodes
    GROUP BY job_key, host_key, nodes HAVING count(DISTINCT rank) > cardinality(nodes)
)
SELECT p.job_key, p.host_key, ROW(m.step)::text, true, p.rank, (array_agg(p.process_key ORDER BY m.pid))[1],
    rules.union_of(p.used), min(m.started_at), max(m.last_seen_at), 2
FROM suspect JOIN process p USING (job_key, host_key), rules.members(p.process_key, p.group_key) m
WHERE p.rank IS NOT NULL AND p.used <> '{}'
GROUP BY p.job_key, p.host_key, m.step, p.rank;

-- Processes that have no rank, or all inherited the same one. They are a team if one parent started them within a
-- minute, under one name. The children of a process that uses a GPU itself, such as its data loaders, are not.
INSERT INTO worker (job_key, host_key, team, is_rank, rank, process_key, pid, nodes, started_at, last_seen_at, fewest)
WITH counted AS (
    SELECT job_key, host_key, process_key, group_key, rank, scheduler, env, p.used, granted,
        sum(process_count) OVER alike AS processes,
        bool_or(NOT coalesce(h.granted, p.hip_nodes) <@ h.used) OVER alike AS has_spare_gpu
    FROM job_host h JOIN process p USING (job_key, host_key)
    WHERE p.used <> '{}'
    WINDOW alike AS (PARTITION BY job_key, host_key, rank)
), member AS (
    SELECT c.job_key, c.host_key, c.process_key, c.rank, c.scheduler, c.env, c.used, c.granted,
        m.step, m.pid, m.parent_pid, m.command, m.started_at, m.last_seen_at,
        array_agg(m.pid) OVER (PARTITION BY c.job_key, c.host_key, c.rank) AS gpu_users
    FROM counted c, rules.members(c.process_key, c.group_key) m
    -- More than this are a loop of short tasks, whose past must not be read again for each new one.
    WHERE has_spare_gpu AND processes BETWEEN 2 AND 256
)
SELECT job_key, host_key, ROW(step, rank, parent_pid, command)::text, false, rank, process_key, pid, used,
    started_at, least(last_seen_at, started_at + interval '1 minute'),
    -- Two may be a program and its helper, unless the job was given more GPUs and no launcher numbered them as one.
    CASE WHEN granted IS NULL OR env ? 'RANK' THEN 3 ELSE 2 END
FROM member
WHERE parent_pid <> ALL (gpu_users)
  -- A user's programs are meant for several GPUs only if a list says so.
  AND (scheduler <> 'user' OR env ?| '{ROCR_VISIBLE_DEVICES,HIP_VISIBLE_DEVICES,CUDA_VISIBLE_DEVICES}');
