-- Has HIP no GPU on a host, in any of the job's processes or in a whole rank, though the job was meant to have one?
-- A grant shows that it was. Without a grant, a process must have opened the driver and not be kept off on purpose.
WITH judged AS (
    SELECT p.*, h.granted, h.grant_basis, is_blind, wants_gpu,
        bool_and(is_blind) OVER on_host AS host_is_blind,
        -- A launcher that gives every rank an empty list for ROCr has failed. People set HIP's or CUDA's, or write -1.
        bool_and(env ->> 'ROCR_VISIBLE_DEVICES' = '' AND opened_kfd) OVER on_host
            AND min(rank) OVER whole_job < max(rank) OVER whole_job AS launcher_failed,
        -- A batch script is no rank, and may well keep its own tools off the GPUs.
        is_blind AND wants_gpu AND rank IS NOT NULL AND step IS DISTINCT FROM 'batch' AND opened_kfd
            -- A coordinator is kept off the GPUs on purpose, while other ranks use them all.
            AND (h.granted <@ h.used AND rules.is_kept_off_gpus(env)) IS NOT TRUE AS is_suspect
    FROM process p JOIN job_host h USING (job_key, host_key), LATERAL (
        SELECT coalesce(hip_nodes = '{}', false) AND coalesce(p.used, '{}') = '{}' AS is_blind,
            CASE WHEN h.granted IS NOT NULL THEN true
                WHEN hip_nodes IS DISTINCT FROM '{}' OR NOT opened_kfd THEN false
                -- A container was given the driver for a reason. Elsewhere, a cgroup with no GPU is the site's will.
                WHEN accessible = '{}' THEN scheduler = 'container'
                ELSE NOT rules.is_kept_off_gpus(env)
            END AS wants_gpu
    ) sight
    WHERE h.granted IS DISTINCT FROM '{}' AND speaks_for_job AND step IS DISTINCT FROM 'extern'
    WINDOW on_host AS (PARTITION BY job_key, host_key), whole_job AS (PARTITION BY job_key)
), suspect_rank AS (
    SELECT *
    FROM (SELECT *, bool_or(is_suspect) OVER (PARTITION BY job_key, host_key, rank) AS has_suspect FROM judged) ranks
    WHERE has_suspect AND NOT host_is_blind
), in_step AS (
    SELECT r.job_key, r.host_key, r.host, r.rank, r.process_key, member.pid, basis, grant_basis,
        is_suspect AND bool_and(is_blind) OVER (PARTITION BY r.job_key, r.host_key, member.step, r.rank)
            AS rank_is_blind
    FROM suspect_rank r, rules.members(r.process_key, r.group_key) member
), blind AS (
    SELECT job_key, host_key, host, rank, process_key, pid, basis, grant_basis, process_count
    FROM judged
    -- Where Slurm or the kubelet names no GPU, an empty list is how a site keeps a CPU job off them.
    WHERE host_is_blind AND (wants_gpu OR launcher_failed
        AND (scheduler NOT IN ('slurm', 'kubernetes') OR env ?| '{SLURM_JOB_GPUS,SLURM_STEP_GPUS}'))
    UNION ALL
    SELECT job_key, host_key, host, rank, process_key, pid, basis, grant_basis, 1
    FROM in_step WHERE rank_is_blind
), example AS MATERIALIZED ( -- so that it is picked once for each job
    SELECT e.job_key, e.host, hidden_by,
        rules.fix_for_hidden(hidden_code, scheduler, env, own_lists, p.topology_key, accessible, granted, (
            SELECT rules.union_of(hsa_nodes) FROM process WHERE (job_key, host_key) = (p.job_key, p.host_key))) AS fix
    FROM (
        SELECT DISTINCT ON (b.job_key) b.job_key, b.host_key, b.host, process_key, hidden_by, hidden_code
        FROM blind b JOIN chain c USING (process_key)
        ORDER BY b.job_key, b.host, b.rank, b.pid, c.hsa_index, c.granted DESC, c.accessible DESC, c.node_id
    ) e
    JOIN job_host USING (job_key, host_key)
    JOIN process p USING (process_key)
)
SELECT job_key, 'error', rules.weakest(rules.weaker(basis, grant_basis)),
    format('%s on %s had no GPU in HIP: %s.', rules.who(array_agg(rank), sum(process_count)),
        CASE count(DISTINCT host_key) WHEN 1 THEN example.host ELSE count(DISTINCT host_key) || ' hosts' END,
        hidden_by),
    fix
FROM blind JOIN example USING (job_key)
GROUP BY job_key, example.host, hidden_by, fix
