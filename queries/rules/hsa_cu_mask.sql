-- How ROCr reads HSA_CU_MASK (Flag::parse_masks): "gpus:cus;gpus:cus", up to the first set it cannot use.

CREATE OR REPLACE FUNCTION rules.cu_mask_pieces(list text, separator text) RETURNS text[]
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT trim_array(string_to_array(list, separator), (right(list, 1) = separator)::integer)
$$;
COMMENT ON FUNCTION rules.cu_mask_pieces IS 'Splits a part of HSA_CU_MASK. One separator at the end starts no piece.';

CREATE OR REPLACE FUNCTION rules.cu_mask_numbers(list text, highest integer) RETURNS bit(1024)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    nothing constant bit(1024) := 0::bit(1024);
    chosen bit(1024) := nothing;
    span bit(1024);
    repeated boolean := false;
    item text;
    ends text[];
    low bigint;
    high bigint;
BEGIN
    FOREACH item IN ARRAY rules.cu_mask_pieces(list, ',') LOOP
        IF item = '' THEN
            RETURN NULL;
        ELSIF item !~ '^(\+?[0-9]+)?(-(\+?[0-9]+)?)?-?$' THEN
            RETURN nothing;
        END IF;
        -- strtoul reads an empty end as 0 and saturates; ROCr keeps 32 bits.
        ends := rules.cu_mask_pieces(replace(item, '+', ''), '-');
        low := least(('0' || ends[1])::numeric, 18446744073709551615) % 4294967296;
        high := least(('0' || ends[cardinality(ends)])::numeric, 18446744073709551615) % 4294967296;
        IF high < low THEN
            RETURN nothing;
        ELSIF low = 4294967295 AND cardinality(ends) = 2 THEN
            low := 0; -- the runtime's counter wraps
        END IF;
        CONTINUE WHEN low > highest;
        span := rules.first_cus(least(high, highest)::integer + 1) # rules.first_cus(low::integer);
        repeated := repeated OR chosen & span <> nothing;
        chosen := chosen | span;
    END LOOP;
    RETURN CASE WHEN repeated THEN nothing ELSE chosen END;
END
$$;
COMMENT ON FUNCTION rules.cu_mask_numbers IS
    'The numbers up to highest in a list such as 0,2-4, as bits. '
    'None if ROCr rejects the list; NULL if it crashes on it.';

CREATE OR REPLACE FUNCTION rules.hsa_cu_masks(setting text, gpus integer, most_cus integer)
RETURNS bit(1024)[]
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    nothing constant bit(1024) := 0::bit(1024);
    masks bit(1024)[] := '{}';
    named bit(1024) := nothing;
    listed bit(1024);
    cus bit(1024);
    cu_set text;
    parts text[];
BEGIN
    FOREACH cu_set IN ARRAY rules.cu_mask_pieces(translate(setting, E'X \t\n\r\f\x0b', 'x'), ';') LOOP
        parts := rules.cu_mask_pieces(cu_set, ':');
        EXIT WHEN cardinality(parts) <> 2;
        IF substr(parts[2], 2, 1) = 'x' THEN
            EXIT WHEN parts[2] !~ '^0x[0-9a-fA-F]+$';
            cus := ('x' || lpad(right(substr(parts[2], 3), 256), 256, '0'))::bit(1024)
                & rules.first_cus((least(most_cus, 1024) / 32 + 1) * 32);
        ELSE
            cus := rules.cu_mask_numbers(parts[2], most_cus); -- ROCr also accepts the number after the last CU
        END IF;
        EXIT WHEN cus = nothing;
        listed := rules.cu_mask_numbers(parts[1], gpus);
        IF cus IS NULL OR listed IS NULL THEN
            RETURN NULL;
        END IF;
        EXIT WHEN listed = nothing OR listed & named <> nothing;
        named := named | listed;
        FOR hsa_index IN 0 .. least(gpus, 1023) LOOP
            IF get_bit(listed, 1023 - hsa_index) = 1 THEN
                masks[hsa_index] := cus;
            END IF;
        END LOOP;
    END LOOP;
    RETURN masks;
END
$$;
COMMENT ON FUNCTION rules.hsa_cu_masks IS
    'What HSA_CU_MASK allows each GPU, by HSA index, given the number of GPUs that ROCr exposes and the CUs of the '
    'largest. It has no element for a GPU that it leaves alone, and is NULL if the process crashes. '
    'A long setting takes milliseconds to read, so call it once for a process, and not for each GPU.';
