-- Hosts and how much of each is held. Those that need a look come first.
WITH held AS (
    SELECT host_key, topology_key, count(DISTINCT node_id) AS held
    FROM job_hosts, unnest(coalesce(granted, '{}') || used) node_id
    WHERE ended_at IS NULL
    GROUP BY host_key, topology_key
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
SELECT host_key, cluster, host, state, coalesce(models, 'no GPUs') AS models, coalesce(gpu_nodes, 0) AS nodes,
    coalesce(held, 0) AS held, coalesce(severity, '') AS severity,
    host_key IN (SELECT host_key FROM source_failures WHERE is_open AND is_blind) AS is_blind,
    count(*) OVER () AS total,
    count(*) FILTER (WHERE state = 'silent') OVER () AS silent,
    count(*) FILTER (WHERE state <> 'no collector') OVER () AS watched
FROM hosts
LEFT JOIN held USING (host_key, topology_key)
LEFT JOIN models USING (host_key)
LEFT JOIN gravest USING (host_key)
WHERE strpos(lower(host), lower(@search)) > 0
ORDER BY host = @search DESC, priority, cluster, host
LIMIT @limit
