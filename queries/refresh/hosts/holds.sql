-- Works out when each job held each GPU in those hours, and when the host had each card.
-- Reads:  slice, watched, stretch, cache.stretch, cache.card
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

INSERT INTO hold (host_key, holder, model, card, part, share, granted, unused, touched, unknown, there)
WITH alike AS (
    SELECT host_key, coalesce(holder, host_key) AS holder, kind, topology_key, nodes, range_agg(during) AS during
    FROM stretch
    GROUP BY host_key, stretch.holder, kind, topology_key, nodes
), placed AS (
    SELECT host_key, holder, kind, topology_key, nodes, during FROM alike WHERE kind NOT IN ('unknown', 'booked')
    UNION ALL
    -- What is unknown may be any GPU of the topologies that the host had meanwhile.
    SELECT host_key, holder, kind, had.topology_key, NULL, alike.during * had.during
    FROM alike, LATERAL (
        SELECT topology_key, during FROM stretch
        WHERE host_key = alike.host_key AND holder IS NULL AND kind = 'topology' AND during && alike.during
        OFFSET 0 -- so that each host's topologies are looked up in the index
    ) had
    WHERE kind = 'unknown'
)
SELECT host_key, holder, model, card, part, share,
    coalesce(range_agg(during) FILTER (WHERE kind IN ('grant', 'unused')), '{}'),
    coalesce(range_agg(during) FILTER (WHERE kind = 'unused'), '{}'),
    coalesce(range_agg(during) FILTER (WHERE kind = 'use'), '{}'),
    coalesce(range_agg(during) FILTER (WHERE kind = 'unknown'), '{}'),
    range_agg(range_agg(during) FILTER (WHERE kind = 'topology')) OVER (PARTITION BY host_key, model, card)
FROM placed, LATERAL (
    SELECT model, coalesce(pci_address, node_ids[1]::text) AS card, part, 1 / cardinality(node_ids)::float8 AS share
    FROM cache.card, generate_subscripts(node_ids, 1) part
    WHERE topology_key = placed.topology_key AND kind <> 'topology'
      AND (node_ids[part] = ANY (nodes) OR kind = 'unknown')
    UNION ALL
    SELECT model, coalesce(pci_address, node_ids[1]::text), NULL, 1
    FROM cache.card WHERE topology_key = placed.topology_key AND kind = 'topology'
    OFFSET 0 -- so that each topology is looked up, and the fleet's are not scanned
) gpu
GROUP BY host_key, holder, model, card, part, share;

-- A job whose use is unknown is not known to have left its own GPUs idle.
UPDATE hold SET granted = granted - (unknown - touched), unused = unused - unknown WHERE granted && unknown;
