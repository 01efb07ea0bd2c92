-- How HIP reads ROC_GLOBAL_CU_MASK (clr's Device::getGlobalCUMask): hex, from the right, eight digits to a word.

CREATE OR REPLACE FUNCTION rules.global_cu_mask(
    setting text, cu_count integer, OUT mask bit(1024), OUT counted integer)
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    usable constant integer := least(cu_count, 1024) / 4; -- digits
    value constant text := CASE setting WHEN '' THEN ' ' ELSE coalesce(rules.hip_value(setting), '') END;
    digits constant text := regexp_replace(value, '^0[xX]', '');
    unread integer := length(digits);
    width integer;
    number text[];
    word bigint;
BEGIN
    -- HIP aborts on a device of under 32 CUs. It counts bytes, so other text cannot be cut as it would.
    IF digits <> '' AND usable < 8 OR octet_length(digits) <> unread OR strpos(digits, '\x') > 0 THEN
        RETURN;
    END IF;
    mask := 0::bit(1024);
    counted := 0;
    FOR digit IN 0 .. least(unread, usable) - 1 BY 8 LOOP
        -- For a last, short word HIP takes usable - 8 digits, and not the number that is left.
        width := CASE WHEN digit + 8 <= usable THEN 8 ELSE usable - 8 END;
        number := regexp_match(right(left(digits, unread), width), '^\s*([+-]?)(?:0[xX])?0*([0-9a-fA-F]+)');
        unread := unread - width;
        IF number IS NULL THEN
            counted := 0;
            EXIT;
        ELSIF length(number[2]) > 16 THEN -- stoul throws, and nothing catches it
            mask := NULL;
            counted := NULL;
            RETURN;
        END IF;
        word := ('x' || lpad(number[2], 16, '0'))::bit(64)::bigint;
        IF number[1] = '-' AND word <> 1::bigint << 63 THEN
            word := -word;
        END IF;
        -- All 64 bits are counted, and 32 kept.
        counted := counted + bit_count(word::bit(64));
        mask := mask | ((word & 4294967295)::bit(1024) << 4 * digit);
    END LOOP;
    IF counted NOT BETWEEN 1 AND 4 * usable - 1 THEN
        mask := 0::bit(1024);
        counted := 0;
    END IF;
END
$$;
COMMENT ON FUNCTION rules.global_cu_mask IS
    'The mask that HIP keeps from ROC_GLOBAL_CU_MASK, and the bits it counted: '
    '0 if it keeps none, NULL if it aborts or the text is not ASCII.';
