-- A CU mask is held as bit(1024) with CU 0 as the lowest, rightmost bit. That is room for three MI300X.

CREATE OR REPLACE FUNCTION rules.first_cus(n integer) RETURNS bit(1024)
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT ~0::bit(1024) >> (1024 - least(greatest(n, 0), 1024))
$$;
COMMENT ON FUNCTION rules.first_cus IS 'The mask of CUs 0 to n - 1.';

CREATE OR REPLACE FUNCTION rules.cu_bits(words bigint[]) RETURNS bit(1024)
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT coalesce(bit_or((word & 4294967295)::bit(1024) << (32 * (place::integer - 1))), 0::bit(1024))
    FROM unnest(words[:32]) WITH ORDINALITY AS given (word, place)
$$;
COMMENT ON FUNCTION rules.cu_bits IS 'The mask made of 32-bit words, lowest first, as HIP takes them.';

CREATE OR REPLACE FUNCTION rules.cu_hex(mask bit) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT '0x' || coalesce(nullif(ltrim(encode(substr(bit_send(mask), 5), 'hex'), '0'), ''), '0')
$$;
COMMENT ON FUNCTION rules.cu_hex IS 'A mask as one hex number, the way ROC_GLOBAL_CU_MASK is written.';

CREATE OR REPLACE FUNCTION rules.cus_are_paired(mask bit) RETURNS boolean
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT bit_count((mask # (mask >> 1)) & ('x' || repeat('5', 256))::bit(1024)) = 0
$$;
COMMENT ON FUNCTION rules.cus_are_paired IS
    'Whether a mask enables both CUs of each workgroup processor or neither.';
