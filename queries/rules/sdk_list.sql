-- Reads a device list as rocprofiler-sdk's own parser does, which differs from the runtimes'.
-- Gives the position of the first token that names the GPU, by its index or its UUID: the
-- index itself if the list is empty, -1 if no token does, and NULL if the parser would crash.
CREATE OR REPLACE FUNCTION rules.sdk_position(list text, index bigint, uuid text) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    WITH token AS (
        SELECT position - 1 AS position,
            substring(found[1] FROM '^[0-9]+$')::numeric AS number,
            CASE WHEN found[1] LIKE 'GPU-_%'
                THEN lower(substring(found[1] FROM '^GPU-\s*\+?(?:0[xX])?0*([0-9a-fA-F]*)')) END AS hex
        FROM regexp_matches(list, '[^, ]+', 'g') WITH ORDINALITY AS tokens (found, position)
    )
    SELECT CASE
        WHEN coalesce(list, '') = '' THEN index
        WHEN max(number) > 9223372036854775807 THEN NULL
        ELSE coalesce(min(position) FILTER (WHERE number = index OR hex = ltrim(substr(uuid, 5), '0X')), -1)
    END
    FROM token
$$;
