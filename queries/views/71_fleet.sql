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
    CASE WHEN unwatched IS NOT NULL THEN 'unknown'
        WHEN node_id = ANY (used) THEN 'used'
        WHEN node_id = ANY (held) THEN 'granted'
        WHEN has_unknown_grant THEN 'unknown'
        WHEN offer.state <> 'up' THEN 'drained'
        WHEN offer.gpus = 0 OR gres_index IS NULL AND numbered.gpus > 0 THEN 'not_offered'
        WHEN offer.gpus < numbered.gpus THEN 'unknown'
        ELSE 'free' END AS state,
    CASE WHEN unwatched IS NOT NULL THEN unwatched
        WHEN node_id = ANY (held) THEN NULL
        WHEN has_unknown_grant THEN 'grant'
        WHEN offer.state = 'up' AND offer.gpus BETWEEN 1 AND numbered.gpus - 1 AND gres_index IS NOT NULL THEN 'offer'
    END AS unknown_why,
    offer.state AS host_state, offer.reason AS host_reason
FROM rules.run JOIN ledger.host h USING (host_key) JOIN cache.host latest USING (host_key)
LEFT JOIN cache.coverage USING (host_key)
CROSS JOIN LATERAL (
    SELECT CASE WHEN NOT is_alive THEN 'silent'
        WHEN EXISTS (SELECT FROM rules.twin_run WHERE host_key = run.host_key AND NOT rules.is_silent(received_at))
            THEN 'duplicate'
        WHEN EXISTS (SELECT FROM source_failures WHERE host_key = run.host_key AND is_open AND is_blind) THEN 'blind'
        WHEN rules.is_silent(upper(covered)) IS NOT FALSE THEN 'behind' END AS unwatched
    OFFSET 0 -- once for each host, and not for each GPU
) watching
CROSS JOIN LATERAL (
    SELECT array_agg(node) FILTER (WHERE node IS NOT NULL) AS held,
        array_agg(node) FILTER (WHERE node IS NOT NULL AND kind = 'use') AS used,
        bool_or(kind = 'unknown') AS has_unknown_grant
    FROM (
        SELECT kind, topology_key, nodes FROM cache.stretch
        WHERE host_key = run.host_key AND upper(during) = 'infinity' AND kind <> 'topology'
        UNION ALL
        -- Between two steps, a job that runs on elsewhere has no process here and still holds its GPUs.
        SELECT kind, own.topology_key, nodes
        FROM cache.job_host share
        JOIN cache.stretch own ON (own.owner_key, own.host_key) = (share.job_key, share.host_key) AND own.pid IS NULL
        WHERE share.host_key = run.host_key AND share.ended_at IS NULL
          AND upper(own.during) >= run.started_at AND upper(own.during) < 'infinity'
          AND (
            SELECT true FROM cache.stretch other JOIN rules.run theirs USING (host_key)
            WHERE other.owner_key = share.job_key AND upper(other.during) = 'infinity' AND theirs.is_alive
            LIMIT 1)
    ) lasting
    LEFT JOIN LATERAL unnest(CASE WHEN lasting.topology_key = latest.topology_key THEN nodes ELSE ARRAY(
        -- KFD numbers its nodes afresh when a card drops out, so those of an older topology are found by their card.
        SELECT new.node_ids[part]
        FROM cache.card old JOIN cache.card new ON new.pci_address IS NOT DISTINCT FROM old.pci_address,
            generate_subscripts(new.node_ids, 1) part
        WHERE old.topology_key = lasting.topology_key AND new.topology_key = latest.topology_key
          AND old.node_ids && nodes
          AND (old.node_ids[part] = ANY (nodes) OR cardinality(old.node_ids) <> cardinality(new.node_ids))
    ) END) node ON true
) holding
LEFT JOIN LATERAL (
    SELECT state, reason, gpus FROM rules.offer
    WHERE cluster = h.cluster AND rules.is_same_host(node, h.host)
    ORDER BY state = 'removed', state = 'up', node LIMIT 1
) offer ON true
CROSS JOIN LATERAL (SELECT count(gres_index) AS gpus FROM cache.gpu WHERE topology_key = latest.topology_key) numbered
JOIN cache.gpu USING (topology_key)
WHERE is_latest AND NOT rules.is_retired(read_at);

CALL rules.describe('gpu_occupancy',
    'Whether each GPU or partition of the fleet is free now. '
    'Drained hosts are known only where the scheduler has a watcher.', $$
    partitions, hive_id: As in gpus.
    state: used by a live process; granted to a running job; free; drained, where host_state is not up; \
        not_offered, where gres.conf or the scheduler leaves it out; or unknown.
    host_state, host_reason: As state and reason in host_offers; NULL with no watcher.
    unknown_why: silent or blind, for a collector that is not heard or cannot list processes; duplicate, if two \
        machines have the host's name; behind, until the refresh has caught up with the host; grant, if a job may \
        hold it, or the scheduler cannot be asked; offer, if the scheduler offers only some of the host's GPUs.
$$);
