-- Which GPUs does a process see? Four filters apply, and each indexes what the one before left:
-- the device cgroup, ROCR_VISIBLE_DEVICES, the ISAs that ROCr knows, and HIP's or OpenCL's own list.

-- The variables that bear on it. Processes that agree in these share one derivation.
CREATE OR REPLACE FUNCTION rules.bears_on_visibility(name text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT name IN ('ROCR_VISIBLE_DEVICES', 'HIP_VISIBLE_DEVICES', 'CUDA_VISIBLE_DEVICES', 'GPU_DEVICE_ORDINAL',
            'HSA_XNACK', 'HSA_ENABLE_SRAMECC')
        OR starts_with(name, 'HSA_OVERRIDE_GFX_VERSION')
$$;

-- Those variables of an environment; NULL if it is unknown, or any of them may have been cut or left out.
CREATE OR REPLACE FUNCTION rules.visibility_env(env jsonb, env_cut text[]) RETURNS jsonb
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT coalesce(jsonb_object_agg(key, value), '{}')
    FROM jsonb_each(env)
    WHERE rules.bears_on_visibility(key)
    HAVING env IS NOT NULL
       AND NOT EXISTS (SELECT FROM unnest(env_cut) name WHERE name = '*' OR rules.bears_on_visibility(name))
$$;

-- The variable that HIP reads. It never combines the two.
CREATE OR REPLACE FUNCTION rules.hip_variable(env jsonb) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN rules.hip_value(env ->> 'HIP_VISIBLE_DEVICES') IS NULL THEN 'CUDA_VISIBLE_DEVICES'
        ELSE 'HIP_VISIBLE_DEVICES' END
$$;

-- Whether a device list says on purpose that there is to be no GPU.
CREATE OR REPLACE FUNCTION rules.means_no_gpu(list text) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(lower(btrim(list)) IN ('', '-1', 'none', 'void', 'cpu', 'nodevfiles'), false)
$$;

-- Whether one of the lists that HIP obeys says so.
CREATE OR REPLACE FUNCTION rules.is_kept_off_gpus(env jsonb) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT rules.means_no_gpu(env ->> 'ROCR_VISIBLE_DEVICES')
        OR rules.means_no_gpu(rules.hip_value(env ->> rules.hip_variable(env)))
$$;

-- The device lists that differ between two environments; none if either is unknown.
CREATE OR REPLACE FUNCTION rules.changed_lists(before jsonb, after jsonb) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ARRAY(
        SELECT name FROM unnest('{ROCR_VISIBLE_DEVICES,HIP_VISIBLE_DEVICES,CUDA_VISIBLE_DEVICES}'::text[]) name
        WHERE before IS NOT NULL AND after IS NOT NULL AND before -> name IS DISTINCT FROM after -> name)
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

-- The code for what HIP's list hides. Spaces are the cause if the list picks more GPUs without them.
CREATE OR REPLACE FUNCTION rules.hip_list_code(env jsonb, uuids text[], rocm_release text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE
        WHEN strpos(list, ' ') = 0 OR list !~ '^[0-9, ]*$' THEN 'hip_list'
        WHEN cardinality((rules.hip_list(replace(list, ' ', ''), uuids, rocm_release)).picks)
            <= cardinality((rules.hip_list(list, uuids, rocm_release)).picks) THEN 'hip_list'
        WHEN variable = 'HIP_VISIBLE_DEVICES' THEN 'hip_spaces'
        ELSE 'cuda_spaces'
    END
    FROM rules.hip_variable(env) variable, coalesce(env ->> variable, '') list
$$;

-- A hash of all that rules.visibility and the CU masks read of a topology, but for the UUIDs.
CREATE OR REPLACE FUNCTION rules.gpu_layout(topology uuid) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT md5(array_agg(
        ROW(node_id, type, name, capability, gfx_target_version, simd_count > 0, cu_count) ORDER BY node_id)::text)
    FROM ledger.agent WHERE topology_key = topology
$$;

-- A function's columns cannot be changed in place.
DROP FUNCTION IF EXISTS rules.visibility;

-- One row for each GPU of the topology. cuda_index is what CUDA_VISIBLE_DEVICES would select on its own.
-- hidden_code and cut_code say for rules what hidden_by and cut_short say for people: see rules.fix_for_hidden.
CREATE OR REPLACE FUNCTION rules.visibility(topology uuid, may_open integer[], env jsonb, rocm_release text)
RETURNS TABLE (
    node_id integer, accessible boolean, rocr_index integer, hsa_index integer, hip_index integer, cuda_index integer,
    opencl_index integer, hidden_by text, hidden_code text, opencl_hidden_by text, cut_short text, cut_code text,
    isa text, sdk_hsa boolean, sdk_hip boolean)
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
                THEN override.setting || ' names a processor that the runtime does not know' END AS unknown_override,
            CASE WHEN rules.is_too_new(coalesce(override.processor, name), rocm_release)
                THEN format('ROCm %s does not know %s', rocm_release, coalesce(override.processor, name)) END AS too_new
        FROM numbered LEFT JOIN rules.gfx_override(env, rocr_node, rocm_release) override ON true
        WHERE is_gpu
    ), rocr AS MATERIALIZED ( -- so that the list is read once, and not for each GPU
        SELECT picks, rules.left_out(env, 'ROCR_VISIBLE_DEVICES', stop) AS left_out,
            rules.cut_short(env, 'ROCR_VISIBLE_DEVICES', picks, stop) AS cut_short,
            fatal_override, NOT list.fatal AND fatal_override IS NULL AS starts,
            -- XNACK needs the consent of every GPU, and gfx10.1 to gfx12.0 refuse.
            env ->> 'HSA_XNACK' = '1'
                AND NOT EXISTS (SELECT FROM opened WHERE gfx_target_version BETWEEN 100100 AND 120099) AS xnack
        FROM rules.rocr_list(env ->> 'ROCR_VISIBLE_DEVICES', ARRAY(SELECT uuid FROM opened ORDER BY position)) list,
            (SELECT min(fatal) AS fatal_override FROM opened) overrides
    ), hsa AS (
        SELECT node_id, uuid, (row_number() OVER (ORDER BY array_position(picks, position)))::integer - 1 AS index
        FROM opened, rocr
        WHERE starts AND position = ANY (picks) AND unknown_override IS NULL AND too_new IS NULL
    ), list AS MATERIALIZED ( -- likewise
        SELECT variable, picks, rules.left_out(env, variable, stop) AS left_out,
            rules.cut_short(env, variable, picks, stop) AS cut_short,
            CASE WHEN variable = rules.hip_variable(env) THEN rules.hip_list_code(env, uuids, rocm_release) END AS code
        FROM unnest('{HIP_VISIBLE_DEVICES,CUDA_VISIBLE_DEVICES,GPU_DEVICE_ORDINAL}'::text[]) variable,
            (SELECT ARRAY(SELECT uuid FROM hsa ORDER BY index) AS uuids) left_by_hsa,
            rules.hip_list(env ->> variable, uuids, rocm_release)
    )
    SELECT node.node_id, opened.node_id IS NOT NULL,
        CASE WHEN rocr.starts THEN array_position(rocr.picks, opened.position) - 1 END,
        hsa.index,
        array_position(hip.picks, hsa.index) - 1,
        array_position(cuda.picks, hsa.index) - 1,
        array_position(opencl.picks, hsa.index) - 1,
        coalesce(from_hsa.words, CASE WHEN NOT hsa.index = ANY (hip.picks) THEN hip.left_out END),
        coalesce(from_hsa.code, CASE WHEN NOT hsa.index = ANY (hip.picks) THEN hip.code END),
        coalesce(from_hsa.words, CASE WHEN NOT hsa.index = ANY (opencl.picks) THEN opencl.left_out END),
        coalesce(rocr.cut_short, hip.cut_short),
        CASE WHEN rocr.cut_short IS NOT NULL THEN 'rocr_list' WHEN hip.cut_short IS NOT NULL THEN hip.code END,
        rules.isa(coalesce(opened.processor, node.name), node.capability, rocr.xnack, env),
        opened.node_id IS NOT NULL AND (node.type <> 'GPU' OR sdk.position >= 0),
        opened.node_id IS NOT NULL AND (node.type <> 'GPU' OR sdk.position >= 0 AND rules.sdk_position(
            coalesce(nullif(env ->> 'HIP_VISIBLE_DEVICES', ''), nullif(env ->> 'CUDA_VISIBLE_DEVICES', ''),
                env ->> 'GPU_DEVICE_ORDINAL'),
            sdk.position, node.uuid) >= 0)
    FROM node
    LEFT JOIN opened USING (node_id)
    LEFT JOIN hsa USING (node_id)
    CROSS JOIN rocr
    JOIN list hip ON hip.variable = rules.hip_variable(env)
    JOIN list cuda ON cuda.variable = 'CUDA_VISIBLE_DEVICES'
    JOIN list opencl ON opencl.variable = 'GPU_DEVICE_ORDINAL'
    CROSS JOIN LATERAL rules.sdk_position(env ->> 'ROCR_VISIBLE_DEVICES', opened.sdk_index, node.uuid) sdk (position)
    LEFT JOIN LATERAL (
        -- The first reason that hides the GPU from HSA. A list that stops the runtime picks nothing.
        SELECT code, words
        FROM (VALUES
            (1, 'cgroup', CASE WHEN opened.node_id IS NULL
                THEN 'the device cgroup does not let the process open it' END),
            (2, 'gfx_override', rocr.fatal_override),
            (3, 'rocr_list', CASE WHEN NOT opened.position = ANY (rocr.picks) THEN rocr.left_out END),
            (4, 'gfx_override', opened.unknown_override),
            (5, 'rocm_too_old', opened.too_new)) reasons (step, code, words)
        WHERE words IS NOT NULL
        ORDER BY step LIMIT 1
    ) from_hsa ON true
    WHERE node.is_gpu
$$;
