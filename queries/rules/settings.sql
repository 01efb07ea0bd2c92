-- The variables that one rule reads, so that processes which agree in them share its answer.
CREATE OR REPLACE FUNCTION rules.settings(env jsonb, env_cut text[], names text[]) RETURNS jsonb
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    settings jsonb := '{}';
    name text;
BEGIN
    IF env IS NULL OR '*' = ANY (env_cut) THEN
        RETURN NULL;
    ELSIF NOT env ?| names THEN
        RETURN settings;
    END IF;
    FOREACH name IN ARRAY names LOOP
        IF octet_length(env ->> name) >= 4096 THEN -- where values are cut
            RETURN NULL;
        ELSIF env ? name THEN
            settings := settings || jsonb_build_object(name, env -> name);
        END IF;
    END LOOP;
    RETURN settings;
END
$$;
COMMENT ON FUNCTION rules.settings IS
    'The named variables of an environment; NULL if any may have been cut or left out.';

CREATE OR REPLACE FUNCTION rules.cu_settings(env jsonb, env_cut text[]) RETURNS jsonb
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT rules.settings(env, env_cut,
        '{ROC_GLOBAL_CU_MASK,HSA_CU_MASK,HSA_CU_MASK_SKIP_INIT,HSA_COOP_CU_COUNT,GPU_ENABLE_WGP_MODE}')
$$;
COMMENT ON FUNCTION rules.cu_settings IS 'The variables that rules.cu_mask reads.';

CREATE OR REPLACE FUNCTION rules.engine_settings(env jsonb, env_cut text[]) RETURNS jsonb
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT rules.settings(env, env_cut, '{HIPDNN_HEUR_POLICY_ORDER,HIPDNN_HEUR_CONFIG_PATH,
        HIPDNN_HEUR_FALLBACK_ENGINE_ORDER,HIPDNN_ENGINE_OVERRIDE_FILE,HIPDNN_DEFAULT_ENGINE}')
$$;
COMMENT ON FUNCTION rules.engine_settings IS 'The variables that rules.engine_order reads.';

CREATE OR REPLACE FUNCTION rules.hip_switch(setting text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT setting = 'true' OR setting ~ '^\s*[+-]?0*[1-9]'
$$;
COMMENT ON FUNCTION rules.hip_switch IS
    'Whether HIP takes a boolean setting as on: the word true, or a leading number other than 0.';
