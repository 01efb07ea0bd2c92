-- Who held the most card-hours with no process on them, in the same hours as fleet_models.sql counts.
SELECT coalesce(user_name, '') AS user_name, coalesce(account, '') AS account,
    sum(granted_hours) AS granted, sum(idle_hours) AS idle, count(*) OVER () AS total
FROM usage_between(@from, 'infinity')
WHERE @model IN ('', model)
GROUP BY coalesce(user_name, ''), coalesce(account, '')
HAVING sum(idle_hours) >= 0.05
ORDER BY idle DESC, user_name, account
LIMIT 6
