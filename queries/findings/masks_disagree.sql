-- Are HIP_VISIBLE_DEVICES and CUDA_VISIBLE_DEVICES both set, and do they select different GPUs?
SELECT job_key, 'warning', rules.weakest(basis),
    format('%s had lists that disagree, as in %s. HIP obeys the first and ignores the second.',
        rules.who(array_agg(rank), array_agg(process_key)),
        (array_agg(format('HIP_VISIBLE_DEVICES=%s and CUDA_VISIBLE_DEVICES=%s',
            rules.quoted(env ->> 'HIP_VISIBLE_DEVICES'), rules.quoted(env ->> 'CUDA_VISIBLE_DEVICES'))
            ORDER BY rank, host, pid))[1]),
    CASE WHEN count(DISTINCT env -> 'HIP_VISIBLE_DEVICES') > count(DISTINCT env -> 'CUDA_VISIBLE_DEVICES')
        THEN 'unset CUDA_VISIBLE_DEVICES  # HIP_VISIBLE_DEVICES is the one that is set for each rank'
        ELSE 'unset HIP_VISIBLE_DEVICES  # if CUDA_VISIBLE_DEVICES is the list that is meant; otherwise unset that one'
    END
FROM process
WHERE rules.hip_value(env ->> 'HIP_VISIBLE_DEVICES') IS NOT NULL
  AND rules.hip_value(env ->> 'CUDA_VISIBLE_DEVICES') IS NOT NULL
  AND process_key IN (
    SELECT process_key FROM chain WHERE hsa_index IS NOT NULL AND (hip_index IS NULL) <> (cuda_index IS NULL))
GROUP BY job_key
