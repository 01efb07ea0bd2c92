-- The duration that a share of a kernel's calls stay within: the middle of a bucket of their merged histograms.
-- Each histogram is either in a total or packed. A packed one has two bytes for each bucket's number, and then
-- each weight as a float without its sign: a byte for the exponent, and three for the fraction.
CREATE OR REPLACE FUNCTION rules.percentile_ns(totals ledger.kernel_total[], histograms bytea[], share float8)
RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT (2 ^ ((min(bucket) + 0.5::float8) / 16))::bigint
    FROM (
        SELECT bucket, sum(sum(weight)) OVER (ORDER BY bucket) / nullif(sum(sum(weight)) OVER (), 0) AS reached
        FROM (
            SELECT unnest(buckets) AS bucket, unnest(weights)::float8 AS weight FROM unnest(totals)
            UNION ALL
            SELECT 256 * get_byte(h, b) + get_byte(h, b + 1),
                2::float8 ^ (get_byte(h, w) - 151)
                    * (16777216 + 65536 * get_byte(h, w + 1) + 256 * get_byte(h, w + 2) + get_byte(h, w + 3))
            FROM (
                SELECT h, generate_series(0, length(h) / 3 - 1, 2) AS b,
                    generate_series(length(h) / 3, length(h) - 1, 4) AS w
                FROM unnest(histograms) h
            ) packed
            WHERE get_byte(h, w) > 0
        ) histogram
        GROUP BY bucket
    ) cumulative
    WHERE reached >= share
$$;
