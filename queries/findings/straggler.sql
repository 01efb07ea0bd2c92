-- Does one GPU run the same kernels a quarter slower, or more, than the job's other GPUs of its kind?
WITH slow AS (
    SELECT job_key, host, node_id, ratio,
        format('On %s, GPU node %s%s took %s times as long as the job''s median GPU',
            host, node_id, ' (rank ' || rank || ')', round(ratio::numeric, 2))
        || format(' over %s shared kernels (%s timed launches).', kernels, timed) AS evidence
    FROM cache.pace JOIN ledger.host USING (host_key)
    -- As an array, the keys are looked up one by one.
    WHERE job_key = ANY (ARRAY(SELECT job_key FROM job)) AND ratio >= 1.25
)
SELECT job_key, 'warning', 'observed',
    (array_agg(evidence ORDER BY ratio DESC, host, node_id))[1]
        || coalesce(' ' || nullif(count(*) - 1, 0) || ' more GPUs were slow too.', ''),
    rules.fix_to_avoid(scheduler, (array_agg(host ORDER BY ratio DESC, host))[1],
        'then check its clocks and temperature')
FROM slow JOIN job USING (job_key)
GROUP BY job_key, scheduler
