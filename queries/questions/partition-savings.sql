-- How many cards would be freed if the jobs that fit a partition ran on one?
-- cards_freed is a mean over the hours in which the model was watched, with partitions packed perfectly.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- the first day
    current_date::date AS until,        -- the last day
    NULL::text AS cluster               -- only this cluster
), watched AS (
    SELECT c.cluster, model, count(*) AS hours
    FROM capacity_hourly c, asked
    WHERE hour >= since AND hour < until + 1 AND present_hours + unknown_grant_hours > 0
    GROUP BY c.cluster, model
), fit AS (
    SELECT f.cluster, model, partitions, count(*) AS jobs,
        sum(touched_hours - beyond) AS touched, sum(freed_hours * (1 - beyond / touched_hours)) AS freed
    FROM job_partition_fit f, asked, LATERAL (
        -- A job that reaches beyond the period counts only with its hours within it.
        SELECT CASE WHEN f.started_at < since OR last_hour >= until + 1 THEN (
            SELECT coalesce(sum(touched_hours), 0) FROM job_usage_hourly
            WHERE job_key = f.job_key AND model = f.model AND (hour < since OR hour >= until + 1)
        ) ELSE 0 END AS beyond
    ) outside
    WHERE last_hour >= since AND f.started_at < until + 1 AND (asked.cluster IS NULL OR f.cluster = asked.cluster)
    GROUP BY f.cluster, model, partitions
)
SELECT cluster, model, coalesce('1/' || partitions, 'any') AS fits, sum(jobs) AS jobs,
    round(sum(touched)::numeric, 1) AS touched_hours,
    round(sum(freed)::numeric, 1) AS freed_hours, round(sum(freed / hours)::numeric, 1) AS cards_freed
FROM fit LEFT JOIN watched USING (cluster, model)
GROUP BY cluster, model, ROLLUP (partitions)
ORDER BY cluster, model, partitions;
