-- Describes the GPUs and cards of each marked topology whose agents have all arrived.
-- Reads:  mark, whole_topology, ledger.topology, ledger.agent, cache.gpu
-- Writes: whole_topology, cache.gpu, cache.card
INSERT INTO whole_topology (topology_key, is_new)
SELECT topology_key, NOT rules.has_gpus(topology_key)
FROM ledger.topology t
WHERE topology_key IN (SELECT topology_key FROM mark WHERE kind IN ('topology', 'agent'))
  AND agent_count = (SELECT count(*) FROM ledger.agent WHERE topology_key = t.topology_key);

DELETE FROM cache.gpu WHERE topology_key IN (SELECT topology_key FROM whole_topology);
DELETE FROM cache.card WHERE topology_key IN (SELECT topology_key FROM whole_topology);

INSERT INTO cache.gpu (
    topology_key, node_id, pci_address, partitions, share, model, processor, uuid, render_minor, smi_index, gres_index,
    numa_node, hive_id, cu_count, vram_bytes, compute_partition, memory_partition, vbios_version, fw_version,
    sdma_fw_version)
SELECT topology_key, a.node_id,
    rules.card_address(a.domain, a.location_id) AS pci_address,
    count(*) OVER card AS partitions,
    1.0 / count(*) OVER card AS share,
    rules.model(a.device_id, a.product_name) AS model,
    a.name AS processor,
    rules.gpu_uuid(a.unique_id) AS uuid,
    a.drm_render_minor,
    CASE WHEN bool_and(a.location_id IS NOT NULL) OVER host THEN row_number() OVER by_address - 1 END AS smi_index,
    -- Under rsmi, Slurm numbers the GPUs that it offers in PCI order, and otherwise as gres.conf lists them.
    -- With no list, ascending render nodes are assumed.
    CASE WHEN t.gres_autodetect = 'rsmi' THEN
            CASE WHEN gres.is_offered THEN count(*) FILTER (WHERE gres.is_offered) OVER by_address END
        WHEN t.gres_minors IS NULL THEN row_number() OVER by_render_node
        ELSE array_position(t.gres_minors::bigint[], a.drm_render_minor)
    END - 1 AS gres_index,
    coalesce(pci.numa_node, (
        SELECT cpu.logical_node_type_id
        FROM unnest(a.io_links) link
        JOIN ledger.agent cpu ON cpu.topology_key = a.topology_key AND cpu.node_id = link.node_to AND cpu.type = 'CPU'
        ORDER BY link.weight, link.index LIMIT 1)) AS numa_node,
    nullif(a.hive_id, 0) AS hive_id,
    a.cu_count,
    (SELECT sum(size_in_bytes) FROM unnest(a.mem_banks) WHERE heap_type IN (1, 2)) AS vram_bytes,
    pci.compute_partition, pci.memory_partition, pci.vbios_version, a.fw_version, a.sdma_fw_version
FROM whole_topology
JOIN ledger.topology t USING (topology_key)
JOIN ledger.agent a USING (topology_key)
LEFT JOIN LATERAL (
    SELECT * FROM unnest(t.cards) c WHERE c.domain = coalesce(a.domain, 0) AND c.location_id = a.location_id & ~7
    LIMIT 1
) pci ON true
CROSS JOIN LATERAL (SELECT t.gres_minors IS NULL OR a.drm_render_minor = ANY (t.gres_minors) AS is_offered) gres
WHERE coalesce(a.simd_count > 0, a.type = 'GPU')
WINDOW card AS (PARTITION BY topology_key, coalesce(rules.card_address(a.domain, a.location_id), a.node_id::text)),
    host AS (PARTITION BY topology_key),
    by_address AS (host ORDER BY coalesce(a.domain, 0), a.location_id, a.node_id),
    by_render_node AS (host ORDER BY a.drm_render_minor, a.node_id);

-- A GPU with no known address counts as a card of its own.
INSERT INTO cache.card (
    topology_key, pci_address, node_ids, model, processor, uuid, numa_node, hive_id, cu_count, vram_bytes,
    compute_partition, memory_partition, vbios_version, fw_version, sdma_fw_version)
SELECT topology_key, pci_address, array_agg(node_id ORDER BY node_id), min(model), min(processor),
    (array_agg(uuid ORDER BY node_id))[1], min(numa_node), min(hive_id), sum(cu_count), sum(vram_bytes),
    min(compute_partition), min(memory_partition), min(vbios_version), min(fw_version), min(sdma_fw_version)
FROM whole_topology JOIN cache.gpu USING (topology_key)
GROUP BY topology_key, pci_address, CASE WHEN pci_address IS NULL THEN node_id END;
