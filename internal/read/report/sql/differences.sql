-- What differs between two jobs, apart from kernel times. A trait that a job lacks is
-- none if anything of its topic is known, and otherwise unknown.
WITH compared (key) AS (
    SELECT unnest(ARRAY[$1, $2]::uuid[])
), process AS (
    SELECT job_key, env, rocm_release
    FROM processes p
    WHERE job_key = ANY (ARRAY[$1, $2]::uuid[])
        AND (SELECT bool_or(speaks_for_job) FROM process_visibility WHERE process_key = p.process_key) IS NOT false
), gpu AS MATERIALIZED ( -- found before each GPU is multiplied by its traits
    SELECT job_key, g.*
    FROM job_hosts h
    JOIN gpu_nodes g ON g.topology_key = h.topology_key AND g.node_id = ANY (coalesce(h.granted, h.used))
    WHERE job_key = ANY (ARRAY[$1, $2]::uuid[])
), trait (job_key, topic, name, value) AS (
    SELECT job_key, 'job', t.*
    FROM jobs, LATERAL (VALUES
        ('hosts', cardinality(hosts)::text),
        ('ranks', rank_count::text),
        ('GPUs granted', gpu_count::text),
        ('GPUs used', gpus_used::text),
        ('partition', partition),
        ('state', scheduler_state)
    ) t
    WHERE job_key = ANY (ARRAY[$1, $2]::uuid[])
    UNION
    SELECT job_key, 'request', t.*
    FROM job_requests, LATERAL (VALUES
        ('GPUs', asked_gpus::text),
        ('GPU type', gpu_type),
        ('nodes', asked_nodes::text),
        ('time limit', time_limit::text),
        ('QOS', qos),
        ('image', image),
        ('image digest', image_digest)
    ) t
    WHERE job_key = ANY (ARRAY[$1, $2]::uuid[])
    UNION
    SELECT job_key, 'findings', code, severity FROM job_findings WHERE job_key = ANY (ARRAY[$1, $2]::uuid[])
    UNION
    SELECT job_key, 'environment', key, value::text
    FROM process, jsonb_each(env)
    WHERE key !~ '^SLURM_|RANK(ID)?$' -- ids and ranks always differ
    UNION
    SELECT job_key, t.*
    FROM gpu, LATERAL (VALUES
        ('hardware', 'model', model),
        ('hardware', 'CUs', cu_count::text),
        ('hardware', 'VRAM', pg_size_pretty(vram_bytes)),
        ('hardware', 'compute mode', compute_partition),
        ('hardware', 'memory mode', memory_partition),
        ('firmware', 'VBIOS', vbios_version),
        ('firmware', 'microcode', fw_version::text),
        ('firmware', 'SDMA microcode', sdma_fw_version::text),
        ('firmware', 'driver', driver_version),
        ('firmware', 'Linux', kernel_release)
    ) t
    UNION
    SELECT job_key, 'runtime', 'ROCm', rocm_release FROM process
    UNION
    SELECT job_key, 'runtime', 'ISA', isa
    -- With a list of keys, this view and the next would read every process. OFFSET 0 has each job looked up.
    FROM compared, LATERAL (SELECT job_key, isa, hip_index FROM process_visibility WHERE job_key = key OFFSET 0) seen
    WHERE hip_index IS NOT NULL
    UNION
    SELECT job_key, 'runtime', 'enabled CUs', enabled_cus::text
    FROM compared, LATERAL (SELECT job_key, enabled_cus FROM process_cu_masks WHERE job_key = key OFFSET 0) masked
    UNION
    SELECT job_key, 'code', regexp_replace(path, '.*/', ''), coalesce(target, match)
    FROM job_code_targets WHERE job_key = ANY (ARRAY[$1, $2]::uuid[])
    UNION
    SELECT job_key, 'engine', engine, CASE WHEN executions > 0 THEN 'ran' ELSE 'predicted place ' || predicted_place END
    -- With a list of keys, this view would read every process.
    FROM (SELECT * FROM job_engines WHERE job_key = $1 UNION ALL SELECT * FROM job_engines WHERE job_key = $2) engines
), side AS (
    SELECT topic, name,
        array_agg(value ORDER BY value) FILTER (WHERE job_key = $1) AS this,
        array_agg(value ORDER BY value) FILTER (WHERE job_key = $2) AS other
    FROM trait
    WHERE value IS NOT NULL
    GROUP BY topic, name
), known AS (
    SELECT job_key, 'environment' AS topic FROM process WHERE env IS NOT NULL
    UNION SELECT job_key, 'findings' FROM process
    UNION SELECT job_key, topic FROM trait WHERE topic IN ('code', 'engine')
)
SELECT topic, name,
    coalesce(this, (SELECT '{}'::text[] FROM known WHERE job_key = $1 AND topic = side.topic)) AS this,
    coalesce(other, (SELECT '{}'::text[] FROM known WHERE job_key = $2 AND topic = side.topic)) AS other
FROM side
WHERE this IS DISTINCT FROM other
ORDER BY array_position('{findings,job,request,environment,hardware,firmware,runtime,code,engine}', topic), name
