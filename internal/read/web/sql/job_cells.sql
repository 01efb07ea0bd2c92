-- How far along the chain each GPU of one host got, for each of the job's first processes there.
SELECT process_key, pid, rank, coalesce(step, '') AS step, node_id, granted, hip_index,
    coalesce(hidden_by, '') AS hidden_by, processes,
    CASE WHEN used AND NOT granted THEN 'outside'
        WHEN used THEN 'used'
        WHEN hip_index IS NOT NULL THEN 'seen'
        WHEN hidden_by IS NULL THEN 'unknown'
        WHEN NOT accessible THEN 'cgroup'
        WHEN hsa_index IS NULL THEN 'rocr'
        ELSE 'hip' END AS state
FROM (
    SELECT *, max(place) OVER () AS processes
    FROM (
        SELECT *, dense_rank() OVER (ORDER BY rank, step, pid, process_key) AS place
        FROM process_visibility WHERE job_key = @job AND host_key = @host AND speaks_for_job
    ) numbered
) counted
WHERE place <= @limit
ORDER BY place, node_id
