-- How many GPU-hours did each kind of finding cost?
-- granted is all that the jobs held, idle the part that they did not touch,
-- and not_busy the part in which the GPUs did no work.
-- A job with several findings counts under each.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- jobs that ran on this day or later
    NULL::text AS cluster               -- only this cluster
)
SELECT code, count(DISTINCT job_key) AS jobs, round(sum(granted_hours)::numeric, 1) AS granted,
    round(sum(idle_hours)::numeric, 1) AS idle,
    round(sum(idle_hours + sampled_hours - coalesce(busy_hours, 0))::numeric, 1) AS not_busy,
    (array_agg(u.job_id ORDER BY idle_hours DESC, granted_hours DESC))[1] AS worst_job
FROM job_findings JOIN job_usage u USING (job_key), asked
WHERE last_hour >= since AND (asked.cluster IS NULL OR u.cluster = asked.cluster)
GROUP BY code
ORDER BY idle DESC, not_busy DESC, code;
