-- Time i, from 0, of the n that a column of ledger.launches packs. The column holds the lowest byte of every time,
-- then the second of every time, and so on: four bytes of each, or eight. Not STRICT, so that it is inlined.
CREATE OR REPLACE FUNCTION rules.packed_time(bytes bytea, n integer, i integer) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT get_byte(bytes, i)
        + 256 * get_byte(bytes, n + i)
        + 65536 * get_byte(bytes, 2 * n + i)
        + 16777216::bigint * get_byte(bytes, 3 * n + i)
        + CASE WHEN length(bytes) = 4 * n THEN 0 ELSE (
            get_byte(bytes, 4 * n + i)
            | (get_byte(bytes, 5 * n + i) << 8)
            | (get_byte(bytes, 6 * n + i) << 16)
            | (get_byte(bytes, 7 * n + i) << 24)
        )::bigint << 32 END
$$;
