-- Describes the GPUs of each topology whose agents have now all arrived.
ANALYZE mark;

CREATE TEMP TABLE whole ON COMMIT DROP AS
SELECT * FROM ledger.topology t
WHERE topology_key IN (SELECT topology_key FROM mark WHERE kind IN ('topology', 'agent'))
  AND agent_count = (SELECT count(*) FROM ledger.agent WHERE topology_key = t.topology_key);
ANALYZE whole;

DELETE FROM cache.gpu WHERE topology_key IN (SELECT topology_key FROM whole);
DELETE FROM cache.card WHERE topology_key IN (SELECT topology_key FROM whole);

INSERT INTO cache.gpu
SELECT t.topology_key, a.node_id, rules.card_address(a.domain, a.location_id),
    count(*) OVER card, 1.0 / count(*) OVER card,
    rules.model(a.device_id, a.product_name), a.name, rules.gpu_uuid(a.unique_id), a.drm_render_minor,
    -- Without a gres.conf, Slurm numbers GPUs by ascending render node.
    CASE WHEN t.gres_minors IS NULL THEN row_number() OVER (PARTITION BY t.topology_key ORDER BY a.drm_render_minor, a.node_id)
        ELSE array_position(t.gres_minors::bigint[], a.drm_render_minor) END - 1,
    coalesce(pci.numa_node, (
        SELECT cpu.logical_node_type_id FROM unnest(a.io_links) link
        JOIN ledger.agent cpu ON cpu.topology_key = a.topology_key AND cpu.node_id = link.node_to AND cpu.type = 'CPU'
        ORDER BY link.weight, link.index LIMIT 1)),
    nullif(a.hive_id, 0), a.cu_count,
    (SELECT sum(size_in_bytes) FROM unnest(a.mem_banks) WHERE heap_type IN (1, 2)),
    pci.compute_partition, pci.memory_partition, pci.vbios_version, a.fw_version, a.sdma_fw_version
FROM whole t
JOIN ledger.agent a USING (topology_key)
LEFT JOIN LATERAL (
    SELECT * FROM unnest(t.cards) c WHERE c.domain = coalesce(a.domain, 0) AND c.location_id = a.location_id & ~7 LIMIT 1
) pci ON true
WHERE coalesce(a.simd_count > 0, a.type = 'GPU')
WINDOW card AS (PARTITION BY t.topology_key, coalesce(rules.card_address(a.domain, a.location_id), a.node_id::text));

INSERT INTO cache.card
SELECT topology_key, pci_address, array_agg(node_id ORDER BY node_id), min(model), min(processor),
    (array_agg(uuid ORDER BY node_id))[1], min(numa_node), min(hive_id), sum(cu_count), sum(vram_bytes),
    min(compute_partition), min(memory_partition), min(vbios_version), min(fw_version), min(sdma_fw_version)
FROM cache.gpu
WHERE topology_key IN (SELECT topology_key FROM whole)
GROUP BY topology_key, pci_address, CASE WHEN pci_address IS NULL THEN node_id END;
