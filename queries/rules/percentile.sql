-- The duration that a share of a kernel's calls stay within: the middle of a bucket of their merged histograms.
CREATE OR REPLACE FUNCTION rules.percentile_ns(totals ledger.kernel_total[], share float8) RETURNS bigint
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS $$
    SELECT (2 ^ ((min(bucket) + 0.5::float8) / 16))::bigint
    FROM (
        SELECT bucket, sum(sum(weight)) OVER (ORDER BY bucket) / nullif(sum(sum(weight)) OVER (), 0) AS reached
        FROM (SELECT unnest(buckets) AS bucket, unnest(weights)::float8 AS weight FROM unnest(totals)) histogram
        GROUP BY bucket
    ) cumulative
    WHERE reached >= share
$$;
