-- How hardware, ranks and lists of them are named.

CREATE OR REPLACE FUNCTION rules.card_address(domain bigint, location_id bigint) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT lpad(to_hex(coalesce(domain, 0)), greatest(4, length(to_hex(domain))), '0') || ':'
        || lpad(to_hex(location_id >> 8), 2, '0') || ':' || lpad(to_hex(location_id >> 3 & 31), 2, '0') || '.0'
$$;

-- A GPU's UUID as rocminfo prints it.
CREATE OR REPLACE FUNCTION rules.gpu_uuid(unique_id numeric) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN unique_id = 0 THEN 'GPU-XX'
        ELSE 'GPU-' || lpad(to_hex(div(unique_id, 4294967296)::bigint), 8, '0')
            || lpad(to_hex(mod(unique_id, 4294967296)::bigint), 8, '0')
    END
$$;

-- Product names differ between makers of one model and are often missing, so the PCI id comes first.
CREATE OR REPLACE FUNCTION rules.model(device_id bigint, product_name text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    -- A model's further ids are mostly those of its SR-IOV functions, which have no product name.
    SELECT CASE
        WHEN to_hex(device_id) = '6860' THEN 'MI25'
        WHEN to_hex(device_id) IN ('738c', '738e') THEN 'MI100'
        WHEN to_hex(device_id) IN ('740f', '7410') THEN 'MI210'
        WHEN to_hex(device_id) = '740c' THEN 'MI250(X)' -- one id for the MI250 and the MI250X
        WHEN to_hex(device_id) = '7408' THEN 'MI250X'
        WHEN to_hex(device_id) = '74a0' THEN 'MI300A'
        WHEN to_hex(device_id) IN ('74a1', '74a9', '74b5', '74bd') THEN 'MI300X'
        WHEN to_hex(device_id) IN ('74a2', '74a8', '74b6', '74bc') THEN 'MI308X'
        WHEN to_hex(device_id) IN ('74a5', '74b9') THEN 'MI325X'
        WHEN to_hex(device_id) IN ('75a0', '75b0') THEN 'MI350X'
        WHEN to_hex(device_id) IN ('75a3', '75b3') THEN 'MI355X'
        ELSE coalesce(nullif(product_name, ''), 'device 0x' || to_hex(device_id), 'unknown')
    END
$$;

-- MPI's rank comes before Slurm's, because mpirun's children inherit their daemon's SLURM_PROCID.
CREATE OR REPLACE FUNCTION rules.rank(env jsonb, task integer) RETURNS integer
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce((
        SELECT (env ->> name)::integer
        FROM unnest('{RANK,OMPI_COMM_WORLD_RANK,PMIX_RANK,PMI_RANK,MV2_COMM_WORLD_RANK,PALS_RANKID,FLUX_TASK_RANK,
            SLURM_PROCID}'::text[]) WITH ORDINALITY AS variable (name, position)
        WHERE env ->> name ~ '^[0-9]{1,9}$'
        ORDER BY position LIMIT 1
    ), task)
$$;

-- Reads a list such as 0-3,8. Anything else gives NULL.
CREATE OR REPLACE FUNCTION rules.number_set(list text) RETURNS int4multirange
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT range_agg(int4range(least(low, high), greatest(low, high), '[]'))
    FROM regexp_matches(list, '([0-9]+)(?:-([0-9]+))?', 'g') AS item,
        LATERAL (SELECT item[1]::integer AS low, item[2]::integer AS high) bounds
    WHERE list ~ '^[0-9]{1,6}(-[0-9]{1,6})?(,[0-9]{1,6}(-[0-9]{1,6})?)*$'
$$;

-- Writes numbers as 0-3,8, and at most a dozen such stretches.
CREATE OR REPLACE FUNCTION public.number_list(numbers integer[]) RETURNS text
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE AS $$
    SELECT string_agg(
        CASE WHEN position = 13 THEN '…'
            ELSE concat_ws('-', lower(stretch), nullif(upper(stretch) - 1, lower(stretch))) END, ',')
    FROM unnest((SELECT range_agg(int8range(n, n, '[]')) FROM unnest(numbers) n WHERE n IS NOT NULL))
        WITH ORDINALITY AS stretches (stretch, position)
    WHERE position <= 13
$$;
COMMENT ON FUNCTION public.number_list IS
    'Writes a set of numbers as 0-3,8. After a dozen stretches it ends in an ellipsis.';

-- A user's text inside a sentence: quoted, escaped and of bounded length.
CREATE OR REPLACE FUNCTION rules.quoted(value text) RETURNS text
LANGUAGE sql STABLE PARALLEL SAFE AS $$
    SELECT to_json(CASE WHEN length(value) > 80 THEN left(value, 79) || '…' ELSE value END)::text
$$;
