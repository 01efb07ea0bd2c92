-- Which CUs does a HIP stream run on? HIP combines the stream's own mask with ROC_GLOBAL_CU_MASK and hands the
-- result to ROCr, which checks it against HSA_CU_MASK.

CREATE OR REPLACE FUNCTION rules.cu_mask(
    env jsonb, isa text, cu_count integer, hsa_index integer, hsa_gpus integer, most_cus integer,
    requested bigint[], -- the words given to hipExtStreamCreateWithCUMask; NULL for any other stream
    OUT wgp_mode boolean, OUT hip_multiprocessors integer, OUT enabled_cus integer, OUT mask text,
    OUT hip_reported_mask text, OUT masked_by text, OUT problem text)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    nothing constant bit(1024) := 0::bit(1024);
    physical constant bit(1024) := rules.first_cus(cu_count);
    has_wgps constant boolean := isa ~ '^gfx[0-9]{2}[0-9a-f]{2}';
    stream constant bit(1024) := rules.cu_bits(requested);
    allowed bit(1024) := nothing; -- by HSA_CU_MASK, if it names this GPU
    global bit(1024) := nothing;
    counted integer := 0;
    reported bit(1024);
    queue bit(1024); -- what HIP asks of ROCr, if anything
BEGIN
    IF env IS NULL OR isa IS NULL OR (cu_count BETWEEN 1 AND 992 AND most_cus BETWEEN 1 AND 992) IS NOT TRUE
        OR env ? 'HSA_CU_MASK' AND hsa_index IS NULL THEN
        problem := 'the environment or the GPU is not fully known';
        RETURN;
    ELSIF env ->> 'HSA_COOP_CU_COUNT' = '1' THEN
        problem := 'HSA_COOP_CU_COUNT changes how many CUs HIP believes the GPU has';
        RETURN;
    END IF;
    wgp_mode := has_wgps AND coalesce(rules.hip_switch(env ->> 'GPU_ENABLE_WGP_MODE'), true);
    IF env ? 'HSA_CU_MASK' THEN
        allowed := rules.hsa_cu_mask(env ->> 'HSA_CU_MASK', hsa_index, hsa_gpus, most_cus);
    END IF;
    IF env ? 'ROC_GLOBAL_CU_MASK' THEN
        SELECT * INTO global, counted FROM rules.global_cu_mask(env ->> 'ROC_GLOBAL_CU_MASK', cu_count);
    END IF;
    IF allowed IS NULL OR global IS NULL THEN
        problem := CASE WHEN allowed IS NULL THEN 'HSA_CU_MASK' ELSE 'ROC_GLOBAL_CU_MASK' END
            || ' is malformed, or crashes the runtime on this GPU';
        RETURN;
    END IF;

    -- What HIP says. It knows nothing of HSA_CU_MASK.
    hip_multiprocessors := coalesce(nullif(counted, 0), cu_count) / (1 + wgp_mode::integer);
    IF counted = 0 THEN
        reported := rules.first_cus(hip_multiprocessors);
        reported := coalesce(nullif(stream & reported, nothing), reported);
        queue := stream;
    ELSE
        reported := CASE WHEN stream IS NULL THEN global END; -- asked about a stream, it then writes nothing
        queue := coalesce(nullif(stream & global, nothing), global);
    END IF;
    masked_by := concat_ws(', ', CASE WHEN counted > 0 THEN 'ROC_GLOBAL_CU_MASK' END,
        CASE WHEN queue IN (stream, stream & global) THEN 'stream' END);
    IF wgp_mode THEN -- each bit stands for two CUs
        queue := replace(replace(right(queue::text, 512), '0', '00'), '1', '11')::bit(1024);
    END IF;

    -- What ROCr does.
    IF queue IS NULL THEN
        queue := physical;
        IF allowed <> nothing AND env ->> 'HSA_CU_MASK_SKIP_INIT' IS DISTINCT FROM '1' THEN
            IF has_wgps AND NOT rules.cus_are_paired(allowed & physical) THEN
                problem := 'HSA_CU_MASK is ignored: it splits a pair of CUs';
            ELSE
                queue := allowed;
                masked_by := 'HSA_CU_MASK';
            END IF;
        END IF;
    ELSIF allowed <> nothing AND queue & ~(allowed & rules.first_cus((cu_count + 31) / 32 * 32)) <> nothing THEN
        queue := NULL;
        problem := 'the stream cannot be created: it asks for CUs that HSA_CU_MASK withholds';
    ELSIF has_wgps AND NOT rules.cus_are_paired(queue & physical) THEN
        queue := NULL;
        problem := 'the stream cannot be created: its mask splits a pair of CUs';
    END IF;
    hip_reported_mask := CASE WHEN queue IS NOT NULL OR stream IS NULL THEN rules.cu_hex(reported) END;
    enabled_cus := bit_count(queue & physical);
    mask := rules.cu_hex(queue & physical);
    masked_by := CASE WHEN enabled_cus < cu_count THEN masked_by END;
END
$$;
COMMENT ON FUNCTION rules.cu_mask IS
    'The CUs that a stream really gets, beside what HIP reports. hsa_gpus and most_cus are the number of GPUs that ROCr exposes and the CUs of the largest.';
