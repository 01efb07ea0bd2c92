-- Did ranks that opened the driver and saw a GPU end, or run for five minutes, without using one, while other ranks
-- of their step did? A rank that used a GPU in any process or step is not idle.
WITH of_rank AS (
    SELECT job_key, rank, bool_and(has_ended) AS is_over, bool_or(opened_kfd AND hip_nodes <> '{}') AS saw_gpu,
        bool_and(coalesce(used = '{}', NOT opened_kfd)) AS used_none,
        bool_or(bool_or(used <> '{}')) OVER (PARTITION BY job_key) AS job_worked
    FROM process
    WHERE rank IS NOT NULL
    GROUP BY job_key, rank
), suspect AS MATERIALIZED ( -- so that members and runs are read only for these
    SELECT p.*, is_over
    FROM of_rank JOIN process p USING (job_key, rank)
    WHERE job_worked AND saw_gpu AND used_none AND opened_kfd AND hip_nodes <> '{}'
      AND (is_over OR last_seen_at - started_at >= interval '5 minutes')
), working AS MATERIALIZED ( -- likewise
    SELECT p.job_key, coalesce(m.step, '') AS step, array_agg(DISTINCT p.rank) AS ranks
    FROM process p, rules.members(p.process_key, p.group_key) m
    WHERE p.job_key IN (SELECT job_key FROM suspect) AND p.rank IS NOT NULL AND p.used <> '{}'
    GROUP BY p.job_key, coalesce(m.step, '')
), judged AS (
    SELECT s.job_key, s.host_key, s.host, s.rank, m.pid, s.process_key, s.basis, is_over, working.ranks,
        is_over AND bool_and(rules.saw_all(s.host_key, m.started_at, m.last_seen_at)) OVER same_rank
            OR rules.time_watched(s.host_key, m.started_at, m.last_seen_at) >= interval '5 minutes'
                AND NOT rules.was_blind(s.host_key, m.started_at, m.last_seen_at) AS was_watched,
        bool_or(rules.has_kernels(s.process_key)) OVER same_rank AS has_kernels
    FROM suspect s
    CROSS JOIN rules.members(s.process_key, s.group_key) m
    JOIN working ON (working.job_key, working.step) = (s.job_key, coalesce(m.step, ''))
    WINDOW same_rank AS (PARTITION BY s.job_key, s.rank)
), idle AS (
    SELECT job_key, rules.weakest(basis) AS basis,
        format('%s opened the driver and saw a GPU, but %s without using one, while %s did.',
            rules.who(array_agg(rank), 0),
            CASE WHEN bool_and(is_over) THEN 'ended' ELSE 'ran for minutes' END,
            lower(rules.who(rules.union_of(ranks), 0))) AS evidence,
        (array_agg(process_key ORDER BY rank, host, pid))[1] AS process_key
    FROM judged
    WHERE was_watched AND NOT has_kernels
    GROUP BY job_key
)
SELECT job_key, 'warning', idle.basis,
    format('%s On %s, rank %s saw %s%s.', evidence, p.host, rank, rules.gpus(hip_nodes),
        CASE WHEN is_out_of_range THEN format(', so HIP has no device for its %s of %s', variable, local_rank) END),
    CASE
        WHEN NOT is_out_of_range OR NOT cardinality(coalesce(granted, accessible)) > local_rank
            THEN rules.remarked(rules.log_command(j.scheduler, job_id, job_name, account),
                format('read the output of rank %s; if it needs no GPU, give it HIP_VISIBLE_DEVICES=-1', rank))
        WHEN j.scheduler = 'slurm' AND cardinality(accessible) <= local_rank
            THEN 'srun --gpu-bind=none ...  # so that the program can select its device by local rank'
        WHEN cardinality(accessible) <= local_rank
            THEN 'Let each rank open all of the job''s GPUs, or have the program use device 0.'
        ELSE rules.fix_to_reset_lists(j.scheduler, env, p.topology_key, accessible, granted)
    END
FROM idle
JOIN job j USING (job_key)
JOIN process p USING (job_key, process_key)
JOIN job_host USING (job_key, host_key)
CROSS JOIN rules.local_rank_variable(env) variable
CROSS JOIN LATERAL (
    -- Most programs take their local rank for a device number.
    SELECT local_rank, coalesce(local_rank >= cardinality(hip_nodes), false) AS is_out_of_range
    FROM CAST(CASE WHEN variable LIKE '%LOCAL%' THEN env ->> variable END AS integer) local_rank
) choice
