-- Could the job open more GPUs than it was granted?
SELECT job_key, 'advice', rules.weakest(grant_basis),
    rules.first_host(array_agg(
        format('On %s it could open %s GPUs and was granted %s.', host, could_open, cardinality(granted))
        ORDER BY host)),
    CASE WHEN bool_or(grant_source = 'kubelet')
        THEN 'securityContext: {privileged: false}  # and drop any /dev/dri mount'
        ELSE 'ConstrainDevices=yes  # in cgroup.conf, with File= for each GPU in gres.conf' END
FROM job_host
JOIN (
    SELECT job_key, host_key, cardinality(rules.union_of(accessible)) AS could_open
    FROM process GROUP BY job_key, host_key
) opened USING (job_key, host_key)
WHERE could_open > cardinality(granted)
GROUP BY job_key
