CREATE OR REPLACE VIEW jobs AS
SELECT j.job_id, j.job_key, j.cluster, j.scheduler, j.attempt, j.array_id, j.job_name, j.user_name, j.account,
    j.partition, j.state, j.submitted_at, j.started_at, j.ended_at, j.last_seen_at, j.scheduler_state, j.exit_code,
    ARRAY(
        SELECT host FROM cache.job_host JOIN ledger.host USING (host_key) WHERE job_key = j.job_key ORDER BY host
    ) AS hosts,
    coalesce(j.booked_gpus, (
        SELECT sum(cardinality(granted))::integer FROM cache.job_host WHERE job_key = j.job_key
        HAVING count(granted) = count(*)
    )) AS gpu_count,
    (
        SELECT sum(cardinality(used))::integer FROM cache.job_host WHERE job_key = j.job_key AND is_seen
        -- A traced process used a GPU, even if its trace does not say which.
        HAVING sum(cardinality(used)) > 0 OR NOT EXISTS (
            SELECT FROM cache.process c JOIN ledger.process p USING (process_key)
            WHERE c.job_key = j.job_key AND p.boot_id = p.run_id)
    ) AS gpus_used,
    j.process_count, j.rank_count, rules.job_label(j.scheduler, j.job_id, j.job_name, j.account) AS label,
    j.processes_dropped
FROM rules.job j;

CALL rules.describe('jobs',
    'One row for each attempt of a job. Work outside a scheduler appears under its container or user.', $$
    scheduler: slurm, kubernetes or the site's own; else container, user or import.
    attempt: How often it had been requeued.
    array_id: ARRAY_TASK, for a task of a Slurm array.
    job_name: The job's or the pod's name.
    partition: Slurm's partition.
    state: pending, running, ended, or unknown if its end was not seen and no collector or watcher reports it.
    submitted_at: From the scheduler's record.
    started_at: When the scheduler started it, or its first known process started.
    ended_at: When the scheduler ended it, or its last process was last seen once all have ended.
    last_seen_at: The latest time at which it is known to have run.
    scheduler_state, exit_code: From the scheduler's record. A pod's state is in Slurm's words too, or EVICTED.
    hosts: The hosts on which it was seen, or on which the scheduler gave it GPUs.
    gpu_count: GPUs or partitions granted, by the scheduler or else by job_hosts; NULL if a host's grant is unknown.
    gpus_used: GPUs or partitions on which it was seen with a queue or memory; NULL if it was seen on no host, or \
        only in traces that name no GPU.
    process_count: Its rows in processes, unless those were dropped.
    rank_count: Its distinct ranks.
    label: What people call it: a pod's NAMESPACE/NAME, or else its job_id.
    processes_dropped: Whether --process-days has dropped its processes, and the views that are built on them.
$$);

CREATE OR REPLACE VIEW job_hosts AS
SELECT j.job_id, s.job_key, h.cluster, h.host, s.host_key, s.topology_key,
    s.granted, s.grant_source,
    CASE WHEN s.is_seen
        OR (SELECT covered && rules.time_from(s.started_at, s.ended_at) FROM cache.coverage WHERE host_key = s.host_key)
        THEN s.used END AS used,
    s.started_at, s.ended_at, s.is_shareable, s.is_seen
FROM cache.job_host s JOIN cache.job j USING (job_key) JOIN ledger.host h USING (host_key);

CALL rules.describe('job_hosts', 'What each job was given and used on each of its hosts.', $$
    granted: The KFD nodes that the scheduler gave it; NULL if unknown.
    grant_source: The evidence: scheduler, kubelet or cgroup (observed), SLURM_JOB_GPUS or SLURM_STEP_GPUS \
        (inferred). It is slurm_node for a pod that runs Slurm, and leaves its GPUs to Slurm's jobs.
    used: The KFD nodes on which it was seen with a queue or memory; NULL if no collector watched the host then.
    is_seen: Whether any of its processes was seen there. Otherwise only the scheduler puts it there.
    started_at, ended_at: As in jobs.
    is_shareable: Whether its scheduler may give the same GPUs to other jobs too, as shards or by a shared claim.
$$);

CREATE OR REPLACE VIEW processes AS
SELECT cluster, host, host_key, pid, process_key, job_id, job_key, step, rank, container, command,
    parent_pid, uid, user_name, state, started_at, ended_at, last_seen_at, env, env_observed, env_cut,
    cpus, rocm_release, topology_key, opened_kfd, accessible, used, role
FROM rules.process;

CALL rules.describe('processes',
    'Each process that opened the GPU driver or ran under the probe, '
    'and the first process of each Slurm task and GPU container.', $$
    container: Its container's name, or else its id.
    command: The kernel's short name for it. Arguments are never collected.
    parent_pid: Its parent's process id.
    uid: Its real user id.
    state: running, ended, or unknown if its end was not seen and its collector no longer reports it.
    started_at: When it started.
    ended_at: When it was last seen, once it is gone.
    last_seen_at: The latest time at which it is known to have run.
    env: Its allow-listed variables. An unset one is absent, an empty one is "". NULL if they could not be read.
    env_observed: Whether env is what the probe saw when the runtime started. Otherwise it is the environment at exec.
    env_cut: Variables whose values were cut to 4 KiB; * if there were more than 128.
    cpus: The CPUs that it may run on.
    rocm_release: From the libraries that it has mapped.
    opened_kfd: Whether it was seen to open the GPU driver.
    accessible: The KFD nodes that its cgroup let it open; known only once it has opened the driver.
    used: The KFD nodes on which it was seen with a queue, or more than 16 MiB of memory. A monitor has none.
    role: monitor if the setting monitors names it; slurm_node if it is in no Slurm job, in a pod that runs Slurm.
$$);
