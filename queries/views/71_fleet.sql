-- When each host that has had a collector left the fleet; NULL while it is part of it.
CREATE OR REPLACE VIEW rules.membership AS
SELECT host_key, CASE WHEN rules.is_retired(read_at) THEN read_at END AS left_at FROM rules.run WHERE is_latest;

CREATE OR REPLACE VIEW fleet_history AS
SELECT cluster, host, host_key, topology_key, pci_address, model, processor, partitions, compute_partition, memory_partition,
    cu_count, vram_bytes, uuid, vbios_version, fw_version, sdma_fw_version, driver_version,
    tstzrange(valid_from, CASE WHEN valid_to IS NOT NULL OR left_at IS NOT NULL THEN greatest(valid_from, least(valid_to, left_at)) END) AS during
FROM gpu_history JOIN rules.membership USING (host_key);

CALL rules.describe('fleet_history', 'The cards that count as capacity, and when. A host that only traces name never counts, '
    'and one that has been silent for 30 days counts until it was last heard of.', $$
    processor, partitions, compute_partition, memory_partition, cu_count, vram_bytes, uuid: As in gpus.
    vbios_version, fw_version, sdma_fw_version, driver_version: As in gpus.
    during: When the card was so. Ask for one moment with during @> now().
$$);

CREATE OR REPLACE VIEW gpu_changes AS
WITH span AS (
    SELECT host_key, position, topology_key, valid_from FROM cache.topology_span JOIN rules.membership USING (host_key)
    UNION ALL
    SELECT host_key, max(position) + 1, NULL, left_at FROM cache.topology_span JOIN rules.membership USING (host_key)
    WHERE left_at IS NOT NULL GROUP BY host_key, left_at
), step AS (
    SELECT host_key, valid_from AS changed_at, topology_key AS new_key, lag(topology_key) OVER (PARTITION BY host_key ORDER BY position) AS old_key FROM span
), card AS (
    SELECT host_key, changed_at, old_key, new_key, is_new, pci_address, model, node_ids, nullif(uuid, 'GPU-XX') AS uuid, driver_version,
        coalesce(compute_partition || '/' || memory_partition, compute_partition, cardinality(node_ids)::text) AS mode,
        concat_ws(', ', 'VBIOS ' || vbios_version, 'microcode ' || fw_version, 'SDMA ' || sdma_fw_version) AS firmware
    FROM (SELECT *, false AS is_new, old_key AS topology_key FROM step UNION ALL SELECT *, true, new_key FROM step) side
    JOIN cache.card USING (topology_key)
    JOIN (SELECT topology_key, driver_version FROM ledger.topology) t USING (topology_key)
), slot AS (
    SELECT host_key, changed_at, pci_address, coalesce(old.old_key, new.old_key) AS old_key, coalesce(old.new_key, new.new_key) AS new_key,
        coalesce(new.model, old.model) AS model, old.node_ids, old.uuid AS old_uuid, new.uuid AS new_uuid,
        old.model AS old_model, new.model AS new_model, old.mode AS old_mode, new.mode AS new_mode,
        old.firmware AS old_firmware, new.firmware AS new_firmware, old.driver_version AS old_driver, new.driver_version AS new_driver,
        -- A new driver or partition mode can change the id of a card that stayed.
        old.model <> new.model OR old.uuid <> new.uuid AND old.mode = new.mode AND old.driver_version IS NOT DISTINCT FROM new.driver_version AS is_swap
    FROM (SELECT * FROM card WHERE NOT is_new) old FULL JOIN (SELECT * FROM card WHERE is_new) new USING (host_key, changed_at, pci_address)
), vacated AS (
    SELECT old_uuid AS new_uuid, array_agg(ROW(host_key, pci_address, changed_at)) AS places FROM slot
    WHERE old_uuid IS DISTINCT FROM new_uuid GROUP BY old_uuid
)
SELECT cluster, host, host_key, pci_address, model, changed_at, change, before, after, old_key AS topology_key, node_ids
FROM slot JOIN ledger.host USING (host_key) LEFT JOIN vacated USING (new_uuid)
CROSS JOIN LATERAL (
    SELECT CASE WHEN places IS NOT NULL AND (old_model IS NULL OR is_swap) THEN (
        SELECT h.host || ' ' || address FROM unnest(places) place (key uuid, address text, at timestamptz) JOIN ledger.host h ON h.host_key = key
        WHERE (key, address) <> (slot.host_key, slot.pci_address) ORDER BY abs(extract(epoch FROM at - changed_at)) LIMIT 1) END AS came_from
    OFFSET 0
) origin
CROSS JOIN LATERAL (VALUES
    (old_model IS NULL AND came_from IS NULL, 'added', NULL, new_uuid),
    (new_model IS NULL, CASE WHEN new_key IS NULL THEN 'retired' ELSE 'vanished' END, old_uuid, NULL),
    (came_from IS NOT NULL, 'moved', came_from, new_uuid),
    (is_swap, 'swapped', concat_ws(' ', old_model, old_uuid), concat_ws(' ', new_model, new_uuid)),
    (old_mode <> new_mode, 'repartitioned', old_mode, new_mode),
    (old_firmware <> new_firmware AND is_swap IS NOT TRUE, 'firmware', old_firmware, new_firmware),
    (old_driver IS DISTINCT FROM new_driver AND old_model IS NOT NULL AND new_model IS NOT NULL, 'driver', old_driver, new_driver)
) kinds (happened, change, before, after)
WHERE happened;

CALL rules.describe('gpu_changes', 'Each change to a card of the fleet, from one topology of its host to the next.', $$
    changed_at: When the host first reported it.
    change: added, vanished, retired (with its host), moved, swapped, repartitioned, firmware or driver.
    before, after: What changed. For a move: the slot that the card left, and its uuid.
    topology_key: The host's topology before the change.
    node_ids: The card's KFD nodes in that topology.
$$);

CREATE OR REPLACE VIEW gpu_occupancy AS
SELECT cluster, host, host_key, topology_key, node_id, pci_address, model, partitions, hive_id,
    CASE WHEN NOT is_alive OR rules.is_silent(upper(covered)) IS NOT FALSE THEN 'unknown'
        WHEN node_id = ANY (used) THEN 'used' WHEN node_id = ANY (held) THEN 'granted' ELSE 'free' END AS state
FROM rules.run JOIN ledger.host USING (host_key) JOIN cache.host USING (host_key) LEFT JOIN cache.coverage USING (host_key)
CROSS JOIN LATERAL (
    SELECT array_agg(node) AS held, array_agg(node) FILTER (WHERE kind = 'use') AS used
    FROM cache.stretch, unnest(nodes) node WHERE host_key = run.host_key AND upper(during) = 'infinity'
) holding
JOIN cache.gpu USING (topology_key)
WHERE is_latest AND NOT rules.is_retired(read_at);

CALL rules.describe('gpu_occupancy',
    'Whether each GPU or partition of the fleet is free now. The scheduler''s reservations and drained hosts are not known.', $$
    partitions, hive_id: As in gpus.
    state: used by a live process; granted to a running job; free; or unknown while its collector is silent or cannot list processes.
$$);
