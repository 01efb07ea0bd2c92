-- Which cards, partitions, CUs and VRAM does the fleet have, or did it have on some date?
WITH asked AS NOT MATERIALIZED (SELECT
    now()::timestamptz AS at, -- the moment; a date stands for its midnight
    NULL::text AS cluster     -- only this cluster
)
SELECT f.cluster, model, processor AS isa, concat_ws('/', compute_partition, memory_partition) AS mode,
    count(DISTINCT host_key) AS hosts, count(*) AS cards, sum(partitions) AS partitions, sum(cu_count) AS cus,
    round(sum(vram_bytes) / 2 ^ 30) AS vram_gib
FROM fleet_history f, asked
WHERE during @> at AND (asked.cluster IS NULL OR f.cluster = asked.cluster)
GROUP BY f.cluster, model, processor, mode
ORDER BY f.cluster, model, isa, mode;
