-- What a scheduler's own record says of its jobs.

CREATE OR REPLACE VIEW rules.request AS
SELECT j.job_id, job_key, j.cluster, account, user_name, partition, qos, asked_gpus, asked_nodes, gpu_type,
    time_limit_s * interval '1 second' AS time_limit, coalesce(tasks, 1) AS tasks,
    submitted_at, eligible_at, b.started_at, wait.until AS waited_until, wait.until - submitted_at AS waited,
    is_waiting, reason, (placement).hosts AS node_list, (placement).gpu_indexes,
    restarts, image, image_digest, workload_kind, workload,
    scheduler, booked_gpus, CASE WHEN NOT is_open THEN last_seen_at END AS ended_at
FROM cache.booking b JOIN cache.job j USING (job_key)
CROSS JOIN LATERAL (
    SELECT CASE WHEN b.started_at IS NOT NULL THEN b.started_at
        WHEN is_waiting THEN coalesce(
            (SELECT polled_at FROM ledger.watch WHERE (run_id, cluster) = (b.run_id, j.cluster)), listed_until)
        WHEN scheduler_state = 'CANCELLED' AND j.started_at IS NULL THEN j.last_seen_at
    END AS until
) wait;

CREATE OR REPLACE VIEW job_requests AS
SELECT job_id, job_key, cluster, account, user_name, partition, qos, asked_gpus, asked_nodes, gpu_type, time_limit,
    tasks, submitted_at, eligible_at, started_at, waited_until, waited, is_waiting, reason, node_list, gpu_indexes,
    restarts, image, image_digest, workload_kind, workload
FROM rules.request;

CALL rules.describe('job_requests',
    'What each job asked for, and how it waited, by the scheduler''s own record: from a watcher or from sacct.', $$
    partition, submitted_at: As in jobs.
    qos: Slurm's QOS, or the pod's priority class.
    asked_gpus, asked_nodes: For one job, or one task of an array; NULL if the record counts none.
    gpu_type: The scheduler's name for the GPUs, if the job named or got one type.
    time_limit: NULL if it has none of its own.
    tasks: How many waiting tasks of an array the row stands for; else 1.
    eligible_at: From when no hold or dependency kept it back; NULL if that is unknown, or one still does.
    started_at: When the scheduler gave it its nodes.
    waited_until: Its start; else when it was cancelled, or last seen to wait.
    waited: From submitted_at until then.
    is_waiting: Whether it was still waiting when the scheduler last listed it.
    reason: Why it waits, or why it ended, in the scheduler's words.
    node_list: Its nodes, by the scheduler's names.
    gpu_indexes: Slurm's numbers for its GPUs on each of those, as in gpu_nodes.gres_index; NULL if unknown.
    restarts: How often the kubelet restarted the pod's containers.
    image, image_digest: Of the pod's first container that asks for a GPU.
    workload_kind, workload: The pod's owner, such as a Job, JobSet or PyTorchJob, and its name.
$$);

CREATE OR REPLACE VIEW job_disagreements AS
SELECT j.job_id, job_key, j.cluster, topic, h.host, host_key, scheduler_says, nodes_say
FROM cache.disagreement JOIN cache.job j USING (job_key) LEFT JOIN ledger.host h USING (host_key);

CALL rules.describe('job_disagreements', 'Where a scheduler''s record of a job differs from what its nodes showed.', $$
    topic: user, account, hosts, grant or GPU count.
    scheduler_says: This is what the other views show, unless a cgroup contradicts a grant.
    nodes_say: What the collectors made of the job's processes.
$$);

-- Pods of one role and index share a rank, as when one takes the place of another that failed.
CREATE OR REPLACE VIEW workload_pods AS
SELECT j.cluster, account, workload_kind, workload, workload_id, j.job_id, job_key, job_name,
    workload_role AS role,
    dense_rank() OVER (
        PARTITION BY j.cluster, account, workload_kind, workload, workload_id
        ORDER BY lower(workload_role) NOT IN ('master', 'launcher', 'chief', 'head'), length(workload_role),
            workload_role, workload_index,
            CASE WHEN workload_index IS NULL THEN submitted_at END, CASE WHEN workload_index IS NULL THEN job_name END
    )::integer - 1 AS pod_rank
FROM cache.booking JOIN cache.job j USING (job_key)
WHERE workload IS NOT NULL;

CALL rules.describe('workload_pods', 'The pods with GPUs of each Job, JobSet, PyTorchJob or other owner.', $$
    workload_kind, workload: As in job_requests.
    workload_id: Tells apart the owners that had one name at different times.
    job_name: The pod's name.
    role: Its replica type, or its Job in a JobSet.
    pod_rank: Its place among the workload's pods with GPUs: a master first, then by role and index, or else by age.
$$);
