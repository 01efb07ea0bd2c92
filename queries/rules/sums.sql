-- Users' programs report their own counts and times, and enough of them add up to more than a bigint holds.
-- Such a sum is unknown. As an error it would break every query that touches it.
CREATE OR REPLACE FUNCTION rules.as_bigint(total numeric) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN abs(total) < 9e18 THEN total::bigint END
$$;
