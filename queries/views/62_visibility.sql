-- The processes that cannot have used a GPU: a collector that could list the driver's clients never found them there.
CREATE OR REPLACE VIEW rules.driverless_process AS
SELECT process_key
FROM rules.process p
WHERE NOT opened_kfd AND NOT from_trace
    AND NOT EXISTS (
        SELECT FROM source_failures f
        WHERE f.host_key = p.host_key AND f.is_blind
            AND f.started_at <= p.last_seen_at AND (f.is_open OR f.known_until > p.started_at));

-- The chain, with all that is known of use.
CREATE OR REPLACE VIEW rules.chain_with_use AS
SELECT c.job_id, c.job_key, c.cluster, c.host, c.host_key, c.pid, c.process_key, c.step, c.rank, c.topology_key,
    c.node_id, c.granted, c.accessible, c.hsa_index, c.hip_index, c.opencl_index, c.used, c.hidden_by,
    c.opencl_hidden_by, c.basis, c.isa, c.sdk_hsa, c.sdk_hip, c.speaks_for_job,
    coalesce(c.used, (SELECT false FROM rules.driverless_process WHERE process_key = c.process_key)) AS touched
FROM rules.chain c;

CREATE OR REPLACE VIEW process_visibility AS
SELECT cluster, host, host_key, pid, process_key, job_id, job_key, step, rank, topology_key, node_id,
    granted, accessible, hsa_index, hip_index, opencl_index, used, hidden_by, opencl_hidden_by, basis, isa,
    sdk_hsa, sdk_hip, sdk_hip AS sdk_rccl, sdk_hip AS sdk_rocdecode, speaks_for_job, touched
FROM rules.chain_with_use;

CALL rules.describe('process_visibility',
    'The chain from grant to use, for each process and each GPU of its host. '
    'With no index and no hidden_by, the answer is unknown.', $$
    granted: Whether the scheduler gave the job this GPU.
    accessible: Whether the device cgroup let the process open it.
    hsa_index: Its number among HSA's GPUs, after ROCR_VISIBLE_DEVICES.
    hip_index: Its HIP device number, after HIP_ or else CUDA_VISIBLE_DEVICES.
    opencl_index: Its OpenCL device number, after GPU_DEVICE_ORDINAL.
    used: Whether the process was seen with a queue or memory on it.
    hidden_by: The first link of the chain that hides it from HIP, in plain words.
    opencl_hidden_by: The same for OpenCL.
    basis: inferred from the environment; observed by the probe; or overruled, when the process used a GPU that its \
        environment hides.
    isa: The target id that the runtime gives it in this process.
    sdk_hsa, sdk_hip, sdk_rccl, sdk_rocdecode: rocprofiler-sdk's runtime_visibility bit, from its own parser, which \
        the runtimes do not always agree with.
    speaks_for_job: Whether it counts in job_visibility. Shells and launchers count only on a host where nothing \
        opened the driver.
    touched: The same as used, but also false for a process that never opened the driver while its collector could \
        list the driver's clients.
$$);

CREATE OR REPLACE VIEW job_visibility AS
SELECT job_id, job_key, cluster, host, host_key, topology_key, node_id,
    bool_or(granted) AS granted, bool_or(accessible) AS accessible,
    min(hsa_index) AS hsa_index, min(hip_index) AS hip_index, min(opencl_index) AS opencl_index,
    bool_or(used) AS used,
    -- The reason from furthest along the chain says most.
    CASE WHEN count(hidden_by) = count(*)
        THEN (array_agg(hidden_by ORDER BY hsa_index, accessible DESC, rank, pid))[1] END AS hidden_by,
    min(isa) AS isa, bool_or(sdk_hsa) AS sdk_hsa, bool_or(sdk_hip) AS sdk_hip,
    bool_or(sdk_hip) AS sdk_rccl, bool_or(sdk_hip) AS sdk_rocdecode,
    count(hip_index) AS seen_by,
    -- One user is the usual case, and is cheaper to write without number_list.
    CASE WHEN count(*) FILTER (WHERE used) = 1 THEN min(rank) FILTER (WHERE used)::text
        ELSE number_list(array_agg(rank) FILTER (WHERE used)) END AS used_by_ranks,
    CASE WHEN bool_or(touched) THEN true WHEN count(touched) = count(*) THEN false END AS touched
FROM rules.chain_with_use
WHERE speaks_for_job
GROUP BY host_key, node_id, topology_key, job_key, job_id, cluster, host;

CALL rules.describe('job_visibility',
    'The same chain for each job and GPU, over the processes that opened the driver, '
    'or over all on a host where none did.', $$
    granted: Whether the scheduler gave the job this GPU.
    accessible: Whether any process could open it.
    hsa_index, hip_index, opencl_index: The lowest number that any process has for it.
    used: Whether any process was seen with a queue or memory on it.
    hidden_by: Why HIP does not list it, if it is hidden from every process.
    isa: The target id that the runtime gives it; the first in order if processes differ.
    sdk_hsa, sdk_hip, sdk_rccl, sdk_rocdecode: Whether rocprofiler-sdk sets that bit in any process.
    seen_by: The processes in which HIP lists it.
    used_by_ranks: The ranks that used it.
    touched: True if any process touched it, and false only if each is known not to have.
$$);
