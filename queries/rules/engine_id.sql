-- How hipDNN turns names into engine ids.

CREATE OR REPLACE FUNCTION public.engine_id(name text) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS $$
DECLARE
    bytes constant bytea := convert_to(name, 'UTF8');
    -- The hash is kept in halves, since bigint may not overflow. The prime is 2^40 + 435.
    high bigint := x'cbf29ce4'::bigint;
    low bigint := x'84222325'::bigint;
BEGIN
    FOR i IN 0 .. length(bytes) - 1 LOOP
        low := low # get_byte(bytes, i);
        high := (high * 435 + (low * 435 >> 32) + (low << 8)) & 4294967295;
        low := low * 435 & 4294967295;
    END LOOP;
    RETURN CASE WHEN name = '' THEN 0 ELSE (high << 32) | low END;
END
$$;
COMMENT ON FUNCTION public.engine_id IS
    'hipDNN''s id for an engine name: its 64-bit FNV-1a hash as a signed number, and 0 for the empty name.';

CREATE OR REPLACE FUNCTION rules.engine_hex(id bigint) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT '0x' || upper(lpad(to_hex(id), 16, '0'))
$$;
COMMENT ON FUNCTION rules.engine_hex IS 'An engine id as hipdnn_list_engines prints it.';

CREATE OR REPLACE FUNCTION rules.hipdnn_list(setting text) RETURNS TABLE (place bigint, token text, id bigint)
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE ROWS 3 AS $$
    SELECT place, token, CASE
        WHEN token ~ '^0[xX]0*[0-9a-fA-F]{1,16}$'
            THEN ('x' || lpad(right(substr(token, 3), 16), 16, '0'))::bit(64)::bigint
        WHEN token !~ '^[+-]?[0-9]+$' THEN public.engine_id(token)
        WHEN token::numeric BETWEEN -9223372036854775808 AND 9223372036854775807 THEN token::bigint
        ELSE public.engine_id(token) END
    FROM string_to_table(setting, ',') WITH ORDINALITY AS listed (piece, place),
        btrim(piece, E' \t\n\r\f\x0b') AS token
    WHERE token <> ''
$$;
COMMENT ON FUNCTION rules.hipdnn_list IS
    'The entries of one of hipDNN''s comma lists, each a name or an id in hex or decimal.';

CREATE OR REPLACE FUNCTION rules.engines_named(env jsonb) RETURNS TABLE (variable text, token text, id bigint)
LANGUAGE sql IMMUTABLE PARALLEL SAFE ROWS 3 AS $$
    SELECT 'HIPDNN_HEUR_FALLBACK_ENGINE_ORDER', token, id
    FROM rules.hipdnn_list(env ->> 'HIPDNN_HEUR_FALLBACK_ENGINE_ORDER')
    UNION ALL
    SELECT 'HIPDNN_DEFAULT_ENGINE', token, public.engine_id(token)
    FROM btrim(env ->> 'HIPDNN_DEFAULT_ENGINE', E' \t\n\r\f\x0b') AS token WHERE token <> ''
$$;
COMMENT ON FUNCTION rules.engines_named IS
    'The engines that a process''s overrides name. '
    'The default engine is one name, even if it looks like an id or a list.';
