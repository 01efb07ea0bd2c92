-- How many GPU-hours were present, granted, touched and busy, by week and model?
-- no_data is in no column before it: the hours in which a collector was silent or blind, and those of unknown_grant,
-- in which a job held the host and it is not known with which GPUs. unheld_kwh is the part of kwh that is no job's.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 28)::date AS since, -- the first day
    current_date::date AS until,        -- the last day
    'week'::text AS per,                -- one of: day, week, month
    NULL::text AS model,                -- only this model
    NULL::text AS cluster               -- only this cluster
)
SELECT date_trunc(per, hour AT TIME ZONE 'UTC')::date AS starting, c.model,
    round(sum(present_hours)::numeric, 1) AS present, round(sum(granted_hours)::numeric, 1) AS granted,
    round(sum(touched_hours)::numeric, 1) AS touched, round(sum(busy_hours)::numeric, 1) AS busy,
    round(sum(no_data_hours)::numeric, 1) AS no_data,
    round(100 * sum(granted_hours) / nullif(sum(present_hours), 0)) AS granted_percent,
    round(sum(unknown_grant_hours)::numeric, 1) AS unknown_grant,
    round(sum(energy_kwh)::numeric, 1) AS kwh, round(sum(unheld_energy_kwh)::numeric, 1) AS unheld_kwh
FROM capacity_hourly c, asked
WHERE hour >= since::timestamp AT TIME ZONE 'UTC' AND hour < (until + 1)::timestamp AT TIME ZONE 'UTC'
  AND (asked.model IS NULL OR c.model = asked.model) AND (asked.cluster IS NULL OR c.cluster = asked.cluster)
GROUP BY starting, c.model
ORDER BY starting, c.model;
