-- Which engines would hipDNN try on each GPU of a job, and in what order?
-- A function that a view calls may read no table, so these are handed the catalogue.

-- The engines that some plugins offer, each with its place on one processor.
CREATE OR REPLACE FUNCTION rules.offered_engines(
    catalogue engine_catalogue[], plugins text[], settings jsonb, processor text)
RETURNS TABLE (engine_id bigint, place integer, reason_code text, reason text, first_for text[])
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 5 AS $$
    WITH offered AS (
        SELECT engine_id, operations, processors IS NULL OR processor = ANY (processors) AS serves
        FROM unnest(catalogue)
        WHERE plugin = ANY (plugins)
    ), placed AS (
        SELECT engine_id, operations, place, coalesce(tried.reason, 'other_processor') AS reason_code
        FROM offered
        LEFT JOIN rules.engine_order(settings, ARRAY(SELECT engine_id FROM offered WHERE serves)) tried
            USING (engine_id)
    )
    SELECT engine_id, place, reason_code, rules.engine_reason(reason_code, settings, processor),
        CASE WHEN reason_code <> 'order_unknown' THEN ARRAY(
            SELECT operation
            FROM unnest(own.operations) operation
            WHERE own.place = (SELECT min(rival.place) FROM placed rival WHERE operation = ANY (rival.operations))
        ) END
    FROM placed own
$$;

-- What may take part in the order though the catalogue cannot place it: engines that a variable names, and plugins.
CREATE OR REPLACE FUNCTION rules.unplaced_engines(catalogue engine_catalogue[], plugins text[], settings jsonb)
RETURNS TABLE (engine_id bigint, reason_code text, reason text)
LANGUAGE sql STABLE PARALLEL SAFE ROWS 1 AS $$
    SELECT id, 'not_offered',
        format('not predicted: %s names it as %s, but no plugin that was seen is known to offer it',
            variable, rules.quoted(token))
    FROM rules.engines_named(settings)
    WHERE id <> 0 AND NOT EXISTS (SELECT FROM unnest(catalogue) WHERE engine_id = id AND plugin = ANY (plugins))
    UNION ALL
    SELECT NULL, 'plugin_unknown', 'unknown: the catalogue lists no engine of ' || string_agg(file, ', ' ORDER BY file)
    FROM unnest(plugins) file
    WHERE NOT EXISTS (SELECT FROM unnest(catalogue) WHERE plugin = file)
    HAVING count(*) > 0
$$;

-- The GPUs of a job that share one prediction. The three arrays run side by side.
CREATE OR REPLACE VIEW rules.engine_gpu_group AS
SELECT job_key, plugins, settings, processor,
    array_agg(host) AS hosts, array_agg(topology_key) AS topology_keys, array_agg(node_id) AS node_ids
FROM (
    SELECT DISTINCT p.job_key, p.host, p.topology_key, c.node_id, p.plugins, p.settings,
        coalesce(split_part(c.isa, ':', 1), c.processor) AS processor
    FROM rules.engine_process p
    CROSS JOIN LATERAL (
        SELECT node_id, isa, processor FROM rules.chain WHERE process_key = p.process_key AND hip_index IS NOT NULL
        OFFSET 0 -- by index for each process: as a join, a wide job's whole chain is read again for every one
    ) c
) gpu
GROUP BY job_key, plugins, settings, processor;

-- The GPUs are unnested in the select list, which comes after the join, so each group is predicted once.
CREATE OR REPLACE VIEW rules.predicted_engine AS
SELECT job_key, unnest(hosts) AS host, unnest(topology_keys) AS topology_key, unnest(node_ids) AS node_id,
    plugins, settings, e.engine_id, e.place, e.reason_code, e.reason, e.first_for
FROM rules.engine_gpu_group
CROSS JOIN LATERAL (
    SELECT engine_id, place, reason_code, reason, first_for
    FROM rules.offered_engines(ARRAY(SELECT c FROM engine_catalogue c), plugins, settings, processor)
    UNION ALL
    SELECT engine_id, NULL, reason_code, reason, NULL
    FROM rules.unplaced_engines(ARRAY(SELECT c FROM engine_catalogue c), plugins, settings)
) e;
