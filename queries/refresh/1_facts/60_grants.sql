-- Which GPUs was each job given on each of its hosts? The best evidence that exists decides.
CREATE TEMP TABLE held ON COMMIT DROP AS
WITH old AS (DELETE FROM cache.job_host WHERE job_key IN (SELECT job_key FROM rebuilt) RETURNING *)
SELECT * FROM old;

WITH process AS (
    SELECT p.*, min(host_key::text) FILTER (WHERE step = 'batch') OVER (PARTITION BY job_key) AS batch_host,
        coalesce(env ->> 'SLURM_JOB_ID' = job_id, scheduler = 'slurm') AS has_own_variables -- and not those of some earlier job
    FROM rebuilt JOIN rules.process p USING (job_key)
), share AS (
    SELECT job_key, host_key, bool_or(opened_kfd) AS opened_kfd,
        (array_agg(topology_key ORDER BY topology_key IS NULL, from_trace, opened_kfd DESC, started_at DESC, process_key))[1] AS topology_key,
        rules.union_of(granted) AS kubelet, rules.union_of(accessible) AS accessible, rules.union_of(used) AS used,
        -- srun copies the batch script's SLURM_JOB_GPUS to every host, and it holds only for the script's own.
        (array_agg(rules.number_set(env ->> 'SLURM_JOB_GPUS') ORDER BY started_at, process_key) FILTER (
            WHERE has_own_variables AND env ? 'SLURM_JOB_GPUS'
              AND coalesce(batch_host = host_key::text, env ->> 'SLURM_NODEID' = '0', true)))[1] AS job_gpus,
        range_agg(rules.number_set(env ->> 'SLURM_STEP_GPUS')) FILTER (WHERE has_own_variables) AS step_gpus
    FROM process GROUP BY job_key, host_key
), new AS (
    INSERT INTO cache.job_host
    SELECT job_key, host_key, topology_key, opened_kfd, best.nodes, best.source, coalesce(used, '{}'),
        job.started_at, CASE WHEN NOT job.is_open THEN job.last_seen_at END
    FROM share JOIN cache.job job USING (job_key)
    LEFT JOIN LATERAL (
        SELECT source, nodes FROM (VALUES
            (1, 'kubelet', kubelet),
            (2, 'SLURM_JOB_GPUS', rules.gres_nodes(topology_key, job_gpus)),
            (3, 'cgroup', CASE WHEN cardinality(accessible) < (SELECT count(*) FROM cache.gpu WHERE topology_key = share.topology_key) THEN accessible END),
            (4, 'SLURM_STEP_GPUS', rules.gres_nodes(topology_key, step_gpus))
        ) evidence (strength, source, nodes)
        WHERE nodes IS NOT NULL AND rules.is_scheduled(job.scheduler)
        ORDER BY strength LIMIT 1
    ) best ON true
    RETURNING *
)
INSERT INTO held SELECT * FROM new;
ANALYZE held;
