-- How the fleet's cards changed, from one topology of a host to the next.

-- A host's first step has no old topology, and the step in which it is retired has no new one.
CREATE OR REPLACE VIEW rules.topology_step AS
WITH span AS (
    SELECT host_key, position, topology_key, valid_from
    FROM cache.topology_span JOIN rules.membership USING (host_key)
    UNION ALL
    SELECT host_key, max(position) + 1, NULL, left_at
    FROM cache.topology_span JOIN rules.membership USING (host_key)
    WHERE left_at IS NOT NULL
    GROUP BY host_key, left_at
)
SELECT host_key, valid_from AS changed_at, topology_key AS new_key,
    lag(topology_key) OVER (PARTITION BY host_key ORDER BY position) AS old_key
FROM span;

-- A card, in the terms in which two are compared.
CREATE OR REPLACE VIEW rules.card_traits AS
SELECT topology_key, pci_address, model, node_ids, nullif(uuid, 'GPU-XX') AS uuid, driver_version,
    coalesce(compute_partition || '/' || memory_partition, compute_partition, cardinality(node_ids)::text) AS mode,
    concat_ws(', ', 'VBIOS ' || vbios_version, 'microcode ' || fw_version, 'SDMA ' || sdma_fw_version) AS firmware
FROM cache.card
JOIN (SELECT topology_key, driver_version FROM ledger.topology) t USING (topology_key);

-- What each PCI slot held before and after each step.
CREATE OR REPLACE VIEW rules.slot_step AS
WITH step AS (SELECT * FROM rules.topology_step)
SELECT host_key, changed_at, pci_address,
    coalesce(old.old_key, new.old_key) AS old_key, coalesce(old.new_key, new.new_key) AS new_key,
    coalesce(new.model, old.model) AS model, old.node_ids,
    old.uuid AS old_uuid, new.uuid AS new_uuid,
    old.model AS old_model, new.model AS new_model,
    old.mode AS old_mode, new.mode AS new_mode,
    old.firmware AS old_firmware, new.firmware AS new_firmware,
    old.driver_version AS old_driver, new.driver_version AS new_driver,
    -- A new driver or partition mode can change the id of a card that stayed.
    old.model <> new.model
        OR old.uuid <> new.uuid AND old.mode = new.mode AND old.driver_version IS NOT DISTINCT FROM new.driver_version
        AS is_swap
FROM (step JOIN rules.card_traits ON topology_key = old_key) old
FULL JOIN (step JOIN rules.card_traits ON topology_key = new_key) new USING (host_key, changed_at, pci_address);

CREATE OR REPLACE VIEW gpu_changes AS
WITH slot AS (
    SELECT * FROM rules.slot_step
), vacated AS ( -- the slots that each card has left
    SELECT old_uuid AS new_uuid, array_agg(ROW(host_key, pci_address, changed_at)) AS places
    FROM slot
    WHERE old_uuid IS DISTINCT FROM new_uuid
    GROUP BY old_uuid
)
SELECT cluster, host, host_key, pci_address, model, changed_at, change, before, after,
    old_key AS topology_key, node_ids
FROM slot JOIN ledger.host USING (host_key) LEFT JOIN vacated USING (new_uuid)
CROSS JOIN LATERAL (
    -- A card that arrives came from the slot that it left nearest in time.
    SELECT CASE WHEN places IS NOT NULL AND (old_model IS NULL OR is_swap) THEN (
        SELECT h.host || ' ' || address
        FROM unnest(places) place (key uuid, address text, at timestamptz)
        JOIN ledger.host h ON h.host_key = key
        WHERE (key, address) <> (slot.host_key, slot.pci_address)
        ORDER BY abs(extract(epoch FROM at - changed_at)) LIMIT 1
    ) END AS came_from
    OFFSET 0 -- searched once, and not at each mention below
) origin
CROSS JOIN LATERAL (VALUES
    (old_model IS NULL AND came_from IS NULL, 'added', NULL, new_uuid),
    (new_model IS NULL, CASE WHEN new_key IS NULL THEN 'retired' ELSE 'vanished' END, old_uuid, NULL),
    (came_from IS NOT NULL, 'moved', came_from, new_uuid),
    (is_swap, 'swapped', concat_ws(' ', old_model, old_uuid), concat_ws(' ', new_model, new_uuid)),
    (old_mode <> new_mode, 'repartitioned', old_mode, new_mode),
    (old_firmware <> new_firmware AND is_swap IS NOT TRUE, 'firmware', old_firmware, new_firmware),
    (old_driver IS DISTINCT FROM new_driver AND old_model IS NOT NULL AND new_model IS NOT NULL,
        'driver', old_driver, new_driver)
) kinds (happened, change, before, after)
WHERE happened;

CALL rules.describe('gpu_changes', 'Each change to a card of the fleet, from one topology of its host to the next.', $$
    changed_at: When the host first reported it.
    change: added, vanished, retired (with its host), moved, swapped, repartitioned, firmware or driver.
    before, after: What changed. For a move: the slot that the card left, and its uuid.
    topology_key: The host's topology before the change.
    node_ids: The card's KFD nodes in that topology.
$$);
