-- Keeps the last sample of each granted GPU from the minute before its job. A card's figure
-- serves only for a whole card: for a partition it would count the neighbours' memory.
-- Reads:  job_host, cache.gpu, cache.handover, gpu_samples, node_samples
-- Writes: cache.handover
INSERT INTO cache.handover (job_key, host_key, node_id, sampled_at, vram_bytes)
WITH wanted AS (
    SELECT h.job_key, h.host_key, h.topology_key, h.started_at, g.node_id, g.pci_address, g.partitions
    FROM job_host h JOIN cache.gpu g ON g.topology_key = h.topology_key AND g.node_id = ANY (h.granted)
    WHERE NOT EXISTS ( -- No later sample can come between this one and the start.
        SELECT FROM cache.handover kept
        WHERE (kept.job_key, kept.host_key, kept.node_id) = (h.job_key, h.host_key, g.node_id)
          AND kept.sampled_at BETWEEN h.started_at - interval '10 seconds' AND h.started_at)
)
SELECT job_key, w.host_key, w.node_id, sampled_at, vram_bytes
FROM wanted w, LATERAL (
    SELECT sampled_at, vram_bytes
    FROM (
        SELECT host_key, topology_key, window_end, sampled_at, vram_bytes
        FROM gpu_samples WHERE pci_address = w.pci_address AND w.partitions = 1
        UNION ALL
        SELECT host_key, topology_key, window_end, sampled_at, vram_bytes
        FROM node_samples WHERE node_id = w.node_id AND w.partitions > 1
    ) s
    WHERE s.host_key = w.host_key AND s.topology_key = w.topology_key AND vram_bytes IS NOT NULL
      AND window_end BETWEEN w.started_at - interval '1 minute' AND w.started_at + interval '3 minutes'
      AND sampled_at >= w.started_at - interval '1 minute' AND sampled_at < w.started_at
    ORDER BY sampled_at DESC LIMIT 1
) latest
ON CONFLICT (job_key, host_key, node_id) DO UPDATE
SET sampled_at = excluded.sampled_at, vram_bytes = excluded.vram_bytes;
