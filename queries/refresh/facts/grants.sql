-- Works out which GPUs each rebuilt job was given on each of its hosts. The best evidence that exists decides.
-- Reads:  job_member, grant_evidence, rebuilt_job, cache.gpu
-- Writes: grant_evidence, new_share
INSERT INTO grant_evidence (
    job_key, host_key, topology_key, opened_kfd, used, accessible, kubelet, job_gpus, step_gpus)
SELECT job_key, host_key,
    (array_agg(topology_key
        ORDER BY topology_key IS NULL, from_trace, opened_kfd DESC, last_started_at DESC, process_key))[1],
    bool_or(opened_kfd), rules.union_of(used), rules.union_of(accessible), rules.union_of(granted),
    -- srun copies the batch script's SLURM_JOB_GPUS to every host, and it holds only for the script's own.
    (array_agg(rules.number_set(slurm_env ->> 'SLURM_JOB_GPUS') ORDER BY started_at, process_key) FILTER (
        WHERE slurm_env ? 'SLURM_JOB_GPUS'
          AND coalesce(batch_host = host_key::text, slurm_env ->> 'SLURM_NODEID' = '0', true)))[1],
    range_agg(rules.number_set(slurm_env ->> 'SLURM_STEP_GPUS'))
FROM (
    SELECT *, min(host_key::text) FILTER (WHERE step = 'batch') OVER (PARTITION BY job_key) AS batch_host
    FROM job_member
) member
GROUP BY job_key, host_key;

INSERT INTO new_share (job_key, host_key, topology_key, opened_kfd, granted, grant_source, used, started_at, ended_at)
SELECT job_key, host_key, topology_key, opened_kfd, best.nodes, best.source, coalesce(used, '{}'),
    j.started_at, j.ended_at
FROM grant_evidence e
JOIN rebuilt_job j USING (job_key)
LEFT JOIN LATERAL (
    SELECT source, nodes
    FROM (VALUES
        (1, 'kubelet', kubelet),
        (2, 'SLURM_JOB_GPUS', rules.gres_nodes(topology_key, job_gpus)),
        (3, 'cgroup', CASE
            WHEN cardinality(accessible) < (SELECT count(*) FROM cache.gpu WHERE topology_key = e.topology_key)
            THEN accessible END),
        (4, 'SLURM_STEP_GPUS', rules.gres_nodes(topology_key, step_gpus))
    ) evidence (strength, source, nodes)
    WHERE nodes IS NOT NULL AND rules.is_scheduled(j.scheduler)
    ORDER BY strength LIMIT 1
) best ON true;
