-- Does a mask from the environment disable CUs of a GPU that the job works on?
-- A process that uses no GPU at all is judged by those it can see.
WITH masked AS (
    SELECT p.job_key, process_key, p.rank, p.host, node_id, c.basis, m.enabled_cus, c.cu_count, m.masked_by, s.settings
    FROM process p
    JOIN rules.process_cu_settings s USING (process_key)
    JOIN cache.cu_mask m USING (derivation_key, settings_key)
    JOIN chain c USING (process_key, node_id)
    WHERE p.env ?| '{HSA_CU_MASK,ROC_GLOBAL_CU_MASK}'
      AND m.masked_by IS NOT NULL AND c.speaks_for_job AND c.hip_index IS NOT NULL
      AND (c.used OR coalesce(p.used, '{}') = '{}')
)
SELECT job_key, 'warning', rules.weakest(basis),
    format('%s had CUs disabled: %s', rules.who(array_agg(rank), array_agg(process_key)), (array_agg(
        format('%s=%s leaves %s of %s on GPU node %s of %s.',
            masked_by, rules.quoted(settings ->> masked_by), enabled_cus, cu_count, node_id, host)
        ORDER BY enabled_cus, host, node_id))[1]),
    -- Either variable can hide behind the other.
    concat_ws(' ', 'unset',
        CASE WHEN bool_or(settings ? 'HSA_CU_MASK') THEN 'HSA_CU_MASK' END,
        CASE WHEN bool_or(settings ? 'ROC_GLOBAL_CU_MASK') THEN 'ROC_GLOBAL_CU_MASK' END)
FROM masked
GROUP BY job_key
