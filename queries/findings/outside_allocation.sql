-- Did the job use a GPU that it was not granted?
WITH per_host AS (
    SELECT job_key, host_key, host, grant_basis, h.granted, cardinality(h.used) AS gpus_used,
        format('%s on %s used %s, but the job was granted %s.', rules.who(array_agg(rank), array_agg(process_key)),
            host, rules.gpus(array_agg(node_id)), coalesce(rules.gpus(h.granted), 'none')) AS evidence
    FROM chain c JOIN job_host h USING (job_key, host_key)
    WHERE c.used AND NOT c.granted
    GROUP BY job_key, host_key, host, grant_basis, h.granted, h.used
), per_job AS (
    SELECT job_key, rules.weakest(grant_basis) AS basis,
        rules.first_host(array_agg(evidence ORDER BY host)) AS evidence,
        (array_agg(host_key ORDER BY host))[1] AS host_key, sum(gpus_used) AS in_all, max(gpus_used) AS on_each_host
    FROM per_host
    GROUP BY job_key
)
SELECT job_key, 'error', per_job.basis, evidence,
    CASE
        WHEN h.granted = '{}' AND scheduler = 'kubernetes' THEN rules.fix_to_ask_for(
            scheduler, in_all, on_each_host, 'ask for what it uses; drop privileged and any /dev/dri mount')
        WHEN h.granted = '{}' THEN rules.fix_to_ask_for(scheduler, in_all, on_each_host, 'ask for what it uses')
        WHEN scheduler <> 'slurm' THEN rules.fix_to_confine(scheduler)
        -- ROCr gave it a GPU that the list at exec hides, or the probe saw that list change.
        WHEN 'ROCR_VISIBLE_DEVICES' = ANY (own_lists) OR env ? 'ROCR_VISIBLE_DEVICES' AND p.basis = 'overruled'
            AND hsa_nodes IS NULL
            THEN rules.fix_for_own_list('ROCR_VISIBLE_DEVICES')
        -- The list is Slurm's own, so the job did nothing wrong.
        WHEN env ->> 'ROCR_VISIBLE_DEVICES' IN (env ->> 'SLURM_STEP_GPUS', env ->> 'SLURM_JOB_GPUS')
            AND rules.slurm_to_rocr(p.topology_key, accessible) IS NOT NULL
            THEN 'ConstrainDevices=yes  # in cgroup.conf: Slurm and ROCr number this host''s GPUs differently'
        ELSE rules.fix_to_reset_lists(scheduler, env, p.topology_key, accessible, h.granted)
    END
FROM per_job JOIN job_host h USING (job_key, host_key), LATERAL (
    SELECT scheduler, env, own_lists, basis, hsa_nodes, topology_key, accessible
    FROM process
    WHERE (job_key, host_key) = (h.job_key, h.host_key) AND NOT used <@ h.granted
    ORDER BY rank, pid LIMIT 1
) p
