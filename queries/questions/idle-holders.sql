-- Who holds GPUs that they never touch, or that have stalled?
-- never_touched counts GPUs that a job did not use at all; idle also counts the time before and after it used them.
-- stalled counts GPUs on which a job held memory and did no work. Those hours are not in idle.
-- Nothing is known of the use of the hours in no_data. Without a known grant, idle is empty.
-- cost is that of the idle and stalled hours, where their cards have a price in site_prices.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- the first day
    current_date::date AS until,        -- the last day
    20::integer AS top,                 -- how many rows
    NULL::text AS model,                -- only this model
    NULL::text AS cluster               -- only this cluster
), daily AS (
    SELECT day, cluster, model, account, user_name, granted_hours - scheduler_hours AS granted_hours,
        unused_hours, idle_hours, no_data_hours + scheduler_hours AS no_data_hours, 0 AS stalled_hours
    FROM usage_daily
    UNION ALL
    SELECT day, cluster, model, account, user_name, 0, 0, 0, 0, stalled_hours FROM stalls_daily
), holder AS (
    SELECT account, user_name, sum(granted_hours) AS granted, sum(unused_hours) AS unused, sum(idle_hours) AS idle,
        sum(stalled_hours) AS stalled, sum(no_data_hours) AS no_data,
        sum((idle_hours + stalled_hours) * card_hour) FILTER (WHERE idle_hours + stalled_hours > 0) AS cost
    FROM daily CROSS JOIN asked
    LEFT JOIN prices p ON (p.cluster, p.model) = (daily.cluster, daily.model) AND during @> day
    WHERE day BETWEEN since AND until
      AND (asked.model IS NULL OR daily.model = asked.model)
      AND (asked.cluster IS NULL OR daily.cluster = asked.cluster)
    GROUP BY account, user_name
)
SELECT account, user_name, round(granted::numeric, 1) AS granted,
    CASE WHEN granted > 0 THEN round(unused::numeric, 1) END AS never_touched,
    CASE WHEN granted > 0 THEN round(idle::numeric, 1) END AS idle,
    round(100 * idle / nullif(granted, 0)) AS idle_percent,
    round(stalled::numeric, 1) AS stalled, round(no_data::numeric, 1) AS no_data, round(cost::numeric, 2) AS cost
FROM holder
WHERE idle + stalled > 0
ORDER BY unused + holder.stalled DESC, holder.idle DESC, account, user_name
LIMIT (SELECT top FROM asked);
