CREATE OR REPLACE VIEW rules.agent AS
SELECT a.topology_key, a.node_id, a.logical_node_id, a.logical_node_type_id, a.type, a.name, a.vendor_name,
    a.product_name, a.model_name,
    CASE WHEN a.type = 'CPU' THEN 'CPU-XX' ELSE rules.gpu_uuid(a.unique_id) END AS uuid, a.gpu_id,
    304 AS size, a.logical_node_id AS id, '{hsa,hip,rccl,rocdecode}'::text[] AS runtime_visibility,
    a.cpu_cores_count, a.simd_count, a.mem_banks_count, a.caches_count, a.io_links_count, a.p2p_links_count,
    a.cpu_core_id_base, a.simd_id_base, a.max_waves_per_simd, a.lds_size_in_kb, a.gds_size_in_kb, a.num_gws,
    a.wave_front_size, a.array_count, a.simd_arrays_per_engine, a.cu_per_simd_array, a.simd_per_cu,
    a.max_slots_scratch_cu, a.gfx_target_version, a.vendor_id, a.device_id, a.location_id, a.domain,
    a.drm_render_minor, a.num_sdma_engines, a.num_sdma_xgmi_engines, a.num_sdma_queues_per_engine, a.num_cp_queues,
    a.max_engine_clk_ccompute, a.max_engine_clk_fcompute, a.capability, a.local_mem_size, a.hive_id, a.unique_id,
    a.num_xcc, a.fw_version, a.sdma_fw_version, a.cu_count, a.num_shader_banks, a.cu_per_engine, a.max_waves_per_cu,
    a.family_id, a.workgroup_max_size, a.workgroup_max_dim, a.grid_max_size, a.grid_max_dim,
    a.mem_banks, a.caches, a.io_links, a.p2p_links,
    g.pci_address, g.numa_node, g.compute_partition, g.memory_partition, g.vbios_version, t.driver_version
FROM ledger.agent a JOIN ledger.topology t USING (topology_key) LEFT JOIN cache.gpu g USING (topology_key, node_id);

CREATE OR REPLACE VIEW agents AS
SELECT h.cluster, h.host, h.host_key, a.*
FROM ledger.host h JOIN cache.host USING (host_key) JOIN rules.agent a USING (topology_key);

CREATE OR REPLACE VIEW agent_history AS
SELECT h.cluster, h.host, h.host_key, s.valid_from, s.valid_to, a.*
FROM ledger.host h JOIN cache.topology_span s USING (host_key) JOIN rules.agent a USING (topology_key);

DO $do$
DECLARE
    meanings constant text := $$
        valid_from: When the host first reported this topology.
        valid_to: When it first reported another; NULL for the current one.
        node_id: The KFD node number.
        logical_node_id: The node's position among the readable nodes, from 0.
        logical_node_type_id: Its position among the nodes of its type, from 0.
        type: CPU, GPU or NONE.
        name: The processor, such as gfx942, or the CPU's model.
        vendor_name: AMD or CPU.
        product_name: The card's product name in sysfs, or the CPU's model.
        model_name: The node's name file. On newer GPUs it reads "ip discovery".
        uuid: As rocminfo prints it. Partitions may share their card's.
        gpu_id: KFD's checksum of the GPU, unique on its host; 0 for a CPU.
        size: The size of rocprofiler_agent_t in bytes, in the layout that these columns follow.
        id: The SDK's handle without the random offset that it adds in each process.
        runtime_visibility: The runtimes that see it when no variable is set. See process_visibility for real processes.
        cpu_cores_count, simd_count, mem_banks_count, caches_count: As in the node's KFD properties; NULL where the \
            kernel has no such key.
        io_links_count, p2p_links_count, cpu_core_id_base, simd_id_base: As in the node's KFD properties; NULL where \
            the kernel has no such key.
        max_waves_per_simd, lds_size_in_kb, gds_size_in_kb, num_gws: As in the node's KFD properties; NULL where the \
            kernel has no such key.
        wave_front_size, array_count, simd_arrays_per_engine: As in the node's KFD properties; NULL where the kernel \
            has no such key.
        cu_per_simd_array, simd_per_cu, max_slots_scratch_cu: As in the node's KFD properties; NULL where the kernel \
            has no such key.
        gfx_target_version, vendor_id, device_id, location_id, domain: As in the node's KFD properties; NULL where \
            the kernel has no such key.
        drm_render_minor, num_sdma_engines, num_sdma_xgmi_engines: As in the node's KFD properties; NULL where the \
            kernel has no such key.
        num_sdma_queues_per_engine, num_cp_queues, max_engine_clk_ccompute: As in the node's KFD properties; NULL \
            where the kernel has no such key.
        max_engine_clk_fcompute, capability, local_mem_size, hive_id: As in the node's KFD properties; NULL where the \
            kernel has no such key.
        unique_id: As in the node's KFD properties; NULL where the kernel has no such key.
        num_xcc: Compute dies; 1 where the kernel does not say.
        fw_version, sdma_fw_version: The microcode's version.
        cu_count: A GPU's compute units, or a CPU's cores.
        num_shader_banks: Shader engines.
        cu_per_engine: Compute units in each shader engine, rounded down.
        max_waves_per_cu: Wavefronts that one compute unit can hold.
        family_id: A CPU's family. NULL for a GPU, whose family only its render node tells.
        workgroup_max_size, grid_max_size: The limit in work-items, a constant of the SDK.
        workgroup_max_dim, grid_max_dim: The limits on x, y and z, constants of the SDK.
        mem_banks: See agent_mem_banks.
        caches: See agent_caches.
        io_links, p2p_links: See agent_links.
        numa_node: A GPU's NUMA node: its PCI device's, else that of the CPU it is linked to.
        compute_partition: The card's compute mode, SPX to CPX.
        memory_partition: The card's memory mode, NPS1 to NPS8.
        vbios_version: The card's VBIOS.
        driver_version: The amdgpu module's version. A kernel's own driver has none.
    $$;
BEGIN
    CALL rules.describe('agents',
        'Each CPU and GPU node that a host last reported, with the fields of rocprofiler_agent_t.', meanings);
    CALL rules.describe('agent_history', 'The same as agents, for every topology that a host has had.', meanings);
END $do$;
