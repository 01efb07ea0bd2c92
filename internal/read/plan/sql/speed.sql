-- How many times as fast the kernels that one model spent its time on ran on another, in the latest jobs on each.
-- Jobs that used several models or any partition are left out.
WITH job AS (
    SELECT job_key, min(model) AS model,
        row_number() OVER (PARTITION BY min(model) ORDER BY max(last_hour) DESC, job_key)
    FROM job_usage
    WHERE cluster = @cluster AND touched_hours > 0 AND last_hour >= @since AND started_at < @until
    GROUP BY job_key
    HAVING count(*) = 1 AND min(model) IN (@from, @to)
), whole AS (
    SELECT job_key, model FROM job
    WHERE row_number <= 2000 AND job_key NOT IN (
        SELECT job_key FROM job_hosts WHERE topology_key IN (SELECT topology_key FROM gpu_history WHERE partitions > 1))
), timed AS MATERIALIZED (
    SELECT job_key, kernel_key, calls, total_ns FROM job_kernel_sums
    WHERE job_key = ANY (ARRAY(SELECT job_key FROM whole)) AND total_ns > 0 AND calls > 0
), kernel AS (
    SELECT sum(total_ns) FILTER (WHERE model = @from) AS old_ns,
        sum(calls) FILTER (WHERE model = @from)
            * sum(total_ns) FILTER (WHERE model = @to) / sum(calls) FILTER (WHERE model = @to) AS new_ns
    FROM timed JOIN whole USING (job_key)
    GROUP BY kernel_key
)
SELECT count(new_ns) AS kernels, (sum(old_ns) FILTER (WHERE new_ns > 0) / sum(new_ns))::float8 AS factor,
    (sum(old_ns) FILTER (WHERE new_ns > 0) / sum(old_ns))::float8 AS part
FROM kernel
HAVING count(new_ns) > 0
