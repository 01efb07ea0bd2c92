CREATE OR REPLACE VIEW agent_mem_banks AS
SELECT cluster, host, host_key, node_id, bank.* FROM agents, unnest(mem_banks) bank;

CALL rules.describe('agent_mem_banks', 'The memory banks of each current agent.', $$
    index: The bank's number in its node.
    heap_type: 0 system, 1 host-visible VRAM, 2 private VRAM, 3 GDS, 4 LDS, 5 scratch.
    size_in_bytes: Its size.
    flags: Bit 0 hot-pluggable, bit 1 non-volatile.
    width: Its bus width in bits.
    mem_clk_max: Its highest clock in MHz.
$$);

CREATE OR REPLACE VIEW agent_caches AS
SELECT cluster, host, host_key, node_id, cache.* FROM agents, unnest(caches) cache;

CALL rules.describe('agent_caches', 'The caches of each current agent.', $$
    index: The cache's number in its node.
    processor_id_low: The first core or SIMD that it serves.
    level: 1 for L1, and so on.
    size: Its size in KiB.
    cache_line_size, cache_lines_per_tag, association, latency: As KFD has it; often 0.
    type: Bit 0 data, 1 instruction, 2 CPU, 3 GPU.
$$);

CREATE OR REPLACE VIEW agent_links AS
SELECT cluster, host, host_key, node_id, list.kind,
    CASE link.type WHEN 1 THEN 'HyperTransport' WHEN 2 THEN 'PCIe' WHEN 5 THEN 'QPI' WHEN 11 THEN 'XGMI' END
        AS type_name,
    link.*
FROM agents, LATERAL (VALUES ('io', io_links), ('p2p', p2p_links)) list (kind, links), unnest(list.links) link;

CALL rules.describe('agent_links', 'The routes from each current agent to the others.', $$
    kind: io for a direct link, p2p for an indirect route.
    type_name: PCIe, XGMI, HyperTransport or QPI.
    index: The link's number among its node's links of that kind.
    type: KFD's code for type_name.
    version_major, version_minor, min_latency, max_latency, recommended_transfer_size: As KFD has it; often 0.
    node_from, node_to: The KFD nodes at its ends.
    weight: Its relative distance.
    min_bandwidth, max_bandwidth: In MB/s.
    flags: Bit 0 enabled, 1 non-coherent, 2 no 32-bit atomics, 3 no 64-bit atomics, 4 no peer DMA.
$$);
