-- Each model's cards now and its card-hours since a time. The first row, which names no model, is the sum.
WITH used AS (
    SELECT model, sum(present_hours) AS present, sum(granted_hours) AS granted, sum(touched_hours) AS touched,
        sum(busy_hours) AS busy, sum(sampled_hours) AS sampled, sum(idle_hours) AS idle,
        sum(no_data_hours) AS no_data, min(hour) AS first
    FROM capacity_hourly
    WHERE hour >= @from
    GROUP BY model
), owned AS (
    SELECT model, count(*) AS cards FROM fleet_gpus GROUP BY model
)
SELECT coalesce(model, '') AS model, coalesce(sum(cards), 0) AS cards, coalesce(sum(present), 0) AS present,
    coalesce(sum(granted), 0) AS granted, coalesce(sum(touched), 0) AS touched, coalesce(sum(busy), 0) AS busy,
    coalesce(sum(sampled), 0) AS sampled, coalesce(sum(idle), 0) AS idle, coalesce(sum(no_data), 0) AS no_data,
    min(first) AS first
FROM used FULL JOIN owned USING (model)
GROUP BY ROLLUP (model)
ORDER BY grouping(model) DESC, cards DESC, model
