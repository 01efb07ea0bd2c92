-- The kernels whose mean differs by 5% or more, or that only one job ran, by the share of time at stake.
WITH this AS (SELECT symbol, kernel, mean_ns, share FROM job_kernels WHERE job_key = $1),
    other AS (SELECT symbol, kernel, mean_ns, share FROM job_kernels WHERE job_key = $2)
SELECT coalesce(this.kernel, other.kernel) AS kernel, this.mean_ns AS this_mean_ns, other.mean_ns AS other_mean_ns, ratio
FROM this FULL JOIN other USING (symbol), LATERAL (SELECT this.mean_ns::float8 / nullif(other.mean_ns, 0) AS ratio) change
WHERE coalesce(ratio NOT BETWEEN 1 / 1.05 AND 1.05, true) AND EXISTS (SELECT FROM this) AND EXISTS (SELECT FROM other)
ORDER BY greatest(this.share, other.share) * (1 - coalesce(least(ratio, 1 / nullif(ratio, 0)), 0)) DESC NULLS LAST, 1
LIMIT 20
