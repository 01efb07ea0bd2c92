-- Which GPUs does a process see? Four filters apply, and each indexes what the one before left:
-- the device cgroup, ROCR_VISIBLE_DEVICES, the ISAs that ROCr knows, and HIP's or OpenCL's own list.

-- The variables that bear on it. Processes that agree in these share one derivation.
CREATE OR REPLACE FUNCTION rules.bears_on_visibility(name text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT name IN ('ROCR_VISIBLE_DEVICES', 'HIP_VISIBLE_DEVICES', 'CUDA_VISIBLE_DEVICES', 'GPU_DEVICE_ORDINAL', 'HSA_XNACK', 'HSA_ENABLE_SRAMECC')
        OR starts_with(name, 'HSA_OVERRIDE_GFX_VERSION')
$$;

-- The variable that HIP reads. It never combines the two.
CREATE OR REPLACE FUNCTION rules.hip_variable(env jsonb) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN rules.hip_value(env ->> 'HIP_VISIBLE_DEVICES') IS NULL THEN 'CUDA_VISIBLE_DEVICES' ELSE 'HIP_VISIBLE_DEVICES' END
$$;

-- In plain words, why a device list leaves a GPU out.
CREATE OR REPLACE FUNCTION rules.left_out(env jsonb, variable text, stop text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN env ->> variable = '' THEN variable || ' is set but empty, which hides every GPU'
        ELSE variable || '=' || rules.quoted(env ->> variable) || ' ' || coalesce(stop, 'does not select it') END
$$;

-- The same, but only if a bad entry cost GPUs that the list names. -1 is the customary way to end a list.
CREATE OR REPLACE FUNCTION rules.cut_short(env jsonb, variable text, picks integer[], stop text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT rules.left_out(env, variable, stop)
    FROM unnest(string_to_array(env ->> variable, ',')) entry
    WHERE stop IS NOT NULL AND entry ~ '[0-9]' AND btrim(entry) <> '-1'
    HAVING count(DISTINCT btrim(entry)) > cardinality(picks)
$$;

-- One row for each GPU of the topology. cuda_index is what CUDA_VISIBLE_DEVICES would select on its own.
CREATE OR REPLACE FUNCTION rules.visibility(topology uuid, may_open integer[], env jsonb, rocm_release text)
RETURNS TABLE (node_id integer, accessible boolean, rocr_index integer, hsa_index integer, hip_index integer, cuda_index integer,
    opencl_index integer, hidden_by text, opencl_hidden_by text, cut_short text, isa text, sdk_hsa boolean, sdk_hip boolean)
LANGUAGE sql STABLE AS $$
    WITH node AS (
        SELECT node_id, type, name, capability, gfx_target_version, rules.gpu_uuid(coalesce(unique_id, 0)) AS uuid,
            coalesce(simd_count > 0, type = 'GPU') AS is_gpu
        FROM ledger.agent WHERE topology_key = topology
    ), numbered AS (
        SELECT *, count(*) OVER earlier AS rocr_node,
            (count(*) FILTER (WHERE is_gpu) OVER earlier)::integer AS position,
            count(*) FILTER (WHERE type = 'GPU') OVER earlier AS sdk_index
        FROM node
        WHERE NOT is_gpu OR node_id = ANY (may_open)
        WINDOW earlier AS (ORDER BY node_id ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING)
    ), opened AS (
        SELECT numbered.*, coalesce(override.processor, name) AS processor,
            CASE WHEN override.setting IS NOT NULL AND override.processor IS NULL
                THEN override.setting || ' is not MAJOR.MINOR.STEP, so the runtime fails to start' END AS fatal,
            CASE WHEN override.processor IS NOT NULL AND rules.features(override.processor) IS NULL
                    THEN override.setting || ' names a processor that the runtime does not know'
                WHEN rules.is_too_new(coalesce(override.processor, name), rocm_release)
                    THEN format('ROCm %s does not know %s', rocm_release, coalesce(override.processor, name)) END AS dropped
        FROM numbered LEFT JOIN rules.gfx_override(env, rocr_node, rocm_release) override ON true
        WHERE is_gpu
    ), rocr AS MATERIALIZED (
        SELECT picks, stop,
            coalesce((SELECT min(fatal) FROM opened), CASE WHEN list.fatal THEN rules.left_out(env, 'ROCR_VISIBLE_DEVICES', stop) END) AS fatal,
            -- XNACK needs the consent of every GPU, and gfx10.1 to gfx12.0 refuse.
            env ->> 'HSA_XNACK' = '1' AND NOT EXISTS (SELECT FROM opened WHERE gfx_target_version BETWEEN 100100 AND 120099) AS xnack
        FROM rules.rocr_list(env ->> 'ROCR_VISIBLE_DEVICES', ARRAY(SELECT uuid FROM opened ORDER BY position)) list
    ), hsa AS (
        SELECT node_id, uuid, (row_number() OVER (ORDER BY array_position(picks, position)))::integer - 1 AS index
        FROM opened, rocr
        WHERE position = ANY (picks) AND dropped IS NULL AND rocr.fatal IS NULL
    ), list AS MATERIALIZED (
        SELECT variable, picks, rules.left_out(env, variable, stop) AS left_out, rules.cut_short(env, variable, picks, stop) AS cut_short
        FROM unnest('{HIP_VISIBLE_DEVICES,CUDA_VISIBLE_DEVICES,GPU_DEVICE_ORDINAL}'::text[]) variable,
            rules.hip_list(env ->> variable, ARRAY(SELECT uuid FROM hsa ORDER BY index), rocm_release)
    )
    SELECT node.node_id, opened.node_id IS NOT NULL,
        CASE WHEN rocr.fatal IS NULL THEN array_position(rocr.picks, opened.position) - 1 END,
        hsa.index,
        array_position(hip.picks, hsa.index) - 1,
        array_position(cuda.picks, hsa.index) - 1,
        array_position(opencl.picks, hsa.index) - 1,
        coalesce(below.hidden_by, CASE WHEN NOT hsa.index = ANY (hip.picks) THEN hip.left_out END),
        coalesce(below.hidden_by, CASE WHEN NOT hsa.index = ANY (opencl.picks) THEN opencl.left_out END),
        (SELECT coalesce(rules.cut_short(env, 'ROCR_VISIBLE_DEVICES', picks, stop), (SELECT cut_short FROM list WHERE variable = rules.hip_variable(env))) FROM rocr),
        rules.isa(coalesce(opened.processor, node.name), node.capability, rocr.xnack, env),
        opened.node_id IS NOT NULL AND (node.type <> 'GPU' OR sdk.position >= 0),
        opened.node_id IS NOT NULL AND (node.type <> 'GPU' OR sdk.position >= 0 AND rules.sdk_position(
            coalesce(nullif(env ->> 'HIP_VISIBLE_DEVICES', ''), nullif(env ->> 'CUDA_VISIBLE_DEVICES', ''), env ->> 'GPU_DEVICE_ORDINAL'),
            sdk.position, node.uuid) >= 0)
    FROM node
    LEFT JOIN opened USING (node_id)
    LEFT JOIN hsa USING (node_id)
    CROSS JOIN rocr
    JOIN list hip ON hip.variable = rules.hip_variable(env)
    JOIN list cuda ON cuda.variable = 'CUDA_VISIBLE_DEVICES'
    JOIN list opencl ON opencl.variable = 'GPU_DEVICE_ORDINAL'
    CROSS JOIN LATERAL rules.sdk_position(env ->> 'ROCR_VISIBLE_DEVICES', opened.sdk_index, node.uuid) sdk (position)
    CROSS JOIN LATERAL (SELECT CASE
        WHEN opened.node_id IS NULL THEN 'the device cgroup does not let the process open it'
        WHEN rocr.fatal IS NOT NULL THEN rocr.fatal
        WHEN NOT opened.position = ANY (rocr.picks) THEN rules.left_out(env, 'ROCR_VISIBLE_DEVICES', rocr.stop)
        ELSE opened.dropped END AS hidden_by) below
    WHERE node.is_gpu
$$;
