-- Are HIP_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES both set, and do they select different GPUs?
SELECT p.job_key, 'warning', rules.weakest(p.basis),
    format('%s had lists that disagree, as in %s. HIP obeys the first and ignores the second.', rules.who(array_agg(p.rank), count(*)),
        (array_agg(format('HIP_VISIBLE_DEVICES=%s and CUDA_VISIBLE_DEVICES=%s',
            rules.quoted(env ->> 'HIP_VISIBLE_DEVICES'), rules.quoted(env ->> 'CUDA_VISIBLE_DEVICES'))
            ORDER BY p.rank, p.host, p.pid))[1]),
    CASE WHEN count(DISTINCT env -> 'HIP_VISIBLE_DEVICES') > count(DISTINCT env -> 'CUDA_VISIBLE_DEVICES')
        THEN 'unset CUDA_VISIBLE_DEVICES  # HIP_VISIBLE_DEVICES is the one that is set for each rank'
        ELSE 'unset HIP_VISIBLE_DEVICES  # if CUDA_VISIBLE_DEVICES is the list that is meant; otherwise unset that one' END
FROM process p
WHERE rules.hip_value(env ->> 'HIP_VISIBLE_DEVICES') IS NOT NULL AND rules.hip_value(env ->> 'CUDA_VISIBLE_DEVICES') IS NOT NULL
  AND process_key IN (SELECT process_key FROM chain WHERE hsa_index IS NOT NULL AND (hip_index IS NULL) <> (cuda_index IS NULL))
GROUP BY p.job_key
