-- Sums the kernel totals of those jobs, and moves the days' totals by the difference.
-- Reads:  recounted_job, kernel_change, rules.kernel_total
-- Writes: cache.job_kernels, kernel_change, cache.kernel_day
WITH old AS (
    -- As an array, the keys are looked up one by one.
    DELETE FROM cache.job_kernels WHERE job_key = ANY (ARRAY(SELECT job_key FROM recounted_job))
    RETURNING cluster, day, sums
)
INSERT INTO kernel_change (sign, cluster, day, sums) SELECT -1, cluster, day, sums FROM old;

-- Calls that were not timed are taken to last as long as those that were.
WITH new AS (
    INSERT INTO cache.job_kernels (job_key, cluster, day, progress, parts, version, sums)
    SELECT job_key, cluster, day, progress, parts, version, ARRAY(
        SELECT ROW(kernel_key, coalesce(engine_id, 0), sum(calls), coalesce(round(
            sum(total_ns) * sum(calls) / nullif(sum(calls) FILTER (WHERE total_ns IS NOT NULL), 0)), 0)
        )::cache.kernel_sum
        FROM rules.kernel_total
        WHERE job_key = recounted_job.job_key AND kernel_key IS NOT NULL AND calls > 0
        GROUP BY kernel_key, coalesce(engine_id, 0))
    FROM recounted_job
    WHERE progress IS NOT NULL AND cluster IS NOT NULL
    RETURNING cluster, day, sums
)
INSERT INTO kernel_change (sign, cluster, day, sums) SELECT 1, cluster, day, sums FROM new;

INSERT INTO cache.kernel_day AS old (day, kernel_key, engine_id, cluster, jobs, calls, total_ns)
SELECT day, kernel_key, engine_id, cluster, sum(sign), sum(sign * calls), sum(sign * total_ns)
FROM kernel_change, unnest(sums)
GROUP BY day, kernel_key, engine_id, cluster
ON CONFLICT (day, kernel_key, engine_id, cluster) DO UPDATE
SET jobs = old.jobs + excluded.jobs, calls = old.calls + excluded.calls, total_ns = old.total_ns + excluded.total_ns;
