-- +goose Up
-- A composite type lists its fields in the order of the Go struct that fills it.
CREATE TYPE ledger.mem_bank AS (
    index         integer,
    heap_type     bigint,
    size_in_bytes numeric(20),
    flags         bigint,
    width         bigint,
    mem_clk_max   bigint
);

CREATE TYPE ledger.agent_cache AS (
    index               integer,
    processor_id_low    bigint,
    level               bigint,
    size                bigint,
    cache_line_size     bigint,
    cache_lines_per_tag bigint,
    association         bigint,
    latency             bigint,
    type                bigint
);

CREATE TYPE ledger.link AS (
    index                     integer,
    type                      bigint,
    version_major             bigint,
    version_minor             bigint,
    node_from                 bigint,
    node_to                   bigint,
    weight                    bigint,
    min_latency               bigint,
    max_latency               bigint,
    min_bandwidth             bigint,
    max_bandwidth             bigint,
    recommended_transfer_size bigint,
    flags                     bigint
);

CREATE TABLE ledger.agent (
    topology_key               uuid,
    node_id                    integer,
    logical_node_id            integer NOT NULL,
    logical_node_type_id       integer NOT NULL,
    type                       text NOT NULL,
    gpu_id                     bigint,
    name                       text,
    vendor_name                text,
    product_name               text,
    model_name                 text,
    family_id                  bigint,
    cpu_cores_count            bigint,
    simd_count                 bigint,
    mem_banks_count            bigint,
    caches_count               bigint,
    io_links_count             bigint,
    p2p_links_count            bigint,
    cpu_core_id_base           bigint,
    simd_id_base               bigint,
    max_waves_per_simd         bigint,
    lds_size_in_kb             bigint,
    gds_size_in_kb             bigint,
    num_gws                    bigint,
    wave_front_size            bigint,
    num_xcc                    bigint,
    array_count                bigint,
    simd_arrays_per_engine     bigint,
    cu_per_simd_array          bigint,
    simd_per_cu                bigint,
    max_slots_scratch_cu       bigint,
    gfx_target_version         bigint,
    vendor_id                  bigint,
    device_id                  bigint,
    location_id                bigint,
    domain                     bigint,
    drm_render_minor           bigint,
    num_sdma_engines           bigint,
    num_sdma_xgmi_engines      bigint,
    num_sdma_queues_per_engine bigint,
    num_cp_queues              bigint,
    max_engine_clk_ccompute    bigint,
    max_engine_clk_fcompute    bigint,
    capability                 bigint,
    local_mem_size             numeric(20),
    hive_id                    numeric(20),
    unique_id                  numeric(20),
    fw_version                 bigint,
    sdma_fw_version            bigint,
    cu_count                   bigint,
    num_shader_banks           bigint,
    cu_per_engine              bigint,
    max_waves_per_cu           bigint,
    workgroup_max_size         bigint,
    grid_max_size              bigint,
    workgroup_max_dim          bigint[],
    grid_max_dim               bigint[],
    mem_banks                  ledger.mem_bank[] COMPRESSION lz4,
    caches                     ledger.agent_cache[] COMPRESSION lz4,
    io_links                   ledger.link[] COMPRESSION lz4,
    p2p_links                  ledger.link[] COMPRESSION lz4,
    PRIMARY KEY (topology_key, node_id)
);

CREATE TYPE ledger.card AS (
    domain            bigint,
    location_id       bigint,
    device_id         bigint,
    driver            text,
    product_name      text,
    compute_partition text,
    memory_partition  text,
    numa_node         integer,
    vbios_version     text
);

CREATE TYPE ledger.numa_node AS (node integer, cpus text);

CREATE TABLE ledger.topology (
    topology_key   uuid PRIMARY KEY,
    host_key       uuid NOT NULL,
    agent_count    integer NOT NULL,
    driver_version text,
    kernel_release text,
    cards          ledger.card[],
    numa_nodes     ledger.numa_node[],
    gres_minors    integer[]
);
CREATE INDEX ON ledger.topology (host_key);

-- Each time that a host announced a topology.
CREATE TABLE ledger.topology_reading (
    host_key     uuid NOT NULL,
    lane         text NOT NULL,
    boot_id      uuid NOT NULL,
    run_id       uuid NOT NULL,
    seq          bigint NOT NULL,
    uptime_ns    bigint NOT NULL,
    read_at      timestamptz,
    topology_key uuid NOT NULL
);
CREATE INDEX ON ledger.topology_reading (host_key);

CREATE TABLE cache.host (
    host_key     uuid PRIMARY KEY,
    run_id       uuid, -- the latest
    topology_key uuid  -- the current one
);

CREATE TABLE cache.topology_span (
    host_key     uuid,
    position     integer, -- 1 is the host's first
    topology_key uuid NOT NULL,
    valid_from   timestamptz,
    valid_to     timestamptz,
    PRIMARY KEY (host_key, position)
);

-- The GPU nodes of each topology whose agents have all arrived.
CREATE TABLE cache.gpu (
    topology_key      uuid,
    node_id           integer,
    pci_address       text, -- of the card
    partitions        integer NOT NULL,
    share             double precision NOT NULL, -- of the card
    model             text NOT NULL,
    processor         text,
    uuid              text,
    render_minor      bigint,
    gres_index        integer,
    numa_node         integer,
    hive_id           numeric(20),
    cu_count          bigint,
    vram_bytes        numeric,
    compute_partition text,
    memory_partition  text,
    vbios_version     text,
    fw_version        bigint,
    sdma_fw_version   bigint,
    PRIMARY KEY (topology_key, node_id)
);

-- The same by card.
CREATE TABLE cache.card (
    topology_key      uuid NOT NULL,
    pci_address       text,
    node_ids          integer[] NOT NULL,
    model             text NOT NULL,
    processor         text,
    uuid              text,
    numa_node         integer,
    hive_id           numeric(20),
    cu_count          bigint,
    vram_bytes        numeric,
    compute_partition text,
    memory_partition  text,
    vbios_version     text,
    fw_version        bigint,
    sdma_fw_version   bigint
);
CREATE INDEX ON cache.card (topology_key);
