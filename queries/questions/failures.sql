-- How often do jobs fail, by host and by cause?
-- It counts the jobs that ended in the period and whose end the scheduler told. A job counts on each of its hosts.
-- The cause is that of the finding which led to the failure. A column that is not grouped by shows *.
WITH asked AS NOT MATERIALIZED (SELECT
    'host'::text AS per,                -- any of: host, cause
    (current_date - 28)::date AS since, -- the first day
    current_date::date AS until,        -- the last day
    20::integer AS top,                 -- how many rows
    NULL::text AS cluster               -- only this cluster
), ended AS (
    SELECT job_key, j.cluster, label, ended_at, f.cause, coalesce(f.follows, scheduler_state) AS why
    FROM jobs j LEFT JOIN (SELECT * FROM job_findings WHERE code = 'JOB_FAILED') f USING (job_key), asked
    WHERE ended_at >= since AND ended_at < until + 1 AND started_at IS NOT NULL
      AND scheduler_state NOT IN ('PENDING', 'CONFIGURING', 'RUNNING', 'SUSPENDED')
      AND (asked.cluster IS NULL OR j.cluster = asked.cluster)
), placed AS (
    SELECT e.cluster, CASE WHEN per ~ 'host' THEN h.host ELSE '*' END AS host, cause AS own_cause, label, e.ended_at,
        CASE WHEN per ~ 'cause' THEN cause ELSE '*' END AS cause, CASE WHEN per ~ 'cause' THEN why ELSE '*' END AS why
    FROM ended e CROSS JOIN asked LEFT JOIN job_hosts h ON h.job_key = e.job_key AND per ~ 'host'
), counted AS (
    SELECT cluster, host, cause, why, sum(count(*)) OVER (PARTITION BY cluster, host) AS jobs,
        count(own_cause) AS failed, count(*) FILTER (WHERE own_cause <> 'job') AS not_their_fault,
        (array_agg(label ORDER BY ended_at DESC, label) FILTER (WHERE own_cause IS NOT NULL))[1] AS last_failed
    FROM placed
    GROUP BY cluster, host, cause, why
)
SELECT cluster, host, cause, why, jobs, failed, round(100 * failed / jobs, 1) AS percent, not_their_fault, last_failed
FROM counted
WHERE failed > 0
ORDER BY not_their_fault DESC, failed DESC, percent DESC, cluster, host, why
LIMIT (SELECT top FROM asked);
