-- Did the job use a GPU that it was not granted?
WITH per_host AS (
    SELECT job_key, host, grant_basis, grant_source,
        format('%s on %s used %s, but the job was granted %s.', rules.who(array_agg(rank), array_agg(process_key)),
            host, rules.gpus(array_agg(node_id)), coalesce(rules.gpus(h.granted), 'none')) AS evidence
    FROM chain c JOIN job_host h USING (job_key, host_key)
    WHERE c.used AND NOT c.granted
    GROUP BY job_key, host, grant_basis, grant_source, h.granted
)
SELECT job_key, 'error', rules.weakest(grant_basis), rules.first_host(array_agg(evidence ORDER BY host)),
    CASE WHEN bool_or(grant_source = 'kubelet')
        THEN 'resources: {limits: {amd.com/gpu: 1}}  # ask for the GPU; drop privileged and any /dev/dri mount'
        ELSE rules.keep_to_grant() END
FROM per_host
GROUP BY job_key
