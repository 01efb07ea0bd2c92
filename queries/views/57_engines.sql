-- The hipDNN engines that exist, and the processes that may run them.

CREATE OR REPLACE VIEW site_engines AS
SELECT engine, engine_id, plugin, operations, processors FROM ledger.site_engine;

CREATE OR REPLACE VIEW engine_catalogue AS
SELECT DISTINCT ON (engine_id) *
FROM (
    SELECT engine, coalesce(engine_id, public.engine_id(engine)) AS engine_id, plugin, operations, processors,
        true AS from_site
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

DO $do$
DECLARE
    meanings constant text := $$
        engine: The engine's name, or its id in hex if the catalogue lacks it. NULL if not even the id is known.
        engine_id: hipDNN's id for it. Leave it out in site_engines unless it differs from the hash of the name.
        plugin: The file that offers it. With none, the engine is named when it runs but never predicted.
        operations: The kinds of operation that it serves.
        processors: The processors that it serves, such as gfx942; NULL for all.
        from_site: Whether the row comes from site_engines.
    $$;
BEGIN
    CALL rules.describe('site_engines',
        'A site''s own hipDNN engines. Insert, update and delete here as the database''s owner; '
        'upgrades keep the rows.', meanings);
    CALL rules.describe('engine_catalogue',
        'The hipDNN engines that gpuledger knows. A row of site_engines replaces the shipped one with its id.',
        meanings);
END $do$;

-- The processes that loaded hipDNN. plugins is NULL where only the probe saw it.
CREATE OR REPLACE VIEW rules.process_hipdnn AS
SELECT process_key, c.job_key, m.hipdnn_plugins AS plugins, s.settings
FROM cache.process c
JOIN ledger.process p USING (process_key)
LEFT JOIN ledger.mapped m USING (process_key)
CROSS JOIN rules.engine_settings(coalesce(c.runtime_env, p.env), p.env_cut) s (settings)
WHERE m.hipdnn_plugins IS NOT NULL
    -- Postgres could answer an EXISTS by hashing the whole table. This looks up one process.
    OR (SELECT true FROM ledger.engine_use WHERE process_key = c.process_key LIMIT 1);

-- The same processes, with where they ran.
CREATE OR REPLACE VIEW rules.engine_process AS
SELECT p.job_key, p.process_key, p.host, p.topology_key, p.rank, loaded.plugins, loaded.settings
FROM rules.process p
CROSS JOIN LATERAL (
    SELECT plugins, settings FROM rules.process_hipdnn WHERE process_key = p.process_key
    OFFSET 0 -- by index for each process, however wide the job
) loaded;
