-- What did each account, user or partition hold, use and cost in a month?
-- wasted is granted and not touched, or stalled; used is the rest of what was touched. Nothing is known of the use of
-- the hours in unknown. cost is granted and kwh at the prices of site_prices; unpriced hours and kWh add nothing to it.
-- The lines are rounded so that they add up to the last, which is the total.
WITH asked AS NOT MATERIALIZED (SELECT
    'account'::text AS per, -- one of: account, user, partition
    NULL::date AS month,    -- any day of it; by default, this month
    'UTC'::text AS zone,    -- the time zone in which days begin, such as Europe/Berlin
    NULL::date AS since,    -- the first day, if not the month's
    NULL::date AS until,    -- the last day, if not the month's; with since, today
    NULL::text AS cluster   -- only this cluster
), period AS (
    SELECT daterange(first_day, greatest(last_day + 1, first_day)) AS days
    FROM asked,
        LATERAL (SELECT (now() AT TIME ZONE zone)::date AS today) here,
        LATERAL (SELECT date_trunc('month', coalesce(month, until, today)::timestamp) AS month_begins) chosen,
        LATERAL (
            SELECT coalesce(since, month_begins::date) AS first_day, coalesce(until,
                CASE WHEN since IS NULL THEN (month_begins + interval '1 month')::date - 1 ELSE today END) AS last_day
        ) ends
), price AS MATERIALIZED (
    SELECT * FROM prices
), piece AS (
    -- No price changes within one.
    SELECT day, lead(day, 1, upper(days)) OVER (ORDER BY day) AS next_day
    FROM period, LATERAL (SELECT lower(days) UNION SELECT lower(during) FROM price) change (day)
    WHERE days @> day
), priced AS (
    SELECT CASE per WHEN 'account' THEN account WHEN 'user' THEN user_name ELSE partition END AS name,
        granted_hours::numeric AS granted, greatest(touched_hours - stalled_hours, 0)::numeric AS used,
        (idle_hours + stalled_hours)::numeric AS wasted, (no_data_hours + scheduler_hours)::numeric AS unknown,
        energy_kwh::numeric AS energy, card_hour, kwh
    FROM asked CROSS JOIN piece
    CROSS JOIN usage_by_partition(day::timestamp AT TIME ZONE zone, next_day::timestamp AT TIME ZONE zone) u
    LEFT JOIN price p ON (p.cluster, p.model) = (u.cluster, u.model) AND during @> day
    WHERE asked.cluster IS NULL OR u.cluster = asked.cluster
), line AS (
    SELECT name, GROUPING(name) = 1 AS is_total, sum(granted) AS granted, sum(used) AS used, sum(wasted) AS wasted,
        sum(unknown) AS unknown, sum(energy) AS kwh,
        sum(coalesce(granted * card_hour + energy * kwh, granted * card_hour, energy * kwh)) AS cost,
        sum(CASE WHEN card_hour IS NULL THEN granted ELSE 0 END) AS unpriced_hours,
        sum(CASE WHEN kwh IS NULL THEN energy ELSE 0 * energy END) AS unpriced_kwh
    FROM priced
    GROUP BY ROLLUP (name)
    HAVING count(*) > 0
)
SELECT to_char(lower(days), 'YYYY-MM-DD') AS since, to_char(upper(days) - 1, 'YYYY-MM-DD') AS until,
    CASE WHEN is_total THEN '(total)' ELSE name END AS name,
    rules.rounded_share(granted, sum(granted) OVER so_far) AS granted,
    rules.rounded_share(used, sum(used) OVER so_far) AS used,
    rules.rounded_share(wasted, sum(wasted) OVER so_far) AS wasted,
    rules.rounded_share(unknown, sum(unknown) OVER so_far) AS unknown,
    rules.rounded_share(kwh, sum(kwh) OVER so_far) AS kwh,
    rules.rounded_share(cost, sum(cost) OVER so_far) AS cost,
    rules.rounded_share(unpriced_hours, sum(unpriced_hours) OVER so_far) AS unpriced_hours,
    rules.rounded_share(unpriced_kwh, sum(unpriced_kwh) OVER so_far) AS unpriced_kwh
FROM line, period
WINDOW so_far AS (PARTITION BY is_total ORDER BY name)
ORDER BY is_total, line.name;
