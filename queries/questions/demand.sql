-- What are the peak and p95 demand for each model, and when would its trend meet capacity?
-- Demand is the cards granted or in use, as an hour's mean. waiting_gpus are asked for by jobs that wait now.
-- It is empty with no watcher. The question queue has more.
-- p95_at_most also counts the cards that jobs with an unknown grant may have held.
-- The trend is a straight line through each day's p95. It needs 14 days, and a slope of twice its standard error.
WITH asked AS NOT MATERIALIZED (SELECT
    (current_date - 90)::date AS since, -- the first day
    current_date::date AS until,        -- the last day
    NULL::text AS model,                -- only this model
    NULL::text AS cluster               -- only this cluster
), hourly AS (
    -- An hour counts if four fifths of it were watched, and the rest is taken to be alike.
    SELECT c.cluster, c.model, (hour AT TIME ZONE 'UTC')::date AS day,
        (touched_hours + idle_hours) * whole / watched AS cards, unknown_grant_hours * whole / watched AS unknown
    FROM capacity_hourly c, asked,
        LATERAL (SELECT present_hours + no_data_hours AS whole, present_hours + unknown_grant_hours AS watched) hours
    WHERE hour >= since AND hour < until + 1 AND hour <= now() - interval '1 hour'
      AND watched > 0 AND 5 * watched >= 4 * whole
      AND (asked.model IS NULL OR c.model = asked.model) AND (asked.cluster IS NULL OR c.cluster = asked.cluster)
), daily AS (
    SELECT cluster, model, day - current_date AS day, percentile_cont(0.95) WITHIN GROUP (ORDER BY cards) AS p95
    FROM hourly GROUP BY cluster, model, hourly.day HAVING count(*) >= 18
), trend AS (
    SELECT cluster, model, count(*) AS days, regr_slope(p95, day) AS slope, regr_intercept(p95, day) AS today,
        regr_slope(p95, day) > 1e-9
            AND regr_r2(p95, day) * (count(*) - 2) >= 4 * (1 - regr_r2(p95, day)) AS is_growing
    FROM daily GROUP BY cluster, model
), level AS (
    SELECT cluster, model, max(cards) AS peak, percentile_cont(0.95) WITHIN GROUP (ORDER BY cards) AS p95,
        percentile_cont(0.95) WITHIN GROUP (ORDER BY cards + unknown) AS p95_at_most
    FROM hourly GROUP BY cluster, model
), capacity AS (
    SELECT f.cluster, f.model, count(*) AS cards
    FROM fleet_gpus f, asked
    WHERE (asked.model IS NULL OR f.model = asked.model) AND (asked.cluster IS NULL OR f.cluster = asked.cluster)
    GROUP BY f.cluster, f.model
), queue AS (
    SELECT cluster, model, sum(gpus::bigint * tasks) AS gpus
    FROM job_waits
    -- As an array, only these few jobs are looked up.
    WHERE job_key = ANY (ARRAY(SELECT job_key FROM job_requests WHERE is_waiting)) AND outcome = 'waiting'
    GROUP BY cluster, model
)
SELECT cluster, model, cards, round(peak::numeric, 1) AS peak, round(p95::numeric, 1) AS p95,
    CASE WHEN days >= 14 THEN round(7 * slope::numeric, 1) END AS cards_per_week,
    CASE WHEN days >= 14 AND is_growing AND cards - today BETWEEN 0 AND 730 * slope
        THEN current_date + ceil((cards - today) / slope - 1e-6)::integer END AS full_on,
    CASE WHEN coalesce(days, 0) < 14 THEN format('history is too short: %s of 14 days', coalesce(days, 0))
        WHEN today >= cards - 1e-6 THEN 'at capacity now'
        WHEN NOT is_growing THEN 'no clear growth'
        WHEN cards - today > 730 * slope THEN 'growing, but not full within two years'
        ELSE format('growing, by %s days of history', days) END AS outlook,
    round(p95_at_most::numeric, 1) AS p95_at_most,
    CASE WHEN cluster IN (SELECT cluster FROM watchers WHERE NOT rules.is_stale_poll(last_answer_at))
        THEN coalesce(queue.gpus, 0) END AS waiting_gpus
FROM capacity LEFT JOIN level USING (cluster, model) LEFT JOIN trend USING (cluster, model)
LEFT JOIN queue USING (cluster, model)
ORDER BY cluster, model;
