-- The phrases that findings share.

-- The subject of a sentence: "Rank 3", "4 ranks (0-3)" or, with no ranks known, "2 processes".
CREATE OR REPLACE FUNCTION rules.who(ranks integer[], processes bigint) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE count(DISTINCT rank)
        WHEN 0 THEN processes || CASE processes WHEN 1 THEN ' process' ELSE ' processes' END
        WHEN 1 THEN 'Rank ' || min(rank)
        ELSE count(DISTINCT rank) || ' ranks (' || public.number_list(ranks) || ')'
    END
    FROM unnest(ranks) rank
$$;

-- The same for rows of rules.process_group, each of which counts for all its members. A key may be given twice.
CREATE OR REPLACE FUNCTION rules.who(ranks integer[], process_keys uuid[]) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT rules.who(ranks, sum(stands_for)) FROM cache.process WHERE process_key = ANY (process_keys)
$$;

-- "GPU node 2" or "GPU nodes 2-5".
CREATE OR REPLACE FUNCTION rules.gpus(nodes integer[]) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN public.number_list(nodes) ~ '[-,]' THEN 'GPU nodes ' ELSE 'GPU node ' END
        || public.number_list(nodes)
$$;

-- The first of several like sentences, one for each host, and how many more there are.
CREATE OR REPLACE FUNCTION rules.first_host(sentences text[]) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT sentences[1] || CASE cardinality(sentences)
        WHEN 1 THEN ''
        WHEN 2 THEN ' Likewise on 1 more host.'
        ELSE ' Likewise on ' || cardinality(sentences) - 1 || ' more hosts.'
    END
$$;

-- The basis of a finding is observed only if all that it rests on is.
CREATE OR REPLACE FUNCTION rules.weaker(this text, that text) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT CASE WHEN this = 'observed' AND that = 'observed' THEN 'observed' ELSE 'inferred' END
$$;
CREATE OR REPLACE AGGREGATE rules.weakest(text) (sfunc = rules.weaker, stype = text, initcond = 'observed');

-- A host's name, safe to paste into a shell.
CREATE OR REPLACE FUNCTION rules.shell_word(name text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN name ~ '^[A-Za-z0-9][A-Za-z0-9._-]*$' THEN name ELSE 'HOST' END
$$;

CREATE OR REPLACE FUNCTION rules.utc(moment timestamptz) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT to_char(moment AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS "UTC"')
$$;
