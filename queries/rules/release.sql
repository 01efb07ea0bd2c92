-- Whether a ROCm release is older than major.minor. An unknown release counts as the newest.
CREATE OR REPLACE FUNCTION rules.is_before(rocm_release text, major integer, minor integer) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(
        regexp_match(rocm_release, '^([0-9]{1,4})\.([0-9]{1,4})')::integer[] < ARRAY[major, minor], false)
$$;

-- ROCm 10.0 has HIP 7.15, and outside its usual folder only that number shows. There is no ROCm 7.15.
CREATE OR REPLACE FUNCTION rules.release_of(reported text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE reported WHEN '7.15' THEN '10.0' ELSE reported END
$$;
