-- Gives each process its job's key, and lays out what the members of each job know of it.
-- Needs:  sighting
-- Reads:  sighting, changed_process, moved_process, cache.process, rules.process_group
-- Writes: moved_process, cache.process, job_member

-- A group moves as one, and so its members are looked at when the one that stands for them is new or moves.
INSERT INTO moved_process (process_key, was_job_key, job_key)
SELECT moved.process_key, moved.job_key, s.job_key
FROM sighting s
LEFT JOIN changed_process changed USING (process_key)
CROSS JOIN LATERAL (
    SELECT job_key, group_key FROM cache.process
    WHERE process_key = s.process_key
      AND (job_key IS DISTINCT FROM s.job_key OR changed.group_key IS DISTINCT FROM changed.was_group_key)
    OFFSET 0 -- so that it is looked up by its key
) first
CROSS JOIN LATERAL (
    SELECT s.process_key, first.job_key
    UNION ALL
    SELECT process_key, job_key FROM cache.process WHERE group_key = first.group_key AND stands_for = 0
    OFFSET 0 -- so that only these groups are read
) moved
WHERE moved.job_key IS DISTINCT FROM s.job_key;

-- A process that has joined a group takes the group's job.
INSERT INTO moved_process (process_key, was_job_key, job_key)
SELECT process_key, was_job_key, joined.job_key
FROM changed_process changed, LATERAL (
    SELECT (SELECT job_key FROM sighting WHERE process_key = first.process_key) AS job_key
    FROM cache.process first
    WHERE group_key = changed.group_key AND stands_for > 0
    OFFSET 0 -- so that each group is looked up in the index, however large it is
) joined
WHERE joined.job_key IS NOT NULL AND was_job_key IS DISTINCT FROM joined.job_key
ON CONFLICT DO NOTHING;

UPDATE cache.process c
SET job_key = (SELECT job_key FROM moved_process WHERE process_key = c.process_key)
-- As an array, the keys are looked up one by one.
WHERE process_key = ANY (ARRAY(SELECT process_key FROM moved_process));

INSERT INTO job_member (
    process_key, job_key, host_key, process_count, started_at, last_started_at, step, rank, job_name, user_name,
    account, partition, slurm_env, topology_key, from_trace, opened_kfd, granted, accessible, used, pod_gpus,
    in_job_cgroup, is_slurm_node)
SELECT process_key, job_key, host_key, process_count, started_at, last_started_at, step, rank, job_name, user_name,
    account, partition, CASE WHEN coalesce(env ->> 'SLURM_JOB_ID' = job_id, scheduler = 'slurm') THEN env END,
    topology_key, from_trace, opened_kfd, granted, accessible, used, pod_gpus,
    claimed_by IS NULL OR task IS NOT NULL,
    -- Collectors of release 0.1 send no role.
    scheduler = 'kubernetes' AND coalesce(role = 'slurm_node', command = 'slurmd' AND uid = 0, false)
FROM rules.process_group
-- As an array, the keys reach each table inside the view.
WHERE process_key = ANY (ARRAY(SELECT process_key FROM sighting WHERE process_key IS NOT NULL));
