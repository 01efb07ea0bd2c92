-- A value of HIP_VISIBLE_DEVICES, CUDA_VISIBLE_DEVICES or GPU_DEVICE_ORDINAL as HIP and OpenCL
-- take it in: without outer double quotes, and NULL where it then acts as unset.
CREATE OR REPLACE FUNCTION rules.hip_value(list text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN list = '' THEN '' ELSE nullif(regexp_replace(list, '^ *"(.*)" *$', '\1'), '') END
$$;

-- Reads such a value, given the UUIDs of HSA's GPUs. See rules.rocr_list for picks and stop.
CREATE OR REPLACE FUNCTION rules.hip_list(
    list text, uuids text[], rocm_release text, OUT picks integer[], OUT stop text)
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    gpus constant integer := cardinality(uuids);
    token text;
    pick bigint;
BEGIN
    picks := '{}';
    list := rules.hip_value(list);
    IF list IS NULL THEN
        picks := ARRAY(SELECT generate_series(0, gpus - 1));
        RETURN;
    END IF;

    FOREACH token IN ARRAY string_to_array(regexp_replace(list, '(.),$', '\1'), ',') LOOP
        IF NOT starts_with(token, 'GPU-') THEN
            pick := substring(token FROM '^(?:0|[1-9][0-9]{0,17})$');
            stop := rules.index_fault(pick, gpus);
        ELSIF rules.is_before(rocm_release, 6, 2) THEN
            stop := 'is a UUID, and ROCm before 6.2 takes only numbers here';
        ELSE
            SELECT min(position) - 1 INTO pick
            FROM unnest(uuids) WITH ORDINALITY AS gpu (uuid, position) WHERE starts_with(uuid, token);
            stop := CASE WHEN pick IS NULL THEN 'matches no GPU that is left' END;
        END IF;
        IF stop IS NOT NULL THEN
            stop := format('ends at %s, which %s', rules.quoted(token), stop);
            RETURN;
        END IF;
        IF NOT pick = ANY (picks) THEN
            picks := picks || pick::integer;
        END IF;
    END LOOP;
END $$;
