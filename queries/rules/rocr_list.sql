-- Reads ROCR_VISIBLE_DEVICES as ROCr does, given the UUIDs of the GPUs that the process may open.
--   picks  the positions chosen, from 0 and in order
--   stop   why the list ended early
--   fatal  whether hsa_init fails
CREATE OR REPLACE FUNCTION rules.rocr_list(
    list text, uuids text[], OUT picks integer[], OUT stop text, OUT fatal boolean)
LANGUAGE plpgsql STABLE PARALLEL SAFE AS $$
DECLARE
    gpus constant integer := cardinality(uuids);
    tokens text[] := string_to_array(list, ',');
    token text;
    matches integer[];
    pick bigint;
BEGIN
    picks := '{}';
    fatal := false;
    IF list IS NULL THEN
        picks := ARRAY(SELECT generate_series(0, gpus - 1));
        RETURN;
    END IF;
    IF list LIKE '%,' THEN
        tokens := trim_array(tokens, 1);
    END IF;

    FOREACH token IN ARRAY tokens[:gpus] LOOP
        token := btrim(token, E' \t\n\r\f\x0b');
        IF token = '' THEN
            SELECT '{}', 'has an empty entry, so the runtime fails to start', true INTO picks, stop, fatal;
            RETURN;
        ELSIF token ~ '^[Gg]' THEN
            matches := ARRAY(
                SELECT position - 1 FROM unnest(uuids) WITH ORDINALITY AS gpu (uuid, position)
                WHERE length(token) >= 5 AND uuid <> 'GPU-XX'
                  AND starts_with(upper(uuid), upper(token COLLATE "C")));
            pick := matches[1];
            stop := CASE WHEN pick IS NULL THEN 'matches no GPU'
                WHEN cardinality(matches) > 1 THEN 'matches several GPUs' END;
        ELSE
            pick := rules.c_int(token);
            stop := rules.index_fault(pick, gpus);
        END IF;
        stop := coalesce(stop, CASE WHEN pick = ANY (picks) THEN 'repeats a GPU' END);
        IF stop IS NOT NULL THEN
            stop := format('ends at %s, which %s', rules.quoted(token), stop);
            RETURN;
        END IF;
        picks := picks || pick::integer;
    END LOOP;
END $$;

-- What C makes of (int) strtol(token, &end, 0), or NULL unless the whole token is a number.
CREATE OR REPLACE FUNCTION rules.c_int(token text) RETURNS bigint
LANGUAGE plpgsql IMMUTABLE PARALLEL SAFE AS $$
DECLARE
    part constant text[] := regexp_match(lower(token), '^([+-]?)(?:0x([0-9a-f]+)|(0[0-7]*)|([1-9][0-9]*))$');
    base constant integer := CASE WHEN part[2] IS NOT NULL THEN 16 WHEN part[3] IS NOT NULL THEN 8 ELSE 10 END;
    value numeric := 0;
    digit text;
BEGIN
    IF part IS NULL THEN
        RETURN NULL;
    END IF;
    FOREACH digit IN ARRAY string_to_array(coalesce(part[2], part[3], part[4]), NULL) LOOP
        value := least(value * base + strpos('123456789abcdef', digit), 9223372036854775808);
    END LOOP;
    value := CASE WHEN part[1] = '-' THEN -value ELSE least(value, 9223372036854775807) END;
    RETURN value::bigint::bit(32)::integer;
END $$;

-- Why an entry of a device list is no index into a list of GPUs; NULL if it is one.
CREATE OR REPLACE FUNCTION rules.index_fault(pick bigint, gpus integer) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE
        WHEN pick IS NULL OR pick < 0 THEN 'is not a GPU number'
        WHEN pick >= gpus THEN 'is out of range: ' || CASE gpus
            WHEN 0 THEN 'no GPU is left'
            WHEN 1 THEN 'the only GPU left is number 0'
            ELSE 'the ' || gpus || ' GPUs left are numbered 0 to ' || gpus - 1 END
    END
$$;
