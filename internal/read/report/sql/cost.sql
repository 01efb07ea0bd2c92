SELECT round(sum(granted_hours * card_hour)::numeric, 2) AS cards,
    round(sum(idle_hours * card_hour)::numeric, 2) AS idle,
    round(sum(energy_kwh * kwh)::numeric, 2) AS energy,
    coalesce(sum(granted_hours) FILTER (WHERE card_hour IS NULL), 0) AS unpriced_hours
FROM job_usage_daily u LEFT JOIN prices p ON (p.cluster, p.model) = (u.cluster, u.model) AND during @> day
WHERE job_key = $1 AND EXISTS (SELECT FROM site_prices)
HAVING sum(granted_hours * card_hour) IS NOT NULL OR sum(energy_kwh * kwh) IS NOT NULL
