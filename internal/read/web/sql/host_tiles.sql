-- Hosts and how much of each is held. Those that need a look come first.
WITH held AS (
    SELECT host_key, topology_key, count(DISTINCT node_id) AS held
    FROM job_hosts, unnest(coalesce(granted, '{}') || used) node_id
    WHERE ended_at IS NULL
    GROUP BY host_key, topology_key
), models AS (
    SELECT host_key, string_agg(DISTINCT model || CASE WHEN partitions > 1 THEN coalesce(' ' || compute_partition, '') ELSE '' END, ', ') AS models
    FROM gpus GROUP BY host_key
), findings AS (
    SELECT host_key, min(severity) AS severity FROM host_findings WHERE severity <> 'advice' GROUP BY host_key
)
SELECT host_key, cluster, host, state, coalesce(models, 'no GPUs') AS models, coalesce(gpu_nodes, 0) AS nodes, coalesce(held, 0) AS held,
    coalesce(severity, '') AS severity, count(*) OVER () AS total, count(*) FILTER (WHERE state = 'silent') OVER () AS silent,
    count(*) FILTER (WHERE state <> 'no collector') OVER () AS watched
FROM hosts
LEFT JOIN held USING (host_key, topology_key)
LEFT JOIN models USING (host_key)
LEFT JOIN findings USING (host_key)
WHERE strpos(lower(host), lower(@search)) > 0
ORDER BY host = @search DESC, findings.severity, cluster, host
LIMIT @limit
