-- The chain of each process, folded over those that have as many GPUs at every link and share them as much.
-- The steps that are materialized run once: Postgres expects few processes, and would repeat them in nested loops.
WITH process AS MATERIALIZED (
    -- The GPUs that are left at each link, or NULL where the link is unknown.
    SELECT process_key, min(host COLLATE "C") AS host, min(rank) AS rank, min(pid) AS pid,
        min(basis COLLATE "C") AS basis,
        CASE WHEN count(granted) > 0
            THEN coalesce(array_agg(node_id) FILTER (WHERE granted), '{}') END AS granted,
        CASE WHEN count(accessible) > 0
            THEN coalesce(array_agg(node_id) FILTER (WHERE accessible), '{}') END AS accessible,
        CASE WHEN count(hsa_index) > 0 OR bool_and(hidden_by IS NOT NULL) AND count(accessible) > 0
            THEN coalesce(array_agg(node_id) FILTER (WHERE hsa_index IS NOT NULL), '{}') END AS rocr,
        CASE WHEN bool_and(hip_index IS NOT NULL OR hidden_by IS NOT NULL)
            THEN coalesce(array_agg(node_id) FILTER (WHERE hip_index IS NOT NULL), '{}') END AS hip,
        CASE WHEN count(touched) > 0
            THEN coalesce(array_agg(node_id) FILTER (WHERE touched), '{}') END AS used,
        array_agg(node_id) FILTER (WHERE hidden_by IS NOT NULL AND accessible IS NOT false) AS hidden,
        array_agg(hidden_by) FILTER (WHERE hidden_by IS NOT NULL AND accessible IS NOT false) AS reasons
    FROM (
        SELECT process_key, host, rank, pid, basis, node_id,
            granted, accessible, hsa_index, hip_index, touched, hidden_by
        FROM process_visibility
        WHERE job_key = $1 AND speaks_for_job
        ORDER BY process_key, node_id
    ) sorted
    GROUP BY process_key
), sharing AS (
    SELECT *, used <> '{}' AND min(rank) OVER same_gpus <> max(rank) OVER same_gpus AS is_shared
    FROM process
    WINDOW same_gpus AS (PARTITION BY host, used)
), shaped AS MATERIALIZED (
    -- Processes that fold together get the same number.
    SELECT *, dense_rank() OVER (
        ORDER BY basis, rank IS NULL, is_shared, used <@ granted,
            cardinality(granted), cardinality(accessible), cardinality(rocr), cardinality(hip), cardinality(used)
    ) AS shape
    FROM sharing
), first AS MATERIALIZED (
    -- Of a shape's first process, the GPU that got furthest before it was hidden.
    SELECT DISTINCT ON (shape) shape, hidden_node, hidden_by
    FROM (SELECT DISTINCT ON (shape) * FROM shaped ORDER BY shape, rank, host, pid) one
    LEFT JOIN unnest(hidden, reasons) lost (hidden_node, hidden_by) ON true
    ORDER BY shape, hidden_node = ANY (rocr) DESC, hidden_node
), link AS (
    SELECT shape, name, min(cardinality(list)) AS each, array_remove(array_agg(DISTINCT node), NULL) AS nodes
    FROM (SELECT DISTINCT shape, granted, accessible, rocr, hip, used FROM shaped) kinds
    CROSS JOIN LATERAL (
        VALUES ('granted', granted), ('accessible', accessible), ('rocr', rocr), ('hip', hip), ('used', used)
    ) links (name, list)
    LEFT JOIN unnest(list) node ON true
    WHERE list IS NOT NULL
    GROUP BY shape, name
), described AS MATERIALIZED (
    SELECT shape, json_object_agg(name, json_build_object(
        'each', each, 'nodes', nodes, 'node_list', node_list,
        'text', CASE each WHEN 0 THEN 'none' WHEN cardinality(nodes) THEN node_list ELSE each || ' of ' || node_list END
    )) AS links
    FROM link, number_list(nodes) node_list
    GROUP BY shape
)
SELECT number_list(array_agg(rank)) AS ranks, count(*) AS processes, array_agg(DISTINCT host) AS hosts,
    min(basis) AS basis, min(rank) AS first_rank,
    min(first.hidden_node) AS hidden_node, min(first.hidden_by) AS hidden_by,
    (SELECT links FROM described WHERE shape = shaped.shape) AS links
FROM shaped JOIN first USING (shape)
GROUP BY shape
ORDER BY min(rank), min(host), min(pid)
