-- Users' programs report their own counts and times, and enough of them add up to more than a bigint holds.
-- Such a sum is unknown. As an error it would break every query that touches it.
CREATE OR REPLACE FUNCTION rules.as_bigint(total numeric) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT CASE WHEN abs(total) < 9e18 THEN total::bigint END
$$;

-- Rounds a line to hundredths, given the sum of the lines up to and with it. Lines so rounded add up to their rounded
-- sum, and each is off by less than a hundredth.
CREATE OR REPLACE FUNCTION rules.rounded_share(amount numeric, running_sum numeric) RETURNS numeric
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT round(running_sum, 2) - round(running_sum - amount, 2)
$$;
