-- For a partition the driver only repeats the card's figure, so its memory is that of its processes.
CREATE OR REPLACE VIEW node_samples AS
SELECT h.cluster, h.host, s.host_key, s.topology_key, node.node_id, sampled_at,
    CASE WHEN partitions = 1 THEN rules.card_vram(node.vram_bytes[i], model)
        WHEN NOT EXISTS (SELECT FROM rules.owners_unknown u WHERE u.host_key = s.host_key AND u.during @> sampled_at)
        THEN (
            SELECT least(coalesce(sum(p.vram_bytes[i]) FILTER (WHERE p.vram_bytes[i] > 0), 0), 2 ^ 52)::bigint
            FROM unnest(s.processes) p WHERE p.node_id = node.node_id)
    END AS vram_bytes,
    upper(s.during) AS window_end,
    CASE WHEN partitions = 1 THEN nullif(busy_percent[i], -1)
        ELSE (rules.partitions_at(partition_busy, i, cardinality(s.offset_ms)))[part]
    END AS busy_percent
FROM ledger.samples s JOIN ledger.host h USING (host_key), LATERAL (
    SELECT node_ids[part] AS node_id, part, cardinality(node_ids) AS partitions, model,
        coalesce(own.vram_bytes, card.vram_bytes) AS vram_bytes, card.busy_percent, card.partition_busy
    FROM cache.card c CROSS JOIN generate_subscripts(node_ids, 1) part
    LEFT JOIN unnest(s.nodes) own ON own.node_id = node_ids[part]
    LEFT JOIN unnest(s.cards, s.sensors) card ON rules.card_address(card.domain, card.location_id) = c.pci_address
    WHERE c.topology_key = s.topology_key
      AND (cardinality(node_ids) > 1 OR own.node_id IS NOT NULL OR card.vram_bytes IS NOT NULL)
    OFFSET 0 -- so that each topology is looked up, and the fleet's are not scanned
) node, LATERAL (
    SELECT i, lower(s.during) + offset_ms * interval '1 millisecond' AS sampled_at
    FROM unnest(s.offset_ms) WITH ORDINALITY AS each (offset_ms, place), CAST(place AS integer) i
) t;

CALL rules.describe('node_samples', 'The memory and load of each GPU or partition, every 10 s.', $$
    sampled_at, window_end: As in gpu_samples.
    vram_bytes: Memory in use. For a partition it is what the processes that use it hold there.
    busy_percent: How busy it was; NULL for a partition whose driver tells only of the whole card.
$$);
