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

-- The first few of some names, and how many more there are.
CREATE OR REPLACE FUNCTION rules.some_of(names text[]) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT array_to_string(names[:4], ', ')
        || coalesce(' and ' || nullif(greatest(cardinality(names) - 4, 0), 0) || ' more', '')
$$;

-- "1 error", "2 errors", or NULL for none.
CREATE OR REPLACE FUNCTION rules.tally(number bigint, noun text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN number = 1 THEN '1 ' || noun WHEN number > 1 THEN number::text || ' ' || noun || 's' END
$$;

CREATE OR REPLACE FUNCTION rules.gib(bytes numeric) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$ SELECT round(bytes / 1073741824, 1) || ' GiB' $$;

-- A job as people know it: "job 17", a pod by its name, or "ann@gpu1, outside any job".
-- A container in a pod that runs Slurm has that pod's name.
CREATE OR REPLACE FUNCTION rules.job_called(scheduler text, job_id text, job_name text, account text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT CASE
        WHEN scheduler = 'kubernetes' THEN 'pod ' || coalesce(pod, id)
        WHEN scheduler = 'container' THEN coalesce('pod ' || pod, 'container ' || id) || ', outside any job'
        WHEN NOT rules.is_scheduled(scheduler) THEN id || ', outside any job'
        ELSE 'job ' || id
    END
    FROM (
        SELECT CASE WHEN job_id ~ '^[\w.~@-]{1,80}$' THEN job_id ELSE rules.quoted(job_id) END AS id,
            rules.quoted(account || '/' || job_name) AS pod
    ) names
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
