-- When each host that has had a collector left the fleet; NULL while it is part of it.
CREATE OR REPLACE VIEW rules.membership AS
SELECT host_key, CASE WHEN rules.is_retired(read_at) THEN read_at END AS left_at FROM rules.run WHERE is_latest;

CREATE OR REPLACE VIEW fleet_history AS
SELECT cluster, host, host_key, topology_key, pci_address, model, processor, partitions,
    compute_partition, memory_partition, cu_count, vram_bytes, uuid,
    vbios_version, fw_version, sdma_fw_version, driver_version,
    tstzrange(valid_from, CASE WHEN until IS NOT NULL THEN greatest(valid_from, until) END) AS during
FROM gpu_history JOIN rules.membership USING (host_key)
CROSS JOIN LATERAL (SELECT least(valid_to, left_at) AS until) ending;

CREATE OR REPLACE VIEW fleet_gpus AS
SELECT cluster, host, host_key, topology_key, pci_address, model, processor, partitions,
    compute_partition, memory_partition, cu_count, vram_bytes, uuid,
    vbios_version, fw_version, sdma_fw_version, driver_version
FROM fleet_history
WHERE during @> now();

DO $do$
DECLARE
    meanings constant text := $$
        processor, partitions, compute_partition, memory_partition, cu_count, vram_bytes, uuid: As in gpus.
        vbios_version, fw_version, sdma_fw_version, driver_version: As in gpus.
        during: When the card was so. Ask for one moment with during @> now().
    $$;
BEGIN
    CALL rules.describe('fleet_history',
        'The cards that count as capacity, and when. A host that only traces name never counts, '
        'and one that has been silent for 30 days counts until it was last heard of.', meanings);
    CALL rules.describe('fleet_gpus', 'The cards of fleet_history that count as capacity now.', meanings);
END $do$;

CREATE OR REPLACE VIEW gpu_occupancy AS
SELECT cluster, host, host_key, topology_key, node_id, pci_address, model, partitions, hive_id,
    CASE WHEN NOT is_alive OR rules.is_silent(upper(covered)) IS NOT FALSE THEN 'unknown'
        WHEN node_id = ANY (used) THEN 'used'
        WHEN node_id = ANY (held) THEN 'granted'
        ELSE 'free' END AS state
FROM rules.run JOIN ledger.host USING (host_key) JOIN cache.host USING (host_key)
LEFT JOIN cache.coverage USING (host_key)
CROSS JOIN LATERAL (
    SELECT array_agg(node) AS held, array_agg(node) FILTER (WHERE kind = 'use') AS used
    FROM cache.stretch, unnest(nodes) node
    WHERE host_key = run.host_key AND upper(during) = 'infinity'
) holding
JOIN cache.gpu USING (topology_key)
WHERE is_latest AND NOT rules.is_retired(read_at);

CALL rules.describe('gpu_occupancy',
    'Whether each GPU or partition of the fleet is free now. '
    'The scheduler''s reservations and drained hosts are not known.', $$
    partitions, hive_id: As in gpus.
    state: used by a live process; granted to a running job; free; or unknown while its collector is silent or cannot list processes.
$$);
