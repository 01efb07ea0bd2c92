-- Works out when each job held each GPU in those hours, and when the host had each card.
-- Reads:  slice, watched, stretch, cache.stretch, cache.gpu, cache.card
-- Writes: watched, stretch, hold
INSERT INTO watched (host_key, covered, known)
SELECT host_key, range_agg(covered), range_agg(known) FROM slice GROUP BY host_key;

INSERT INTO stretch (
    host_key, owner_key, kind, topology_key, nodes, pid, start_ticks, holder, account, user_name, during)
SELECT host_key, owner_key, kind, topology_key, nodes, pid, start_ticks, holder, account, user_name,
    multirange(during) * known
FROM watched, LATERAL (
    SELECT owner_key, kind, topology_key, nodes, pid, start_ticks, holder, account, user_name, during
    FROM cache.stretch
    WHERE host_key = watched.host_key AND upper(during) > lower(known) AND during && known
    OFFSET 0 -- so that the index skips each host's earlier stretches
) stored;

INSERT INTO hold (host_key, holder, model, card, node_id, share, granted, unused, touched, there)
WITH alike AS (
    SELECT host_key, coalesce(holder, host_key) AS holder, kind, topology_key, nodes, range_agg(during) AS during
    FROM stretch
    GROUP BY host_key, stretch.holder, kind, topology_key, nodes
)
SELECT host_key, holder, model, card, node_id, share,
    coalesce(range_agg(during) FILTER (WHERE kind IN ('grant', 'unused')), '{}'),
    coalesce(range_agg(during) FILTER (WHERE kind = 'unused'), '{}'),
    coalesce(range_agg(during) FILTER (WHERE kind = 'use'), '{}'),
    range_agg(range_agg(during) FILTER (WHERE kind = 'topology')) OVER (PARTITION BY host_key, model, card)
FROM alike, LATERAL (
    SELECT model, coalesce(pci_address, node_id::text) AS card, node_id, share
    FROM cache.gpu WHERE topology_key = alike.topology_key AND node_id = ANY (nodes) AND kind <> 'topology'
    UNION ALL
    SELECT model, coalesce(pci_address, node_ids[1]::text), NULL, 1
    FROM cache.card WHERE topology_key = alike.topology_key AND kind = 'topology'
    OFFSET 0 -- so that each topology is looked up, and the fleet's are not scanned
) gpu
GROUP BY host_key, holder, model, card, node_id, share;
