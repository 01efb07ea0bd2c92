-- The kernels whose mean differs by 5% or more, or that only one job ran, by the share of time at stake.
WITH this AS (
    SELECT symbol, kernel, mean_ns, share FROM job_kernels WHERE job_key = $1 AND calls > 0
), other AS (
    SELECT symbol, kernel, mean_ns, share FROM job_kernels WHERE job_key = $2 AND calls > 0
), paired AS (
    SELECT coalesce(this.kernel, other.kernel) AS kernel, this.mean_ns AS this_mean_ns, other.mean_ns AS other_mean_ns,
        this.mean_ns::float8 / nullif(other.mean_ns, 0) AS ratio, greatest(this.share, other.share) AS share
    FROM this FULL JOIN other USING (symbol)
    WHERE EXISTS (SELECT FROM this) AND EXISTS (SELECT FROM other)
)
SELECT kernel, this_mean_ns, other_mean_ns, ratio
FROM paired
WHERE ratio IS NULL OR ratio NOT BETWEEN 1 / 1.05 AND 1.05
ORDER BY share * (1 - coalesce(least(ratio, 1 / nullif(ratio, 0)), 0)) DESC NULLS LAST, kernel
LIMIT 20
