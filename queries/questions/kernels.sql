-- Which kernels take the most of the fleet's GPU time?
-- Only jobs that ran under the probe, or whose traces were imported, count. A partition's hour is a whole one here.
-- A kernel that was never timed has no hours.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- jobs that ran on this day or later
    current_date::date AS until,        -- and on no day after this
    20::integer AS top,                 -- how many rows
    NULL::text AS cluster               -- only this cluster
), summed AS (
    SELECT kernel_key, engine_id, sum(jobs) AS jobs, sum(calls) AS calls, nullif(sum(total_ns), 0) AS total_ns,
        sum(sum(total_ns)) OVER () AS all_ns
    FROM kernel_daily k, asked
    WHERE day BETWEEN since AND until AND (asked.cluster IS NULL OR k.cluster = asked.cluster)
    GROUP BY kernel_key, engine_id
    ORDER BY total_ns DESC NULLS LAST, kernel_key, engine_id
    LIMIT (SELECT top FROM asked)
)
SELECT round(total_ns / 3600e9, 1) AS gpu_hours, round(100 * total_ns / nullif(all_ns, 0), 1) AS percent, jobs, calls,
    round(total_ns / nullif(calls, 0) / 1000, 1) AS mean_us,
    coalesce(engine, '0x' || upper(lpad(to_hex(engine_id), 16, '0')), '') AS engine, kernel
FROM summed LEFT JOIN kernels USING (kernel_key) LEFT JOIN engine_catalogue USING (engine_id)
ORDER BY total_ns DESC NULLS LAST, kernel;
