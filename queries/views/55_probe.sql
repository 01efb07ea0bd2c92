CREATE OR REPLACE VIEW probe_sessions AS
SELECT p.job_id, p.job_key, p.host, p.pid, p.process_key, p.rank, s.session, s.times_all, s.finished,
    totals.calls, totals.timed, s.lost_timings, s.dropped_launches, s.dropped_masks,
    coalesce(s.recovered, false) AS recovered
FROM rules.process p
JOIN ledger.probe_session s USING (process_key)
LEFT JOIN LATERAL ( -- an outer join, which Postgres leaves out when these are not asked for
    SELECT coalesce(sum(t.calls), 0)::bigint AS calls, coalesce(sum(t.timed), 0)::bigint AS timed
    FROM ledger.kernel_totals k LEFT JOIN unnest(k.totals) t ON true
    WHERE k.process_key = s.process_key AND k.session = s.session
    HAVING count(k.job_totals) = 0
) totals ON true;

CALL rules.describe('probe_sessions',
    'Each load of the probe in a process, and what it could not deliver. An exec starts another.', $$
    session: Tells apart the sessions of one process.
    times_all: Whether it was told to time and keep every launch.
    finished: Whether the process reported its own exit or exec. If an ended process did not, and it was not \
        recovered either, up to its last 10 seconds are missing.
    calls: Launches counted; NULL once its job's totals are folded.
    timed: Launches timed; likewise.
    lost_timings: Launches chosen for timing and never timed: too many were in flight, or they were still running at \
        exit. They are in calls.
    dropped_launches: Timed launches that may be missing from kernel_launches, as the collector was absent or slow. \
        They are in the totals.
    dropped_masks: CU masks of streams past the 1,024th.
    recovered: Whether it did not finish, as when it was killed, and the collector read its last counts from its \
        memory. The counts are then whole.
$$);

-- The properties are those of Tensile's HardwareTest, under HIP's names. The agent's are as the driver
-- has them, so WGP mode, a CU mask or an override of the ISA shows as a difference.
CREATE OR REPLACE VIEW device_properties AS
SELECT p.job_id, p.job_key, p.host, p.pid, p.process_key, p.rank, pair.node_id, pair.hip_index, pair.opencl_index,
    v.property, v.hip, v.opencl, v.agent, v.hip = v.opencl AS apis_agree
FROM rules.process p
CROSS JOIN LATERAL (
    SELECT coalesce(hip.node_id, opencl.node_id) AS node_id, hip.ordinal AS hip_index,
        opencl.ordinal AS opencl_index, hip.device AS hip, opencl.device AS opencl
    FROM (
        SELECT node_id, ordinal, d AS device FROM ledger.device d WHERE process_key = p.process_key AND api = 'hip'
    ) hip
    FULL JOIN (
        SELECT node_id, ordinal, d AS device FROM ledger.device d WHERE process_key = p.process_key AND api = 'opencl'
    ) opencl ON opencl.node_id = hip.node_id
) pair
LEFT JOIN ledger.agent a ON a.topology_key = p.topology_key AND a.node_id = pair.node_id
CROSS JOIN LATERAL (VALUES
    ('name', (pair.hip).name, (pair.opencl).name, a.product_name),
    ('gcnArch', split_part((pair.hip).arch, ':', 1), split_part((pair.opencl).arch, ':', 1), a.name),
    ('gcnArchName', (pair.hip).arch, (pair.opencl).arch, NULL),
    ('totalGlobalMem', (pair.hip).global_memory::text, (pair.opencl).global_memory::text,
        (SELECT sum(size_in_bytes) FROM unnest(a.mem_banks) WHERE heap_type IN (1, 2))::text),
    ('sharedMemPerBlock', (pair.hip).shared_per_block::text, (pair.opencl).shared_per_block::text,
        (a.lds_size_in_kb * 1024)::text),
    ('maxSharedMemoryPerMultiProcessor', (pair.hip).shared_per_multiprocessor::text,
        (pair.opencl).shared_per_multiprocessor::text, (a.lds_size_in_kb * 1024)::text),
    ('warpSize', (pair.hip).warp_size::text, (pair.opencl).warp_size::text, a.wave_front_size::text),
    ('maxThreadsPerBlock', (pair.hip).threads_per_block::text, (pair.opencl).threads_per_block::text,
        a.workgroup_max_size::text),
    ('maxThreadsDim', (pair.hip).max_block::text, (pair.opencl).max_block::text, a.workgroup_max_dim::text),
    ('maxGridSize', (pair.hip).max_grid::text, (pair.opencl).max_grid::text, a.grid_max_dim::text),
    ('clockRate', (pair.hip).clock_khz::text, (pair.opencl).clock_khz::text, (a.max_engine_clk_fcompute * 1000)::text),
    ('multiProcessorCount', (pair.hip).multiprocessors::text, (pair.opencl).multiprocessors::text, a.cu_count::text),
    ('pciBusID', (pair.hip).pci_bus::text, (pair.opencl).pci_bus::text, (a.location_id >> 8)::text),
    ('pciDeviceID', (pair.hip).pci_device::text, (pair.opencl).pci_device::text, (a.location_id >> 3 & 31)::text)
) v (property, hip, opencl, agent);

CALL rules.describe('device_properties',
    'What HIP and OpenCL told a probed process about each device, '
    'beside what the driver says: one row a property.', $$
    node_id: The KFD node; NULL for a device that is none, such as a CPU under OpenCL.
    hip_index, opencl_index: Its number in that API's list of AMD GPUs.
    property: The field of hipDeviceProp_t.
    hip, opencl: That API's value; NULL if the process did not use it, or it has none.
    agent: The nearest value of the agent.
    apis_agree: Whether HIP and OpenCL give the same value; NULL unless both give one.
$$);
