CREATE OR REPLACE VIEW site_engines AS
SELECT engine, engine_id, plugin, operations, processors FROM ledger.site_engine;

CREATE OR REPLACE VIEW engine_catalogue AS
SELECT DISTINCT ON (engine_id) *
FROM (
    SELECT engine, coalesce(engine_id, public.engine_id(engine)) AS engine_id, plugin, operations, processors, true AS from_site
    FROM ledger.site_engine
    UNION ALL
    SELECT engine, id, plugin, operations::text[], processors::text[], false
    FROM (VALUES
        ('MIOPEN_ENGINE', 'libmiopen_plugin.so', '{convolution,batchnorm}', NULL),
        ('MIOPEN_ENGINE_DETERMINISTIC', 'libmiopen_plugin.so', '{convolution}', NULL),
        ('HIPBLASLT_ENGINE', 'libhipblaslt_plugin.so', '{matmul}', NULL),
        ('HIP_MLOPS_ENGINE', 'libhip_kernel_provider.so', '{batchnorm,layernorm,rmsnorm,resample}', NULL),
        ('ASM_SDPA_ENGINE', 'libhip_kernel_provider.so', '{attention}', '{gfx942,gfx950}'),
        ('ROCKE_ENGINE', 'librocke_client.so', '{attention}', NULL),
        -- Only some builds have these, and a plugin's name does not tell which.
        ('HIP_FLASH2_ENGINE', NULL, '{attention}', '{gfx942,gfx950}'),
        ('FUSILLI_ENGINE', NULL, NULL, NULL),
        ('ROCBLAS_MATMUL_ENGINE', NULL, '{matmul}', NULL),
        ('ROCBLAS_CONV_ENGINE', NULL, '{convolution}', NULL),
        ('ROCBLAS_CONV_TF32_ENGINE', NULL, '{convolution}', NULL),
        ('ROCBLAS_CONV_RPR_ENGINE', NULL, '{convolution}', NULL),
        ('HIPBLASLT_CONV_ENGINE', NULL, '{convolution}', NULL),
        ('HIPBLASLT_CONV_TF32_ENGINE', NULL, '{convolution}', NULL),
        ('HIPBLASLT_CONV_RPR_ENGINE', NULL, '{convolution}', NULL)
    ) shipped (engine, plugin, operations, processors), public.engine_id(engine) id
) known
ORDER BY engine_id, from_site DESC, engine;

-- The processes that loaded hipDNN. plugins is NULL where only the probe saw it.
CREATE OR REPLACE VIEW rules.process_hipdnn AS
SELECT process_key, c.job_key, m.hipdnn_plugins AS plugins, s.settings
FROM cache.process c
JOIN ledger.process p USING (process_key)
LEFT JOIN ledger.mapped m USING (process_key)
CROSS JOIN rules.engine_settings(coalesce(c.runtime_env, p.env), p.env_cut) s (settings)
WHERE m.hipdnn_plugins IS NOT NULL OR (SELECT true FROM ledger.engine_use WHERE process_key = c.process_key LIMIT 1);

CREATE OR REPLACE VIEW job_engines AS
SELECT j.job_id, j.job_key, e.host, e.topology_key, e.node_id, e.engine, e.engine_id,
    e.predicted_place, e.reason, e.operations, e.first_for, e.executions, e.gpu_ns, e.ranks, e.plugins, e.settings
FROM cache.job j
CROSS JOIN LATERAL (
    WITH catalogue AS MATERIALIZED (
        SELECT * FROM engine_catalogue
    ), process AS MATERIALIZED (
        SELECT process_key, host, topology_key, rank, plugins, settings, md5(ROW(plugins, settings)::text)::uuid AS setup
        FROM rules.process p, LATERAL (SELECT plugins, settings FROM rules.process_hipdnn WHERE process_key = p.process_key OFFSET 0) loaded
        WHERE job_key = j.job_key
    ), setups AS (
        SELECT DISTINCT setup, plugins, settings FROM process
    ), gpu AS (
        SELECT DISTINCT process.host, process.topology_key, node_id, setup, coalesce(split_part(isa, ':', 1), processor) AS processor
        FROM process JOIN rules.chain USING (process_key)
        WHERE job_key = j.job_key AND hip_index IS NOT NULL
    ), ordered AS ( -- once for each setup and processor
        SELECT setup, processor, gpus, c.engine_id, c.operations, o.place,
            coalesce(o.reason, 'does not serve ' || processor) AS reason
        FROM (SELECT setup, processor, array_agg(ROW(host, topology_key, node_id)) AS gpus FROM gpu GROUP BY setup, processor) alike
        JOIN setups USING (setup)
        CROSS JOIN LATERAL (
            SELECT array_agg(engine_id) FILTER (WHERE processors IS NULL OR processor = ANY (processors)) AS serving
            FROM catalogue WHERE plugin = ANY (plugins)
        ) offered
        JOIN catalogue c ON c.plugin = ANY (plugins)
        LEFT JOIN rules.engine_order(settings, serving) o ON o.engine_id = c.engine_id
    ), predicted AS (
        SELECT setup, engine_id, place, reason, gpus, CASE WHEN reason NOT LIKE 'unknown%' THEN ARRAY(
            SELECT operation FROM unnest(operations) operation
            WHERE place = (SELECT min(place) FROM ordered
                WHERE setup = own.setup AND processor = own.processor AND operation = ANY (operations))
        ) END AS first_for
        FROM ordered own
    ), uncatalogued AS ( -- what may take part in the order, though the catalogue cannot place it
        SELECT setup, id AS engine_id, format('not predicted: %s names it as %s, but no plugin that was seen is known to offer it', variable, rules.quoted(token)) AS reason
        FROM setups, rules.engines_named(settings)
        WHERE id <> 0 AND NOT EXISTS (SELECT FROM catalogue WHERE engine_id = id AND plugin = ANY (plugins))
        UNION ALL
        SELECT setup, NULL, 'unknown: the catalogue lists no engine of ' || string_agg(file, ', ' ORDER BY file)
        FROM setups, unnest(plugins) file
        WHERE NOT EXISTS (SELECT FROM catalogue WHERE plugin = file)
        GROUP BY setup
    ), fact AS (
        SELECT gpu.*, setup, engine_id, place, reason, first_for, NULL::bigint AS executions, NULL::numeric AS gpu_ns, NULL::integer AS rank
        FROM predicted, unnest(gpus) gpu (host text, topology_key uuid, node_id integer)
        UNION ALL
        SELECT host, topology_key, node_id, setup, engine_id, NULL, reason, NULL, NULL, NULL, NULL
        FROM uncatalogued JOIN gpu USING (setup)
        UNION ALL
        SELECT host, topology_key, nullif(node_id, -1), setup, engine_id, NULL, NULL, NULL, executions, NULL, rank
        FROM process JOIN ledger.engine_use USING (process_key)
        UNION ALL
        SELECT host, topology_key, t.*
        FROM process, LATERAL (
            SELECT node_id, setup, engine_id, NULL::integer, NULL, NULL::text[], NULL::bigint, sum(total_ns), rank
            FROM ledger.kernel_totals, unnest(totals)
            WHERE process_key = process.process_key AND engine_id IS NOT NULL
            GROUP BY node_id, engine_id
        ) t
    ), merged AS (
        SELECT host, topology_key, node_id, setup, engine_id, min(place) AS predicted_place, min(reason) AS reason,
            min(first_for) AS first_for, sum(executions)::bigint AS executions, sum(gpu_ns)::bigint AS gpu_ns,
            array_agg(rank) FILTER (WHERE executions IS NOT NULL) AS ranks
        FROM fact GROUP BY 1, 2, 3, 4, 5
    )
    SELECT host, topology_key, node_id, nullif(engine_id, 0) AS engine_id,
        coalesce(c.engine, rules.engine_hex(nullif(engine_id, 0))) AS engine, predicted_place,
        coalesce(reason, CASE engine_id WHEN 0 THEN 'the plan did not name its engine'
            ELSE 'not predicted: no plugin that was seen is known to offer it' END) AS reason,
        c.operations, first_for, executions, gpu_ns, CASE WHEN ranks IS NOT NULL THEN number_list(ranks) END AS ranks, plugins, settings
    FROM merged
    JOIN setups USING (setup)
    LEFT JOIN catalogue c USING (engine_id)
) e;

DO $do$
DECLARE
    meanings constant text := $$
        engine: The engine's name, or its id in hex if the catalogue lacks it. NULL if not even the id is known.
        engine_id: hipDNN's id for it. Leave it out in site_engines unless it differs from the hash of the name.
        plugin: The file that offers it. With none, the engine is named when it runs but never predicted.
        operations: The kinds of operation that it serves.
        processors: The processors that it serves, such as gfx942; NULL for all.
        from_site: Whether the row comes from site_engines.
        predicted_place: Its place among the catalogue's engines in the order that hipDNN tries, from 1; ties share a place. NULL if it has none or the order is unknown.
        reason: Why it has that place, or none.
        first_for: The operations for which no engine is predicted ahead of it. Shapes and types can still rule it out.
        executions: Its successful calls of hipdnnBackendExecute. NULL if the probe saw none, or did not run.
        gpu_ns: The GPU time of the kernels launched inside those calls, scaled up from the timed sample.
        ranks: The ranks that ran it.
        plugins: The engine plugins that the processes were seen with.
        settings: Their HIPDNN_ variables that bear on the order.
    $$;
BEGIN
    CALL rules.describe('site_engines', 'A site''s own hipDNN engines. Insert, update and delete here as the database''s owner; upgrades keep the rows.', meanings);
    CALL rules.describe('engine_catalogue', 'The hipDNN engines that gpuledger knows. A row of site_engines replaces the shipped one with its id.', meanings);
    CALL rules.describe('job_engines', 'Predicted and observed hipDNN engines for each job, GPU and engine. Processes with other plugins or settings get rows of their own. Filter it by job.', meanings);
END $do$;
