-- Who holds GPUs that they never touch?
-- never_touched counts GPUs that a job did not use at all; idle also counts the time before and after it used them.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- the first day
    current_date::date AS until,        -- the last day
    20::integer AS top,                 -- how many rows
    NULL::text AS model,                -- only this model
    NULL::text AS cluster               -- only this cluster
)
SELECT account, user_name, round(sum(granted_hours)::numeric, 1) AS granted,
    round(sum(unused_hours)::numeric, 1) AS never_touched,
    round(sum(idle_hours)::numeric, 1) AS idle, round(100 * sum(idle_hours) / sum(granted_hours)) AS idle_percent
FROM usage_daily u, asked
WHERE day BETWEEN since AND until
  AND (asked.model IS NULL OR u.model = asked.model)
  AND (asked.cluster IS NULL OR u.cluster = asked.cluster)
GROUP BY account, user_name
HAVING sum(idle_hours) > 0
ORDER BY sum(unused_hours) DESC, sum(idle_hours) DESC, account, user_name
LIMIT (SELECT top FROM asked);
