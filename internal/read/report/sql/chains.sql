-- The chain of each process, folded over those that have as many GPUs at every link and share them as much.
WITH process AS MATERIALIZED (
    SELECT process_key, min(host COLLATE "C") AS host, min(rank) AS rank, min(pid) AS pid, min(basis COLLATE "C") AS basis,
        CASE WHEN count(granted) > 0 THEN array_remove(array_agg(CASE WHEN granted THEN node_id END), NULL) END AS granted,
        CASE WHEN count(accessible) > 0 THEN array_remove(array_agg(CASE WHEN accessible THEN node_id END), NULL) END AS accessible,
        CASE WHEN count(hsa_index) > 0 OR bool_and(hidden_by IS NOT NULL) AND count(accessible) > 0
            THEN array_remove(array_agg(CASE WHEN hsa_index IS NOT NULL THEN node_id END), NULL) END AS rocr,
        CASE WHEN bool_and(hip_index IS NOT NULL OR hidden_by IS NOT NULL)
            THEN array_remove(array_agg(CASE WHEN hip_index IS NOT NULL THEN node_id END), NULL) END AS hip,
        CASE WHEN count(used) > 0 THEN array_remove(array_agg(CASE WHEN used THEN node_id END), NULL) END AS used,
        array_agg(node_id) FILTER (WHERE hidden_by IS NOT NULL AND accessible IS NOT false) AS hidden,
        array_agg(hidden_by) FILTER (WHERE hidden_by IS NOT NULL AND accessible IS NOT false) AS reasons
    FROM (
        SELECT process_key, host, rank, pid, basis, node_id, granted, accessible, hsa_index, hip_index, used, hidden_by
        FROM process_visibility WHERE job_key = $1 AND speaks_for_job ORDER BY process_key, node_id
    ) sorted
    GROUP BY process_key
), shaped AS MATERIALIZED (
    SELECT *, dense_rank() OVER (ORDER BY basis, rank IS NULL, is_shared, used <@ granted,
        cardinality(granted), cardinality(accessible), cardinality(rocr), cardinality(hip), cardinality(used)) AS shape
    FROM (SELECT *, used <> '{}' AND min(rank) OVER alike <> max(rank) OVER alike AS is_shared FROM process WINDOW alike AS (PARTITION BY host, used)) sharing
), first AS MATERIALIZED (
    -- Of a shape's first process, the GPU that got furthest before it was hidden.
    SELECT DISTINCT ON (shape) shape, hidden_node, hidden_by
    FROM (SELECT DISTINCT ON (shape) * FROM shaped ORDER BY shape, rank, host, pid) one
    LEFT JOIN unnest(hidden, reasons) lost (hidden_node, hidden_by) ON true
    ORDER BY shape, hidden_node = ANY (rocr) DESC, hidden_node
), link AS (
    SELECT shape, name, min(each) AS each, array_remove(array_agg(DISTINCT node), NULL) AS nodes
    FROM (SELECT DISTINCT shape, granted, accessible, rocr, hip, used FROM shaped) kinds,
        LATERAL (VALUES ('granted', granted), ('accessible', accessible), ('rocr', rocr), ('hip', hip), ('used', used)) links (name, list),
        cardinality(list) AS each, unnest(list || NULL::integer) AS node
    WHERE list IS NOT NULL
    GROUP BY shape, name
)
SELECT number_list(array_agg(rank)) AS ranks, count(*) AS processes, array_agg(DISTINCT host) AS hosts, min(basis) AS basis,
    min(rank) AS first_rank, min(first.hidden_node) AS hidden_node, min(first.hidden_by) AS hidden_by,
    (SELECT json_object_agg(name, json_build_object('each', each, 'nodes', nodes, 'text',
        CASE each WHEN 0 THEN 'none' WHEN cardinality(nodes) THEN number_list(nodes) ELSE each || ' of ' || number_list(nodes) END))
     FROM link WHERE shape = shaped.shape) AS links
FROM shaped JOIN first USING (shape)
GROUP BY shape
ORDER BY min(rank), min(host), min(pid)
