-- The fixes that change a process's variables. Each is for any POSIX shell, and none holds a user's text.

-- Earlier rules had these.
DROP FUNCTION IF EXISTS rules.keep_to_grant(), rules.fix_for_hidden(text, jsonb, boolean);

-- Unsets those variables of an environment whose names match; NULL if there are none.
CREATE OR REPLACE FUNCTION rules.unset(env jsonb, pattern text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT 'unset ' || string_agg(name, ' ' ORDER BY name COLLATE "C")
    FROM jsonb_object_keys(env) name
    WHERE name ~ pattern AND name ~ '^[A-Z0-9_]+$'
$$;

CREATE OR REPLACE FUNCTION rules.unset_overrides(env jsonb) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(rules.unset(env, '^HSA_OVERRIDE_GFX_VERSION(_[0-9]+)?$'), 'unset HSA_OVERRIDE_GFX_VERSION')
$$;

-- ROCr's number for a GPU is its place among those that the process may open.
CREATE OR REPLACE FUNCTION rules.rocr_number(accessible integer[], node_id integer) RETURNS integer
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT count(*)::integer FROM unnest(accessible) node WHERE node < node_id HAVING node_id = ANY (accessible)
$$;

-- Leaves a process with exactly the wanted GPUs; NULL unless it may open them all.
CREATE OR REPLACE FUNCTION rules.select_gpus(accessible integer[], wanted integer[]) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT 'export ROCR_VISIBLE_DEVICES=' || string_agg(rules.rocr_number(accessible, node)::text, ',' ORDER BY node)
        || '; unset HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES'
    FROM unnest(wanted) node
    WHERE wanted <@ accessible
$$;

-- ROCr's number for each of Slurm's, as a list; NULL if they are the same. -1 stands for a GPU that is out of reach.
CREATE OR REPLACE FUNCTION rules.slurm_to_rocr(topology uuid, accessible integer[]) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE AS $$
    SELECT string_agg(coalesce(rocr, -1)::text, ',' ORDER BY slurm)
    FROM generate_series(0, (SELECT max(gres_index) FROM cache.gpu WHERE topology_key = topology)) slurm
    LEFT JOIN cache.gpu ON topology_key = topology AND gres_index = slurm
    CROSS JOIN rules.rocr_number(accessible, node_id) rocr
    HAVING bool_or(rocr <> slurm)
$$;

-- Leaves a process with the GPUs that its job was given, whichever those are in the next run.
-- Where the grant is unknown, that is all that it may open.
CREATE OR REPLACE FUNCTION rules.reset_lists(
    scheduler text, env jsonb, topology uuid, accessible integer[], granted integer[],
    OUT command text, OUT remark text)
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    slurm_list constant text := '${SLURM_STEP_GPUS:-$SLURM_JOB_GPUS}';
    numbers text;
BEGIN
    command := 'unset ROCR_VISIBLE_DEVICES HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES';
    IF accessible IS NULL THEN
        remark := 'each list counts from 0 within what the cgroup and the list before it leave';
    ELSIF granted IS NULL THEN
        remark := format('or list only its own GPUs, by the numbers 0 to %s', cardinality(accessible) - 1);
    ELSIF accessible <@ granted THEN
        remark := 'the cgroup already picks the GPUs';
    ELSIF scheduler = 'slurm' AND env ?| '{SLURM_STEP_GPUS,SLURM_JOB_GPUS}' THEN
        numbers := rules.slurm_to_rocr(topology, accessible);
        command := format('export ROCR_VISIBLE_DEVICES=%s; unset HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES', coalesce(
            '$(for g in $(echo ' || slurm_list || ' | tr , " "); do echo ' || numbers
                || ' | cut -d, -f$((g + 1)); done | paste -sd, -)',
            slurm_list));
        remark := CASE WHEN numbers IS NOT NULL
            THEN 'in each task: Slurm and ROCr number this host''s GPUs differently' END;
    ELSE
        -- Nothing in its environment names the grant, so only confinement can follow it.
        command := NULL;
    END IF;
END $$;

-- The same as a fix.
CREATE OR REPLACE FUNCTION rules.fix_to_reset_lists(
    scheduler text, env jsonb, topology uuid, accessible integer[], granted integer[]) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN command IS NOT NULL THEN rules.remarked(command, remark)
        ELSE rules.fix_to_confine(scheduler, 'then set no *_VISIBLE_DEVICES of your own') END
    FROM rules.reset_lists(scheduler, env, topology, accessible, granted)
$$;

-- No shell can mend a list that the program writes after it has started.
CREATE OR REPLACE FUNCTION rules.fix_for_own_list(variable text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT 'The program sets ' || variable || ' itself. Have it leave ROCR_VISIBLE_DEVICES as it finds it, '
        || 'and choose among those GPUs with HIP_VISIBLE_DEVICES, counting from 0.'
$$;

-- The line to paste when a GPU is hidden, given a code of rules.chain.
-- left_by_rocr is what ROCr lists in the job's processes on that host, taken together.
CREATE OR REPLACE FUNCTION rules.fix_for_hidden(
    code text, scheduler text, env jsonb, own_lists text[], topology uuid, accessible integer[], granted integer[],
    left_by_rocr integer[])
RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE
        WHEN code = 'cgroup' THEN CASE scheduler
            WHEN 'slurm' THEN format('srun --gres=gpu:%s ...  # give the step the job''s GPUs', gpus)
            WHEN 'container' THEN 'docker run --device=/dev/kfd --device=/dev/dri ...'
            ELSE rules.fix_to_ask_for(scheduler, gpus, gpus, 'where the program itself runs')
        END
        WHEN code = 'gfx_override' THEN rules.unset_overrides(env)
        WHEN code IN ('rocm_too_old', 'not_listed')
            THEN 'rocminfo  # in the job''s environment; then load a ROCm that lists these GPUs'
        WHEN variable = ANY (own_lists) THEN rules.fix_for_own_list(variable)
        WHEN code IN ('hip_spaces', 'cuda_spaces')
            THEN format('export %1$s=$(echo "$%1$s" | tr -d " ")  # the list may hold no spaces', variable)
        WHEN code = 'hip_list' AND env ? 'ROCR_VISIBLE_DEVICES'
            AND (left_by_rocr @> granted AND left_by_rocr <@ granted) IS NOT FALSE
            THEN 'unset HIP_VISIBLE_DEVICES CUDA_VISIBLE_DEVICES  # they count from 0 within ROCR_VISIBLE_DEVICES'
        ELSE rules.fix_to_reset_lists(scheduler, env, topology, accessible, granted)
    END
    FROM coalesce(cardinality(granted), 1) gpus, LATERAL (
        SELECT CASE code WHEN 'rocr_list' THEN 'ROCR_VISIBLE_DEVICES' ELSE rules.hip_variable(env) END AS variable
    ) at_fault
$$;

-- The variable that tells the ranks on a host apart. Where there is no local rank, ranks are taken to be dealt
-- to hosts in blocks. NULL if the rank is known only from the cgroup.
CREATE OR REPLACE FUNCTION rules.local_rank_variable(env jsonb) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT name
    FROM unnest('{LOCAL_RANK,RANK,OMPI_COMM_WORLD_LOCAL_RANK,OMPI_COMM_WORLD_RANK,PMIX_RANK,PMI_RANK,
        MV2_COMM_WORLD_RANK,PALS_RANKID,FLUX_TASK_RANK,SLURM_LOCALID,SLURM_PROCID}'::text[])
        WITH ORDINALITY AS variable (name, position)
    WHERE env ->> name ~ '^[0-9]{1,9}$'
    ORDER BY position LIMIT 1
$$;

-- Gives each rank one of the job's GPUs, in turn; NULL if no variable can. hip_nodes is what a rank sees now.
CREATE OR REPLACE FUNCTION rules.spread_ranks(
    scheduler text, env jsonb, topology uuid, accessible integer[], granted integer[], hip_nodes integer[])
RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE
        WHEN cardinality(hip_nodes) < 2 OR hip_nodes IS NULL OR NOT (hip_nodes @> granted AND hip_nodes <@ granted)
            THEN CASE WHEN granted <@ accessible
                THEN (rules.reset_lists(scheduler, env, topology, accessible, granted)).command
                    || '; export HIP_VISIBLE_DEVICES=$((' || rank || ' % ' || cardinality(granted) || '))' END
        WHEN rules.hip_value(env ->> list) IS NULL
            THEN 'export HIP_VISIBLE_DEVICES=$((' || rank || ' % ' || cardinality(hip_nodes) || '))'
        ELSE 'export HIP_VISIBLE_DEVICES=$(echo "$' || list || '" | cut -d, -f$((' || rank || ' % '
            || cardinality(hip_nodes) || ' + 1))); unset CUDA_VISIBLE_DEVICES'
    END
    FROM rules.local_rank_variable(env) rank, rules.hip_variable(env) list
$$;
