-- The job's GPUs that held it up or had a fault, the gravest first.
SELECT host_key, node_id, severity, words
FROM (
    SELECT host_key, node_id, 'warning' AS severity, format('%s× slower', round(ratio::numeric, 2)) AS words, ratio
    FROM gpu_pace
    WHERE job_key = @job AND ratio >= rules.straggler_ratio()
      AND EXISTS (SELECT FROM job_findings WHERE job_key = @job AND code = 'STRAGGLER')
    UNION ALL
    SELECT e.host_key, node_id, 'error', 'errors', NULL
    FROM job_errors e JOIN job_hosts h USING (job_key, host_key) JOIN gpu_nodes g USING (topology_key, pci_address)
    WHERE job_key = @job AND greatest(uncorrectable, deferred) > 0
) marked
ORDER BY severity, ratio DESC, host_key, node_id
