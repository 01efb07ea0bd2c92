-- Lays out the taken jobs for the files in findings/, and drops their old findings.
-- The keys are passed as arrays, so that they reach each table inside the views.
-- Reads:  taken_job, chain, rules.job, rules.chain, rules.process_group, cache.job, cache.job_host, ledger.host,
--         ledger.process, job, process
-- Writes: taken_job, cache.job_finding, job, job_host, chain, process

-- A sealed job keeps the findings that it has.
DELETE FROM taken_job WHERE (SELECT is_sealed FROM cache.job WHERE job_key = taken_job.job_key);

DELETE FROM cache.job_finding WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken_job));

INSERT INTO job (
    job_key, cluster, scheduler, job_id, job_name, account, user_name, state, started_at, ended_at, last_seen_at,
    scheduler_state, exit_code, booked_gpus)
SELECT job_key, cluster, scheduler, job_id, job_name, account, user_name, state, started_at, ended_at, last_seen_at,
    scheduler_state, exit_code, booked_gpus
FROM rules.job
WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken_job));

INSERT INTO job_host (
    job_key, host_key, host, topology_key, granted, grant_source, grant_basis, used, started_at, is_seen, booked_gpus,
    together)
SELECT job_key, host_key, host, topology_key, granted, grant_source,
    CASE WHEN grant_source IN ('SLURM_JOB_GPUS', 'SLURM_STEP_GPUS') THEN 'inferred' ELSE 'observed' END,
    used, started_at, is_seen, booked_gpus, coalesce(granted, used)
FROM cache.job_host JOIN ledger.host USING (host_key)
WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken_job));

INSERT INTO chain (
    process_key, node_id, job_key, host_key, granted, accessible, hsa_index, hip_index, cuda_index, used,
    hidden_by, hidden_code, cut_short, cut_code, basis, speaks_for_job, rank, isa, processor, cu_count)
SELECT process_key, node_id, job_key, host_key, granted, accessible, hsa_index, hip_index, cuda_index, used,
    hidden_by, hidden_code, cut_short, cut_code, basis, speaks_for_job, rank, isa, processor, cu_count
FROM rules.chain
WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken_job)) AND stands_for > 0;

INSERT INTO process (
    process_key, group_key, process_count, job_key, host_key, host, pid, scheduler, step, rank, started_at,
    last_seen_at, env, env_observed, cpus, topology_key, opened_kfd, accessible, used, has_ended, own_lists,
    hsa_nodes, hip_nodes, basis, speaks_for_job, cut_short, cut_code)
SELECT process_key, group_key, process_count, job_key, host_key, host, pid, scheduler, step, rank, started_at,
    last_seen_at, env, env_observed, cpus, topology_key, opened_kfd, accessible, used, NOT is_open,
    CASE WHEN NOT env_observed THEN '{}'
        ELSE rules.changed_lists((SELECT env FROM ledger.process WHERE process_key = p.process_key), env) END,
    hsa_nodes, CASE WHEN is_known THEN coalesce(listed, '{}') END, basis, speaks_for_job, cut_short, cut_code
FROM rules.process_group p, LATERAL (
    SELECT bool_and(hip_index IS NOT NULL OR hidden_by IS NOT NULL) AS is_known,
        array_agg(node_id ORDER BY hip_index) FILTER (WHERE hip_index IS NOT NULL) AS listed,
        array_agg(node_id) FILTER (WHERE hsa_index IS NOT NULL) AS hsa_nodes,
        min(basis) AS basis, bool_or(speaks_for_job) AS speaks_for_job,
        min(cut_short) AS cut_short, min(cut_code) AS cut_code
    FROM chain WHERE process_key = p.process_key
) seen
WHERE job_key = ANY (ARRAY(SELECT job_key FROM taken_job));

-- A user's job is all that they ran on a host. Only ranks, and a process on several GPUs, show that GPUs work as one.
UPDATE job_host h
SET together = coalesce((
    SELECT rules.union_of(used) FROM process p
    WHERE (p.job_key, p.host_key) = (h.job_key, h.host_key) AND (rank IS NOT NULL OR cardinality(used) > 1)), '{}')
WHERE cardinality(used) > 1 AND job_key IN (SELECT job_key FROM job WHERE scheduler = 'user');
