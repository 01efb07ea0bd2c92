-- Could the job open more GPUs than it was granted?
SELECT job_key, 'advice', rules.weakest(grant_basis),
    rules.first_host(array_agg(
        format('On %s it could open %s GPUs and was granted %s.', host, could_open, cardinality(granted))
        ORDER BY host)),
    rules.fix_to_confine(scheduler)
FROM job_host
JOIN job USING (job_key)
JOIN (
    SELECT job_key, host_key, cardinality(rules.union_of(accessible)) AS could_open
    FROM process GROUP BY job_key, host_key
) opened USING (job_key, host_key)
WHERE could_open > cardinality(granted)
GROUP BY job_key, scheduler
