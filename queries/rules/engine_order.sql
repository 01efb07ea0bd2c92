-- In what order does hipDNN try its engines?

CREATE OR REPLACE FUNCTION rules.engine_rank(id bigint) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE id
        WHEN public.engine_id('MIOPEN_ENGINE') THEN 0
        WHEN public.engine_id('ASM_SDPA_ENGINE') THEN 1
        WHEN public.engine_id('ROCKE_ENGINE') THEN 2
        WHEN public.engine_id('MIOPEN_ENGINE_DETERMINISTIC') THEN 4
        ELSE 3 END
$$;
COMMENT ON FUNCTION rules.engine_rank IS 'An engine''s rank in hipDNN''s static order; the lowest is tried first.';

CREATE OR REPLACE FUNCTION public.sort_engines(ids bigint[]) RETURNS bigint[]
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT ARRAY(
        SELECT id FROM unnest(ids) WITH ORDINALITY AS given (id, place) ORDER BY rules.engine_rank(id), place)
$$;
COMMENT ON FUNCTION public.sort_engines IS
    'hipDNN''s static order: MIOPEN_ENGINE, ASM_SDPA_ENGINE, ROCKE_ENGINE, any others as given, '
    'MIOPEN_ENGINE_DETERMINISTIC.';

CREATE OR REPLACE FUNCTION rules.engine_order_hidden_by(env jsonb) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    WITH policies AS (
        -- In this list hipDNN reads a hex number as a name, which no policy has.
        SELECT place, CASE WHEN token !~* '^0x' THEN id END AS id
        FROM rules.hipdnn_list(coalesce(nullif(env ->> 'HIPDNN_HEUR_POLICY_ORDER', ''),
            'SelectionHeuristic::Config,SelectionHeuristic::StaticOrdering'))
    ), deciding AS ( -- the first policy that may apply gives the whole ranking
        SELECT id FROM policies
        WHERE id IS DISTINCT FROM public.engine_id('SelectionHeuristic::Config')
            OR env ->> 'HIPDNN_HEUR_CONFIG_PATH' <> ''
        ORDER BY place LIMIT 1
    )
    SELECT CASE
        WHEN env IS NULL THEN 'the environment was not read whole'
        WHEN env ->> 'HIPDNN_ENGINE_OVERRIDE_FILE' <> ''
            THEN 'HIPDNN_ENGINE_OVERRIDE_FILE picks engines by tensor shape'
        WHEN (TABLE deciding) = public.engine_id('SelectionHeuristic::StaticOrdering') THEN NULL
        WHEN (TABLE deciding) = public.engine_id('SelectionHeuristic::Config')
            THEN 'HIPDNN_HEUR_CONFIG_PATH picks engines by tensor shape'
        ELSE 'HIPDNN_HEUR_POLICY_ORDER leaves the choice to another policy than the static order' END
$$;
COMMENT ON FUNCTION rules.engine_order_hidden_by IS
    'Why a process''s engine order cannot be told from outside; NULL if it can.';

CREATE OR REPLACE FUNCTION rules.engine_order(env jsonb, candidates bigint[])
RETURNS TABLE (engine_id bigint, place integer, reason text)
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 5 AS $$
    WITH settings AS MATERIALIZED ( -- parsed once, and not for each candidate
        SELECT rules.engine_order_hidden_by(env) IS NOT NULL AS is_hidden,
            ARRAY(
                SELECT id FROM rules.hipdnn_list(env ->> 'HIPDNN_HEUR_FALLBACK_ENGINE_ORDER') ORDER BY place
            ) AS listed,
            (SELECT id FROM rules.engines_named(env) WHERE variable = 'HIPDNN_DEFAULT_ENGINE') AS preferred
    ), backend AS ( -- a list replaces the static order, and drops the engines that it leaves out
        SELECT id, is_hidden, listed <> '{}' AS by_list, (id = preferred) IS TRUE AS is_preferred,
            CASE WHEN is_hidden THEN NULL
                WHEN listed <> '{}' THEN array_position(listed, id)
                ELSE rules.engine_rank(id) END AS rank
        FROM settings, unnest(candidates) AS id
    )
    SELECT id,
        CASE WHEN rank IS NOT NULL THEN rank() OVER (ORDER BY rank IS NULL, NOT is_preferred, rank) END::integer,
        CASE WHEN is_hidden THEN 'order_unknown'
            WHEN rank IS NULL THEN 'left_out'
            WHEN is_preferred THEN 'default'
            WHEN by_list THEN 'listed'
            WHEN count(*) OVER (PARTITION BY rank, is_preferred) > 1 THEN 'static_tie'
            ELSE 'static' END
    FROM backend
$$;
COMMENT ON FUNCTION rules.engine_order IS
    'Each candidate engine''s place, from 1, under a process''s settings, and the code of the reason for it.';

CREATE OR REPLACE FUNCTION rules.engine_reason(code text, env jsonb, processor text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE code
        WHEN 'static' THEN 'static order'
        WHEN 'static_tie' THEN 'static order; hipDNN breaks the tie as it loads plugins'
        WHEN 'listed' THEN 'listed in HIPDNN_HEUR_FALLBACK_ENGINE_ORDER'
        WHEN 'default' THEN 'named by HIPDNN_DEFAULT_ENGINE, which not every release reads'
        WHEN 'left_out' THEN 'left out of HIPDNN_HEUR_FALLBACK_ENGINE_ORDER'
        WHEN 'other_processor' THEN 'does not serve ' || processor
        WHEN 'not_offered' THEN 'not predicted: no plugin that was seen is known to offer it'
        WHEN 'order_unknown' THEN 'unknown: ' || rules.engine_order_hidden_by(env)
        WHEN 'unnamed' THEN 'the plan did not name its engine'
    END
$$;
COMMENT ON FUNCTION rules.engine_reason IS 'The words for a reason_code of job_engines.';
