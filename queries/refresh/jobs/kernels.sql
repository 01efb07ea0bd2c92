-- Sums the kernel totals of those jobs, and notes the difference that this makes to their days.
-- Needs:  recounted_job
-- Reads:  recounted_job, rules.kernel_total
-- Writes: cache.job_kernels, kernel_change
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
