-- Works out which GPUs each rebuilt job was given on each of its hosts. The best evidence that exists decides.
-- Needs:  job_member
-- Reads:  job_member, grant_evidence, rebuilt_job, cache.gpu, ledger.topology, ledger.host
-- Writes: grant_evidence, new_share
INSERT INTO grant_evidence (
    job_key, host_key, topology_key, opened_kfd, used, accessible, is_confined, confined_to, whole_access, kubelet,
    is_slurm_node, pod_gpus, pod_count, has_shards, job_gpus, step_gpus)
WITH topology AS MATERIALIZED ( -- so that each one's GPUs are counted once
    SELECT topology_key, (SELECT nullif(count(*), 0) FROM cache.gpu WHERE topology_key = m.topology_key) AS gpu_count
    FROM (SELECT DISTINCT topology_key FROM job_member) m
), member AS (
    SELECT *, cardinality(accessible) < coalesce(cardinality(pod_gpus), gpu_count) AS is_confined,
        min(host_key::text) FILTER (WHERE step = 'batch') OVER (PARTITION BY job_key) AS batch_host
    FROM job_member m LEFT JOIN topology USING (topology_key)
    -- A trace that names no host adds none to a job whose hosts are known in another way.
    WHERE NOT (from_trace
        AND (SELECT host = 'unknown' FROM ledger.host WHERE host_key = m.host_key)
        AND (SELECT scheduler <> 'import' FROM rebuilt_job WHERE job_key = m.job_key))
)
SELECT job_key, host_key,
    (array_agg(topology_key
        ORDER BY topology_key IS NULL, from_trace, opened_kfd DESC, last_started_at DESC, process_key))[1],
    bool_or(opened_kfd), rules.union_of(used), rules.union_of(accessible), bool_and(is_confined),
    rules.union_of(accessible) FILTER (WHERE is_confined AND in_job_cgroup),
    rules.union_of(accessible) FILTER (WHERE step = 'batch' AND in_job_cgroup),
    rules.union_of(granted), bool_or(is_slurm_node), rules.union_of(pod_gpus), count(DISTINCT pod_gpus),
    bool_or(slurm_env ->> 'SLURM_SHARDS_ON_NODE' ~ '^[1-9]'),
    -- srun copies the batch script's SLURM_JOB_GPUS to every host, and it holds only for the script's own.
    (array_agg(rules.number_set(slurm_env ->> 'SLURM_JOB_GPUS') ORDER BY started_at, process_key) FILTER (
        WHERE slurm_env ? 'SLURM_JOB_GPUS'
          AND coalesce(batch_host = host_key::text, slurm_env ->> 'SLURM_NODEID' = '0', true)))[1],
    range_agg(rules.number_set(slurm_env ->> 'SLURM_STEP_GPUS'))
FROM member
GROUP BY job_key, host_key;

INSERT INTO new_share (
    job_key, host_key, topology_key, opened_kfd, granted, grant_source, used, started_at, ended_at, is_shareable)
SELECT job_key, host_key, topology_key, opened_kfd, best.nodes, best.source, coalesce(used, '{}'),
    j.started_at, j.ended_at,
    j.scheduler = 'kubernetes' OR j.scheduler = 'slurm' AND (
        has_shards OR (SELECT gres_sharing IS NOT NULL FROM ledger.topology WHERE topology_key = e.topology_key)
    ) IS TRUE
FROM grant_evidence e
JOIN rebuilt_job j USING (job_key)
CROSS JOIN LATERAL (
    -- Each of several pods on one host counts its own GPUs from 0, so the numbers then name none.
    SELECT CASE pod_count WHEN 0 THEN rules.gres_nodes(topology_key, job_gpus)
            WHEN 1 THEN rules.gres_nodes(topology_key, job_gpus, pod_gpus) END AS of_job,
        CASE pod_count WHEN 0 THEN rules.gres_nodes(topology_key, step_gpus)
            WHEN 1 THEN rules.gres_nodes(topology_key, step_gpus, pod_gpus) END AS of_steps
    OFFSET 0 -- so that each list is read once
) variable
LEFT JOIN LATERAL (
    SELECT source, nodes
    FROM (VALUES
        -- A pod that runs Slurm leaves its GPUs to Slurm's jobs, and keeps only those that it used itself.
        (1, 'slurm_node', CASE WHEN is_slurm_node
            THEN ARRAY(SELECT node FROM unnest(used) node WHERE node = ANY (kubelet) ORDER BY node) END),
        (2, 'kubelet', kubelet),
        -- A step or a task may be confined to a part of the grant, but never to anything outside it.
        (3, 'SLURM_JOB_GPUS', CASE WHEN (confined_to <@ of_job AND of_job <@ whole_access) IS NOT false
            THEN of_job END),
        (4, 'cgroup', CASE WHEN is_confined THEN coalesce(confined_to, accessible)
            WHEN of_job IS NOT NULL THEN rules.as_set(confined_to || whole_access) END),
        (5, 'SLURM_STEP_GPUS', CASE WHEN confined_to <@ of_steps IS NOT false THEN of_steps END)
    ) evidence (strength, source, nodes)
    WHERE nodes IS NOT NULL AND rules.is_scheduled(j.scheduler)
    ORDER BY strength LIMIT 1
) best ON true;
