-- Keeps the last sample of each of a job's GPUs from the minute before it, with the processes that held memory there.
-- Reads:  job_host, cache.gpu, cache.handover
-- Writes: cache.handover
INSERT INTO cache.handover (
    job_key, host_key, node_id, sampled_at, vram_bytes, is_stranded, holder_keys, holder_bytes, for_start, windows)
WITH wanted AS (
    SELECT h.job_key, h.host_key, h.topology_key, h.started_at, stored.windows, array_agg(node) AS nodes
    FROM job_host h, LATERAL (
        SELECT count(*) AS windows FROM rules.windows(h.host_key, h.started_at - rules.sample_gap(), h.started_at)
    ) stored, unnest(h.granted) node
    WHERE stored.windows > 0 AND NOT EXISTS ( -- Only a new window, or a corrected start, can give another sample.
        SELECT FROM cache.handover kept
        WHERE (kept.job_key, kept.host_key, kept.node_id) = (h.job_key, h.host_key, node)
          AND kept.for_start = h.started_at AND kept.windows >= stored.windows)
    GROUP BY h.job_key, h.host_key, h.topology_key, h.started_at, stored.windows
)
SELECT w.job_key, w.host_key, node_id, sampled_at, vram_bytes, is_stranded, holder_keys, holder_bytes,
    w.started_at, w.windows
FROM wanted w, LATERAL (
    WITH card AS (
        SELECT DISTINCT ON (pci_address) pci_address, sampled_at, vram_bytes, owned_bytes
        FROM rules.card_memory(w.host_key, w.started_at - rules.sample_gap(), w.started_at)
        WHERE topology_key = w.topology_key
          AND sampled_at >= w.started_at - rules.sample_gap() AND sampled_at < w.started_at
        ORDER BY pci_address, sampled_at DESC
    ), holder AS (
        SELECT node_id, sampled_at, array_agg(process_key ORDER BY process_key) AS keys,
            array_agg(vram_bytes ORDER BY process_key) AS bytes
        FROM rules.held_samples(w.host_key, w.started_at - rules.sample_gap(), w.started_at)
        WHERE node_id = ANY (w.nodes) AND sampled_at = ANY (ARRAY(SELECT DISTINCT sampled_at FROM card))
        GROUP BY node_id, sampled_at
    )
    SELECT node_id, sampled_at, coalesce(card.vram_bytes, owned_bytes) AS vram_bytes,
        rules.is_vacant(owned_bytes) AND rules.is_stranded(card.vram_bytes, owned_bytes) IS TRUE AS is_stranded,
        coalesce(keys, '{}') AS holder_keys, coalesce(bytes, '{}') AS holder_bytes
    FROM cache.gpu g JOIN card USING (pci_address) LEFT JOIN holder USING (node_id, sampled_at)
    WHERE g.topology_key = w.topology_key AND g.node_id = ANY (w.nodes)
) latest
ON CONFLICT (job_key, host_key, node_id) DO UPDATE
SET sampled_at = excluded.sampled_at, vram_bytes = excluded.vram_bytes, is_stranded = excluded.is_stranded,
    holder_keys = excluded.holder_keys, holder_bytes = excluded.holder_bytes,
    for_start = excluded.for_start, windows = excluded.windows;
