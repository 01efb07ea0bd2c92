CREATE OR REPLACE VIEW gpu_history AS
SELECT h.cluster, h.host, h.host_key, s.topology_key, c.pci_address, c.model, c.processor,
    cardinality(c.node_ids) AS partitions, c.node_ids,
    c.compute_partition, c.memory_partition, c.cu_count, c.vram_bytes, c.uuid, c.hive_id, c.numa_node,
    c.vbios_version, c.fw_version, c.sdma_fw_version, t.driver_version, t.kernel_release, s.valid_from, s.valid_to,
    NOT EXISTS (
        SELECT FROM cache.topology_span later WHERE later.host_key = s.host_key AND later.position > s.position
    ) AS is_current
FROM ledger.host h
JOIN cache.topology_span s USING (host_key)
JOIN ledger.topology t USING (topology_key)
JOIN cache.card c USING (topology_key);

CREATE OR REPLACE VIEW gpus AS SELECT * FROM gpu_history WHERE is_current;

CREATE OR REPLACE VIEW gpu_nodes AS
SELECT h.cluster, h.host, h.host_key, g.topology_key, g.node_id, g.pci_address, g.model, g.processor,
    g.partitions, g.share, 'renderD' || g.render_minor AS render_node, g.gres_index, g.uuid, g.hive_id, g.numa_node,
    g.cu_count, g.vram_bytes, g.compute_partition, g.memory_partition,
    g.vbios_version, g.fw_version, g.sdma_fw_version, t.driver_version, t.kernel_release,
    coalesce(g.topology_key = now.topology_key, false) AS is_current, g.smi_index
FROM ledger.host h
JOIN ledger.topology t USING (host_key)
JOIN cache.gpu g USING (topology_key)
LEFT JOIN cache.host now USING (host_key);

DO $do$
DECLARE
    meanings constant text := $$
        processor: Its ISA without features, such as gfx942.
        partitions: The KFD nodes that the card is divided into; 1 if it is whole.
        node_ids: Those nodes.
        share: The part of the card that this node is.
        render_node: Its device in /dev/dri.
        gres_index: Its number in SLURM_JOB_GPUS: in PCI order under AutoDetect=rsmi, else by gres.conf, else by \
            ascending render node. NULL if Slurm does not offer it, or gres.conf does not fit the host.
        smi_index: Its number in amd-smi and rocm-smi on the host, which count in PCI order.
        compute_partition: The card's compute mode, SPX to CPX.
        memory_partition: The card's memory mode, NPS1 to NPS8.
        cu_count: Compute units.
        vram_bytes: Its memory.
        uuid: As rocminfo prints it; for a divided card, its first partition's. A change in one slot tells a swap or \
            a move.
        hive_id: The XGMI hive that it belongs to, if any.
        numa_node: Its PCI device's NUMA node, else that of the CPU it is linked to.
        vbios_version: The card's VBIOS.
        fw_version, sdma_fw_version: The microcode's version.
        driver_version: The amdgpu module's version. A kernel's own driver has none.
        kernel_release: The host's kernel.
        valid_from: When the host first reported this topology.
        valid_to: When it first reported another; NULL for the current one.
        is_current: Whether this is the topology that the host last reported.
    $$;
BEGIN
    CALL rules.describe('gpus',
        'Each card (PCI device) that a host last reported, with its partitions. An MI250X is two.', meanings);
    CALL rules.describe('gpu_history', 'The same as gpus, for every topology that a host has had.', meanings);
    CALL rules.describe('gpu_nodes',
        'Each whole GPU or partition of every known topology, under all its names. '
        'Join on topology_key and node_id.', meanings);
END $do$;
