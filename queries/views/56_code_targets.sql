-- What a process brings to the choice of a target.
CREATE OR REPLACE VIEW rules.process_code AS
SELECT process_key, c.job_key, m.binaries_key,
    rules.hip_switch(coalesce(c.runtime_env, p.env) ->> 'HIP_FORCE_SPIRV_CODEOBJECT') IS TRUE AS force_spirv,
    (coalesce(c.runtime_env, p.env) ->> 'ROCM_KPACK_DISABLE' ~ '^[^0]') IS TRUE AS kpack_disabled
FROM cache.process c JOIN ledger.process p USING (process_key) JOIN ledger.mapped m USING (process_key);

-- The same for each GPU of a job that HIP lists, once for all the processes that agree.
CREATE OR REPLACE VIEW rules.gpu_loader AS
SELECT job_key, host, topology_key, node_id, isa, binaries_key, rocm_release, force_spirv, kpack_disabled,
    bool_or(used) AS used
FROM cache.job j
CROSS JOIN LATERAL (
    SELECT process_key, host, topology_key, node_id, isa, rocm_release, used
    FROM rules.chain
    WHERE job_key = j.job_key AND stands_for > 0 AND hip_index IS NOT NULL
    OFFSET 0 -- the GPUs that HIP does not list are dropped before the lookup below
) c
CROSS JOIN LATERAL (
    SELECT binaries_key, force_spirv, kpack_disabled FROM rules.process_code WHERE process_key = c.process_key
    OFFSET 0 -- by index for each process, however wide the job
) loader
GROUP BY job_key, host, topology_key, node_id, isa, binaries_key, rocm_release, force_spirv, kpack_disabled;

-- GPUs with the same ISA and the same processes' binaries share one answer.
CREATE OR REPLACE VIEW job_code_targets AS
SELECT j.job_id, j.job_key, gpu.host, gpu.topology_key, gpu.node_id, alike.isa, gpu.used,
    file.path, file.is_program, file.format, file.target, file.match, file.units, file.targets, file.problem
FROM cache.job j
CROSS JOIN LATERAL (
    WITH gpu AS (
        SELECT host, topology_key, node_id, isa, bool_or(used) AS used,
            array_agg(ROW(binaries_key, rocm_release, force_spirv, kpack_disabled) ORDER BY binaries_key) AS loaders
        FROM rules.gpu_loader
        WHERE job_key = j.job_key
        GROUP BY host, topology_key, node_id, isa
    )
    SELECT isa, loaders, array_agg(ROW(host, topology_key, node_id, used)) AS gpus FROM gpu GROUP BY isa, loaders
) alike
CROSS JOIN LATERAL (
    SELECT path, is_program, format, target, match, problem, sum(units)::integer AS units,
        -- array_agg cannot join arrays of different lengths, so they are joined as text.
        ARRAY(
            SELECT DISTINCT unnest(string_to_array(string_agg(array_to_string(targets, ' '), ' '), ' ')) AS name
            ORDER BY name
        ) AS targets
    FROM (
        SELECT DISTINCT b.*, choice.*
        FROM unnest(alike.loaders)
            loader (binaries_key uuid, rocm_release text, force_spirv boolean, kpack_disabled boolean)
        JOIN ledger.binaries USING (binaries_key), unnest(binaries) b,
            rules.code_target(alike.isa, CASE WHEN b.format = 'kpack' AND kpack_disabled THEN '{}' ELSE b.targets END,
                b.format = 'kpack', rocm_release, force_spirv) choice
    ) built
    GROUP BY path, is_program, format, target, match, problem
) file
CROSS JOIN unnest(alike.gpus) gpu (host text, topology_key uuid, node_id integer, used boolean);

CALL rules.describe('job_code_targets',
    'The target that each of a job''s binaries would load on each GPU that HIP lists: '
    'one row, or several where its translation units differ. Filter it by job.', $$
    isa: The target id that the runtime gives the GPU in those processes.
    used: Whether they were seen with a queue or memory on it.
    path: The executable or library, as the process names it.
    is_program: Whether it is the executable.
    format: bundle, compressed bundle, code object or kpack.
    target: The target that would load.
    match: exact, fewer features, generic, SPIR-V or none. NULL if unknown.
    units: How many of its translation units get this answer.
    targets: What those units were built for.
    problem: Why the collector could not read the file.
$$);
