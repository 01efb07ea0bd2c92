-- Each GPU or partition and who is on it. Of several jobs, one that uses it is named first.
-- gpu_occupancy names no job, and follows the hourly rollups, which lag further behind.
WITH present AS (
    SELECT job_key, job_id, user_name, topology_key, granted,
        granted IS NULL AND scheduler NOT IN ('user', 'container', 'import') AS grant_unknown,
        ARRAY(
            SELECT unnest(used) FROM processes WHERE job_key = s.job_key AND host_key = s.host_key AND state = 'running'
        ) AS using_now
    FROM job_hosts s JOIN jobs USING (job_key, job_id)
    WHERE host_key = @host AND s.ended_at IS NULL AND state = 'running'
)
SELECT DISTINCT ON (node_id) node_id, pci_address,
    CASE WHEN (SELECT state FROM hosts WHERE host_key = @host) <> 'reporting' THEN 'unknown'
        WHEN EXISTS (SELECT FROM source_failures WHERE host_key = @host AND is_open AND is_blind) THEN 'unknown'
        WHEN node_id = ANY (using_now) THEN 'used'
        WHEN job_key IS NOT NULL THEN 'idle'
        WHEN EXISTS (SELECT FROM present WHERE grant_unknown) THEN 'unknown'
        ELSE 'free' END AS state,
    coalesce(job_key::text, '') AS job_key, coalesce(job_id, '') AS job_id, coalesce(user_name, '') AS user_name,
    count(*) OVER (PARTITION BY node_id) - 1 AS others
FROM gpu_nodes g
LEFT JOIN present p ON p.topology_key = g.topology_key AND node_id = ANY (granted || using_now)
WHERE host_key = @host AND is_current
ORDER BY node_id, node_id = ANY (using_now) DESC, node_id = ANY (granted) DESC NULLS LAST, job_id
