-- Whether a ROCm release is older than major.minor. An unknown release counts as the newest.
CREATE OR REPLACE FUNCTION rules.is_before(rocm_release text, major integer, minor integer) RETURNS boolean
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT coalesce(
        regexp_match(rocm_release, '^([0-9]{1,4})\.([0-9]{1,4})')::integer[] < ARRAY[major, minor], false)
$$;
