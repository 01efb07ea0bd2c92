-- Hosts and how much of each is held. Those that need a look come first, and those that have left the fleet last.
WITH occupied AS (
    SELECT host_key, count(*) FILTER (WHERE state IN ('used', 'granted')) AS held,
        count(*) FILTER (WHERE state = 'unknown') AS unknown,
        min(nullif(host_state, 'up')) AS closed
    FROM gpu_occupancy
    GROUP BY host_key
), models AS (
    SELECT host_key,
        string_agg(DISTINCT concat_ws(' ', model, CASE WHEN partitions > 1 THEN compute_partition END), ', ') AS models
    FROM gpus
    GROUP BY host_key
), gravest AS (
    SELECT DISTINCT ON (host_key) host_key, severity, priority
    FROM host_findings
    WHERE severity <> 'advice'
    ORDER BY host_key, priority
)
SELECT host_key, cluster, host, CASE WHEN is_retired THEN 'retired' ELSE state END AS state,
    coalesce(models, 'no GPUs') AS models, coalesce(gpu_nodes, 0) AS nodes,
    coalesce(held, 0) AS held, coalesce(unknown, 0) AS unknown, coalesce(closed, '') AS closed,
    CASE WHEN is_retired THEN '' ELSE coalesce(severity, '') END AS severity,
    (SELECT min(cluster) <> max(cluster) FROM hosts) AS shows_cluster, count(*) OVER () AS total
FROM hosts
CROSS JOIN LATERAL (SELECT rules.is_retired(last_heartbeat_at) IS TRUE AS is_retired) membership
LEFT JOIN occupied USING (host_key)
LEFT JOIN models USING (host_key)
LEFT JOIN gravest USING (host_key)
WHERE strpos(lower(host), lower(@search)) > 0 AND @cluster IN ('', cluster)
ORDER BY host = @search DESC, is_retired, priority, cluster, host
LIMIT @limit OFFSET @skip
