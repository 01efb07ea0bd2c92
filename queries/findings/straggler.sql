-- Does one GPU run the same kernels a quarter slower, or more, than the job's other GPUs of its kind?
WITH slow AS (
    SELECT job_key, host, node_id, ratio,
        format('On %s, GPU node %s%s took %s times as long as the job''s median GPU',
            host, node_id, ' (rank ' || rank || ')', round(ratio::numeric, 2))
        || format(' over %s (%s timed launches).', rules.tally(kernels, 'shared kernel'), timed)
        || coalesce((
            SELECT ' Its card ' || words || '.' FROM throttled_card JOIN cache.gpu USING (pci_address)
            WHERE (job_key, host_key, topology_key, node_id) = (p.job_key, p.host_key, p.topology_key, p.node_id)
              AND is_grave), '') AS evidence
    FROM cache.pace p JOIN ledger.host USING (host_key)
    -- As an array, the keys are looked up one by one.
    WHERE job_key = ANY (ARRAY(SELECT job_key FROM job)) AND ratio >= rules.straggler_ratio()
)
SELECT job_key, 'warning', 'observed',
    (array_agg(evidence ORDER BY ratio DESC, host, node_id))[1]
        || coalesce(' ' || nullif(count(*) - 1, 0) || ' more GPUs were slow too.', ''),
    rules.fix_to_avoid(scheduler, (array_agg(host ORDER BY ratio DESC, host))[1],
        'then check its clocks and temperature')
FROM slow JOIN job USING (job_key)
GROUP BY job_key, scheduler
