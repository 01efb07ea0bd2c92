-- Who was granted how many GPU-hours, and used them, by week, account, user and model?
-- by_scheduler is the part of granted that no collector saw, and whose use is unknown.
-- A column that is not grouped by shows *.
WITH asked AS NOT MATERIALIZED (SELECT
    'week,account,user,model'::text AS per, -- any of: week, account, user, model
    (current_date - 28)::date AS since,     -- the first day
    current_date::date AS until,            -- the last day
    NULL::text AS account,                  -- only this account
    NULL::text AS user,                     -- only this user
    NULL::text AS model,                    -- only this model
    NULL::text AS cluster                   -- only this cluster
), labelled AS (
    SELECT CASE WHEN per ~ 'week' THEN date_trunc('week', day::timestamp)::date END AS week,
        CASE WHEN per ~ 'account' THEN u.account ELSE '*' END AS account,
        CASE WHEN per ~ 'user' THEN user_name ELSE '*' END AS user_name,
        CASE WHEN per ~ 'model' THEN u.model ELSE '*' END AS model,
        granted_hours, touched_hours, busy_hours, no_data_hours, scheduler_hours, energy_kwh
    FROM usage_daily u, asked
    WHERE day BETWEEN since AND until
      AND (asked.model IS NULL OR u.model = asked.model)
      AND (asked.cluster IS NULL OR u.cluster = asked.cluster)
      AND (asked.account IS NULL OR u.account = asked.account)
      AND (asked.user IS NULL OR user_name = asked.user)
)
SELECT coalesce(to_char(week, 'YYYY-MM-DD'), '*') AS week, account, user_name, model,
    round(sum(granted_hours)::numeric, 1) AS granted, round(sum(touched_hours)::numeric, 1) AS touched,
    round(sum(busy_hours)::numeric, 1) AS busy, round(sum(no_data_hours)::numeric, 1) AS no_data,
    round(sum(scheduler_hours)::numeric, 1) AS by_scheduler, round(sum(energy_kwh)::numeric, 1) AS kwh
FROM labelled
GROUP BY labelled.week, account, user_name, model
ORDER BY week, granted DESC, account, user_name, model;
