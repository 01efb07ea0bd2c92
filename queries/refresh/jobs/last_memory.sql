-- Keeps the last sample in which an ended job held memory on each GPU. A card's figure serves only for a whole
-- card: for a partition it would count the neighbours' memory.
-- Reads:  job, job_host, cache.gpu
-- Writes: cache.last_memory
INSERT INTO cache.last_memory AS old (job_key, host_key, node_id, sampled_at, vram_bytes, own_bytes)
SELECT j.job_key, h.host_key, node_id, sampled_at, vram_bytes, own_bytes
FROM job j JOIN job_host h USING (job_key), LATERAL (
    WITH held AS (
        SELECT DISTINCT ON (node_id) node_id, pci_address, sampled_at, sum(vram_bytes) AS all_bytes,
            sum(vram_bytes) FILTER (WHERE job_key = j.job_key) AS own_bytes
        FROM rules.held_samples(h.host_key, j.ended_at - rules.sample_gap(), j.ended_at)
        WHERE topology_key = h.topology_key AND node_id = ANY (h.used) AND sampled_at >= j.ended_at - rules.sample_gap()
        GROUP BY node_id, pci_address, sampled_at
        HAVING bool_or(job_key = j.job_key)
        ORDER BY node_id, sampled_at DESC
    ), card AS MATERIALIZED ( -- so that the windows are read once
        SELECT pci_address, sampled_at, vram_bytes
        FROM rules.card_samples(h.host_key, j.ended_at - rules.sample_gap(), j.ended_at)
    )
    SELECT DISTINCT ON (node_id) node_id, sampled_at, least(own_bytes, 2 ^ 52)::bigint AS own_bytes,
        least(greatest(all_bytes, CASE WHEN is_whole THEN card.vram_bytes END), 2 ^ 52)::bigint AS vram_bytes
    FROM held LEFT JOIN card USING (pci_address, sampled_at), LATERAL (
        SELECT partitions = 1 AS is_whole FROM cache.gpu WHERE (topology_key, node_id) = (h.topology_key, held.node_id)
    ) gpu
    ORDER BY node_id, card.vram_bytes DESC
) latest
WHERE j.ended_at IS NOT NULL AND h.used <> '{}'
ON CONFLICT (job_key, host_key, node_id) DO UPDATE
SET sampled_at = excluded.sampled_at, vram_bytes = excluded.vram_bytes, own_bytes = excluded.own_bytes
WHERE old IS DISTINCT FROM excluded;
