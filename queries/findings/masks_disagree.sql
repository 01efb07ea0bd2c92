-- Are HIP_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES both set, and do they select different GPUs?
-- A process whose HIP list says "no GPU" is kept off them on purpose, whatever the scheduler put in the other.
WITH has_both AS MATERIALIZED ( -- so that chains are read only for these
    SELECT * FROM process
    WHERE rules.hip_value(env ->> 'HIP_VISIBLE_DEVICES') IS NOT NULL
      AND rules.hip_value(env ->> 'CUDA_VISIBLE_DEVICES') IS NOT NULL
      AND NOT rules.means_no_gpu(env ->> 'HIP_VISIBLE_DEVICES')
), torn AS (
    SELECT job_key, host, process_key, process_count, pid, rank, basis, env, own_lists, selected.*
    FROM has_both p, LATERAL (
        SELECT count(hip_index) AS by_hip, count(cuda_index) AS by_cuda,
            coalesce(bool_and(granted IS NOT FALSE) FILTER (WHERE hip_index IS NOT NULL), false) AS hip_fits,
            coalesce(bool_and(granted IS NOT FALSE) FILTER (WHERE cuda_index IS NOT NULL), false) AS cuda_fits,
            bool_or((hip_index IS NULL) <> (cuda_index IS NULL)) AS differ
        FROM chain WHERE process_key = p.process_key AND hsa_index IS NOT NULL
    ) selected
    WHERE differ
)
SELECT job_key, 'warning', rules.weakest(basis),
    format('%s had lists that disagree, as in %s. HIP obeys the first and ignores the second.',
        rules.who(array_agg(rank), array_agg(process_key)),
        (array_agg(format('HIP_VISIBLE_DEVICES=%s and CUDA_VISIBLE_DEVICES=%s',
            rules.quoted(env ->> 'HIP_VISIBLE_DEVICES'), rules.quoted(env ->> 'CUDA_VISIBLE_DEVICES'))
            ORDER BY rank, host, pid))[1]),
    -- The list to keep gives each process a GPU, and only the job's own.
    CASE
        WHEN bool_or('CUDA_VISIBLE_DEVICES' = ANY (own_lists))
            THEN 'unset HIP_VISIBLE_DEVICES  # the program sets CUDA_VISIBLE_DEVICES itself'
        WHEN bool_or('HIP_VISIBLE_DEVICES' = ANY (own_lists))
            THEN 'unset CUDA_VISIBLE_DEVICES  # the program sets HIP_VISIBLE_DEVICES itself'
        WHEN NOT bool_and(hip_fits) AND bool_and(cuda_fits)
            THEN 'unset HIP_VISIBLE_DEVICES  # CUDA_VISIBLE_DEVICES is the one that names the job''s GPUs'
        WHEN NOT bool_and(cuda_fits)
            THEN 'unset CUDA_VISIBLE_DEVICES  # it does not name the job''s GPUs'
        WHEN count(DISTINCT env -> 'HIP_VISIBLE_DEVICES') > count(DISTINCT env -> 'CUDA_VISIBLE_DEVICES')
            THEN 'unset CUDA_VISIBLE_DEVICES  # HIP_VISIBLE_DEVICES is the one that is set for each rank'
        WHEN count(DISTINCT env -> 'HIP_VISIBLE_DEVICES') < count(DISTINCT env -> 'CUDA_VISIBLE_DEVICES')
            THEN 'unset HIP_VISIBLE_DEVICES  # CUDA_VISIBLE_DEVICES is the one that is set for each rank'
        WHEN sum(process_count * (by_hip - by_cuda)) > 0
            THEN 'unset CUDA_VISIBLE_DEVICES  # if HIP_VISIBLE_DEVICES is the list that is meant; it names more GPUs'
        ELSE 'unset HIP_VISIBLE_DEVICES  # if CUDA_VISIBLE_DEVICES is the list that is meant; otherwise unset that one'
    END
FROM torn
GROUP BY job_key
