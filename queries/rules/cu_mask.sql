-- Which CUs does a HIP stream run on? HIP combines the stream's own mask with ROC_GLOBAL_CU_MASK and hands the
-- result to ROCr, which checks it against HSA_CU_MASK. rules.cu_mask, at the end, puts the steps together.

CREATE OR REPLACE FUNCTION rules.cu_mask_unknown(
    env jsonb, isa text, cu_count integer, hsa_index integer, most_cus integer) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE
        -- ROCr reads one 32-bit word more than the largest GPU fills, and that too must fit in bit(1024).
        WHEN env IS NULL OR isa IS NULL
            OR (cu_count BETWEEN 1 AND 992 AND most_cus BETWEEN 1 AND 992) IS NOT TRUE
            OR env ? 'HSA_CU_MASK' AND hsa_index IS NULL
            THEN 'the environment or the GPU is not fully known'
        WHEN env ->> 'HSA_COOP_CU_COUNT' = '1' THEN 'HSA_COOP_CU_COUNT changes how many CUs HIP believes the GPU has'
    END
$$;
COMMENT ON FUNCTION rules.cu_mask_unknown IS 'Why a stream''s CUs cannot be worked out; NULL if they can.';

CREATE OR REPLACE FUNCTION rules.hip_cu_report(
    stream bit, global bit, global_count integer, cu_count integer, wgp_mode boolean,
    OUT multiprocessors integer, OUT mask bit(1024))
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    nothing constant bit(1024) := 0::bit(1024);
    cus constant integer := coalesce(nullif(global_count, 0), cu_count);
    whole_gpu bit(1024);
BEGIN
    multiprocessors := CASE WHEN wgp_mode THEN cus / 2 ELSE cus END;

    IF global_count = 0 THEN
        whole_gpu := rules.first_cus(multiprocessors);
        mask := coalesce(nullif(stream & whole_gpu, nothing), whole_gpu);
    ELSIF stream IS NULL THEN -- with both a global mask and a stream's own, HIP writes nothing
        mask := global;
    END IF;
END
$$;
COMMENT ON FUNCTION rules.hip_cu_report IS
    'What HIP reports: multiProcessorCount, and the mask of hipExtStreamGetCUMask. It knows nothing of HSA_CU_MASK.';

CREATE OR REPLACE FUNCTION rules.hip_cu_request(
    stream bit, global bit, global_count integer, wgp_mode boolean, OUT mask bit(1024), OUT masked_by text)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    nothing constant bit(1024) := 0::bit(1024);
BEGIN
    IF global_count = 0 THEN
        mask := stream;
        masked_by := CASE WHEN stream IS NOT NULL THEN 'stream' END;
    ELSIF stream & global <> nothing THEN
        mask := stream & global;
        masked_by := 'ROC_GLOBAL_CU_MASK, stream';
    ELSE
        mask := global;
        masked_by := 'ROC_GLOBAL_CU_MASK';
    END IF;

    IF wgp_mode THEN -- each bit stands for two CUs, so each is written twice
        mask := replace(replace(right(mask::text, 512), '0', '00'), '1', '11')::bit(1024);
    END IF;
END
$$;
COMMENT ON FUNCTION rules.hip_cu_request IS
    'The CUs that HIP asks ROCr for, and the masks that they come from. NULL if it asks for none in particular.';

CREATE OR REPLACE FUNCTION rules.rocr_default_cus(
    allowed bit, cu_count integer, has_wgps boolean, skips_init boolean,
    OUT mask bit(1024), OUT masked_by text, OUT problem text)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    physical constant bit(1024) := rules.first_cus(cu_count);
BEGIN
    IF bit_count(allowed) = 0 OR skips_init THEN
        mask := physical;
    ELSIF has_wgps AND NOT rules.cus_are_paired(allowed & physical) THEN
        mask := physical;
        problem := 'HSA_CU_MASK is ignored: it splits a pair of CUs';
    ELSE
        mask := allowed & physical;
        masked_by := 'HSA_CU_MASK';
    END IF;
END
$$;
COMMENT ON FUNCTION rules.rocr_default_cus IS 'The CUs that ROCr gives a queue for which HIP asks nothing.';

CREATE OR REPLACE FUNCTION rules.rocr_refusal(asked bit, allowed bit, cu_count integer, has_wgps boolean) RETURNS text
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    whole_words constant bit(1024) := rules.first_cus((cu_count + 31) / 32 * 32);
    withheld constant bit(1024) := asked & ~(allowed & whole_words);
BEGIN
    IF bit_count(allowed) > 0 AND bit_count(withheld) > 0 THEN
        RETURN 'the stream cannot be created: it asks for CUs that HSA_CU_MASK withholds';
    ELSIF has_wgps AND NOT rules.cus_are_paired(asked & rules.first_cus(cu_count)) THEN
        RETURN 'the stream cannot be created: its mask splits a pair of CUs';
    END IF;
    RETURN NULL;
END
$$;
COMMENT ON FUNCTION rules.rocr_refusal IS 'Why ROCr refuses the CUs that HIP asks for; NULL if it gives them.';

CREATE OR REPLACE FUNCTION rules.cu_mask(
    env jsonb, isa text, cu_count integer, hsa_index integer, most_cus integer,
    hsa_masks bit[],    -- from rules.hsa_cu_masks
    requested bigint[], -- the words given to hipExtStreamCreateWithCUMask; NULL for any other stream
    OUT wgp_mode boolean, OUT hip_multiprocessors integer, OUT enabled_cus integer, OUT mask text,
    OUT hip_reported_mask text, OUT masked_by text, OUT problem text)
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    has_wgps constant boolean := isa ~ '^gfx[0-9]{2}[0-9a-f]{2}'; -- gfx10 and later
    skips_init constant boolean := (env ->> 'HSA_CU_MASK_SKIP_INIT' = '1') IS TRUE;
    stream constant bit(1024) := rules.cu_bits(requested);
    allowed bit(1024) := 0::bit(1024); -- by HSA_CU_MASK; no bits if it leaves this GPU alone
    global bit(1024) := 0::bit(1024);
    global_count integer := 0;
    reported bit(1024);
    asked bit(1024);
    enabled bit(1024);
BEGIN
    problem := rules.cu_mask_unknown(env, isa, cu_count, hsa_index, most_cus);
    IF problem IS NOT NULL THEN
        RETURN;
    END IF;

    -- What the variables say.
    wgp_mode := has_wgps AND coalesce(rules.hip_switch(env ->> 'GPU_ENABLE_WGP_MODE'), true);
    IF env ? 'HSA_CU_MASK' THEN
        allowed := CASE WHEN hsa_masks IS NOT NULL THEN coalesce(hsa_masks[hsa_index], allowed) END;
    END IF;
    IF env ? 'ROC_GLOBAL_CU_MASK' THEN
        SELECT * INTO global, global_count FROM rules.global_cu_mask(env ->> 'ROC_GLOBAL_CU_MASK', cu_count);
    END IF;
    IF allowed IS NULL OR global IS NULL THEN
        problem := CASE WHEN allowed IS NULL THEN 'HSA_CU_MASK' ELSE 'ROC_GLOBAL_CU_MASK' END
            || ' is malformed, or crashes the runtime on this GPU';
        RETURN;
    END IF;

    -- What HIP reports, and what it asks for.
    SELECT * INTO hip_multiprocessors, reported
    FROM rules.hip_cu_report(stream, global, global_count, cu_count, wgp_mode);
    SELECT * INTO asked, masked_by FROM rules.hip_cu_request(stream, global, global_count, wgp_mode);

    -- What ROCr does.
    IF asked IS NULL THEN
        SELECT * INTO enabled, masked_by, problem FROM rules.rocr_default_cus(allowed, cu_count, has_wgps, skips_init);
    ELSE
        problem := rules.rocr_refusal(asked, allowed, cu_count, has_wgps);
        enabled := CASE WHEN problem IS NULL THEN asked & rules.first_cus(cu_count) END;
    END IF;

    enabled_cus := bit_count(enabled);
    mask := rules.cu_hex(enabled);
    masked_by := CASE WHEN enabled_cus < cu_count THEN masked_by END;
    -- A stream that was refused cannot be asked for its mask.
    hip_reported_mask := CASE WHEN enabled IS NOT NULL OR stream IS NULL THEN rules.cu_hex(reported) END;
END
$$;
COMMENT ON FUNCTION rules.cu_mask(jsonb, text, integer, integer, integer, bit[], bigint[]) IS
    'The CUs that a stream really gets, beside what HIP reports. most_cus is the CUs of the largest GPU of ROCr.';
